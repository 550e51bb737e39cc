package blob

import (
	"errors"
	"io"
	"os"
	"testing"
)

func TestFailedPutLeavesNoFile(t *testing.T) {
	directory := t.TempDir()
	fileStore, err := OpenFileStore(directory)
	requireNoError(t, err)
	errInjected := errors.New("injected")
	if err := fileStore.Put(t.Context(), "id", func(w io.Writer) error {
		_, err := w.Write(make([]byte, 1<<20))
		return errors.Join(err, errInjected)
	}); !errors.Is(err, errInjected) {
		t.Errorf("Put gave %v", err)
	}
	if files, err := os.ReadDir(directory); len(files) > 0 || err != nil {
		t.Errorf("unexpected files: %v, %v", files, err)
	}
}
