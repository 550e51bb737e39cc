package jobs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/backend"
	"github.com/genscore/genscore/internal/store/blob"
)

const (
	// heartbeatsPerLease also sets the latency of progress updates and cancellation: 250 ms by default.
	heartbeatsPerLease = 20
	// maxInternalErrors is the number of attempts after which an internal error fails the job.
	maxInternalErrors = 3
)

// runWorker runs one job at a time until ctx ends. A running attempt goes on until attemptCtx ends.
func (q *Queue) runWorker(ctx, attemptCtx context.Context) {
	for ctx.Err() == nil {
		delay := pollInterval
		found, err := q.runNextJob(attemptCtx)
		if err != nil {
			delay = q.LeaseDuration / 10
			if attemptCtx.Err() == nil && !backend.IsOutage(err) {
				q.Log.Warn("updating the job queue failed", "error", err)
			}
		} else if found {
			continue
		}
		select {
		case <-q.jobAdded:
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

// runNextJob makes one attempt at the next job, if there is one. An attempt whose end cannot be recorded is left to
// recoverExpiredLeases.
func (q *Queue) runNextJob(ctx context.Context) (found bool, err error) {
	job, found, err := q.store.FindNextJob(ctx, q.getMemoryLimit())
	if !found {
		return false, err
	}
	if job.RequiredMemoryBytes > q.getMemoryLimit() {
		return true, q.store.SetWaitReason(ctx, job.ID, q.reportInsufficientMemory(job.ID, job.RequiredMemoryBytes))
	}
	attempt, err := q.store.BeginAttempt(ctx, job, q.LeaseDuration)
	if err == nil {
		err = q.runAttempt(ctx, attempt)
	}
	return true, ignoreLeaseNotHeld(err)
}

type attemptKey struct {
	jobID  string
	number int64
}

func (q *Queue) runAttempt(ctx context.Context, attempt store.JobAttempt) error {
	key := attemptKey{jobID: attempt.JobID, number: attempt.Number}
	q.runningAttempts.Store(key, true)
	defer q.runningAttempts.Delete(key)
	defer q.wakeWaiters()
	startedAt := time.Now()
	err := q.scoreWithHeartbeat(ctx, attempt)
	if err == nil {
		q.Log.Info("job done", "job", attempt.JobID, "attempt", attempt.Number, "took", time.Since(startedAt))
	} else if !errors.Is(err, store.ErrLeaseNotHeld) {
		return q.handleFailure(ctx, attempt, err)
	}
	return nil
}

// getMemoryLimit returns the maximum memory that this process can reserve for one job.
func (q *Queue) getMemoryLimit() int64 { return q.Scoring.MemoryBudget().MaxRequestBytes() }

// reportInsufficientMemory logs and returns why this process leaves a job to others.
func (q *Queue) reportInsufficientMemory(id string, requiredBytes int64) store.JobFailure {
	q.Log.Info("leaving a job to a worker with more memory",
		"job", id, "needed", requiredBytes, "largest", q.getMemoryLimit())
	return store.JobFailure{Status: http.StatusServiceUnavailable, Detail: fmt.Sprintf(
		"it needs at least %s of memory, which exceeds the limit of the last worker; "+
			"it waits for a worker with a higher --memory-limit", humanize.IBytes(uint64(requiredBytes)))}
}

func ignoreLeaseNotHeld(err error) error {
	if errors.Is(err, store.ErrLeaseNotHeld) {
		return nil
	}
	return err
}

// atomicFraction passes a job's progress to the heartbeat goroutine.
type atomicFraction struct{ bits atomic.Uint64 }

func (s *atomicFraction) set(fraction float64) { s.bits.Store(math.Float64bits(fraction)) }
func (s *atomicFraction) get() float64         { return math.Float64frombits(s.bits.Load()) }

// scoreWithHeartbeat runs the job while renewing its lease, and cancels it if the lease is lost.
func (q *Queue) scoreWithHeartbeat(ctx context.Context, attempt store.JobAttempt) error {
	var heartbeat sync.WaitGroup
	defer heartbeat.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var fraction atomicFraction
	heartbeat.Go(func() {
		runPeriodically(ctx, q.LeaseDuration/heartbeatsPerLease, func(ctx context.Context) {
			// Only a completed job reports 1.
			err := q.store.RenewLease(ctx, attempt, min(0.99, fraction.get()), q.LeaseDuration)
			if errors.Is(err, store.ErrLeaseNotHeld) {
				stop(err)
			} else if err != nil && ctx.Err() == nil && !backend.IsOutage(err) {
				q.Log.Warn("a heartbeat failed", "job", attempt.JobID, "error", err)
			}
		})
	})
	err := parallel.RecoverPanic(func() error {
		return q.Scoring.RunJob(progress.Listen(ctx, fraction.set), attempt)
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// handleFailure fails the job, or queues it again.
func (q *Queue) handleFailure(ctx context.Context, attempt store.JobAttempt, cause error) error {
	stopping, kind, failure := errors.Is(ctx.Err(), context.Canceled), problem.KindOf(cause), newJobFailure(cause)
	ctx = context.WithoutCancel(ctx)
	if !stopping {
		q.Log.Warn("an attempt failed", "job", attempt.JobID, "attempt", attempt.Number,
			"error", backend.UnwrapToOutageError(cause))
	}
	if blob.IsAccessDenied(ctx, q.Scoring.Blobs, cause) {
		kind = problem.Internal
	}
	var delay time.Duration
	switch {
	case stopping:
		failure = store.JobFailure{}
	case kind == problem.TooLarge && attempt.MemoryLimitBytes > q.getMemoryLimit():
		requiredBytes := q.getMemoryLimit() + 1
		reason := q.reportInsufficientMemory(attempt.JobID, requiredBytes)
		return q.store.DeferOversizedJob(ctx, attempt, requiredBytes, reason)
	case kind == problem.Unavailable || kind == problem.Full:
		delay = q.LeaseDuration / 2
	case kind == problem.Internal && attempt.ErrorCount+1 < maxInternalErrors:
		attempt.ErrorCount++
		delay = time.Duration(attempt.ErrorCount) * q.LeaseDuration / 4
	default:
		return q.store.FailJob(ctx, attempt, failure)
	}
	return q.store.RequeueJob(ctx, attempt, failure, delay)
}

// newJobFailure exposes problems and panics to clients. Other errors may contain paths or addresses, and are only
// logged.
func newJobFailure(err error) store.JobFailure {
	if known, ok := errors.AsType[*problem.Error](err); ok {
		return store.JobFailure{Status: known.Kind.Status(), Detail: known.Error(), Field: known.Field}
	}
	summary := "the server failed"
	if panicked, ok := errors.AsType[*parallel.PanicError](err); ok {
		summary = fmt.Sprintf("the server failed (%.200v)", panicked.Value)
	}
	detail := summary + "; its log has the cause, under this job's id"
	return store.JobFailure{Status: http.StatusInternalServerError, Detail: detail}
}
