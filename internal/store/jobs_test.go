package store

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/genscore/genscore/internal/problem"
)

func TestOnlyJobsFinishedBeforeCutoffAreDeleted(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s, ctx := open().Store, t.Context()
		for _, id := range []string{"queued", "expired", "recent"} {
			requireNoError(t, s.EnqueueJob(ctx, Job{ID: id, Created: time.UnixMicro(1)}, JobPayload{}, 10))
		}
		requireNoError(t, s.CancelJob(ctx, "recent"))
		requireNoError(t, s.SaveResult(ctx, withPointUpdate(newTestResult("result", "key"), 0)))
		requireNoError(t, s.db.Exec(ctx,
			`UPDATE jobs SET state = 'done', finished_at = 2, result_id = 'result' WHERE id = 'expired'`))

		requireNoError(t, s.DeleteFinishedJobs(ctx, time.Now().Add(-time.Hour)))
		rowCounts := map[string]int{"jobs": 2, "jobs WHERE id = 'expired'": 0, "results": 1, "points": 1}
		for rows, expected := range rowCounts {
			if count := s.countRows(t, rows); count != expected {
				t.Errorf("%s has %d rows, expected %d", rows, count, expected)
			}
		}
	})
}

func TestQueueLimitAppliesAcrossProcesses(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		stores, ctx := []*Store{open().Store, open().Store}, t.Context()
		for maxJobs := 1; maxJobs <= 5; maxJobs++ {
			var accepted atomic.Int64
			runConcurrently(t, 8, func(i int) error {
				err := stores[i%2].EnqueueJob(ctx, Job{ID: fmt.Sprint(maxJobs, i)}, JobPayload{}, maxJobs)
				if err == nil {
					accepted.Add(1)
				} else if problem.KindOf(err) != problem.Unavailable {
					return err
				}
				return nil
			})
			if stats, err := stores[0].GetQueueStats(ctx, time.Now()); accepted.Load() != 1 ||
				stats.QueuedCount != maxJobs || err != nil {
				t.Fatalf("%d more were accepted, and %d of %d are queued: %v",
					accepted.Load(), stats.QueuedCount, maxJobs, err)
			}
		}
	})
}
