package sqldb

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"slices"
	"time"
)

// TxFunc is one atomic write. It may be rolled back and retried, so it must have no effect outside the transaction.
// PostgreSQL runs transactions concurrently, so it must protect its invariants with row locks or constraints.
type TxFunc func(ctx context.Context, tx *sql.Tx) error

// maxConflictRetries is far above the number of conflicts that normal contention causes.
const maxConflictRetries = 20

// Write returns once apply has committed or failed. After an outage error, it may have committed.
func (db *DB) Write(ctx context.Context, apply TxFunc) error {
	if db.IsSQLite() {
		return TranslateError(db.batcher.write(ctx, apply))
	}
	for conflicts := 0; ; conflicts++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := RunTransaction(context.WithoutCancel(ctx), db.WritePool, apply)
		if !isConflict(err) || conflicts == maxConflictRetries {
			return TranslateError(err)
		}
		time.Sleep(rand.N(time.Duration(1+conflicts) * time.Millisecond))
	}
}

// isConflict reports a deadlock, or a foreign key violation caused by a concurrent transaction.
func isConflict(err error) bool { return slices.Contains([]string{"40P01", "23503"}, getSQLState(err)) }

// RunTransaction commits writes in one transaction, without batching, retries or error translation.
func RunTransaction(ctx context.Context, db *sql.DB, writes ...TxFunc) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Does nothing after a commit.
	for _, apply := range writes {
		if err := apply(ctx, tx); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// Exec is Write for a single statement.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) error {
	return db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}

// ExecAffectsRows executes a statement and reports whether it changed any row.
func ExecAffectsRows(ctx context.Context, tx *sql.Tx, statement string, args ...any) (bool, error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
