package handlers

import (
	"context"
	"encoding/json/jsontext"
	"io"
	"net/http"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/store"
)

const (
	// listBatchSize is the number of list items in memory at a time, regardless of the page size.
	listBatchSize = 8
	// itemCopyCount is the number of copies of an item's JSON that exist while it is read, decoded and encoded.
	itemCopyCount = 4
)

// itemEncoder encodes one list item, out of batchSize items that are in memory together.
type itemEncoder func(item any, batchSize int) error

// streamPage sends {name: [items], "next_cursor": cursor} with memory that does not grow with the page size.
func (s *server) streamPage(
	w http.ResponseWriter, r *request, name string, produce func(itemEncoder) (nextCursor string, err error),
) error {
	return s.streamResponse(w, r, jsonContentType, func(out io.Writer) error {
		encoder := jsontext.NewEncoder(out, estimators.JSONOptions)
		if err := writeTokens(encoder, jsontext.BeginObject, jsontext.String(name), jsontext.BeginArray); err != nil {
			return err
		}
		var reservedBytes int64
		nextCursor, err := produce(func(item any, batchSize int) error {
			encoded, err := estimators.Marshal(item)
			if err != nil {
				return err
			}
			if requiredBytes := int64(len(encoded) * (batchSize + itemCopyCount)); requiredBytes > reservedBytes {
				if err := r.reservation.Reserve(r.Context(), requiredBytes-reservedBytes); err != nil {
					return err
				}
				reservedBytes = requiredBytes
			}
			return encoder.WriteValue(encoded)
		})
		if err != nil {
			return err
		}
		tokens := []jsontext.Token{jsontext.EndArray}
		if nextCursor != "" {
			tokens = append(tokens, jsontext.String("next_cursor"), jsontext.String(nextCursor))
		}
		return writeTokens(encoder, append(tokens, jsontext.EndObject)...)
	})
}

func writeTokens(encoder *jsontext.Encoder, tokens ...jsontext.Token) error {
	for _, token := range tokens {
		if err := encoder.WriteToken(token); err != nil {
			return err
		}
	}
	return nil
}

// serveList serves a paginated list whose items may be large, one batch at a time.
func serveList[T any](
	s *server, name string, list func(context.Context, store.PageRequest) ([]T, string, error),
) handler {
	return func(w http.ResponseWriter, r *request) error {
		page, err := parsePage(r)
		if err != nil {
			return err
		}
		return s.streamPage(w, r, name, func(encodeItem itemEncoder) (string, error) {
			for cursor, remaining := page.Cursor, page.Limit; ; {
				items, next,
					err := list(r.Context(), store.PageRequest{Cursor: cursor, Limit: min(listBatchSize, remaining)})
				for i := 0; i < len(items) && err == nil; i++ {
					err = encodeItem(items[i], len(items))
				}
				if cursor, remaining = next, remaining-len(items); err != nil || cursor == "" || remaining <= 0 {
					return cursor, err
				}
			}
		})
	}
}
