package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/sqldb"
)

// CacheEntry is the cached output of one metric.
type CacheEntry struct {
	Key, Metric      string
	Fields, Warnings json.RawMessage
	// Histogram is the metric's part of a preview, or empty.
	Histogram json.RawMessage
}

// Result is the stored response to one scoring request.
type Result struct {
	ID   string
	Time time.Time
	// Document is the JSON response without the contents of Entries.
	Document json.RawMessage
	// Entries is nil in lists.
	Entries []CacheEntry
	// Preview is saved with the result, but read only by GetPreview.
	Preview json.RawMessage
	// PointUpdate is optional. It is applied in the same transaction.
	PointUpdate *PointUpdate
}

const (
	findEntrySQL   = `SELECT metric, warnings, fields, histogram FROM entries WHERE cache_key = $1`
	hasResultSQL   = `SELECT EXISTS (SELECT 1 FROM results WHERE id = $1)`
	insertEntrySQL = `INSERT INTO entries (cache_key, metric, warnings, fields, histogram)
		VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`
	insertResultSQL = `INSERT INTO results (id, created_at, document, preview, bytes) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT DO NOTHING`
	insertResultEntrySQL = `INSERT INTO result_entries (result_id, cache_key) VALUES ($1, $2) ON CONFLICT DO NOTHING`
)

// GetCacheEntry returns the cache entry with that key.
func (s *Store) GetCacheEntry(ctx context.Context, key string) (entry CacheEntry, found bool, err error) {
	entry.Key = key
	err = sqldb.Row{Row: s.prepared.findEntry.QueryRowContext(ctx, key)}.
		Scan(&entry.Metric, (*[]byte)(&entry.Warnings), (*[]byte)(&entry.Fields), (*[]byte)(&entry.Histogram))
	if errors.Is(err, sql.ErrNoRows) {
		return CacheEntry{}, false, nil
	}
	return entry, err == nil, err
}

// HasResult reports whether a result with that id exists.
func (s *Store) HasResult(ctx context.Context, id string) (found bool, err error) {
	err = sqldb.Row{Row: s.prepared.hasResult.QueryRowContext(ctx, id)}.Scan(&found)
	return found, err
}

// SaveResult stores a result and its cache entries. Existing rows are not overwritten.
func (s *Store) SaveResult(ctx context.Context, result Result) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error { return s.insertResult(ctx, tx, result) })
}

func (s *Store) insertResult(ctx context.Context, tx *sql.Tx, result Result) error {
	if result.ID == "" { // The job of a shard that does not complete its step has no result.
		return nil
	}
	exec := func(statement *sql.Stmt, args ...any) error {
		_, err := tx.StmtContext(ctx, statement).ExecContext(ctx, args...) //nolint:sqlclosecheck // It closes with tx.
		return err
	}
	s.resultBytesSinceEviction.Add(result.estimateBytes())
	if err := exec(s.prepared.insertResult, result.ID, result.Time.UnixMicro(), string(result.Document),
		string(result.Preview), result.estimateBytes()); err != nil {
		return err
	}
	// Cache hits are inserted too, since they may have been evicted after they were read.
	for _, entry := range result.Entries {
		if err := exec(s.prepared.insertEntry, entry.Key, entry.Metric, string(entry.Warnings), string(entry.Fields),
			string(entry.Histogram)); err != nil {
			return err
		}
		if err := exec(s.prepared.insertResultEntry, result.ID, entry.Key); err != nil {
			return err
		}
	}
	if result.PointUpdate == nil {
		return nil
	}
	return updateRun(ctx, tx, result)
}

// GetResult returns the result with that id, including its entries.
func (s *Store) GetResult(ctx context.Context, id string) (Result, error) {
	rows, err := s.db.QueryContext(ctx, `
		SELECT r.created_at, r.document, e.cache_key, e.metric, e.warnings, e.fields
		FROM results r JOIN result_entries l ON l.result_id = r.id JOIN entries e ON e.cache_key = l.cache_key
		WHERE r.id = $1 ORDER BY e.metric`, id)
	if err != nil {
		return Result{}, err
	}
	result := Result{ID: id}
	result.Entries, err = sqldb.ScanAll(rows, func(rows *sql.Rows) (e CacheEntry, err error) {
		err = rows.Scan((*sqldb.Timestamp)(&result.Time), (*[]byte)(&result.Document), &e.Key, &e.Metric,
			(*[]byte)(&e.Warnings), (*[]byte)(&e.Fields))
		return e, err
	})
	if err == nil && len(result.Entries) == 0 {
		err = newResultNotFoundError(id)
	}
	return result, err
}

// resultSummary is the part of a result's Document that runs use.
type resultSummary struct {
	Inputs    map[string]struct{ ID string }
	Diagnosis []json.RawMessage
}

