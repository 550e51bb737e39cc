package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/problem"
)

func TestDeleteResultKeepsSharedEntries(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s, ctx := open().Store, t.Context()
		requireNoError(t, s.SaveResult(ctx, newTestResult("first", "own", "shared")))
		requireNoError(t, s.SaveResult(ctx, newTestResult("second", "shared")))
		requireNoError(t, s.DeleteResult(ctx, "first"))
		for key, expected := range map[string]bool{"own": false, "shared": true} {
			if _, found, err := s.GetCacheEntry(ctx, key); found != expected || err != nil {
				t.Errorf("entry %s found: %t, %v", key, found, err)
			}
		}
		if second, err := s.GetResult(ctx, "second"); err != nil || string(second.Entries[0].Fields) != `{"x":1}` {
			t.Errorf("got %v, %v", second, err)
		}
		if _, err := s.GetResult(ctx, "first"); problem.KindOf(err) != problem.NotFound {
			t.Errorf("the deleted result gave %v", err)
		}
	})
}

func TestPaginationCoversEqualTimestamps(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s := open().Store
		for i := range 7 {
			requireNoError(t, s.SaveResult(t.Context(), newTestResult(fmt.Sprint(i%6), "key")))
		}
		var ids []string
		for page := (PageRequest{Limit: 2}); ; {
			results, next, err := s.ListResults(t.Context(), page)
			requireNoError(t, err)
			for _, result := range results {
				ids = append(ids, result.ID)
			}
			if page.Cursor = next; next == "" {
				break
			}
		}
		if !slices.Equal(ids, []string{"5", "4", "3", "2", "1", "0"}) {
			t.Errorf("listed %v", ids)
		}
	})
}

func TestConcurrentPreviewUpdatesAreAllKeptAndCounted(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		const updateCount = 8
		s, ctx := open().Store, t.Context()
		result := newTestResult("first", "key")
		requireNoError(t, s.SaveResult(ctx, result))
		appendByte := func(preview []byte) ([]byte, error) { return append(preview, ' '), nil }
		runConcurrently(t, updateCount, func(int) error { return s.UpdatePreview(ctx, "first", appendByte) })

		preview, err := s.GetPreview(ctx, "first")
		requireNoError(t, err)
		sizeBytes, err := s.GetResultBytes(ctx, "first")
		requireNoError(t, err)
		if len(preview) != len(result.Preview)+updateCount || sizeBytes != result.estimateBytes()+updateCount {
			t.Errorf("after %d updates the preview is %q, and the result has %d bytes", updateCount, preview, sizeBytes)
		}
		if err := s.UpdatePreview(ctx, "absent", appendByte); problem.KindOf(err) != problem.NotFound {
			t.Errorf("an absent result gave %v", err)
		}
	})
}
