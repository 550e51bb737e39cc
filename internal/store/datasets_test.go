package store

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestExactlyOneConditionalPutWins(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		const writerCount = 6
		managers, ctx, errChanged := []BlobManager{open(), open()}, t.Context(), errors.New("changed")
		requireNoError(t, managers[0].putTestDataset(ctx, "blob holder", "id"))
		var expected *Dataset
		// The first round creates the name and the second replaces it.
		for round := range 2 {
			var winnerCount atomic.Int32
			waitAtBarrier := newBarrier(t, writerCount)
			runConcurrently(t, writerCount, func(writer int) error {
				// Every writer passes the precondition before any of them writes.
				waitForAll := sync.OnceFunc(waitAtBarrier)
				dataset := Dataset{ID: "id", Name: "x", Rows: writer, Time: time.UnixMicro(int64(1 + round))}
				err := managers[writer%2].Store.PutDatasetIf(ctx, dataset, func(current *Dataset) error {
					waitForAll()
					if current != nil && (expected == nil || !current.Time.Equal(expected.Time)) {
						return errChanged
					}
					return nil
				})
				if err == nil {
					winnerCount.Add(1)
				} else if !errors.Is(err, errChanged) {
					return err
				}
				return nil
			})
			stored, err := managers[0].Store.ResolveDataset(ctx, "x")
			requireNoError(t, err)
			if expected = &stored; winnerCount.Load() != 1 || stored.Time.UnixMicro() != int64(1+round) {
				t.Errorf("round %d had %d winners and stored %+v", round, winnerCount.Load(), stored)
			}
		}
	})
}
