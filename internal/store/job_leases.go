package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/genscore/genscore/internal/store/backend"
	"github.com/genscore/genscore/internal/store/sqldb"
)

// ErrLeaseNotHeld means that the job was cancelled, has ended or belongs to another attempt. Nothing was written.
var ErrLeaseNotHeld = errors.New("the job is not held by this attempt")

// JobAttempt is a worker's lease on a job. Number is a fencing token: every write checks it, so a worker whose lease
// has been reassigned cannot modify the job.
type JobAttempt struct {
	JobID  string
	Number int64
	// ErrorCount is the number of earlier attempts that failed with an internal error.
	ErrorCount int64
	QueuedAt   time.Time
	Request    json.RawMessage
	// MemoryLimitBytes is copied from the JobPayload.
	MemoryLimitBytes int64
}

// QueuedJob is a job that is due to start.
type QueuedJob struct {
	ID string
	// RequiredMemoryBytes is a lower bound.
	RequiredMemoryBytes int64

	// attemptCount detects that another worker has started the job since it was read, even if it is queued again.
	attemptCount int64
}

// FindNextJob returns the oldest queued job that is due. It skips jobs that require more than memoryBytes, except those
// with no wait reason recorded yet. For a queued job, lease_until is the earliest time of its next attempt.
func (s *Store) FindNextJob(ctx context.Context, memoryBytes int64) (job QueuedJob, found bool, err error) {
	err = s.db.QueryRowContext(ctx, `
		SELECT id, needed_bytes, attempts FROM jobs
		WHERE state = 'queued' AND lease_until <= $1 AND (needed_bytes <= $2 OR failure = '')
		ORDER BY created_at, id LIMIT 1`,
		getCurrentTime().UnixMicro(), memoryBytes).Scan(&job.ID, &job.RequiredMemoryBytes, &job.attemptCount)
	if errors.Is(err, sql.ErrNoRows) {
		return job, false, nil
	}
	return job, err == nil, err
}

// SetWaitReason records why a queued job has not started.
func (s *Store) SetWaitReason(ctx context.Context, id string, reason JobFailure) error {
	return s.db.Exec(ctx, `UPDATE jobs SET failure = $2 WHERE id = $1 AND state = 'queued'`, id, reason.encodeJSON())
}

// BeginAttempt leases a job. It returns ErrLeaseNotHeld if another worker leased it first.
func (s *Store) BeginAttempt(ctx context.Context, job QueuedJob, lease time.Duration) (JobAttempt, error) {
	id := job.ID
	attempt := JobAttempt{JobID: id}
	err := s.writeUnderLease(ctx, func(ctx context.Context, tx *sql.Tx) error {
		startedAt := getCurrentTime()
		err := tx.QueryRowContext(ctx, `
			UPDATE jobs SET state = 'running', attempts = attempts + 1, progress = 0, started_at = $3, lease_until = $4
			WHERE id = $1 AND attempts = $2 AND state = 'queued'
			RETURNING attempts, errors, allowed_bytes, created_at`,
			id, job.attemptCount, startedAt.UnixMicro(), startedAt.Add(lease).UnixMicro(),
		).Scan(&attempt.Number, &attempt.ErrorCount, &attempt.MemoryLimitBytes, (*sqldb.Timestamp)(&attempt.QueuedAt))
		if errors.Is(err, sql.ErrNoRows) {
			return ErrLeaseNotHeld
		} else if err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `SELECT request FROM job_requests WHERE job_id = $1`, id).
			Scan((*[]byte)(&attempt.Request))
	})
	return attempt, err
}

// writeUnderLease runs a write that returns ErrLeaseNotHeld before modifying anything. That error does not roll back
// the other writes of the batch.
func (s *Store) writeUnderLease(ctx context.Context, apply sqldb.TxFunc) error {
	var held bool
	err := s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		err := apply(ctx, tx)
		if held = !errors.Is(err, ErrLeaseNotHeld); !held {
			return nil
		}
		return err
	})
	if err == nil && !held {
		return ErrLeaseNotHeld
	}
	return err
}

// updateJob updates the job's row if the attempt holds the lease. In assignments, args start at $3.
func (a JobAttempt) updateJob(ctx context.Context, tx *sql.Tx, assignments string, args ...any) error {
	return requireLeaseHeld(sqldb.ExecAffectsRows(ctx, tx,
		`UPDATE jobs SET `+assignments+` WHERE id = $1 AND attempts = $2 AND state = 'running'`,
		append([]any{a.JobID, a.Number}, args...)...))
}

func requireLeaseHeld(changed bool, err error) error {
	if err == nil && !changed {
		return ErrLeaseNotHeld
	}
	return err
}

// RenewLease records the progress and renews the lease.
func (s *Store) RenewLease(ctx context.Context, a JobAttempt, progress float64, lease time.Duration) error {
	return s.writeUnderLease(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return a.updateJob(ctx, tx, `progress = $3, lease_until = $4`,
			progress, getCurrentTime().Add(lease).UnixMicro())
	})
}

