package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/backend"
	"github.com/genscore/genscore/internal/store/blob"
	"github.com/genscore/genscore/internal/store/sqldb"
)

// pinTTL is the lifetime of a pin whose process has crashed. A blob must be written within half of it; the other half
// allows for clock skew.
const pinTTL = 2 * time.Hour

// BlobManager pairs a blob store with the database tables that track each blob's size, pins and references. All its
// state is in the database, so processes can share it.
type BlobManager struct {
	Store *Store
	Blobs blob.Store
	// MaxBytes limits the total size of the blobs (--max-stored-bytes). Zero means no limit.
	MaxBytes int64
}

// Put stores a blob of about sizeBytes, replacing any with that id, and pins it against garbage collection. The caller
// must store a reference to the blob before it calls release.
func (m BlobManager) Put(
	ctx context.Context, id string, sizeBytes int64, write func(io.Writer) error,
) (release func(), err error) {
	release, err = m.pinAndPut(ctx, id, sizeBytes, write)
	if kind := problem.KindOf(err); kind == problem.TooLarge || kind == problem.Full {
		// Recently deleted datasets may still occupy the space.
		if freedBytes, _ := m.CollectGarbage(ctx, 0); freedBytes > 0 {
			return m.pinAndPut(ctx, id, sizeBytes, write)
		}
	}
	return release, err
}

func (m BlobManager) pinAndPut(
	ctx context.Context, id string, sizeBytes int64, write func(io.Writer) error,
) (release func(), err error) {
	release, err = m.pinBlob(ctx, id, sizeBytes)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, pinTTL/2)
	defer cancel()
	if err := m.Blobs.Put(ctx, id, write); err != nil {
		release()
		if !backend.IsOutage(err) {
			_, _ = m.deleteUnusedBlob(ctx, id, 0)
		}
		return nil, backend.TranslateDiskFull(err)
	}
	return release, nil
}

// NewBlobDeletedError reports that a blob was garbage-collected while a request was about to use it.
func NewBlobDeletedError(id string) error {
	return problem.New(problem.Conflict, "", "dataset %s was deleted or replaced during the request; "+
		"send the request again", id)
}

// HasBlob reports whether the database records the blob as stored. It does not query the blob store.
func (m BlobManager) HasBlob(ctx context.Context, id string) (exists bool, err error) {
	err = m.Store.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM blobs WHERE id = $1 AND removal_until = 0)`,
		id).Scan(&exists)
	return exists, err
}

// errBlobRowChanging means that another process is registering or deleting the blob.
var errBlobRowChanging = errors.New("the blob's row is changing")

// pinBlob waits for any deletion of the blob that is in progress, then blocks new ones until release is called.
func (m BlobManager) pinBlob(ctx context.Context, id string, sizeBytes int64) (release func(), err error) {
	token := rand.Text()
	insertPin := func(ctx context.Context, tx *sql.Tx) error {
		exists, err := sqldb.ExecAffectsRows(ctx, tx, `UPDATE blobs SET unused_since = 0, removal_until = 0
			WHERE id = $1 AND removal_until < $2`, id, getCurrentTime().UnixMicro())
		if err == nil && !exists {
			err = m.registerBlob(ctx, tx, id, sizeBytes)
		}
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO blob_holds (blob_id, token, expires_at) VALUES ($1, $2, $3)`,
			id, token, time.Now().Add(pinTTL).UnixMicro())
		return err
	}
	for delay := time.Millisecond; ; delay = min(2*delay, backend.RetryInterval) {
		if err = m.Store.db.Write(ctx, insertPin); !errors.Is(err, errBlobRowChanging) {
			break
		}
		time.Sleep(delay)
	}
	if err != nil {
		return nil, err
	}
	return func() {
		// If this fails, the pin expires after pinTTL.
		_ = m.Store.db.Exec(context.WithoutCancel(ctx), `DELETE FROM blob_holds WHERE blob_id = $1 AND token = $2`,
			id, token)
	}, nil
}

// registerBlob inserts the row of a new blob and adds its size to the total.
func (m BlobManager) registerBlob(ctx context.Context, tx *sql.Tx, id string, sizeBytes int64) error {
	inserted, err := sqldb.ExecAffectsRows(ctx, tx,
		`INSERT INTO blobs (id, bytes, unused_since) VALUES ($1, $2, 0) ON CONFLICT DO NOTHING`, id, sizeBytes)
	if err != nil || !inserted {
		return cmp.Or(err, errBlobRowChanging)
	}
	var total int64
	if err := tx.QueryRowContext(ctx, `UPDATE blob_total SET bytes = bytes + $1 RETURNING bytes`, sizeBytes).
		Scan(&total); err != nil {
		return err
	}
	if m.MaxBytes > 0 && total > m.MaxBytes {
		return problem.New(problem.TooLarge, "",
			"storing these %s beside the %s already stored would pass the limit of %s; "+
				"delete datasets, or raise --max-stored-bytes",
			humanize.IBytes(uint64(sizeBytes)), humanize.IBytes(uint64(total-sizeBytes)),
			humanize.IBytes(uint64(m.MaxBytes)))
	}
	return nil
}

// GetStoredBytes returns the total size of the blobs.
func (s *Store) GetStoredBytes(ctx context.Context) (sizeBytes int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT bytes FROM blob_total`).Scan(&sizeBytes)
	return sizeBytes, err
}

// ReleaseAllPins clears all pins and deletion marks. Call it only at startup, with exclusive use of the store.
func (s *Store) ReleaseAllPins(ctx context.Context) error {
	return errors.Join(
		s.db.Exec(ctx, `DELETE FROM blob_holds WHERE expires_at > 0`),
		s.db.Exec(ctx, `UPDATE blobs SET removal_until = 1 WHERE removal_until > 1`))
}
