// Package store persists datasets, results, runs and jobs in a SQL database (package sqldb), and the datasets' values
// in a blob store (package blob). A write is durable once it returns. Queries use only the SQL that SQLite and
// PostgreSQL share.
//
// Stored documents use the v1 semantics of encoding/json: MetricSetup is compared by its encoded bytes, and tags may
// hold strings that v2 rejects, such as unpaired surrogates.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/genscore/genscore/internal/store/sqldb"
)

// The entries of a data directory.
const (
	BlobDirectoryName = "blobs"
	databaseFileName  = "genscore.db"
)

// Store provides the database operations on datasets, results, runs and jobs. It is safe for concurrent use.
type Store struct {
	db       *sqldb.DB
	prepared preparedStatements
	// resultBytesSinceEviction is the size of the results that this process has saved since its last eviction pass.
	resultBytesSinceEviction atomic.Int64
}

// preparedStatements are the statements that every scoring request executes.
type preparedStatements struct {
	findEntry, hasResult, findDatasets           *sql.Stmt
	insertEntry, insertResult, insertResultEntry *sql.Stmt
}

// OpenSQLite opens the database in a data directory, and creates both if necessary.
func OpenSQLite(ctx context.Context, directory string) (*Store, error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	db, err := sqldb.OpenSQLite(ctx, filepath.Join(directory, databaseFileName))
	if err != nil {
		return nil, err
	}
	return newStore(ctx, db)
}

// OpenPostgres opens a PostgreSQL database, using at most maxConnections.
func OpenPostgres(ctx context.Context, databaseURL string, maxConnections int) (*Store, error) {
	db, err := sqldb.OpenPostgres(ctx, databaseURL, maxConnections)
	if err != nil {
		return nil, err
	}
	return newStore(ctx, db)
}

// HasSQLiteDatabase reports whether a data directory contains a database.
func HasSQLiteDatabase(directory string) bool {
	_, err := os.Stat(filepath.Join(directory, databaseFileName))
	return err == nil
}

// newStore closes db if it fails.
func newStore(ctx context.Context, db *sqldb.DB) (*Store, error) {
	var failures error
	prepare := func(pool *sql.DB, query string) *sql.Stmt {
		statement, err := pool.PrepareContext(ctx, query)
		failures = errors.Join(failures, err)
		return statement
	}
	//nolint:sqlclosecheck // They close with their pools.
	prepared := preparedStatements{
		findEntry:         prepare(db.ReadPool, findEntrySQL),
		hasResult:         prepare(db.ReadPool, hasResultSQL),
		findDatasets:      prepare(db.ReadPool, findDatasetsSQL),
		insertEntry:       prepare(db.WritePool, insertEntrySQL),
		insertResult:      prepare(db.WritePool, insertResultSQL),
		insertResultEntry: prepare(db.WritePool, insertResultEntrySQL),
	}
	if failures != nil {
		return nil, errors.Join(fmt.Errorf("preparing queries: %w", sqldb.TranslateError(failures)), db.Close())
	}
	return &Store{db: db, prepared: prepared}, nil
}

// Close waits for the writes in progress and closes the database.
func (s *Store) Close() error { return s.db.Close() }

// getCurrentTime returns the time at the precision of stored timestamps.
func getCurrentTime() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
