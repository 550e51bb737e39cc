package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Querier is implemented by *DB, *sql.DB and *sql.Tx.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// QueryContext runs a query outside any transaction, and translates its error.
func (db *DB) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := db.ReadPool.QueryContext(ctx, query, args...) //nolint:sqlclosecheck // The caller closes them.
	return rows, TranslateError(err)
}

// QueryRowContext is QueryContext for at most one row.
func (db *DB) QueryRowContext(ctx context.Context, query string, args ...any) Row {
	return Row{Row: db.ReadPool.QueryRowContext(ctx, query, args...)}
}

// Row is a sql.Row that translates its error.
type Row struct{ *sql.Row }

// Scan copies the row's columns into destinations.
func (r Row) Scan(destinations ...any) error { return TranslateError(r.Row.Scan(destinations...)) }

// ScanAll scans every row that a query returned, and closes the rows.
func ScanAll[T any](rows *sql.Rows, scan func(*sql.Rows) (T, error)) ([]T, error) {
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, TranslateError(rows.Err())
}

// QueryStrings returns the values of a query that selects one text column.
func QueryStrings(ctx context.Context, db Querier, query string, args ...any) ([]string, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return ScanAll(rows, func(rows *sql.Rows) (text string, err error) {
		err = rows.Scan(&text)
		return text, err
	})
}

// AppendTuple appends values to the arguments of a statement, and returns their placeholders, as in "($3, $4)".
func AppendTuple[T any](arguments []any, values []T) (extended []any, tuple string) {
	placeholders := make([]string, len(values))
	for i, value := range values {
		arguments = append(arguments, value)
		placeholders[i] = "$" + strconv.Itoa(len(arguments))
	}
	return arguments, "(" + strings.Join(placeholders, ", ") + ")"
}

// Timestamp scans a column of microseconds since 1970. NULL is the zero time.
type Timestamp time.Time

// Scan implements sql.Scanner.
func (t *Timestamp) Scan(column any) error {
	if column == nil {
		*t = Timestamp{}
		return nil
	}
	microseconds, ok := column.(int64)
	if !ok {
		return fmt.Errorf("a timestamp column has type %T, expected int64", column)
	}
	*t = Timestamp(time.UnixMicro(microseconds).UTC())
	return nil
}
