package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/problem"
)

func TestBlobPutIsAtomic(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s, other, ctx := open(), open(), t.Context()
		errInjected := errors.New("injected")
		failingWrite := func(w io.Writer) error {
			_, err := w.Write(make([]byte, 1<<20))
			return errors.Join(err, errInjected)
		}
		if err := s.Blobs.Put(ctx, "id", failingWrite); !errors.Is(err, errInjected) {
			t.Errorf("Put gave %v", err)
		}
		if _, err := other.Blobs.Open(ctx, "id"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Open gave %v", err)
		}
		requireNoError(t, errors.Join(s.Blobs.Put(ctx, "id", newStringWriter("damaged")),
			s.Blobs.Put(ctx, "id", newStringWriter("id"))))
		if err := s.Blobs.Put(ctx, "id", failingWrite); err == nil || !other.hasTestBlob(t, "id") {
			t.Errorf("the previous content is missing; Put gave %v", err)
		}
		requireNoError(t, errors.Join(s.Blobs.Delete(ctx, "id"), s.Blobs.Delete(ctx, "id"), s.Blobs.Ping(ctx)))
		if other.hasTestBlob(t, "id") {
			t.Error("the blob exists after its deletion")
		}
	})
}

func TestDatasetNamesSortBytewiseAndAreShared(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s, other, ctx := open(), open(), t.Context()
		names := []string{"A", "Z", "_", "a", "a b", "a'); --", "ab", "é"}
		runConcurrently(t, len(names), func(i int) error { return s.putTestDataset(ctx, names[i], "first") })
		var listed []string
		for page := (PageRequest{Limit: 3}); listed == nil || page.Cursor != ""; {
			datasets, next, err := other.Store.ListDatasets(ctx, page)
			requireNoError(t, err)
			for _, dataset := range datasets {
				listed = append(listed, dataset.Name)
			}
			page.Cursor = next
		}
		if !slices.Equal(listed, names) {
			t.Errorf("listed %q", listed)
		}
		requireNoError(t, s.putTestDataset(ctx, "a", "second"))
		if replaced, err := other.Store.ResolveDataset(ctx, "a"); replaced.ID != "second" || err != nil {
			t.Errorf("got %v, %v", replaced, err)
		}
		for _, name := range []string{"a\x00", "\xff"} {
			_, dataset := s.Store.ResolveDataset(ctx, name)
			_, run := s.Store.GetRun(ctx, name)
			_, job := s.Store.GetJob(ctx, name)
			for _, err := range []error{
				dataset, run, job, s.Store.DeleteRun(ctx, name), s.Store.DeleteResult(ctx, name),
			} {
				if problem.KindOf(err) != problem.NotFound {
					t.Errorf("%q gave %v", name, err)
				}
			}
		}
	})
}

func TestConcurrentProcessesStoreEachStepOnce(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		stores, ctx := []*Store{open().Store, open().Store}, t.Context()
		const steps, first = 20, 1 << 40
		runConcurrently(t, 2*steps, func(i int) error {
			return stores[i%2].SaveResult(ctx,
				withPointUpdate(newTestResult(fmt.Sprint(i/2), "a", "b"), first+int64(i/2)))
		})
		run, err := stores[0].GetRun(ctx, "run")
		if err != nil || run.Steps != steps || run.LastStep != first+steps-1 {
			t.Errorf("got %+v, %v", run, err)
		}
		if revision, err := stores[0].FindRevision(ctx, run, run.Version); err != nil || revision != 2*steps {
			t.Errorf("revision is %d (%v), expected %d", revision, err, 2*steps)
		}
		for filter, expected := range map[PointFilter]int{
			{}: steps, {LastStepCount: 3}: 3, {SinceRevision: 2*steps - 1}: 1, {SinceRevision: 2 * steps}: 0,
		} {
			actual := 0
			requireNoError(t,
				stores[1].ForEachPoint(ctx, "run", filter, func(int64, string) error { actual++; return nil }))
			if actual != expected {
				t.Errorf("%+v has %d points", filter, actual)
			}
		}
	})
}

func TestConcurrentSaveAndDeleteOfSharedEntries(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		stores, ctx := []*Store{open().Store, open().Store}, t.Context()
		for range 10 {
			runConcurrently(t, 8, func(i int) error {
				s, id := stores[i%2], fmt.Sprint(i)
				if err := s.SaveResult(ctx, newTestResult(id, "a", "b")); err != nil {
					return err
				}
				if result, err := s.GetResult(ctx, id); len(result.Entries) != 2 {
					return fmt.Errorf("result %s has %d entries: %w", id, len(result.Entries), err)
				}
				return s.DeleteResult(ctx, id)
			})
			if entryCount := stores[0].countRows(t, "entries"); entryCount > 0 {
				t.Fatalf("%d entries remain after their results were deleted", entryCount)
			}
		}
	})
}
