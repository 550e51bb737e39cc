package store

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/genscore/genscore/internal/store/blob"
	"github.com/genscore/genscore/internal/store/storetest"
)

// copyDatabaseRows makes target a logical copy of source.
func copyDatabaseRows(t *testing.T, source, target *Store) {
	t.Helper()
	requireNoError(t, target.db.Exec(t.Context(), `DELETE FROM origin`))
	tx, err := target.db.WritePool.BeginTx(t.Context(), nil)
	requireNoError(t, err)
	for _, name := range []string{"origin", "datasets", "blobs"} {
		requireNoError(t, tableSelection{name: name}.copyRows(t.Context(), source.db, tx))
	}
	requireNoError(t, tx.Commit())
}

func TestDatabaseCopyDeletesNoBlobBeforeTakeover(t *testing.T) {
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			bucket, directory, copyDir, ctx := storetest.CreateBucketURL(t), t.TempDir(), t.TempDir(), t.Context()
			var databaseURL string
			if engine == "postgres" {
				databaseURL = storetest.CreateDatabase(t)
			} else if runtime.GOOS != "linux" {
				t.Skip("a SQLite file has a fingerprint only on Linux")
			}
			original := openTestStore(t, directory, databaseURL, bucket)
			requireNoError(t, errors.Join(original.BindDatabase(ctx), original.putTestDataset(ctx, "a", "a"),
				original.putTestDataset(ctx, "b", "b")))
			var duplicate BlobManager
			if engine == "postgres" {
				duplicate = openTestStore(t, copyDir, storetest.CreateDatabase(t), bucket)
				copyDatabaseRows(t, original.Store, duplicate.Store)
			} else {
				requireNoError(t, os.CopyFS(copyDir, os.DirFS(directory)))
				duplicate = openTestStore(t, copyDir, "", bucket)
			}
			assertFenced := func(manager BlobManager, id string) {
				t.Helper()
				requireNoError(t, manager.Store.DeleteDataset(ctx, id))
				errs := []error{
					manager.BindDatabase(ctx), getError(manager.CollectGarbage(ctx, 0)),
					getError(manager.deleteUnusedBlob(ctx, id, 0)),
				}
				for _, err := range errs {
					if !errors.Is(err, errDatabaseCopy) || !manager.hasTestBlob(t, id) {
						t.Fatalf("got %v, expected errDatabaseCopy; blob %s exists: %t",
							err, id, manager.hasTestBlob(t, id))
					}
				}
			}
			assertFenced(duplicate, "a")

			requireNoError(t, errors.Join(duplicate.TakeOver(ctx), duplicate.BindDatabase(ctx)))
			duplicate.requireFreedBytes(t, 0, 100)
			assertFenced(original, "b")

			if err := openTestStore(t, t.TempDir(), "", bucket).TakeOver(ctx); !errors.Is(err, errWrongDatabase) {
				t.Errorf("a takeover by an unrelated database gave %v", err)
			}
		})
	}
}

// A second address of one server is indistinguishable from a physical copy.
func TestDatabaseAtAnotherAddressServesButDeletesNoBlob(t *testing.T) {
	databaseURL, bucket, ctx := storetest.CreateDatabase(t), storetest.CreateBucketURL(t), t.Context()
	original, relocated := openTestStore(t, "", databaseURL, bucket),
		openTestStore(t, "", storetest.NewProxy(t, databaseURL).URL, bucket)
	requireNoError(t, errors.Join(original.BindDatabase(ctx), relocated.BindDatabase(ctx)))
	requireNoError(t, errors.Join(relocated.putTestDataset(ctx, "a", "a"), relocated.Store.DeleteDataset(ctx, "a")))
	if _, err := relocated.CollectGarbage(ctx, 0); !errors.Is(err, errOtherAddress) || !original.hasTestBlob(t, "a") {
		t.Fatalf("got %v, expected errOtherAddress and an intact blob", err)
	}
	requireNoError(t, relocated.TakeOver(ctx))
	relocated.requireFreedBytes(t, 0, 100)
}

// barrierStore delays the write of the owner marker until every database has found it missing. It then serializes the
// conditional writes, so the test does not depend on their atomicity in the test server.
type barrierStore struct {
	blob.Store
	waitAtBarrier func()
	mutex         *sync.Mutex
}

func (b barrierStore) PutIfAbsent(ctx context.Context, id string, content []byte) error {
	if id == ownerMarkerID {
		b.waitAtBarrier()
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.Store.PutIfAbsent(ctx, id, content)
}

func TestOneOfTwoConcurrentDatabasesBecomesOwner(t *testing.T) {
	for _, kind := range []string{"directory", "s3"} {
		t.Run(kind, func(t *testing.T) {
			directory, bucket := t.TempDir(), ""
			if kind == "s3" {
				bucket = storetest.CreateBucketURL(t)
			}
			managers := []BlobManager{
				openTestStore(t, directory, storetest.CreateDatabase(t), bucket),
				openTestStore(t, directory, storetest.CreateDatabase(t), bucket),
			}
			var mutex sync.Mutex
			waitAtBarrier := newBarrier(t, 2)
			errs := make([]error, len(managers))
			runConcurrently(t, len(managers), func(index int) error {
				manager := managers[index]
				manager.Blobs = barrierStore{Store: manager.Blobs, waitAtBarrier: waitAtBarrier, mutex: &mutex}
				errs[index] = manager.BindDatabase(t.Context())
				return nil
			})
			if (errs[0] == nil) == (errs[1] == nil) || !errors.Is(errors.Join(errs...), errWrongDatabase) {
				t.Errorf("got %v, expected one nil and one errWrongDatabase", errs)
			}
		})
	}
}
