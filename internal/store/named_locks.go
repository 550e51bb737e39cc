package store

import (
	"context"
	"database/sql"
)

// Lock names. Each is a row of the table turns.
const (
	enqueueLock        = "queue a job"
	resultDeletionLock = "delete results"
)

// acquireLock holds a named lock until tx ends. Later statements see the writes of its previous holders.
func acquireLock(ctx context.Context, tx *sql.Tx, lockName string) error {
	_, err := tx.ExecContext(ctx, `UPDATE turns SET taken = taken + 1 WHERE name = $1`, lockName)
	return err
}
