package blob

import (
	"errors"
	"io"
	"io/fs"
	"testing"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func getError[T any](_ T, err error) error { return err }

func newStringWriter(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

// hasTestBlob reports whether the blob exists and contains its own id.
func hasTestBlob(t *testing.T, store Store, id string) bool {
	t.Helper()
	blob, err := store.Open(t.Context(), id)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	requireNoError(t, err)
	defer blob.Close()
	content, err := io.ReadAll(blob)
	return err == nil && string(content) == id
}
