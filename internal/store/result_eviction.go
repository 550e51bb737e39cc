package store

import (
	"context"
	"database/sql"
	"errors"
	"math"

	"github.com/genscore/genscore/internal/store/sqldb"
)

const (
	// isEvictableSQL matches the rows of results that no run references.
	isEvictableSQL = `NOT EXISTS (SELECT 1 FROM run_results WHERE run_results.result_id = results.id)
		AND NOT EXISTS (SELECT 1 FROM superseded_results WHERE superseded_results.result_id = results.id)`
	// evictionBatchSize limits the results deleted per transaction, which blocks other writers.
	evictionBatchSize = 100
	// rowOverheadBytes approximates the size of a row's keys in its table and indexes.
	rowOverheadBytes = 400
)

// estimateBytes approximates the database space of a result that shares no cache entry.
func (r Result) estimateBytes() int64 {
	sizeBytes := rowOverheadBytes + len(r.Document) + len(r.Preview)
	for _, entry := range r.Entries {
		sizeBytes += rowOverheadBytes + len(entry.Fields) + len(entry.Warnings) + len(entry.Histogram)
	}
	return int64(sizeBytes)
}

// GetResultBytes returns the size of a stored result, or 0 if it does not exist.
func (s *Store) GetResultBytes(ctx context.Context, id string) (sizeBytes int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT bytes FROM results WHERE id = $1`, id).Scan(&sizeBytes)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return sizeBytes, err
}

// evictionCandidate is a result and its position in the eviction order.
type evictionCandidate struct {
	createdAt, sizeBytes int64
	id                   string
}

// EvictResults deletes the oldest results that belong to no run, until the remaining ones total at most maxBytes.
func (s *Store) EvictResults(ctx context.Context, maxBytes int64) error {
	var total int64
	if err := s.db.QueryRowContext(ctx, `SELECT COALESCE(SUM(bytes), 0) FROM results WHERE `+isEvictableSQL).
		Scan(&total); err != nil {
		return err
	}
	for after := (evictionCandidate{createdAt: math.MinInt64}); total > maxBytes; {
		rows, err := s.db.QueryContext(ctx, `
			SELECT created_at, id, bytes FROM results WHERE (created_at, id) > ($1, $2) AND `+isEvictableSQL+`
			ORDER BY created_at, id LIMIT $3`, after.createdAt, after.id, evictionBatchSize)
		if err != nil {
			return err
		}
		oldest, err := sqldb.ScanAll(rows, func(rows *sql.Rows) (r evictionCandidate, err error) {
			err = rows.Scan(&r.createdAt, &r.id, &r.sizeBytes)
			return r, err
		})
		if err != nil || len(oldest) == 0 {
			return err
		}
		last := after
		for i := 0; i < len(oldest) && total > maxBytes; i++ {
			last, total = oldest[i], total-oldest[i].sizeBytes
		}
		err = s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error { return evictRange(ctx, tx, after, last) })
		if err != nil {
			return err
		}
		after = last
	}
	return nil
}

func evictRange(ctx context.Context, tx *sql.Tx, after, last evictionCandidate) error {
	if err := acquireLock(ctx, tx, resultDeletionLock); err != nil {
		return err
	}
	const inRange = `(created_at, id) > ($1, $2) AND (created_at, id) <= ($3, $4) AND ` + isEvictableSQL
	bounds := []any{after.createdAt, after.id, last.createdAt, last.id}
	keys, err := sqldb.QueryStrings(ctx, tx,
		`SELECT cache_key FROM result_entries WHERE result_id IN (SELECT id FROM results WHERE `+inRange+`)`, bounds...)
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM results WHERE `+inRange, bounds...); err != nil {
		return err
	}
	return deleteUnreferencedEntries(ctx, tx, keys)
}

// deleteUnreferencedEntries deletes the given cache entries unless a result references them. The caller must hold
// resultDeletionLock: otherwise two concurrent deletions could each see the other's reference and leak an entry.
func deleteUnreferencedEntries(ctx context.Context, tx *sql.Tx, keys []string) error {
	statement, err := tx.PrepareContext(ctx, `
		DELETE FROM entries WHERE cache_key = $1 AND NOT EXISTS (SELECT 1 FROM result_entries WHERE cache_key = $1)`)
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, key := range keys {
		if _, err := statement.ExecContext(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
