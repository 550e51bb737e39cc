package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/blob"
)

func TestOnlyUnreferencedBlobsAreCollected(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s, ctx := open(), t.Context()
		for _, put := range [][2]string{{"a", "shared"}, {"b", "shared"}, {"c", "replaced"}, {"c", "current"}} {
			requireNoError(t, s.putTestDataset(ctx, put[0], put[1]))
		}
		requireNoError(t, s.Store.DeleteDataset(ctx, "a"))
		_, err := s.Put(ctx, "pinned", 100, newStringWriter("pinned"))
		requireNoError(t, err)

		s.requireFreedBytes(t, time.Microsecond, 0) // The grace period starts when a blob is first seen unused.
		s.requireFreedBytes(t, time.Hour, 0)
		s.requireFreedBytes(t, time.Microsecond, 100)
		if s.hasTestBlob(t, "replaced") || !s.hasTestBlob(t, "shared") || !s.hasTestBlob(t, "current") ||
			!s.hasTestBlob(t, "pinned") {
			t.Error("expected only the blob \"replaced\" to be deleted")
		}
		_, err = s.Store.db.WritePool.ExecContext(ctx, `UPDATE blob_holds SET expires_at = 1`)
		requireNoError(t, err)
		s.requireFreedBytes(t, 0, 100)
		if total, err := s.Store.GetStoredBytes(ctx); total != 200 || err != nil {
			t.Errorf("%d bytes are stored, %v", total, err)
		}
	})
}

func TestEvictionDeletesOldestUnreferencedResults(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s, ctx := open(), t.Context()
		const count, kept = 2*evictionBatchSize + 30, 20
		id := func(i int) string { return fmt.Sprintf("%04d", i) }
		var saves sync.WaitGroup
		for i := range count {
			result := newTestResult(id(i), "own"+id(i), "shared")
			result.Time = time.UnixMicro(int64(i / 7))
			if i%100 == 0 {
				result.PointUpdate = &PointUpdate{
					Run: "run", Step: int64(i), Metrics: map[string]PointMetric{"shared": {Scalars: []byte("{}")}},
				}
			}
			saves.Go(func() {
				if err := s.Store.SaveResult(ctx, result); err != nil {
					t.Error(err)
				}
			})
		}
		saves.Wait()
		resultBytes, err := s.Store.GetResultBytes(ctx, id(1))
		requireNoError(t, err)
		requireNoError(t, s.Store.EvictResults(ctx, kept*resultBytes))
		for i := range count {
			result, _ := s.Store.GetResult(ctx, id(i))
			_, cached, err := s.Store.GetCacheEntry(ctx, "own"+id(i))
			if expected := i%100 == 0 || i >= count-kept; cached != expected ||
				(len(result.Entries) == 2) != expected || err != nil {
				t.Errorf("result %d has %d entries, and its own is cached: %t, %v", i, len(result.Entries), cached, err)
			}
		}
	})
}

func TestGarbageCollectorDeletesBlobsAndResults(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s := open()
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		collector := GarbageCollector{
			BlobManager: s, Interval: time.Millisecond, MaxResultBytes: 1, Log: slog.New(slog.DiscardHandler),
		}
		running.Go(func() { collector.Run(ctx) })
		requireNoError(t, s.putTestDataset(ctx, "a", "blob"))
		requireNoError(t, s.Store.DeleteDataset(ctx, "a"))
		requireNoError(t, s.Store.SaveResult(ctx, newTestResult("result", "key")))
		deadline := time.Now().Add(testTimeout)
		for stored := true; stored || s.hasTestBlob(t, "blob"); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("timed out; the result is stored: %t", stored)
			}
			var err error
			stored, err = s.Store.HasResult(ctx, "result")
			requireNoError(t, err)
		}
	})
}

// requireUploadBlocks fails unless an upload of the blob waits until its context expires.
func requireUploadBlocks(t *testing.T, manager BlobManager, id string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := manager.putTestDataset(ctx, "a", id); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("an upload during the blob's deletion returned %v, expected context.DeadlineExceeded", err)
	}
}

// deleteHookStore calls beforeDelete at the start of each deletion.
type deleteHookStore struct {
	blob.Store
	beforeDelete func()
}

func (b deleteHookStore) Delete(ctx context.Context, id string) error {
	b.beforeDelete()
	return b.Store.Delete(ctx, id)
}

func TestUploadWaitsForDeletionInProgress(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		uploader, collector, ctx := open(), open(), t.Context()
		requireNoError(t, uploader.putTestDataset(ctx, "a", "same"))
		requireNoError(t, uploader.Store.DeleteDataset(ctx, "a"))
		beforeDelete := func() { requireUploadBlocks(t, uploader, "same") }
		collector.Blobs = deleteHookStore{Store: collector.Blobs, beforeDelete: beforeDelete}
		collector.requireFreedBytes(t, 0, 100)
		if requireNoError(t, uploader.putTestDataset(ctx, "a", "same")); !uploader.hasTestBlob(t, "same") {
			t.Error("the acknowledged blob is missing")
		}
	})
}

func TestConcurrentCollectionLosesNoUpload(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		uploader, collector, ctx := open(), open(), t.Context()
		for round := range 20 {
			runConcurrently(t, 2, func(index int) error {
				if index == round%2 {
					return getError(collector.CollectGarbage(ctx, 0))
				}
				return uploader.putTestDataset(ctx, "a", "same")
			})
			if !uploader.hasTestBlob(t, "same") {
				t.Fatalf("round %d lost an acknowledged blob", round)
			}
			requireNoError(t, uploader.Store.DeleteDataset(ctx, "a"))
		}
	})
}

// delayedDeleteStore reports a timeout and executes the deletion later, like a server that did receive the request.
type delayedDeleteStore struct {
	blob.Store
	pendingDelete *func() error
}

func (b delayedDeleteStore) Delete(ctx context.Context, id string) error {
	*b.pendingDelete = func() error { return b.Store.Delete(context.WithoutCancel(ctx), id) }
	return errors.New("timed out")
}

func TestDelayedDeletionLosesNoUpload(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		uploader, collector, ctx := open(), open(), t.Context()
		var runPendingDelete func() error
		collector.Blobs = delayedDeleteStore{Store: collector.Blobs, pendingDelete: &runPendingDelete}
		requireNoError(t,
			errors.Join(uploader.putTestDataset(ctx, "a", "same"), uploader.Store.DeleteDataset(ctx, "a")))
		if _, err := collector.CollectGarbage(ctx, 0); err == nil {
			t.Fatal("the collector reported no failure")
		}
		err := uploader.Store.EnqueueJob(ctx, Job{ID: "job"}, JobPayload{BlobIDs: []string{"same"}}, 1)
		if problem.KindOf(err) != problem.Conflict {
			t.Errorf("a job on a blob that is marked for deletion gave %v", err)
		}
		requireUploadBlocks(t, uploader, "same")
		requireNoError(t, runPendingDelete())
		requireNoError(t, uploader.Store.db.Exec(ctx, `UPDATE blobs SET removal_until = 1 WHERE removal_until > 0`))
		if requireNoError(t, uploader.putTestDataset(ctx, "a", "same")); !uploader.hasTestBlob(t, "same") {
			t.Error("the acknowledged blob is missing")
		}
	})
}
