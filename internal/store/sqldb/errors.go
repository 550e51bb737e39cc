package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/backend"
)

// TranslateError converts a driver error to a problem or an outage where one applies, and returns others unchanged.
func TranslateError(err error) error {
	switch state := getSQLState(err); {
	case err == nil || errors.Is(err, context.Canceled) || backend.IsOutage(err):
		return err
	case state == "22021":
		// PostgreSQL rejects such text, whereas SQLite finds no match.
		return problem.New(problem.NotFound, "", "no name or id holds a NUL or bytes that are not UTF-8; "+
			"check the request's text")
	case state == "53100":
		return problem.New(problem.Full, "", "the database's disk is full, so nothing of this request was stored; "+
			"free space there, then send it again")
	case isUnavailableState(state) || state == "" && isDisconnection(err):
		return &backend.OutageError{Component: "the database", Cause: err}
	}
	return translateSQLiteError(err)
}

func getSQLState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// isUnavailableState matches connection errors, exhausted resources, shutdowns, a read-only standby after a failover,
// and the idle transaction timeout.
func isUnavailableState(state string) bool {
	return slices.ContainsFunc([]string{"08", "53", "57", "25006", "25P03"},
		func(class string) bool { return strings.HasPrefix(state, class) })
}

func isDisconnection(err error) bool {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	return connecting || network || slices.ContainsFunc(
		[]error{driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed, io.EOF, io.ErrUnexpectedEOF},
		func(lost error) bool { return errors.Is(err, lost) })
}

func translateSQLiteError(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if ok && failure.Code() == sqlite3.SQLITE_FULL {
		err = syscall.ENOSPC
	}
	// SQLite reports only ENOSPC as SQLITE_FULL. EDQUOT gives these codes, and the driver does not expose errno.
	if ok && (failure.Code() == sqlite3.SQLITE_IOERR_WRITE || failure.Code() == sqlite3.SQLITE_IOERR_SHMSIZE) {
		return problem.New(problem.Full, "",
			"the server's disk refused a write, so nothing of this request was stored; "+
				"check the quota and the health of the disk under --data-dir, then send it again")
	}
	return backend.TranslateDiskFull(err)
}
