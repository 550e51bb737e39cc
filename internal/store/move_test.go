package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/store/blob"
	"github.com/genscore/genscore/internal/store/sqldb"
	"github.com/genscore/genscore/internal/store/storetest"
)

// corruptingStore stores the wrong content for one id.
type corruptingStore struct {
	blob.Store
	id string
}

func (b corruptingStore) Put(ctx context.Context, id string, write func(io.Writer) error) error {
	if id == b.id {
		write = newStringWriter("corrupt")
	}
	return b.Store.Put(ctx, id, write)
}

func TestMoveVerifiesCopyAndResumes(t *testing.T) {
	to, from, ctx := openTestStore(t, "", storetest.CreateDatabase(t), storetest.CreateBucketURL(t)),
		openEmbeddedStore(t, t.TempDir()), t.Context()
	const blobs, results = 10, 1200
	runConcurrently(t, blobs,
		func(i int) error { return from.putTestDataset(ctx, fmt.Sprint("name", i), fmt.Sprint("id", i)) })
	runConcurrently(t, results, func(i int) error {
		return from.Store.SaveResult(ctx,
			withPointUpdate(newTestResult(fmt.Sprint(i), "shared", fmt.Sprint("own", i)), int64(i)))
	})
	requireNoError(t, errors.Join(from.putTestDataset(ctx, "lost", "lost"), from.Blobs.Delete(ctx, "lost"),
		from.putTestDataset(ctx, "gone", "gone"), from.Store.DeleteDataset(ctx, "gone")))
	move := func(blobs blob.Store) (MoveReport, error) {
		return Move(ctx, from, BlobManager{Store: to.Store, Blobs: blobs}, slog.New(slog.DiscardHandler))
	}
	requireFailure := func(blobs blob.Store, cause string) {
		t.Helper()
		if _, err := move(blobs); err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("got %v", err)
		}
		if to.Store.countRows(t, "datasets") > 0 || to.Store.CheckMoveComplete(ctx) == nil {
			t.Fatal("a move that failed left a store to serve from")
		}
	}
	requireFailure(corruptingStore{Store: to.Blobs, id: "id9"}, "reads back differently")
	requireNoError(t, to.Store.db.Exec(ctx, `ALTER TABLE datasets ALTER name TYPE CHAR(20)`))
	requireFailure(to.Blobs, "the copy of datasets differs")
	requireNoError(t,
		errors.Join(to.Store.db.Exec(ctx, `ALTER TABLE datasets ALTER name TYPE TEXT`), to.Blobs.Delete(ctx, "id0")))

	// Statements that were prepared for the other type fail once on each connection.
	to.Store.db.WritePool.SetMaxIdleConns(0)
	report, err := move(to.Blobs)
	if err != nil || report.BlobCount != blobs || report.CopiedBlobCount != 1 ||
		!slices.Equal(report.MissingBlobIDs, []string{"lost"}) || !to.hasTestBlob(t, "id9") ||
		to.hasTestBlob(t, "gone") {
		t.Fatalf("got %+v, %v", report, err)
	}
	requireNoError(t, to.Store.CheckMoveComplete(ctx))
	if total, err := to.Store.GetStoredBytes(ctx); total != 100*(blobs+1) ||
		to.Store.countRows(t, "points") != results {
		t.Errorf("%d bytes are counted, or points are missing: %v", total, err)
	}
	if needsRetry, err := move(to.Blobs); !needsRetry.WasAlreadyComplete || err != nil {
		t.Errorf("a repeated move gave %+v, %v", needsRetry, err)
	}
	requireNoError(t, from.putTestDataset(ctx, "later", "later"))
	if _, err := move(to.Blobs); err == nil || to.Store.CheckMoveComplete(ctx) != nil {
		t.Errorf("a move into a store in use gave %v, or marked it incomplete", err)
	}
}

func TestMoveCoversEveryTable(t *testing.T) {
	s := newSQLiteStore(t)
	names, err := sqldb.QueryStrings(t.Context(), s.db, `
		SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'
		AND name NOT IN ('goose_db_version', 'origin', 'turns', 'blob_holds', 'blob_total')`)
	requireNoError(t, err)
	for _, name := range names {
		if !slices.ContainsFunc(movedTables, func(report tableSelection) bool { return report.name == name }) {
			t.Errorf("movedTables lacks %s", name)
		}
	}
}
