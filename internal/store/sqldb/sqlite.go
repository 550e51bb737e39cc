package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // Registers the driver.
)

const sqliteReaderCount = 4

// OpenSQLite opens or creates a database file, and migrates it.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite has one writer at a time, so writers queue in Go rather than on a file lock.
	writer, err := openSQLitePool(path, 1, "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)",
		"cache_size(-16384)")
	if err != nil {
		return nil, err
	}
	readers, err := openSQLitePool(path, sqliteReaderCount, "query_only(ON)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	db := &DB{Address: path, ReadPool: readers, WritePool: writer, probePool: readers, batcher: newWriteBatcher(writer)}
	if err := migrate(ctx, goose.DialectSQLite3, writer); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// SnapshotSQLite copies the database at sourcePath, which may be in use, in one read transaction. It opens the copy
// without migrating it, and rejects a schema that is newer than this version's.
func SnapshotSQLite(ctx context.Context, sourcePath, targetPath string) (*sql.DB, error) {
	// VACUUM INTO accepts an empty file and preserves its permissions.
	if err := os.WriteFile(targetPath, nil, 0o600); err != nil {
		return nil, err
	}
	source, err := openSQLitePool(sourcePath, 1)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if _, err := source.ExecContext(ctx, `VACUUM INTO $1`, targetPath); err != nil {
		return nil, err
	}
	snapshot, err := openSQLitePool(targetPath, 1)
	if err != nil {
		return nil, err
	}
	if _, err := newMigrationProvider(ctx, goose.DialectSQLite3, snapshot); err != nil {
		return nil, errors.Join(err, snapshot.Close())
	}
	return snapshot, nil
}

func openSQLitePool(path string, maxConnections int, pragmas ...string) (*sql.DB, error) {
	settings := url.Values{"_pragma": append(pragmas, "busy_timeout(10000)"), "_txlock": {"immediate"}}
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?"+settings.Encode())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	return db, nil
}
