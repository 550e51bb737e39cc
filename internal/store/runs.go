package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/sqldb"
)

// These limit the memory used, and the time a connection is held, when reading a long run.
const maxPointsPerQuery, maxPointBytesPerQuery = 500, 1 << 20

// tombstoneRetention is how long a deleted run's name rejects the requests that arrived before the deletion.
const tombstoneRetention = 60 * 24 * time.Hour

// Run describes a series of points.
type Run struct {
	Name    string                     `json:"name"`
	Tags    map[string]json.RawMessage `json:"tags"`
	Created time.Time                  `json:"created"`
	Updated time.Time                  `json:"updated"`
	// Version changes with every write, and is never reused, even after a deletion or a restore.
	Version  string `json:"version"`
	Steps    int64  `json:"steps"`
	LastStep int64  `json:"last_step"`
	// Latest is the Point of LastStep, in lists only.
	Latest json.RawMessage `json:"latest,omitempty"`
}

func formatVersion(created time.Time, revision int64, token string) string {
	version := strconv.FormatInt(created.UnixMicro(), 36) + "-" + strconv.FormatInt(revision, 10)
	if token == "" {
		return version
	}
	return version + "-" + token
}

// FindRevision returns the revision of an earlier Version of the run. It returns 0 unless merging the points that
// changed since then gives the current run.
func (s *Store) FindRevision(ctx context.Context, run Run, version string) (int64, error) {
	_, rest, _ := strings.Cut(version, "-")
	revisionText, _, _ := strings.Cut(rest, "-")
	revision, parseErr := strconv.ParseInt(revisionText, 10, 64)
	if parseErr != nil {
		return 0, nil //nolint:nilerr // Any unknown version gets the whole run.
	}
	var token string
	err := s.db.QueryRowContext(ctx, `SELECT token FROM run_versions WHERE run = $1 AND revision = $2`,
		run.Name, revision).Scan(&token)
	if errors.Is(err, sql.ErrNoRows) || err == nil && version != formatVersion(run.Created, revision, token) {
		return 0, nil
	}
	return revision, err
}

const runColumns = `r.name, r.created_at, r.updated_at, r.revision, r.version_token, r.steps, r.last_step`

// scanColumns reads runColumns, followed by extraColumns.
func (r *Run) scanColumns(scan func(...any) error, extraColumns ...any) error {
	var revision int64
	var token string
	columns := []any{&r.Name, (*sqldb.Timestamp)(&r.Created), (*sqldb.Timestamp)(&r.Updated), &revision, &token,
		&r.Steps, &r.LastStep}
	err := scan(append(columns, extraColumns...)...)
	r.Version = formatVersion(r.Created, revision, token)
	return err
}

// GetRun returns the run of that name, without Latest.
func (s *Store) GetRun(ctx context.Context, name string) (Run, error) {
	return s.queryRun(ctx, name, `NULL`)
}

// GetRunWithLatest returns the run of that name, with Latest.
func (s *Store) GetRunWithLatest(ctx context.Context, name string) (Run, error) {
	return s.queryRun(ctx, name, `(SELECT document FROM points WHERE run = r.name AND step = r.last_step)`)
}

func (s *Store) queryRun(ctx context.Context, name, latestColumn string) (run Run, err error) {
	var tags []byte
	found := s.db.QueryRowContext(ctx, `SELECT `+runColumns+`, r.tags, `+latestColumn+` FROM runs r WHERE name = $1`,
		name)
	if err := run.scanColumns(found.Scan, &tags, (*[]byte)(&run.Latest)); errors.Is(err, sql.ErrNoRows) {
		return Run{}, newRunNotFoundError(name)
	} else if err != nil {
		return Run{}, err
	}
	err = json.Unmarshal(tags, &run.Tags)
	return run, err
}

// ListRuns returns a page of runs, most recently updated first, and the next page's cursor. It omits Tags and Latest,
// which can take 500 kB per run.
func (s *Store) ListRuns(ctx context.Context, page PageRequest) ([]Run, string, error) {
	last := newTimeCursor()
	if err := page.decodeCursor(&last); err != nil {
		return nil, "", err
	}
	rows, err := s.db.QueryContext(ctx, `
		SELECT `+runColumns+` FROM runs r WHERE (updated_at, name) < ($1, $2)
		ORDER BY updated_at DESC, name DESC LIMIT $3`, last.Time, last.ID, page.Limit+1)
	if err != nil {
		return nil, "", err
	}
	runs, err := sqldb.ScanAll(rows, func(rows *sql.Rows) (r Run, err error) {
		err = r.scanColumns(rows.Scan)
		return r, err
	})
	if err != nil {
		return nil, "", err
	}
	return truncatePage(page, runs, newRunCursor)
}

