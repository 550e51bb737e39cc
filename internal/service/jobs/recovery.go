package jobs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/backend"
)

// maxLeaseExpirations fails a job that may be crashing its workers. It is well above what unrelated crashes cause.
const maxLeaseExpirations = 10

// recoverExpiredLeases requeues the jobs of crashed workers. Every process with workers calls it periodically.
func (q *Queue) recoverExpiredLeases(ctx context.Context) {
	leases, err := q.store.ListExpiredLeases(ctx)
	if !q.recordDatabaseCheck(err) {
		return
	}
	for _, lease := range leases {
		// After a pause of this process, the leases of its own attempts have expired although they are running.
		if _, isLocal := q.runningAttempts.Load(attemptKey{jobID: lease.JobID, number: lease.AttemptNumber}); !isLocal {
			err = errors.Join(err, ignoreLeaseNotHeld(q.recoverLease(ctx, lease)))
		}
	}
	if err != nil && ctx.Err() == nil {
		q.Log.Warn("recovering expired leases failed", "error", err)
	}
}

// recordDatabaseCheck reports whether the database has been available for a whole lease.
// No worker can renew its lease during an outage, so until then an expired lease proves nothing.
func (q *Queue) recordDatabaseCheck(err error) (stable bool) {
	now := time.Now()
	if backend.IsOutage(err) || !q.lastCheck.IsZero() && now.Sub(q.lastCheck) > q.LeaseDuration/2 {
		q.availableSince = now
	}
	q.lastCheck = now
	return now.Sub(q.availableSince) > q.LeaseDuration
}

func (q *Queue) recoverLease(ctx context.Context, lease store.ExpiredLease) error {
	expirationCount := lease.ExpirationCount + 1
	q.Log.Warn("a job lost its worker", "job", lease.JobID, "losses", expirationCount)
	if expirationCount < maxLeaseExpirations {
		return q.store.RequeueExpiredJob(ctx, lease)
	}
	detail := fmt.Sprintf("its worker died %d times while running it; "+
		"if the system killed it for memory, lower --memory-limit or send less", expirationCount)
	return q.store.FailExpiredJob(ctx, lease, store.JobFailure{Status: http.StatusInternalServerError, Detail: detail})
}
