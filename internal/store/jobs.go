package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/sqldb"
)

// JobState is the lifecycle state of a job. JobDone, JobFailed and JobCancelled are terminal.
type JobState string

// The states of a job.
const (
	JobQueued    JobState = "queued"
	JobRunning   JobState = "running"
	JobDone      JobState = "done"
	JobFailed    JobState = "failed"
	JobCancelled JobState = "cancelled"
)

const isUnfinishedSQL = `state IN ('queued', 'running')`

// isOfUnscoredRunSQL selects the unfinished and failed jobs of runs that have no point and were not deleted since.
const isOfUnscoredRunSQL = `state IN ('queued', 'running', 'failed') AND run IS NOT NULL
	AND NOT EXISTS (SELECT 1 FROM runs WHERE name = jobs.run)
	AND NOT EXISTS (SELECT 1 FROM run_locks WHERE name = jobs.run AND deleted_at >= jobs.created_at)`

// Job is the client-visible record of a job.
type Job struct {
	ID          string    `json:"id"`
	State       JobState  `json:"state"`
	Progress    float64   `json:"progress"`
	Attempts    int64     `json:"attempts"`
	MetricNames []string  `json:"metric_names"`
	Run         *string   `json:"run,omitzero"`
	Step        *int64    `json:"step,omitzero"`
	Created     time.Time `json:"created"`
	Started     time.Time `json:"started,omitzero"`
	Finished    time.Time `json:"finished,omitzero"`
	ResultID    string    `json:"result_id,omitempty"`
	// Sources has the dataset name or the file names of each input.
	Sources map[string][]string `json:"sources,omitempty"`
	// Failure is a JobFailure as JSON, or nil.
	Failure json.RawMessage `json:"error,omitempty"`
	// ResultOverrides holds the JSON members in which this job's result differs from the stored result.
	ResultOverrides json.RawMessage `json:"-"`
}

// JobFailure describes why an attempt produced no result.
type JobFailure struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitempty"`
}

// JobPayload is the input that a worker needs to run a job.
type JobPayload struct {
	Request json.RawMessage
	// BlobIDs must already be durable. The job references them until it ends.
	BlobIDs []string
	// RequiredMemoryBytes covers the inputs and the largest metric.
	RequiredMemoryBytes int64
	// MemoryLimitBytes is the per-request memory limit of the process that accepted the job.
	MemoryLimitBytes int64
}

// EnqueueJob adds a job to the queue, unless maxJobs are already unfinished.
func (s *Store) EnqueueJob(ctx context.Context, job Job, payload JobPayload, maxJobs int) error {
	names, err := json.Marshal(job.MetricNames)
	if err != nil {
		return err
	}
	sources, err := json.Marshal(job.Sources)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// Only the first release reads ticket. With 0, its workers can take the job during a rolling upgrade.
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO jobs (id, state, ticket, needed_bytes, allowed_bytes, metric_names,
				run, step, created_at, sources)
			VALUES ($1, 'queued', 0, $2, $3, $4, $5, $6, $7, $8)`,
			job.ID, payload.RequiredMemoryBytes, payload.MemoryLimitBytes, string(names),
			job.Run, job.Step,
			job.Created.UnixMicro(), string(sources)); err != nil {
			return err
		}
		for _, blobID := range slices.Compact(slices.Sorted(slices.Values(payload.BlobIDs))) {
			if err := lockBlobForReference(ctx, tx, blobID); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx, `INSERT INTO job_inputs (job_id, blob_id) VALUES ($1, $2)`, job.ID, blobID)
			if err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO job_requests (job_id, request) VALUES ($1, $2)`,
			job.ID, string(payload.Request)); err != nil {
			return err
		}
		// Count last, to hold the lock briefly.
		if err := acquireLock(ctx, tx, enqueueLock); err != nil {
			return err
		}
		countRow := tx.QueryRowContext(ctx, countUnfinishedJobsSQL+` AND id <> $1`, job.ID)
		return checkQueueCapacity(sqldb.Row{Row: countRow}, maxJobs)
	})
}

const countUnfinishedJobsSQL = `SELECT COUNT(*) FROM jobs WHERE ` + isUnfinishedSQL

// CheckQueueCapacity returns the error that EnqueueJob would for a full queue, so that callers can fail early.
func (s *Store) CheckQueueCapacity(ctx context.Context, maxJobs int) error {
	return checkQueueCapacity(s.db.QueryRowContext(ctx, countUnfinishedJobsSQL), maxJobs)
}

func checkQueueCapacity(countRow sqldb.Row, maxJobs int) error {
	var count int
	if err := countRow.Scan(&count); err != nil || count < maxJobs {
		return err
	}
	return problem.New(problem.Unavailable, "", "the queue is full, with %d unfinished jobs; "+
		"send this one again later, or raise --max-jobs", count)
}

const selectJobsSQL = `
	SELECT id, state, progress, attempts, metric_names, run, step, created_at, started_at, finished_at,
		result_id, failure, outcome,
		sources FROM jobs `

func scanJob(rows *sql.Rows) (j Job, err error) {
	var names, sources []byte
	if err := rows.Scan(&j.ID, &j.State, &j.Progress, &j.Attempts, &names, &j.Run, &j.Step,
		(*sqldb.Timestamp)(&j.Created), (*sqldb.Timestamp)(&j.Started), (*sqldb.Timestamp)(&j.Finished),
		&j.ResultID, (*[]byte)(&j.Failure), (*[]byte)(&j.ResultOverrides),
		&sources); err != nil {
		return j, err
	}
	if len(j.Failure) == 0 {
		j.Failure = nil // An empty non-nil value is invalid JSON.
	}
	err = errors.Join(json.Unmarshal(names, &j.MetricNames), json.Unmarshal(sources, &j.Sources))
	return j, err
}

