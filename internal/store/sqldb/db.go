// Package sqldb opens and migrates a SQLite or PostgreSQL database, and hides the differences between the two:
// transaction retries, group commit and error codes.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
)

// DB is a migrated database. It is safe for concurrent use.
type DB struct {
	// Address is the hosts and ports of a PostgreSQL server, or the absolute path of a SQLite file.
	Address string
	// ReadPool and WritePool are for preparing statements. Their errors are not translated.
	ReadPool, WritePool *sql.DB

	// probePool may equal ReadPool.
	probePool *sql.DB
	// batcher is nil for PostgreSQL.
	batcher *writeBatcher
}

// IsSQLite reports whether the engine is SQLite.
func (db *DB) IsSQLite() bool { return db.batcher != nil }

// Ping returns an error if the database cannot answer a query.
func (db *DB) Ping(ctx context.Context) error {
	var found bool
	const query = `SELECT EXISTS (SELECT 1 FROM results WHERE id = '')`
	return TranslateError(db.probePool.QueryRowContext(ctx, query).Scan(&found))
}

// GetInstanceID returns a value that differs between a database and a logical copy of it.
func (db *DB) GetInstanceID(ctx context.Context) (fingerprint string, err error) {
	if db.IsSQLite() {
		return getFileID(db.Address), nil
	}
	err = db.QueryRowContext(ctx, `
		SELECT concat_ws('/', system_identifier, d.oid, 'origin'::regclass::oid)
		FROM pg_control_system(), pg_database d WHERE datname = current_database()`).Scan(&fingerprint)
	return fingerprint, err
}

// Close waits for the writes in progress and closes all connections.
func (db *DB) Close() error {
	if db.IsSQLite() {
		db.batcher.close()
	}
	return errors.Join(db.ReadPool.Close(), db.WritePool.Close(), db.probePool.Close())
}
