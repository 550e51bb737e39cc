package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/blob"
	"github.com/genscore/genscore/internal/store/sqldb"
)

// Backup copies a consistent snapshot of a data directory, which may be in use, to a new data directory. The database
// file appears last. Each copied blob is read back and passed to verify.
func Backup(ctx context.Context, directory, to string, verify BlobVerifier) error {
	if _, err := os.Stat(filepath.Join(directory, databaseFileName)); err != nil {
		return fmt.Errorf("%w; name the server's data directory with --data-dir", err)
	}
	if entries, _ := os.ReadDir(to); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new directory", to)
	}
	source := blob.NewFileStore(filepath.Join(directory, BlobDirectoryName))
	target, err := blob.OpenFileStore(filepath.Join(to, BlobDirectoryName))
	if err != nil {
		return err
	}
	snapshot := filepath.Join(to, databaseFileName+".partial")
	copied := map[string]bool{}
	var missing, corrupt []string
	// A blob may be garbage-collected before it is copied. A newer snapshot then no longer references it.
	for needsRetry := true; needsRetry; {
		ids, err := createSnapshot(ctx, filepath.Join(directory, databaseFileName), snapshot)
		if err != nil {
			return err
		}
		corrupt = slices.DeleteFunc(corrupt, func(id string) bool { return !slices.Contains(ids, id) })
		previouslyMissing := missing
		missing, needsRetry = nil, false
		for _, id := range slices.DeleteFunc(ids, func(id string) bool { return copied[id] }) {
			if err := blob.Copy(ctx, source, target, id); errors.Is(err, fs.ErrNotExist) {
				missing, needsRetry = append(missing, id), needsRetry || !slices.Contains(previouslyMissing, id)
			} else if copied[id] = true; err != nil {
				return err
			} else if err := verifyBlob(ctx, target, id, verify); errors.Is(err, errCorruptBlob) {
				corrupt = append(corrupt, id)
			} else if err != nil {
				return err
			}
		}
	}
	if err := publishSnapshot(snapshot, filepath.Join(to, databaseFileName)); err != nil {
		return err
	}
	var failures []string
	if len(missing) > 0 {
		failures = append(failures, "the store has lost the blobs "+strings.Join(missing, ", "))
	}
	if len(corrupt) > 0 {
		failures = append(failures, "the blobs "+strings.Join(corrupt, ", ")+" do not match their ids")
	}
	if failures != nil {
		return fmt.Errorf("the backup is written, but %s; PUT those datasets again", strings.Join(failures, ", and "))
	}
	return nil
}

// BlobVerifier reports whether content matches the blob id.
type BlobVerifier func(ctx context.Context, id string, content io.Reader) (bool, error)

// VerifyDatasetBlob is the BlobVerifier that recomputes a dataset's id. It accepts a matrix or a table, and
// holds it in memory.
func VerifyDatasetBlob(ctx context.Context, id string, content io.Reader) (bool, error) {
	limits := formats.Limits{MaxRows: math.MaxInt32, MaxDims: math.MaxInt32}
	data, _, err := formats.ReadDataset(ctx, content, formats.Options{Limits: limits})
	if err != nil && problem.KindOf(err) == problem.Internal {
		return false, err
	}
	return err == nil && data.ID() == id, ctx.Err()
}

var errCorruptBlob = errors.New("the blob does not match its id")

func verifyBlob(ctx context.Context, blobs blob.Store, id string, verify BlobVerifier) error {
	blobReader, err := blobs.Open(ctx, id)
	if err != nil {
		return err
	}
	defer blobReader.Close()
	valid, err := verify(ctx, id, blobReader)
	if err == nil && !valid {
		return errCorruptBlob
	}
	return err
}

// createSnapshot copies a database in one read transaction, and returns the ids of the blobs that the copy references.
func createSnapshot(ctx context.Context, from, to string) (ids []string, err error) {
	snapshot, err := sqldb.SnapshotSQLite(ctx, from, to)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return listReferencedBlobIDs(ctx, snapshot)
}

func publishSnapshot(snapshot, path string) error {
	file, err := os.OpenFile(snapshot, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(snapshot, path); err != nil {
		return err
	}
	return blob.SyncDirectory(filepath.Dir(path))
}
