package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats"
)

func TestNewerSchemaIsRejectedUnmodified(t *testing.T) {
	directory := t.TempDir()
	s, err := OpenSQLite(t.Context(), directory)
	requireNoError(t, err)
	_, err = s.db.WritePool.ExecContext(t.Context(),
		`INSERT INTO goose_db_version (version_id, is_applied) VALUES (99999, TRUE)`)
	requireNoError(t, errors.Join(err, s.Close()))
	before, err := os.ReadFile(filepath.Join(directory, databaseFileName))
	requireNoError(t, err)

	_, openErr := OpenSQLite(t.Context(), directory)
	for _, err := range []error{openErr, Backup(t.Context(), directory, t.TempDir(), verifyContentIsID)} {
		if err == nil || !strings.Contains(err.Error(), "a newer genscore") {
			t.Errorf("got %v", err)
		}
	}
	if after, err := os.ReadFile(filepath.Join(directory, databaseFileName)); err != nil ||
		!bytes.Equal(before, after) {
		t.Errorf("the database has changed, %v", err)
	}
}

func TestBackupIsConsistentUnderConcurrentWrites(t *testing.T) {
	directory := t.TempDir()
	live := openEmbeddedStore(t, directory)
	requireNoError(t, live.putTestDataset(t.Context(), "moving", "first"))
	requireNoError(t, live.Store.SaveResult(t.Context(), newTestResult("result", "key")))
	ctx, stop := context.WithCancel(t.Context())
	var moving sync.WaitGroup
	defer moving.Wait()
	defer stop()
	moving.Go(func() {
		for i := 0; i < 200 && live.putTestDataset(ctx, "moving", fmt.Sprint("id", i)) == nil; i++ {
			_, _ = live.CollectGarbage(ctx, 0) // It fails only once the test is over.
		}
	})
	for range 3 {
		to := filepath.Join(t.TempDir(), "copy")
		requireNoError(t, Backup(t.Context(), directory, to, verifyContentIsID))
		restored := openEmbeddedStore(t, to)
		dataset, err := restored.Store.ResolveDataset(t.Context(), "moving")
		requireNoError(t, err)
		if _, err := restored.Store.GetResult(t.Context(), "result"); err != nil ||
			!restored.hasTestBlob(t, dataset.ID) {
			t.Errorf("the copy lacks its result or blob %s: %v", dataset.ID, err)
		}
		if err := Backup(t.Context(), directory, to, verifyContentIsID); err == nil {
			t.Error("a backup was written over another")
		}
	}
}

func TestBackupReportsMissingBlob(t *testing.T) {
	directory, to := t.TempDir(), t.TempDir()
	s := openEmbeddedStore(t, directory)
	requireNoError(t, errors.Join(s.putTestDataset(t.Context(), "a", "lost"),
		s.putTestDataset(t.Context(), "b", "whole"), s.Blobs.Delete(t.Context(), "lost")))
	if err := Backup(t.Context(), directory, to, verifyContentIsID); err == nil ||
		!strings.Contains(err.Error(), "blobs lost;") || !openEmbeddedStore(t, to).hasTestBlob(t, "whole") {
		t.Errorf("got %v", err)
	}
}

// verifyContentIsID is the BlobVerifier for the blobs that putTestDataset stores.
func verifyContentIsID(_ context.Context, id string, content io.Reader) (bool, error) {
	text, err := io.ReadAll(content)
	return string(text) == id, err
}

func TestBackupReportsCorruptBlobs(t *testing.T) {
	matrix := dataset.New(2, 2, []float64{1, 2, 3, 4})
	table := &dataset.Table{Columns: []dataset.Column{{Name: "age", Type: "numeric", Values: []float64{1, 2}}}}
	var encodedMatrix, encodedTable bytes.Buffer
	requireNoError(t, formats.WriteNPY(&encodedMatrix, matrix))
	requireNoError(t, getError(table.WriteTo(&encodedTable)))
	for id, intact := range map[string][]byte{matrix.ID(): encodedMatrix.Bytes(), table.ID(): encodedTable.Bytes()} {
		directory, ctx := t.TempDir(), t.Context()
		manager := openEmbeddedStore(t, directory)
		requireNoError(t, manager.putTestDataset(ctx, "train", id))
		flipped := slices.Clone(intact)
		flipped[len(flipped)-2] ^= 1
		for name, content := range map[string][]byte{
			"intact": intact, "flipped bit": flipped, "truncated": intact[:len(intact)-1],
			"empty": nil, "no header": intact[8:],
		} {
			requireNoError(t, manager.Blobs.Put(ctx, id, newStringWriter(string(content))))
			target := t.TempDir()
			err := Backup(ctx, directory, target, VerifyDatasetBlob)
			if name == "intact" {
				requireNoError(t, err)
			} else if err == nil || !strings.Contains(err.Error(), id+" do not match") || !HasSQLiteDatabase(target) {
				t.Errorf("%s: got %v; the backup has a database: %t", name, err, HasSQLiteDatabase(target))
			}
		}
	}
}
