package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/genscore/genscore/internal/store/blob"
	"github.com/genscore/genscore/internal/store/sqldb"
)

const maxConcurrentBlobCopies = 4

// MoveReport summarizes a Move.
type MoveReport struct {
	// RowCounts is keyed by table name.
	RowCounts map[string]int64
	// BlobCount is the number of blobs in the target, of which this call copied CopiedBlobCount.
	BlobCount, CopiedBlobCount int
	// MissingBlobIDs are referenced by the source's database but absent from its blob store.
	MissingBlobIDs []string
	// WasAlreadyComplete means that an earlier Move had finished, so nothing was copied.
	WasAlreadyComplete bool
}

// Move copies an embedded store to an empty PostgreSQL store and verifies the copy. Neither may be in use, and the
// source is not modified. Blobs are copied first, so an interrupted call can resume; rows follow in one transaction.
func Move(ctx context.Context, source, target BlobManager, log *slog.Logger) (report MoveReport, err error) {
	if err := source.checkUnbound(ctx); err != nil {
		return report, fmt.Errorf("only a store that has its database and its blobs in --data-dir can be moved: %w",
			err)
	}
	expected, err := computeTableChecksums(ctx, source.Store.db)
	if err != nil {
		return report, err
	}
	report.RowCounts = expected.getRowCounts()
	var movedChecksum string
	if err := target.Store.db.QueryRowContext(ctx, `SELECT moved_rows FROM origin`).Scan(&movedChecksum); err != nil {
		return report, err
	}
	if err := target.BindDatabase(ctx); err != nil {
		return report, err
	}
	if report.WasAlreadyComplete = movedChecksum == expected.String(); report.WasAlreadyComplete {
		return report, nil
	}
	if err := target.Store.db.Write(ctx, beginMove); err != nil {
		return report, err
	}
	if err := report.syncBlobs(ctx, source, target.Blobs, log); err != nil {
		return report, err
	}
	log.Info("copying the rows")
	copyRows := func(ctx context.Context, tx *sql.Tx) error {
		return copyAndVerifyRows(ctx, source.Store.db, tx, expected)
	}
	return report, sqldb.TranslateError(sqldb.RunTransaction(ctx, target.Store.db.WritePool, beginMove, copyRows))
}

func beginMove(ctx context.Context, tx *sql.Tx) error {
	if _, err := tx.ExecContext(ctx, `UPDATE origin SET moving = TRUE`); err != nil {
		return err
	}
	for _, table := range movedTables {
		var used bool
		if err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+table.name+`)`).Scan(&used); err != nil {
			return err
		} else if used {
			return fmt.Errorf("the database in --database-url already has %s, and two stores cannot be merged; "+
				"name an empty one", table.name)
		}
	}
	return nil
}

func copyAndVerifyRows(ctx context.Context, source sqldb.Querier, tx *sql.Tx, expected tableChecksums) error {
	for _, table := range movedTables {
		if err := table.copyRows(ctx, source, tx); err != nil {
			return fmt.Errorf("copying %s: %w", table.name, err)
		}
	}
	actual, err := computeTableChecksums(ctx, tx)
	if err != nil {
		return err
	}
	for name := range expected {
		if actual[name] != expected[name] {
			return fmt.Errorf("the copy of %s differs from the original, so no row was kept", name)
		}
	}
	if _, err := tx.ExecContext(ctx,
		`UPDATE jobs SET state = 'queued', progress = 0, lease_until = 0 WHERE `+isUnfinishedSQL); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx,
		`UPDATE blob_total SET bytes = (SELECT COALESCE(SUM(bytes), 0) FROM blobs)`); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE origin SET moving = FALSE, moved_rows = $1`, expected.String())
	return err
}

func (m *MoveReport) syncBlobs(ctx context.Context, source BlobManager, target blob.Store, log *slog.Logger) error {
	ids, err := listReferencedBlobIDs(ctx, source.Store.db)
	if err != nil {
		return err
	}
	var mutex sync.Mutex
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(maxConcurrentBlobCopies)
	for _, id := range ids {
		copies.Go(func() error {
			copied, err := syncBlob(ctx, source.Blobs, target, id)
			mutex.Lock()
			defer mutex.Unlock()
			if errors.Is(err, errSourceBlobMissing) {
				m.MissingBlobIDs = append(m.MissingBlobIDs, id)
				return nil
			} else if err != nil {
				return fmt.Errorf("copying blob %s: %w", id, err)
			}
			if m.BlobCount++; copied {
				m.CopiedBlobCount++
			}
			log.Info("blob checked", "id", id, "copied", copied, "done", m.BlobCount, "of", len(ids))
			return nil
		})
	}
	return copies.Wait()
}

var errSourceBlobMissing = errors.New("the blob is missing from the source")

// syncBlob copies a blob and verifies the copy, unless the target already has the same bytes.
func syncBlob(ctx context.Context, source, target blob.Store, id string) (copied bool, err error) {
	expected, err := hashBlob(ctx, source, id)
	if errors.Is(err, fs.ErrNotExist) {
		return false, errSourceBlobMissing
	} else if err != nil {
		return false, err
	}
	if actual, err := hashBlob(ctx, target, id); actual == expected || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if err := blob.Copy(ctx, source, target, id); err != nil {
		return false, err
	}
	actual, err := hashBlob(ctx, target, id)
	if err == nil && actual != expected {
		err = errors.New("it reads back differently from how it was written")
	}
	return true, err
}

func hashBlob(ctx context.Context, blobs blob.Store, id string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	blobs.InvalidateCache(id)
	blobReader, err := blobs.Open(ctx, id)
	if err != nil {
		return "", err
	}
	defer blobReader.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, blobReader)
	return string(hash.Sum(nil)), err
}
