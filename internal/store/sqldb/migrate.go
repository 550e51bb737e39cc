package sqldb

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"testing/fstest"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

var textTypePattern = regexp.MustCompile(`\bTEXT\b`)

func migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("migrating the database: %w", err)
		}
	}()
	provider, err := newMigrationProvider(ctx, dialect, db)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// newMigrationProvider returns an error if the database has a migration that this version lacks.
func newMigrationProvider(ctx context.Context, dialect goose.Dialect, db *sql.DB) (*goose.Provider, error) {
	names, err := fs.Glob(migrations, "migrations/*")
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	for _, name := range names {
		text, err := migrations.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if dialect == goose.DialectPostgres {
			// Sort text bytewise, as SQLite does, regardless of the database's locale.
			text = textTypePattern.ReplaceAll(text, []byte(`TEXT COLLATE "C"`))
		}
		files[path.Base(name)] = &fstest.MapFile{Data: text}
	}
	provider, err := goose.NewProvider(dialect, db, files)
	if err != nil {
		return nil, err
	}
	return provider, checkSchemaVersion(ctx, provider)
}

// checkSchemaVersion rejects a database that a newer version has migrated.
func checkSchemaVersion(ctx context.Context, provider *goose.Provider) error {
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		err = fmt.Errorf("a newer genscore has written it (its schema is %d, and this version knows %d); "+
			"run that version, or restore an older backup", stored, known)
	}
	return err
}