func loadResultSummary(ctx context.Context, db sqldb.Querier, id string) (summary resultSummary, err error) {
	documents, err := sqldb.QueryStrings(ctx, db, `SELECT document FROM results WHERE id = $1`, id)
	if err == nil && len(documents) > 0 {
		err = json.Unmarshal([]byte(documents[0]), &summary)
	}
	return summary, err
}

// GetDiagnosis returns the findings of a result. They are nil if it has no diagnosis.
func (s *Store) GetDiagnosis(ctx context.Context, resultID string) ([]json.RawMessage, error) {
	summary, err := loadResultSummary(ctx, s.db, resultID)
	return summary.Diagnosis, err
}

// ListResults returns a page of results, newest first, and the next page's cursor.
func (s *Store) ListResults(ctx context.Context, page PageRequest) ([]Result, string, error) {
	last := newTimeCursor()
	if err := page.decodeCursor(&last); err != nil {
		return nil, "", err
	}
	rows, err := s.db.QueryContext(ctx, `
		SELECT id, created_at, document FROM results WHERE (created_at, id) < ($1, $2)
		ORDER BY created_at DESC, id DESC LIMIT $3`, last.Time, last.ID, page.Limit+1)
	if err != nil {
		return nil, "", err
	}
	results, err := sqldb.ScanAll(rows, func(rows *sql.Rows) (r Result, err error) {
		err = rows.Scan(&r.ID, (*sqldb.Timestamp)(&r.Time), (*[]byte)(&r.Document))
		return r, err
	})
	if err != nil {
		return nil, "", err
	}
	return truncatePage(page, results, func(r Result) any { return timeCursor{Time: r.Time.UnixMicro(), ID: r.ID} })
}

// DeleteResult deletes a result that belongs to no run, and the cache entries that only it references.
func (s *Store) DeleteResult(ctx context.Context, id string) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := acquireLock(ctx, tx, resultDeletionLock); err != nil {
			return err
		}
		if err := checkResultNotInRun(ctx, tx, id); err != nil {
			return err
		}
		keys, err := sqldb.QueryStrings(ctx, tx, `DELETE FROM result_entries WHERE result_id = $1 RETURNING cache_key`,
			id)
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			return newResultNotFoundError(id)
		}
		if err := deleteUnreferencedEntries(ctx, tx, keys); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM results WHERE id = $1`, id)
		return err
	})
}

func newResultNotFoundError(id string) error {
	return problem.New(problem.NotFound, "", "there is no result %.80q; GET /v1/results lists them", id)
}

// GetPreview returns the preview of the result with that id.
func (s *Store) GetPreview(ctx context.Context, id string) (preview json.RawMessage, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT preview FROM results WHERE id = $1`, id).Scan((*[]byte)(&preview))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, newResultNotFoundError(id)
	}
	return preview, err
}

// UpdatePreview replaces a result's preview by what update returns. Concurrent updates are serialized.
func (s *Store) UpdatePreview(ctx context.Context, id string, update func(preview []byte) ([]byte, error)) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		const lockPreviewSQL = `UPDATE results SET bytes = bytes WHERE id = $1 RETURNING preview`
		previews, err := sqldb.QueryStrings(ctx, tx, lockPreviewSQL, id)
		if err != nil {
			return err
		}
		if len(previews) == 0 {
			return newResultNotFoundError(id)
		}
		updated, err := update([]byte(previews[0]))
		if err != nil {
			return err
		}
		addedBytes := int64(len(updated) - len(previews[0]))
		s.resultBytesSinceEviction.Add(addedBytes)
		_, err = tx.ExecContext(ctx, `UPDATE results SET preview = $2, bytes = bytes + $3 WHERE id = $1`,
			id, string(updated), addedBytes)
		return err
	})
}

// ResultStep is the step of a run that a result belongs to.
type ResultStep struct {
	Run  string
	Step int64
}

// FindRunSteps returns the first step of each result that is in a run, by result id.
func (s *Store) FindRunSteps(ctx context.Context, resultIDs []string) (map[string]*ResultStep, error) {
	return findRunSteps(ctx, s.db, resultIDs)
}

func findRunSteps(ctx context.Context, db sqldb.Querier, resultIDs []string) (map[string]*ResultStep, error) {
	steps := map[string]*ResultStep{}
	if len(resultIDs) == 0 {
		return steps, nil
	}
	arguments, tuple := sqldb.AppendTuple(nil, resultIDs)
	condition := "WHERE result_id IN " + tuple
	rows, err := db.QueryContext(ctx, `SELECT result_id, run, step FROM run_results `+condition+`
		UNION ALL SELECT result_id, run, step FROM superseded_results `+condition+`
		ORDER BY run DESC, step DESC`, arguments...)
	if err != nil {
		return nil, err
	}
	_, err = sqldb.ScanAll(rows, func(rows *sql.Rows) (id string, err error) {
		var step ResultStep
		err = rows.Scan(&id, &step.Run, &step.Step)
		steps[id] = &step
		return id, err
	})
	return steps, err
}