// ListTaggedRuns returns the first names, in order, of the runs that have a tag.
func (s *Store) ListTaggedRuns(ctx context.Context, tag string, limit int) (names []string, err error) {
	rows, err := s.db.QueryContext(ctx, `SELECT name, tags FROM runs WHERE tags <> '{}' ORDER BY name`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for len(names) < limit && rows.Next() {
		var name, tags string
		if err := rows.Scan(&name, &tags); err != nil {
			return nil, err
		}
		if gjson.Get(tags, gjson.Escape(tag)).Exists() {
			names = append(names, name)
		}
	}
	return names, rows.Err()
}

// PointFilter selects points of a run. Its zero value matches all of them.
type PointFilter struct {
	// SinceRevision selects the points that changed after that revision.
	SinceRevision int64
	// LastStepCount, if positive, selects that many of the highest steps.
	LastStepCount int64
}

// ForEachPoint visits the JSON of each Point in step order. It does not read a snapshot, so a point may be newer than a
// Version that was read earlier.
func (s *Store) ForEachPoint(
	ctx context.Context, run string, filter PointFilter, visit func(step int64, point string) error,
) error {
	from, err := s.findFirstStep(ctx, run, filter)
	for err == nil {
		var points []storedPoint
		points, err = s.queryPoints(ctx, `
			SELECT step, requested_at, document FROM points WHERE run = $1 AND step >= $2 AND revision + 0 > $3
			ORDER BY step LIMIT $4`, run, from, filter.SinceRevision)
		if len(points) == 0 {
			break
		}
		for _, point := range points {
			if err := visit(point.step, point.document); err != nil {
				return err
			}
			from = point.step + 1
		}
	}
	return err
}

func (s *Store) findFirstStep(ctx context.Context, run string, filter PointFilter) (int64, error) {
	var changed, last int64
	var err error
	if filter.SinceRevision > 0 {
		// With a plain MIN(step), the query planner scans the whole run in step order instead of the new revisions.
		err = s.db.QueryRowContext(ctx,
			`SELECT COALESCE(MIN(step + 0), $3) FROM points WHERE run = $1 AND revision > $2`,
			run, filter.SinceRevision, int64(math.MaxInt64)).Scan(&changed)
	}
	if filter.LastStepCount > 0 && err == nil {
		err = s.db.QueryRowContext(ctx,
			`SELECT COALESCE((SELECT step FROM points WHERE run = $1 ORDER BY step DESC LIMIT 1 OFFSET $2), 0)`,
			run, filter.LastStepCount-1).Scan(&last)
	}
	return max(changed, last), err
}

type storedPoint struct {
	step, requestedAt int64
	document          string
}

// queryPoints returns the first batch of a query's rows. The query's last parameter is its limit.
func (s *Store) queryPoints(ctx context.Context, query string, args ...any) (points []storedPoint, err error) {
	rows, err := s.db.QueryContext(ctx, query, append(args, maxPointsPerQuery)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for byteCount := 0; byteCount < maxPointBytesPerQuery && rows.Next(); {
		var point storedPoint
		if err := rows.Scan(&point.step, &point.requestedAt, &point.document); err != nil {
			return nil, err
		}
		points, byteCount = append(points, point), byteCount+len(point.document)
	}
	return points, sqldb.TranslateError(rows.Err())
}

// ListMemorizedSteps returns the steps whose samples were diagnosed as copies of the training set, in order.
func (s *Store) ListMemorizedSteps(ctx context.Context, run string) ([]int64, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT step FROM points WHERE run = $1 AND memorized = 1 ORDER BY step`, run)
	if err != nil {
		return nil, err
	}
	return sqldb.ScanAll(rows, func(rows *sql.Rows) (step int64, err error) {
		err = rows.Scan(&step)
		return step, err
	})
}

// ListRunMetrics returns the metrics that any step of a run scored.
func (s *Store) ListRunMetrics(ctx context.Context, run string) ([]string, error) {
	return sqldb.QueryStrings(ctx, s.db, `SELECT DISTINCT metric FROM run_results WHERE run = $1`, run)
}

// ListMetricSetups returns the distinct setups with which a run's steps scored a metric.
func (s *Store) ListMetricSetups(ctx context.Context, run, metric string) ([]MetricSetup, error) {
	rows, err := s.db.QueryContext(ctx,
		`SELECT DISTINCT setup FROM run_results WHERE run = $1 AND metric = $2 ORDER BY setup`, run, metric)
	if err != nil {
		return nil, err
	}
	return sqldb.ScanAll(rows, func(rows *sql.Rows) (setup MetricSetup, err error) {
		var encoded []byte
		if err = rows.Scan(&encoded); err == nil {
			err = json.Unmarshal(encoded, &setup)
		}
		return setup, err
	})
}

// DeleteRun removes a run with its points and shards, and cancels its jobs. No request that arrived earlier
// recreates it. Its results stay, as part of the cache.
func (s *Store) DeleteRun(ctx context.Context, name string) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var found bool
		err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM jobs WHERE run = $1 AND `+isOfUnscoredRunSQL+`)`,
			name).Scan(&found)
		if err != nil {
			return err
		}
		cancelledCount, err := cancelJobs(ctx, tx, "run", name)
		if err != nil {
			return err
		}
		deletedAt := getCurrentTime()
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO run_locks (name, deleted_at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET deleted_at = $2`,
			name, deletedAt.UnixMicro()); err != nil {
			return err
		}
		found = found || cancelledCount > 0
		for _, statement := range []string{
			`DELETE FROM runs WHERE name = $1`, `DELETE FROM shard_groups WHERE run = $1`,
		} {
			deleted, err := sqldb.ExecAffectsRows(ctx, tx, statement, name)
			if err != nil {
				return err
			}
			found = found || deleted
		}
		if !found {
			return newRunNotFoundError(name)
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM run_locks WHERE deleted_at < $1 AND deleted_at > 0`,
			deletedAt.Add(-tombstoneRetention).UnixMicro())
		return err
	})
}

func newRunNotFoundError(name string) error {
	return problem.New(problem.NotFound, "", "there is no run %.200q; "+
		"GET /v1/runs lists them, and a run begins with its first finished score", name)
}

// timeCursor is a position in a list that is sorted newest first.
type timeCursor struct {
	Time int64
	ID   string
}

func newTimeCursor() timeCursor { return timeCursor{Time: math.MaxInt64} }
