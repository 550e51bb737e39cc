package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/genscore/genscore/internal/store/blob"
)

// instanceMarkerID is the blob that identifies the one database instance that may delete blobs. A copy of a database
// has the same owner id, and would delete blobs that only the original references.
const instanceMarkerID = "owner-instance"

// databaseInstance distinguishes a database from its copies.
type databaseInstance struct {
	// Fingerprint differs in a logical copy: a restored dump, a database made from a template, a copied SQLite file.
	Fingerprint string `json:"fingerprint"`
	// Address is the hosts and ports of the URL, or the path of the SQLite file. Only it differs in a physical copy,
	// but it also differs for a second route to the original, so a mismatch forbids deletions and nothing else.
	Address string `json:"address"`
}

var (
	errDatabaseCopy = errors.New("this database is a copy of the one that owns these blobs, and would delete blobs " +
		"that the original needs; give it a copy of the blobs, or stop the original for good, " +
		"and then run `genscore takeover` with the same flags")
	errOtherAddress = errors.New("unused blobs are not deleted, since this database may be a copy of their owner")
)

// compareInstance returns errDatabaseCopy or errOtherAddress unless recorded, the instance marker, equals current.
func compareInstance(recorded []byte, current databaseInstance) error {
	var owner databaseInstance
	if json.Unmarshal(recorded, &owner) != nil || owner.Fingerprint != current.Fingerprint {
		return errDatabaseCopy
	}
	if owner.Address != current.Address {
		return fmt.Errorf("%w: it is at %s, and the owner is at %s; "+
			"if the owner has moved here, run `genscore takeover`",
			errOtherAddress, current.Address, owner.Address)
	}
	return nil
}

// claimInstance records this database's instance unless one is recorded, and refuses a logical copy.
func (m BlobManager) claimInstance(ctx context.Context) error {
	current, err := m.Store.getInstance(ctx)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(current)
	if err != nil {
		return err
	}
	recorded, err := m.readOrCreateMarker(ctx, instanceMarkerID, encoded)
	if err != nil {
		return err
	}
	if err := compareInstance(recorded, current); !errors.Is(err, errOtherAddress) {
		return err
	}
	return nil
}

// checkDeletionAllowed precedes every deletion, since a takeover or a failover can happen while a process runs.
func (m BlobManager) checkDeletionAllowed(ctx context.Context) error {
	var isBound bool
	if err := m.Store.db.QueryRowContext(ctx, `SELECT paired FROM origin`).Scan(&isBound); err != nil || !isBound {
		return err // An embedded store is never bound: its blobs are copied along with its database.
	}
	recorded, err := m.readMarker(ctx, instanceMarkerID)
	if err != nil {
		return err
	}
	if recorded == nil {
		return fmt.Errorf("unused blobs are not deleted, since %s is missing; restart the server",
			blob.FormatName(instanceMarkerID))
	}
	current, err := m.Store.getInstance(ctx)
	if err != nil {
		return err
	}
	return compareInstance(recorded, current)
}

// TakeOver makes this database the only one that may delete blobs. It must be their owner or a copy of it.
func (m BlobManager) TakeOver(ctx context.Context) error {
	if err := m.claimOwnership(ctx); err != nil {
		return err
	}
	current, err := m.Store.getInstance(ctx)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return json.NewEncoder(w).Encode(current) }
	if err := m.Blobs.Put(ctx, instanceMarkerID, write); err != nil {
		return err
	}
	return m.Store.db.Exec(ctx, `UPDATE blobs SET inherited = 0 WHERE inherited = 1`)
}

// GetInheritedBlobBytes returns the size of the blobs that cannot be deleted before a takeover.
func (s *Store) GetInheritedBlobBytes(ctx context.Context) (sizeBytes int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT COALESCE(SUM(bytes), 0) FROM blobs WHERE inherited = 1`).Scan(&sizeBytes)
	return sizeBytes, err
}

func (s *Store) getInstance(ctx context.Context) (databaseInstance, error) {
	fingerprint, err := s.db.GetInstanceID(ctx)
	return databaseInstance{Fingerprint: fingerprint, Address: s.db.Address}, err
}
