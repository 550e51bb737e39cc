package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/genscore/genscore/internal/store/backend"
	"github.com/genscore/genscore/internal/store/sqldb"
)

const (
	// isReferencedSQL matches the rows of blobs that a dataset, job or shard references.
	isReferencedSQL = `(EXISTS (SELECT 1 FROM datasets WHERE datasets.id = blobs.id)
		OR EXISTS (SELECT 1 FROM job_inputs WHERE job_inputs.blob_id = blobs.id)
		OR EXISTS (SELECT 1 FROM shard_blobs WHERE shard_blobs.blob_id = blobs.id))`
	// isCollectableSQL matches the rows of blobs that may be deleted at time $1.
	isCollectableSQL = `inherited = 0 AND removal_until < $1 AND NOT ` + isReferencedSQL + `
		AND NOT EXISTS (SELECT 1 FROM blob_holds WHERE blob_id = blobs.id AND expires_at > $1)`

	// deletionMarkTTL is how long an upload waits for a collector that has crashed. A blob must be deleted within a
	// third of it; the rest allows for delayed requests and clock skew.
	deletionMarkTTL = 30 * time.Second
)

// CollectGarbage deletes the blobs that have been unreferenced for gracePeriod, and returns their total size. The grace
// period protects requests that have just resolved a dataset name.
func (m BlobManager) CollectGarbage(ctx context.Context, gracePeriod time.Duration) (freedBytes int64, err error) {
	type candidate struct {
		id          string
		unusedSince int64
	}
	if err := m.Store.releaseExpiredShards(ctx, time.Now()); err != nil {
		return 0, err
	}
	now := time.Now().UnixMicro()
	rows, err := m.Store.db.QueryContext(ctx, `SELECT id, unused_since FROM blobs WHERE `+isCollectableSQL, now)
	if err != nil {
		return 0, err
	}
	candidates, err := sqldb.ScanAll(rows, func(rows *sql.Rows) (c candidate, err error) {
		err = rows.Scan(&c.id, &c.unusedSince)
		return c, err
	})
	if err == nil && len(candidates) > 0 {
		err = m.checkDeletionAllowed(ctx) // Fails once, rather than once per candidate.
	}
	if err != nil {
		return 0, err
	}
	for _, c := range candidates {
		var failure error
		switch {
		case ctx.Err() != nil:
			return freedBytes, ctx.Err()
		case gracePeriod == 0 || c.unusedSince != 0 && c.unusedSince <= now-gracePeriod.Microseconds():
			var sizeBytes int64
			sizeBytes, failure = m.deleteUnusedBlob(ctx, c.id, c.unusedSince)
			freedBytes += sizeBytes
		case c.unusedSince == 0:
			failure = m.Store.db.Exec(ctx,
				`UPDATE blobs SET unused_since = $1 WHERE id = $2 AND `+isCollectableSQL, now, c.id)
		}
		// Continue past a blob that cannot be deleted.
		if err = errors.Join(err, failure); backend.IsOutage(failure) {
			break
		}
	}
	return freedBytes, err
}

// deleteUnusedBlob marks the blob's row, deletes the blob, then deletes the row. A concurrent upload of the same
// content either pins the blob before the mark or waits for the mark to clear. A database lock would not suffice: it is
// released when its connection drops, while the deletion may still be in flight.
func (m BlobManager) deleteUnusedBlob(ctx context.Context, id string, unusedSince int64) (sizeBytes int64, err error) {
	ctx = context.WithoutCancel(ctx)
	deleteCtx, cancel := context.WithTimeout(ctx, deletionMarkTTL/3)
	defer cancel()
	if err := m.checkDeletionAllowed(deleteCtx); err != nil {
		return 0, err
	}
	markExpiry := getCurrentTime().Add(deletionMarkTTL).UnixMicro()
	var marked bool
	err = m.Store.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		// Lock the row first, so that on PostgreSQL the next statement sees every earlier commit.
		if marked, err = sqldb.ExecAffectsRows(ctx, tx,
			`UPDATE blobs SET unused_since = $2 WHERE id = $1 AND unused_since = $2`, id, unusedSince); marked {
			marked, err = sqldb.ExecAffectsRows(ctx, tx, `UPDATE blobs SET removal_until = $3
				WHERE id = $2 AND `+isCollectableSQL, getCurrentTime().UnixMicro(), id, markExpiry)
		}
		return err
	})
	if err != nil || !marked {
		return 0, err
	}
	if err := deleteCtx.Err(); err != nil {
		return 0, err
	}
	if err := m.Blobs.Delete(deleteCtx, id); err != nil {
		return 0, err
	}
	err = m.Store.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := tx.QueryRowContext(ctx, `DELETE FROM blobs WHERE id = $1 AND removal_until = $2 RETURNING bytes`,
			id, markExpiry).Scan(&sizeBytes); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE blob_total SET bytes = bytes - $1`, sizeBytes)
		return err
	})
	if err != nil {
		return 0, err
	}
	return sizeBytes, nil
}

func listReferencedBlobIDs(ctx context.Context, db sqldb.Querier) ([]string, error) {
	return sqldb.QueryStrings(ctx, db, `SELECT id FROM blobs WHERE `+isReferencedSQL+` ORDER BY id`)
}

// lockBlobForReference must precede the insertion of a reference to a blob. The row lock blocks a concurrent garbage
// collection.
func lockBlobForReference(ctx context.Context, tx *sql.Tx, id string) error {
	exists, err := sqldb.ExecAffectsRows(ctx, tx,
		`UPDATE blobs SET unused_since = 0 WHERE id = $1 AND removal_until = 0`, id)
	if err == nil && !exists {
		return NewBlobDeletedError(id)
	}
	return err
}
