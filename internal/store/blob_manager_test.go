package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/genscore/genscore/internal/problem"
)

func TestStorageLimitAppliesAcrossProcesses(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		ctx := t.Context()
		managers := []BlobManager{open(), open()}
		managers[0].MaxBytes, managers[1].MaxBytes = 350, 350
		var puts sync.WaitGroup
		for i := range 8 {
			puts.Go(func() {
				err := managers[i%2].putTestDataset(ctx, fmt.Sprint("name", i), fmt.Sprint("id", i))
				if err != nil &&
					(problem.KindOf(err) != problem.TooLarge || !strings.Contains(err.Error(), "--max-stored-bytes")) {
					t.Error(err)
				}
			})
		}
		puts.Wait()
		s := managers[0]
		stored, _, err := s.Store.ListDatasets(ctx, PageRequest{Limit: 10})
		if err != nil || len(stored) != 3 {
			t.Fatalf("got %v, %v", stored, err)
		}
		requireNoError(t, s.putTestDataset(ctx, "another name costs nothing", stored[0].ID))
		requireNoError(t, s.Store.DeleteDataset(ctx, stored[1].Name))
		requireNoError(t, s.putTestDataset(ctx, "deleting frees capacity immediately", "new"))
	})
}

func TestFullDiskLeavesStoreConsistent(t *testing.T) {
	directory, ctx := t.TempDir(), t.Context()
	s := openEmbeddedStore(t, directory)
	requireNoError(t, s.putTestDataset(ctx, "kept", "kept"))
	for _, id := range []string{"kept", "new"} {
		_, err := s.Put(ctx, id, 100, func(w io.Writer) error {
			return errors.Join(newStringWriter("half")(w), &fs.PathError{Op: "write", Err: syscall.ENOSPC})
		})
		if problem.KindOf(err) != problem.Full {
			t.Errorf("a full blob directory gave %v", err)
		}
	}
	files, err := os.ReadDir(filepath.Join(directory, BlobDirectoryName))
	if total, _ := s.Store.GetStoredBytes(ctx); err != nil || len(files) != 1 || total != 100 ||
		!s.hasTestBlob(t, "kept") {
		t.Errorf("%d bytes are counted in %v, %v", total, files, err)
	}

	// SQLite reports this limit as SQLITE_FULL, like a full disk.
	_, err = s.Store.db.WritePool.ExecContext(ctx, `PRAGMA max_page_count = 1`)
	requireNoError(t, err)
	large := newTestResult("large", "key")
	large.Document = bytes.Repeat([]byte(" "), 1<<20)
	if err := s.Store.SaveResult(ctx, large); problem.KindOf(err) != problem.Full {
		t.Errorf("a full database gave %v", err)
	}
	if _, found, err := s.Store.GetCacheEntry(ctx, "key"); found || err != nil {
		t.Errorf("a part of the result is there: %t, %v", found, err)
	}
	_, err = s.Store.db.WritePool.ExecContext(ctx, `PRAGMA max_page_count = 100000`)
	requireNoError(t, err)
	requireNoError(t, s.Store.SaveResult(ctx, large))
}
