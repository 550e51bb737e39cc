//go:build unix

package cli

import (
	"bytes"
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/formats"
)

func TestChangeOfMappedFileIsReportedOrHarmless(t *testing.T) {
	const rowCount = minMappedBytes / 4
	var content bytes.Buffer
	matrix := dataset.New(rowCount, 1, slices.Repeat([]float64{0.1}, rowCount))
	if err := formats.WriteNPY(&content, matrix); err != nil {
		t.Fatal(err)
	}
	content.Bytes()[content.Len()-9] = 0x80 // The second last value becomes −0, which is normalized in memory.
	clear(content.Bytes()[content.Len()-16:][:7])
	for name, c := range map[string]struct {
		change     func(path string) error
		isReported bool
	}{
		"none":       {change: func(string) error { return nil }},
		"deletion":   {change: os.Remove},
		"truncation": {change: func(path string) error { return os.Truncate(path, 0) }, isReported: true},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "real.npy")
			if err := os.WriteFile(path, content.Bytes(), 0o600); err != nil {
				t.Fatal(err)
			}
			scorer := (&config{MemoryLimit: 1 << 30}).newLocalScorer()
			request := fileRequest{files: []inputFile{{input: "real", path: path}}}
			values, err := runOnFiles(t.Context(), scorer, request, io.Discard, func(
				_ context.Context, _ engine.Request, inputs map[string]engine.Input, _ engine.Resources,
			) (*[]float64, error) {
				err := c.change(path)
				return new(inputs["real"].Data.(*dataset.Matrix).Values()), err
			})
			if c.isReported {
				if err == nil || !strings.Contains(err.Error(), "real.npy: was modified") {
					t.Fatalf("got the error %v, expected one about the modification", err)
				}
				return
			}
			if err != nil || (*values)[0] != 0.1 || math.Float64bits((*values)[rowCount-2]) != 0 {
				t.Fatalf("got other values than the file's, or the error %v", err)
			}
			if saved, err := os.ReadFile(path); err == nil && !bytes.Equal(saved, content.Bytes()) {
				t.Error("reading has changed the file")
			}
		})
	}
}
