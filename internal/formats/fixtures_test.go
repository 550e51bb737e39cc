package formats

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/npy"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseQuery(query string) map[string]string {
	params := map[string]string{}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		params[name] = value
	}
	return params
}

func readString(t testing.TB, file, query string) (*dataset.Matrix, Reading, error) {
	return readMatrixFrom(t.Context(), strings.NewReader(file), Options{Params: parseQuery(query)})
}

func packBytes(values any) string {
	return string(must(binary.Append(nil, binary.LittleEndian, values)))
}

func buildNPY(descr, fortran, shape, data string) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
	return npy.Magic + "\x01\x00" + packBytes(uint16(len(header))) + header + data
}

func buildSafetensors(header, data string) string {
	return packBytes(uint64(len(header))) + header + data
}

func closeAndCollect(file *bytes.Buffer, w io.Closer) string {
	must(0, w.Close())
	return file.String()
}

func compressGzip(content string) string {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	must(io.WriteString(w, content))
	return closeAndCollect(&file, w)
}

func compressZstd(content string) string {
	var file bytes.Buffer
	w := must(zstd.NewWriter(&file))
	must(io.WriteString(w, content))
	return closeAndCollect(&file, w)
}

func buildZip(namesAndContents ...string) string {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for i := 0; i < len(namesAndContents); i += 2 {
		must(io.WriteString(must(w.Create(namesAndContents[i])), namesAndContents[i+1]))
	}
	return closeAndCollect(&file, w)
}

func buildParquet[T any](rows []T, options ...parquet.WriterOption) string {
	var file bytes.Buffer
	must(0, parquet.Write(&file, rows, options...))
	return file.String()
}

type (
	labeledRow struct {
		A     float32 `parquet:"a,dict"`
		B     int64   `parquet:"b,delta"`
		Label string  `parquet:"label"`
	}
	embeddingRow struct {
		Embedding []float64 `parquet:"embedding,list"`
	}
	optionalRow struct {
		A *float64 `parquet:"a,optional"`
	}
)

// readMatrixFrom is ReadDataset for an input that must be a matrix.
func readMatrixFrom(ctx context.Context, r io.Reader, options Options) (*dataset.Matrix, Reading, error) {
	result, reading, err := ReadDataset(ctx, r, options)
	if err != nil {
		return nil, Reading{}, err
	}
	matrix, err := dataset.RequireMatrix(result)
	return matrix, reading, err
}
