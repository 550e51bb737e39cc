package jobs

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/storetest"
)

func TestOversizedJobWaitsForLargerWorker(t *testing.T) {
	const large = 4 * memory.MinLimit
	for name, test := range map[string]struct{ declaredBytes, attempts int64 }{
		"size known at submission": {declaredBytes: large, attempts: 2},
		"size found by the worker": {declaredBytes: 0, attempts: 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			databaseURL := storetest.CreateDatabase(t)
			synctest.Test(t, func(t *testing.T) {
				gate := make(chan struct{})
				c := newTestCluster(t, databaseURL, blockUntilClosed(gate), large)
				_, err := c.db.ExecContext(t.Context(), `UPDATE jobs SET needed_bytes = $1`, test.declaredBytes)
				requireNoError(t, err)
				c.service.MemoryLimit = memory.MinLimit
				c.startWorker(time.Second)
				c.waitUntil(func(j store.Job) bool {
					return j.State == store.JobQueued && strings.Contains(string(j.Failure), "--memory-limit")
				})

				c.service.MemoryLimit = 4 * large
				stop := c.startWorker(time.Second)
				c.waitUntil(hasProgress)
				stop()
				close(gate)
				c.startWorker(time.Second)
				c.waitForFinalState(store.JobDone, test.attempts)
			})
		})
	}
}

func TestDatabaseOutageDoesNotRepeatComputation(t *testing.T) {
	for name, endsDuring := range map[string]bool{"job ends during outage": true, "job ends after outage": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := storetest.NewProxy(t, storetest.CreateDatabase(t))
			synctest.Test(t, func(t *testing.T) {
				const lease = 1500 * time.Millisecond
				var callCount atomic.Int64
				gate := make(chan struct{})
				c := newTestCluster(t, proxy.URL, func(ctx context.Context) error {
					callCount.Add(1)
					return blockUntilClosed(gate)(ctx)
				}, 0)
				c.startWorker(lease)
				c.startWorker(lease)
				c.waitUntil(hasProgress)
				proxy.Disconnect()
				if endsDuring {
					close(gate)
				}
				synctest.Sleep(2 * lease)
				proxy.Reconnect()
				if synctest.Sleep(lease); !endsDuring {
					close(gate)
				}
				if c.waitForFinalState(store.JobDone, 1); callCount.Load() != 1 {
					t.Errorf("it was computed %d times, expected 1", callCount.Load())
				}
			})
		})
	}
}
