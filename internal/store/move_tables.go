package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/genscore/genscore/internal/store/sqldb"
)

// tableSelection is the rows of one table that Move copies.
type tableSelection struct{ name, where string }

// movedTables is in foreign key order: each table follows those that it references.
var movedTables = []tableSelection{
	{name: "datasets"}, {name: "entries"}, {name: "results"}, {name: "result_entries"},
	{name: "runs"}, {name: "points"}, {name: "run_results"},
	{name: "run_locks"}, {name: "run_versions"}, {name: "run_restarts"}, {name: "superseded_points"},
	{name: "superseded_results"}, {name: "shard_groups"}, {name: "shards"}, {name: "shard_blobs"},
	{name: "jobs"}, {name: "job_requests"}, {name: "job_inputs"}, {name: "blobs", where: ` WHERE ` + isReferencedSQL},
}

// A multi-row INSERT is flushed when it reaches either limit.
const maxValuesPerInsert, maxBytesPerInsert = 10_000, 4 << 20

// forEachRow visits the rows in unspecified order. Both engines return int64, float64, string or nil.
func (t tableSelection) forEachRow(ctx context.Context, db sqldb.Querier, visit func(values []any) error) error {
	rows, err := db.QueryContext(ctx, `SELECT * FROM `+t.name+t.where)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values, destinations := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		destinations[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(destinations...); err != nil {
			return err
		}
		if err := visit(values); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (t tableSelection) copyRows(ctx context.Context, source sqldb.Querier, target *sql.Tx) error {
	var tuples []string
	var args []any
	var sizeBytes int
	flush := func() (err error) {
		if tuples != nil {
			_, err = target.ExecContext(ctx, `INSERT INTO `+t.name+` VALUES `+strings.Join(tuples, ", "), args...)
		}
		tuples, args, sizeBytes = nil, nil, 0
		return err
	}
	if err := t.forEachRow(ctx, source, func(values []any) error {
		for _, value := range values {
			text, _ := value.(string)
			sizeBytes += len(text)
		}
		var tuple string
		args, tuple = sqldb.AppendTuple(args, values)
		tuples = append(tuples, tuple)
		if len(args) < maxValuesPerInsert && sizeBytes < maxBytesPerInsert {
			return nil
		}
		return flush()
	}); err != nil {
		return err
	}
	return flush()
}

// tableChecksum is the sum of the hashes of a table's rows, which is independent of their order.
type tableChecksum struct {
	rowCount int64
	sum      [4]uint64
}

// tableChecksums is keyed by table name.
type tableChecksums map[string]tableChecksum

func computeTableChecksums(ctx context.Context, db sqldb.Querier) (tableChecksums, error) {
	all := tableChecksums{}
	for _, table := range movedTables {
		var d tableChecksum
		if err := table.forEachRow(ctx, db, func(values []any) error {
			hash := sha256.Sum256(fmt.Appendf(nil, "%#v", values))
			for i := range d.sum {
				d.sum[i] += binary.LittleEndian.Uint64(hash[8*i:])
			}
			d.rowCount++
			return nil
		}); err != nil {
			return nil, fmt.Errorf("reading %s: %w", table.name, err)
		}
		all[table.name] = d
	}
	return all, nil
}

func (d tableChecksums) String() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, map[string]tableChecksum(d))))
}

func (d tableChecksums) getRowCounts() map[string]int64 {
	counts := map[string]int64{}
	for name, table := range d {
		counts[name] = table.rowCount
	}
	return counts
}
