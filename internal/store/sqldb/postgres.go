package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/genscore/genscore/internal/store/backend"
)

// MinConnections is one connection each for reads, writes and health probes.
const MinConnections = 3

// sessionSettings overrides the server defaults that the queries depend on. The timeout releases the locks of a process
// that hangs inside a transaction.
const sessionSettings = `
	SET default_transaction_isolation = 'read committed';
	SET idle_in_transaction_session_timeout = '15s';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// OpenPostgres opens and migrates a database, using at most maxConnections.
func OpenPostgres(ctx context.Context, address string, maxConnections int) (*DB, error) {
	config, err := parseDatabaseURL(address)
	if err != nil {
		return nil, err
	}
	if err := migratePostgres(ctx, *config.ConnConfig); err != nil {
		return nil, TranslateError(err)
	}
	// Separate pools keep blocked writers from starving readers, and keep load from failing the health probe.
	readerCount := (maxConnections - 1) / 2
	return &DB{
		Address:   formatHosts(&config.ConnConfig.Config),
		ReadPool:  openPostgresPool(*config.ConnConfig, readerCount),
		WritePool: openPostgresPool(*config.ConnConfig, maxConnections-1-readerCount),
		probePool: openPostgresPool(*config.ConnConfig, 1),
	}, nil
}

// parseDatabaseURL omits the URL from its error. It also rejects URLs in which part of a password would be parsed as a
// host or database name, since connection errors quote those.
func parseDatabaseURL(address string) (*pgxpool.Config, error) {
	malformed := errors.New("--database-url is malformed; " +
		"write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, " +
		"percent-encode any of @ / ? # % in its parts, and check the files that it names")
	// net/url rejects lists of hosts that pgx accepts.
	scheme, rest, _ := strings.Cut(address, "://")
	userInfo, location, hasUser := strings.Cut(rest, "@")
	if scheme != "postgres" && scheme != "postgresql" ||
		hasUser && (strings.ContainsAny(userInfo, "/?#") || strings.Contains(location, "@")) {
		return nil, malformed
	}
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return nil, malformed
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = backend.DialTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "genscore"
	}
	return config, nil
}

// formatHosts lists the hosts and ports of config, sorted.
func formatHosts(config *pgconn.Config) string {
	hosts := []string{fmt.Sprintf("%s:%d", config.Host, config.Port)}
	for _, fallback := range config.Fallbacks {
		hosts = append(hosts, fmt.Sprintf("%s:%d", fallback.Host, fallback.Port))
	}
	slices.Sort(hosts)
	return strings.Join(slices.Compact(hosts), ",")
}

func openPostgresPool(config pgx.ConnConfig, maxConnections int) *sql.DB {
	config.DialFunc = backend.DialWithIdleTimeout
	db := stdlib.OpenDB(config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}))
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(backend.IdleTimeout / 3)
	return db
}

// migratePostgres serializes concurrent processes with an advisory lock.
func migratePostgres(ctx context.Context, config pgx.ConnConfig) error {
	lock, err := pgx.ConnectConfig(ctx, &config)
	if err != nil {
		return err
	}
	defer lock.Close(ctx) // Releases the lock.
	if _, err := lock.Exec(ctx, `SELECT pg_advisory_lock(hashtext('genscore migrations'))`); err != nil {
		return err
	}
	db := stdlib.OpenDB(config)
	defer db.Close()
	return migrate(ctx, goose.DialectPostgres, db)
}
