package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/genscore/genscore/internal/store/blob"
	"github.com/genscore/genscore/internal/store/storetest"
)

// testTimeout limits every wait, so that a failing test ends.
const testTimeout = 30 * time.Second

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSQLiteStore(t *testing.T) *Store {
	t.Helper()
	s, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "odd name #1 100%"))
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, s.Close()) })
	return s
}

func newTestResult(id string, keys ...string) Result {
	result := Result{ID: id, Time: time.UnixMicro(1), Document: []byte("{}")}
	for _, key := range keys {
		result.Entries = append(result.Entries,
			CacheEntry{Key: key, Metric: key, Fields: []byte(`{"x":1}`), Warnings: []byte("null")})
	}
	return result
}

// forEachBackend runs a test on every combination of database and blob store. Each call of open simulates a process.
func forEachBackend(t *testing.T, test func(t *testing.T, open func() BlobManager)) {
	for _, engine := range []string{"sqlite", "postgres"} {
		for _, blobs := range []string{"directory", "s3"} {
			t.Run(engine+" and "+blobs, func(t *testing.T) {
				var databaseURL, blobURL string
				if engine == "postgres" {
					databaseURL = storetest.CreateDatabase(t)
				}
				if blobs == "s3" {
					blobURL = storetest.CreateBucketURL(t)
				}
				directory := t.TempDir()
				test(t, func() BlobManager {
					manager := openTestStore(t, directory, databaseURL, blobURL)
					requireNoError(t, manager.BindDatabase(t.Context()))
					return manager
				})
			})
		}
	}
}

// openTestStore uses the directory for each backend whose URL is empty. The S3 cache is disabled, so reads reach the
// bucket.
func openTestStore(t *testing.T, directory, databaseURL, blobURL string) (s BlobManager) {
	t.Helper()
	var err error
	if databaseURL == "" {
		s.Store, err = OpenSQLite(t.Context(), directory)
	} else {
		s.Store, err = OpenPostgres(t.Context(), databaseURL, 10)
	}
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, s.Store.Close()) })
	if blobURL == "" {
		s.Blobs, err = blob.OpenFileStore(filepath.Join(directory, BlobDirectoryName))
	} else {
		s.Blobs, err = blob.OpenS3Store(t.Context(), blob.S3Config{URL: blobURL, CacheDirectory: t.TempDir()})
	}
	requireNoError(t, err)
	return s
}

// runConcurrently runs count calls in parallel and requires that all succeed.
func runConcurrently(t *testing.T, count int, call func(i int) error) {
	t.Helper()
	var calls errgroup.Group
	for i := range count {
		calls.Go(func() error { return call(i) })
	}
	requireNoError(t, calls.Wait())
}

func (s *Store) countRows(t *testing.T, rows string) (count int) {
	t.Helper()
	requireNoError(t, s.db.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM `+rows).Scan(&count))
	return count
}

func withPointUpdate(result Result, step int64) Result {
	result.PointUpdate = &PointUpdate{
		Run: "run", Step: step, Metrics: map[string]PointMetric{"metric": {Scalars: []byte(`{"x":1}`)}},
	}
	return result
}

func getError[T any](_ T, err error) error { return err }

// openEmbeddedStore may be called repeatedly for one directory, to simulate several processes.
func openEmbeddedStore(t *testing.T, directory string) BlobManager {
	t.Helper()
	return openTestStore(t, directory, "", "")
}

func newStringWriter(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

// putTestDataset stores a dataset whose blob contains its id and is accounted as 100 bytes.
func (s BlobManager) putTestDataset(ctx context.Context, name, id string) error {
	release, err := s.Put(ctx, id, 100, newStringWriter(id))
	if err != nil {
		return err
	}
	defer release()
	return s.Store.PutDataset(ctx, Dataset{Name: name, ID: id})
}

func (s BlobManager) hasTestBlob(t *testing.T, id string) bool {
	t.Helper()
	blobReader, err := s.Blobs.Open(t.Context(), id)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	requireNoError(t, err)
	defer blobReader.Close()
	content, err := io.ReadAll(blobReader)
	return err == nil && string(content) == id
}

func (s BlobManager) requireFreedBytes(t *testing.T, gracePeriod time.Duration, expected int64) {
	t.Helper()
	if freedBytes, err := s.CollectGarbage(t.Context(), gracePeriod); freedBytes != expected || err != nil {
		t.Fatalf("collected %d bytes, %v; expected %d", freedBytes, err, expected)
	}
}

// newBarrier returns a function that blocks until count goroutines have called it. It fails the test after
// testTimeout, in case one of them returned early.
func newBarrier(t *testing.T, count int32) (wait func()) {
	var arrivedCount atomic.Int32
	complete := make(chan struct{})
	return func() {
		if arrivedCount.Add(1) == count {
			close(complete)
		}
		select {
		case <-complete:
		case <-time.After(testTimeout):
			t.Errorf("%d of %d goroutines reached the barrier", arrivedCount.Load(), count)
		}
	}
}
