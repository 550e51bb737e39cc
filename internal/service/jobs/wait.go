package jobs

import (
	"context"
	"time"

	"github.com/genscore/genscore/internal/store"
)

// WaitForJob returns the job once it has ended, or in its current state after timeout.
func (q *Queue) WaitForJob(ctx context.Context, id string, timeout time.Duration) (store.Job, error) {
	for startedAt := time.Now(); ; {
		attemptEnded := *q.attemptEnded.Load()
		job, err := q.store.GetJob(ctx, id)
		elapsed := time.Since(startedAt)
		if err != nil || !job.Finished.IsZero() || elapsed >= timeout {
			return job, err
		}
		// Jobs in other processes must be polled. A delay of a tenth of the elapsed time adds at most 10% latency.
		delay := min(timeout-elapsed, max(10*time.Millisecond, elapsed/10))
		select {
		case <-attemptEnded:
		case <-time.After(delay):
		case <-ctx.Done():
			return job, ctx.Err()
		}
	}
}

func (q *Queue) wakeWaiters() { close(*q.attemptEnded.Swap(new(make(chan struct{})))) }