// CompleteJob atomically saves the result, updates its run and marks the job done. It retries during an outage, since
// the result may have taken hours to compute.
func (s *Store) CompleteJob(ctx context.Context, a JobAttempt, result Result, resultOverrides json.RawMessage) error {
	finish := func(ctx context.Context, tx *sql.Tx) error {
		if err := a.updateJob(ctx, tx,
			`state = 'done', progress = 1, failure = '', finished_at = $3, result_id = $4, outcome = $5`,
			getCurrentTime().UnixMicro(), result.ID, string(resultOverrides)); err != nil {
			return err
		}
		if err := deleteJobPayload(ctx, tx, a.JobID); err != nil {
			return err
		}
		return s.insertResult(ctx, tx, result)
	}
	return backend.RetryWhileUnavailable(ctx, func() error { return s.writeUnderLease(ctx, finish) })
}

// FailJob fails the job permanently.
func (s *Store) FailJob(ctx context.Context, a JobAttempt, cause JobFailure) error {
	return s.writeUnderLease(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := a.updateJob(ctx, tx, `state = 'failed', finished_at = $3, failure = $4`,
			getCurrentTime().UnixMicro(), cause.encodeJSON()); err != nil {
			return err
		}
		return deleteJobPayload(ctx, tx, a.JobID)
	})
}

// RequeueJob ends an attempt, stores its ErrorCount and makes the job due after delay.
func (s *Store) RequeueJob(ctx context.Context, a JobAttempt, cause JobFailure, delay time.Duration) error {
	return s.writeUnderLease(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return a.updateJob(ctx, tx, `state = 'queued', progress = 0, errors = $3, failure = $4, lease_until = $5`,
			a.ErrorCount, cause.encodeJSON(), getCurrentTime().Add(delay).UnixMicro())
	})
}

// DeferOversizedJob ends an attempt and requeues the job for a worker with at least requiredBytes of memory.
func (s *Store) DeferOversizedJob(ctx context.Context, a JobAttempt, requiredBytes int64, reason JobFailure) error {
	return s.writeUnderLease(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return a.updateJob(ctx, tx, `state = 'queued', progress = 0, lease_until = 0, needed_bytes = $3, failure = $4`,
			requiredBytes, reason.encodeJSON())
	})
}

func (f JobFailure) encodeJSON() string {
	if f == (JobFailure{}) {
		return ""
	}
	encoded, _ := json.Marshal(f) // Strings and a number always encode.
	return string(encoded)
}

// ExpiredLease is a running attempt whose worker has stopped sending heartbeats.
type ExpiredLease struct {
	JobID         string
	AttemptNumber int64
	// ExpirationCount is the number of the job's earlier leases that expired.
	ExpirationCount int64
}

// ListExpiredLeases returns the expired leases, oldest job first.
func (s *Store) ListExpiredLeases(ctx context.Context) ([]ExpiredLease, error) {
	rows, err := s.db.QueryContext(ctx, `
		SELECT id, attempts, losses FROM jobs WHERE state = 'running' AND lease_until < $1 ORDER BY created_at`,
		getCurrentTime().UnixMicro())
	if err != nil {
		return nil, err
	}
	return sqldb.ScanAll(rows, func(rows *sql.Rows) (lease ExpiredLease, err error) {
		err = rows.Scan(&lease.JobID, &lease.AttemptNumber, &lease.ExpirationCount)
		return lease, err
	})
}

// updateJob updates the job's row if the lease is still expired. In assignments, $3 is now and args start at $4.
func (l ExpiredLease) updateJob(ctx context.Context, tx *sql.Tx, assignments string, args ...any) error {
	return requireLeaseHeld(sqldb.ExecAffectsRows(ctx, tx,
		`UPDATE jobs SET `+assignments+` WHERE id = $1 AND attempts = $2 AND state = 'running' AND lease_until < $3`,
		append([]any{l.JobID, l.AttemptNumber, getCurrentTime().UnixMicro()}, args...)...))
}

// RequeueExpiredJob requeues the job and increments its expiration count.
func (s *Store) RequeueExpiredJob(ctx context.Context, lease ExpiredLease) error {
	return s.writeUnderLease(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return lease.updateJob(ctx, tx, `state = 'queued', progress = 0, losses = losses + 1`)
	})
}

// FailExpiredJob fails the job permanently.
func (s *Store) FailExpiredJob(ctx context.Context, lease ExpiredLease, cause JobFailure) error {
	return s.writeUnderLease(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := lease.updateJob(ctx, tx, `state = 'failed', finished_at = $3, failure = $4`,
			cause.encodeJSON()); err != nil {
			return err
		}
		return deleteJobPayload(ctx, tx, lease.JobID)
	})
}
