package store

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/genscore/genscore/internal/store/backend"
)

const (
	probeTimeout  = 3 * time.Second
	probeInterval = 2 * time.Second
)

// HealthMonitor probes the database and the blob store, so that during an outage requests fail immediately rather than
// time out.
type HealthMonitor struct {
	BlobManager BlobManager
	Log         *slog.Logger

	probes     singleflight.Group
	lastOutage atomic.Pointer[backend.OutageError]
}

// GetLastError returns the result of the last probe. It is always nil for an embedded store.
func (h *HealthMonitor) GetLastError() error {
	if outage := h.lastOutage.Load(); outage != nil && !h.BlobManager.IsSingleNode() {
		return outage.Unwrap()
	}
	return nil
}

// Check probes immediately. Concurrent callers share one probe.
func (h *HealthMonitor) Check() error {
	_, err, _ := h.probes.Do("", func() (any, error) {
		found := h.probe()
		if before := h.lastOutage.Swap(found); found != nil && (before == nil || before.Component != found.Component) {
			h.Log.Error("refusing requests", "error", found)
		} else if found == nil && before != nil {
			h.Log.Info("the store is available again")
		}
		if found != nil {
			return nil, found.Unwrap()
		}
		return nil, nil
	})
	return err
}

func (h *HealthMonitor) probe() *backend.OutageError {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	var blobs error
	var probing sync.WaitGroup
	probing.Go(func() { blobs = h.BlobManager.Blobs.Ping(ctx) })
	database := h.BlobManager.Store.db.Ping(ctx)
	switch probing.Wait(); {
	case database != nil:
		return &backend.OutageError{Component: "the database", Cause: backend.GetCause(database)}
	case blobs != nil:
		return &backend.OutageError{Component: "the blob store", Cause: backend.GetCause(blobs)}
	}
	return nil
}

// Run probes periodically until ctx ends.
func (h *HealthMonitor) Run(ctx context.Context) {
	for !h.BlobManager.IsSingleNode() {
		wait := probeInterval
		if h.GetLastError() != nil {
			wait = backend.RetryInterval
		}
		select {
		case <-time.After(wait):
			_ = h.Check() // Check logs failures.
		case <-ctx.Done():
			return
		}
	}
}
