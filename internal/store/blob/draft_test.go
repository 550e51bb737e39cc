package blob

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func writeParts(parts ...[]byte) func(io.Writer) error {
	return func(w io.Writer) (err error) {
		for _, part := range parts {
			_, writeErr := w.Write(part)
			err = errors.Join(err, writeErr)
		}
		return err
	}
}

func TestDraftStoresOutputOfWriteWhateverWasAppended(t *testing.T) {
	header, first, second := []byte("head"), []byte("first"), []byte("other")
	for name, parts := range map[string][][]byte{
		"same parts":    {header, first, second},
		"more parts":    {header, first, second, []byte("rest")},
		"fewer parts":   {header, first},
		"prefix":        {header, first[:2]},
		"other order":   {header, second, first},
		"longer header": {[]byte("header"), first, second},
	} {
		directory := t.TempDir()
		draft := NewFileStore(directory).NewDraft(int64(len(header)))
		draft.Append(first)
		draft.Append(second)
		// The second call finds no draft file, as when a write is retried.
		for _, id := range []string{"a", "b"} {
			err := draft.Put(t.Context(), id, writeParts(parts...))
			stored, readErr := os.ReadFile(filepath.Join(directory, FormatName(id)))
			if expected := bytes.Join(parts, nil); err != nil || readErr != nil || !bytes.Equal(stored, expected) {
				t.Errorf("%s: stored %q, expected %q: %v", name, stored, expected, errors.Join(err, readErr))
			}
		}
		draft.Discard()
		if entries, _ := os.ReadDir(directory); len(entries) != 2 {
			t.Errorf("%s: the directory has %v, expected two blobs", name, entries)
		}
	}
}

func TestUnpublishedDraftLeavesNoFile(t *testing.T) {
	errWrite := errors.New("write failed")
	for _, callsPut := range []bool{false, true} {
		directory := t.TempDir()
		draft := NewFileStore(directory).NewDraft(0)
		draft.Append([]byte("part"))
		<-draft.lastWrite
		if callsPut {
			failWrite := func(io.Writer) error { return errWrite }
			if err := draft.Put(t.Context(), "a", failWrite); !errors.Is(err, errWrite) {
				t.Errorf("Put returned %v, expected %v", err, errWrite)
			}
		}
		draft.Discard()
		if entries, _ := os.ReadDir(directory); len(entries) != 0 {
			t.Errorf("the directory has %v, expected nothing", entries)
		}
	}
}
