package store

import (
	"bytes"
	"encoding/base64"
	"encoding/json/v2"

	"github.com/genscore/genscore/internal/problem"
)

// PageRequest selects one page of a list.
type PageRequest struct {
	// Cursor is the value returned with the previous page, or empty for the first.
	Cursor string
	// Limit is the maximum number of items, at least 1.
	Limit int
}

// decodeCursor decodes Cursor into position. An empty cursor leaves position unchanged.
func (p PageRequest) decodeCursor(position any) error {
	if p.Cursor == "" {
		return nil
	}
	encoded, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	// PostgreSQL rejects NUL in text, and no stored name contains one.
	hasNUL := bytes.Contains(bytes.ReplaceAll(encoded, []byte(`\\`), nil), []byte(`\u0000`))
	if err != nil || hasNUL || json.Unmarshal(encoded, position) != nil {
		return problem.New(problem.Invalid, "cursor", "was not returned by this list; "+
			"send the last page's next_cursor, or none")
	}
	return nil
}

// truncatePage takes up to Limit+1 items and returns at most Limit, with a cursor if more follow.
func truncatePage[T any](p PageRequest, items []T, position func(T) any) ([]T, string, error) {
	if len(items) <= p.Limit {
		return items, "", nil
	}
	encoded, err := json.Marshal(position(items[p.Limit-1]))
	return items[:p.Limit], base64.RawURLEncoding.EncodeToString(encoded), err
}
