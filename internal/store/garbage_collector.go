package store

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// GarbageCollector deletes unreferenced blobs, expired jobs and old results. Several processes may run it at once.
type GarbageCollector struct {
	BlobManager BlobManager
	// Interval is the time between passes. A blob is deleted one to two intervals after its last use.
	Interval time.Duration
	// MaxResultBytes limits the total size of the results that belong to no run.
	MaxResultBytes int64
	// JobRetention is how long a finished job is kept. Zero means indefinitely.
	JobRetention time.Duration
	Log          *slog.Logger
}

// Run collects blobs, deletes expired jobs and evicts results until ctx ends.
func (g GarbageCollector) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() {
		g.runPeriodically(ctx, "collecting blobs", g.Interval, func() error {
			_, err := g.BlobManager.CollectGarbage(ctx, g.Interval)
			return err
		})
	})
	if g.JobRetention > 0 {
		tasks.Go(func() {
			g.runPeriodically(ctx, "deleting expired jobs", g.Interval, func() error {
				return g.BlobManager.Store.DeleteFinishedJobs(ctx, time.Now().Add(-g.JobRetention))
			})
		})
	}
	// Summing the result sizes is slow, so it waits until half the headroom has been written. It also runs every 20
	// intervals, since deleting a run makes its results evictable.
	headroom, store := g.MaxResultBytes/8, g.BlobManager.Store
	var last time.Time
	g.runPeriodically(ctx, "evicting results", min(time.Second, g.Interval), func() error {
		if store.resultBytesSinceEviction.Load() < headroom/2 && time.Since(last) < 20*g.Interval {
			return nil
		}
		store.resultBytesSinceEviction.Store(0)
		last = time.Now()
		return store.EvictResults(ctx, g.MaxResultBytes-headroom)
	})
	tasks.Wait()
}

func (g GarbageCollector) runPeriodically(ctx context.Context, name string, interval time.Duration, task func() error) {
	for {
		if err := task(); err != nil && ctx.Err() == nil {
			g.Log.Error(name, "error", err)
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
	}
}
