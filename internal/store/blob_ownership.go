package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io"
	"io/fs"

	"github.com/genscore/genscore/internal/store/blob"
)

// ownerMarkerID is the blob that holds the id of the database that owns the blob store.
const ownerMarkerID = "owner"

var (
	errWrongBlobStore = errors.New("this database keeps its blobs elsewhere; give every process the same --blob-url. " +
		"A store in a data directory goes to PostgreSQL and S3 with `genscore move`")
	errWrongDatabase = errors.New("these blobs belong to another database, whose garbage collector would delete " +
		"what this one stores; give every process the same --database-url, or choose another prefix in --blob-url")
)

// BindDatabase binds the database and the blob store to each other on first use, and rejects any other combination
// afterwards. For an embedded store it only checks that neither is bound.
func (m BlobManager) BindDatabase(ctx context.Context) error {
	if m.IsSingleNode() {
		return m.checkUnbound(ctx)
	}
	if err := m.claimOwnership(ctx); err != nil {
		return err
	}
	return m.claimInstance(ctx)
}

// claimOwnership writes the database's id to the owner marker if that is absent, and fails if it holds another id.
func (m BlobManager) claimOwnership(ctx context.Context) error {
	// Commit the id first, so that a crash cannot leave a marker whose id no database has.
	if err := m.Store.db.Exec(ctx, `UPDATE origin SET id = $1 WHERE id = ''`, rand.Text()); err != nil {
		return err
	}
	return m.Store.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var id string
		var used bool
		// The row lock ensures that of two processes with different blob stores, the second is rejected.
		if err := tx.QueryRowContext(ctx, `UPDATE origin SET id = id
			RETURNING id, paired OR EXISTS (SELECT 1 FROM blobs)`).Scan(&id, &used); err != nil {
			return err
		}
		owner, err := m.readMarker(ctx, ownerMarkerID)
		if err == nil && owner == nil && !used {
			owner, err = m.readOrCreateMarker(ctx, ownerMarkerID, []byte(id))
		}
		switch {
		case err != nil:
		case owner == nil:
			err = errWrongBlobStore
		case string(owner) != id:
			err = errWrongDatabase
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, `UPDATE origin SET paired = TRUE`)
		}
		return err
	})
}

// IsSingleNode reports whether the store is SQLite with blobs in a local directory.
func (m BlobManager) IsSingleNode() bool {
	_, local := m.Blobs.(*blob.FileStore)
	return local && m.Store.db.IsSQLite()
}

func (m BlobManager) checkUnbound(ctx context.Context) error {
	var isBound bool
	if err := m.Store.db.QueryRowContext(ctx, `SELECT paired FROM origin`).Scan(&isBound); err != nil {
		return err
	} else if isBound {
		return errWrongBlobStore
	}
	owner, err := m.readMarker(ctx, ownerMarkerID)
	if owner != nil {
		return errWrongDatabase
	}
	return err
}

// readMarker reads a marker blob, bypassing the cache. It returns nil if the blob does not exist.
func (m BlobManager) readMarker(ctx context.Context, id string) ([]byte, error) {
	m.Blobs.InvalidateCache(id)
	blobReader, err := m.Blobs.Open(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer blobReader.Close()
	return io.ReadAll(blobReader)
}

// readOrCreateMarker returns the marker's content. Of concurrent callers, all get the content of the first.
func (m BlobManager) readOrCreateMarker(ctx context.Context, id string, content []byte) ([]byte, error) {
	if recorded, err := m.readMarker(ctx, id); recorded != nil || err != nil {
		return recorded, err
	}
	if err := m.Blobs.PutIfAbsent(ctx, id, content); err != nil {
		return nil, err
	}
	return m.readMarker(ctx, id)
}

// CheckMoveComplete returns an error if a Move into this database has started and not finished.
func (s *Store) CheckMoveComplete(ctx context.Context) error {
	var moving bool
	if err := s.db.QueryRowContext(ctx, `SELECT moving FROM origin`).Scan(&moving); err != nil || !moving {
		return err
	}
	return errors.New("a move into this database has not ended; run `genscore move` again, then start the servers")
}