func (s *Store) queryJobs(ctx context.Context, clauses string, args ...any) ([]Job, error) {
	rows, err := s.db.QueryContext(ctx, selectJobsSQL+clauses, args...)
	if err != nil {
		return nil, err
	}
	return sqldb.ScanAll(rows, scanJob)
}

// GetJob returns the job with that id.
func (s *Store) GetJob(ctx context.Context, id string) (Job, error) {
	found, err := s.queryJobs(ctx, `WHERE id = $1`, id)
	if err != nil {
		return Job{}, err
	}
	if len(found) == 0 {
		return Job{}, problem.New(problem.NotFound, "",
			"there is no job %.80q; GET /v1/jobs lists them, and finished ones expire after --job-retention", id)
	}
	return found[0], nil
}

// JobFilter selects jobs. Its zero value matches all of them.
type JobFilter struct {
	States []JobState
	Run    string
	// Unscored selects the unfinished and failed jobs of the runs that have no point.
	Unscored bool
}

// ListJobs returns a page of jobs, newest first, and the next page's cursor.
func (s *Store) ListJobs(ctx context.Context, filter JobFilter, page PageRequest) ([]Job, string, error) {
	last := newTimeCursor()
	if err := page.decodeCursor(&last); err != nil {
		return nil, "", err
	}
	where, args := `WHERE (created_at, id) < ($1, $2)`, []any{last.Time, last.ID, page.Limit + 1}
	bind := func(value string) string {
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	}
	if filter.Run != "" {
		where += ` AND run = ` + bind(filter.Run)
	}
	if filter.Unscored {
		where += ` AND ` + isOfUnscoredRunSQL
	}
	var states []string
	for _, state := range filter.States {
		states = append(states, bind(string(state)))
	}
	if states != nil {
		where += ` AND state IN (` + strings.Join(states, ", ") + `)`
	}
	jobs, err := s.queryJobs(ctx, where+` ORDER BY created_at DESC, id DESC LIMIT $3`, args...)
	if err != nil {
		return nil, "", err
	}
	return truncatePage(page, jobs, func(j Job) any { return timeCursor{Time: j.Created.UnixMicro(), ID: j.ID} })
}

// CancelJob cancels an unfinished job. Its worker stops at the next lease renewal.
func (s *Store) CancelJob(ctx context.Context, id string) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := cancelJobs(ctx, tx, "id", id)
		return err
	})
}

// cancelJobs cancels the unfinished jobs whose column equals value, and returns their count.
func cancelJobs(ctx context.Context, tx *sql.Tx, column, value string) (int, error) {
	ids, err := sqldb.QueryStrings(ctx, tx, `
		UPDATE jobs SET state = 'cancelled', finished_at = $2, failure = ''
		WHERE `+column+` = $1 AND `+isUnfinishedSQL+` RETURNING id`, value, getCurrentTime().UnixMicro())
	for _, id := range ids {
		err = errors.Join(err, deleteJobPayload(ctx, tx, id))
	}
	return len(ids), err
}

// deleteJobPayload must run in the transaction that ends the job.
func deleteJobPayload(ctx context.Context, tx *sql.Tx, id string) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM job_inputs WHERE job_id = $1`, id); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM job_requests WHERE job_id = $1`, id)
	return err
}

// QueueStats is a snapshot of the job counts.
type QueueStats struct {
	QueuedCount, RunningCount, FailedCount int
	// OldestQueuedAt is the creation time of the oldest queued job, or zero.
	OldestQueuedAt time.Time
}

// GetQueueStats counts only the failures after failedSince.
func (s *Store) GetQueueStats(ctx context.Context, failedSince time.Time) (stats QueueStats, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT
		(SELECT COUNT(*) FROM jobs WHERE state = 'queued'),
		(SELECT COUNT(*) FROM jobs WHERE state = 'running'),
		(SELECT COUNT(*) FROM jobs WHERE state = 'failed' AND finished_at > $1),
		(SELECT MIN(created_at) FROM jobs WHERE state = 'queued')`,
		failedSince.UnixMicro(),
	).Scan(&stats.QueuedCount, &stats.RunningCount, &stats.FailedCount, (*sqldb.Timestamp)(&stats.OldestQueuedAt))
	return stats, err
}

// expiryBatchSize bounds the rows that one transaction of DeleteFinishedJobs deletes.
const expiryBatchSize = 1000

// DeleteFinishedJobs deletes the jobs that ended before cutoff. Their results and run points stay.
func (s *Store) DeleteFinishedJobs(ctx context.Context, cutoff time.Time) error {
	// The condition on created_at is redundant, but lets the query use the index jobs_by_time.
	const expired = `SELECT id FROM jobs WHERE created_at < $1 AND finished_at < $1 LIMIT $2`
	for {
		var found bool
		err := s.db.QueryRowContext(ctx, `SELECT EXISTS (`+expired+`)`, cutoff.UnixMicro(), 1).Scan(&found)
		if err != nil || !found {
			return err
		}
		if err := s.db.Exec(ctx, `DELETE FROM jobs WHERE id IN (`+expired+`)`,
			cutoff.UnixMicro(), expiryBatchSize); err != nil {
			return err
		}
	}
}
