package store

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/backend"
	"github.com/genscore/genscore/internal/store/sqldb"
	"github.com/genscore/genscore/internal/store/storetest"
)

func TestConcurrentReplicasMigrateOnce(t *testing.T) {
	address := storetest.CreateDatabase(t)
	runConcurrently(t, 5, func(int) error {
		s, err := OpenPostgres(t.Context(), address, sqldb.MinConnections)
		if err != nil {
			return err
		}
		return s.Close()
	})
	s := openTestStore(t, t.TempDir(), address, "").Store
	totals, first := s.countRows(t, "blob_total"), s.countRows(t, "goose_db_version WHERE version_id = 1")
	if totals != 1 || first != 1 {
		t.Errorf("there are %d totals, and the first migration ran %d times", totals, first)
	}
}

func TestBindDatabaseRejectsOtherCombinations(t *testing.T) {
	database, bucket, ctx := storetest.CreateDatabase(t), storetest.CreateBucketURL(t), t.Context()
	replicas := []BlobManager{openTestStore(t, "", database, bucket), openTestStore(t, "", database, bucket)}
	runConcurrently(t, 2, func(i int) error { return replicas[i].BindDatabase(ctx) })

	usedDirectory, boundDirectory := t.TempDir(), t.TempDir()
	requireNoError(t, openEmbeddedStore(t, usedDirectory).putTestDataset(ctx, "a", "id"))
	requireNoError(t, openTestStore(t, boundDirectory, "", storetest.CreateBucketURL(t)).BindDatabase(ctx))
	for name, test := range map[string]struct {
		BlobManager
		expected error
	}{
		"another prefix": {
			BlobManager: openTestStore(t, "", database, storetest.CreateBucketURL(t)), expected: errWrongBlobStore,
		},
		"a directory": {
			BlobManager: openTestStore(t, t.TempDir(), database, ""), expected: errWrongBlobStore,
		},
		"another database": {
			BlobManager: openTestStore(t, "", storetest.CreateDatabase(t), bucket), expected: errWrongDatabase,
		},
		"a bucket for a used directory": {
			BlobManager: openTestStore(t, usedDirectory, "", storetest.CreateBucketURL(t)), expected: errWrongBlobStore,
		},
		"an omitted bucket": {
			BlobManager: openEmbeddedStore(t, boundDirectory), expected: errWrongBlobStore,
		},
		"the embedded store": {BlobManager: openEmbeddedStore(t, usedDirectory), expected: nil},
	} {
		if err := test.BindDatabase(ctx); !errors.Is(err, test.expected) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestOutageReturnsUnavailableAndRecovers(t *testing.T) {
	bucket, ctx := storetest.CreateBucketURL(t), t.Context()
	database, blobs := storetest.NewProxy(t, storetest.CreateDatabase(t)),
		storetest.NewProxy(t, os.Getenv("AWS_ENDPOINT_URL"))
	t.Setenv("AWS_ENDPOINT_URL", blobs.URL)
	s := openTestStore(t, "", database.URL, bucket)
	requireNoError(t, s.putTestDataset(ctx, "kept", "kept"))
	retryCtx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	for proxy, calls := range map[*storetest.Proxy][]func() error{
		database: {
			func() error { return s.Store.SaveResult(ctx, newTestResult("result", "key")) },
			func() error { return getError(s.Store.ResolveDataset(ctx, "kept")) },
			func() error { return getError(s.Store.HasResult(ctx, "result")) },
			func() error { return getError(s.Store.ListExpiredLeases(ctx)) },
			func() error { return getError(s.Store.GetStoredBytes(ctx)) },
		},
		blobs: {
			func() error { return s.putTestDataset(ctx, "new", "new") },
			func() error {
				blobReader, err := s.Blobs.Open(ctx, "kept")
				if err != nil {
					return err
				}
				return blobReader.Close()
			},
		},
	} {
		proxy.Disconnect()
		for i, call := range calls {
			if known, _ := errors.AsType[*problem.Error](call()); known == nil || known.Kind != problem.Unavailable ||
				strings.Contains(known.Error(), "127.0.0.1") {
				t.Errorf("call %d gave %v", i, known)
			}
		}
		proxy.Reconnect()
		for _, call := range calls {
			requireNoError(t, backend.RetryWhileUnavailable(retryCtx, call))
		}
	}
}
