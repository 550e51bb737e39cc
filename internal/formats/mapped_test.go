package formats

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
)

type mappedString struct {
	*strings.Reader
	mapping []byte
}

func (m mappedString) Mapping() []byte { return m.mapping }

func newMappedString(content string) mappedString {
	return mappedString{Reader: strings.NewReader(content), mapping: []byte(content)}
}

// buildAlignedNPY returns 300 × 1000 values, in two chunks, that begin at a multiple of 8 bytes.
func buildAlignedNPY[T any](descr string, getValue func(i int) T) string {
	values, shape := make([]T, 300_000), "300, 1000"
	for i := range values {
		values[i] = getValue(i)
	}
	for len(buildNPY(descr, "False", shape, ""))%8 != 0 {
		shape += " "
	}
	return buildNPY(descr, "False", shape, packBytes(values))
}

func TestMappedFileEqualsStreamedFile(t *testing.T) {
	files := []string{
		buildAlignedNPY("|u1", func(i int) uint8 { return uint8(i) }),
		buildAlignedNPY("<i8", func(i int) int64 { return int64(-i) }),
		buildAlignedNPY("<i8", func(i int) int64 { return int64(i/299_999)<<40 + 1 }),
		buildAlignedNPY("<i8", func(i int) int64 { return int64(i/299_999)<<60 + 1 }),
	}
	for _, late := range []float64{1, 0.1, -1e9, math.Copysign(0, -1), math.Inf(-1), math.Inf(1), math.NaN()} {
		for _, early := range []float64{0.5, 0.1} {
			getValue := func(i int) float64 {
				if i == 290_001 {
					return late
				}
				return early * float64(i%7)
			}
			files = append(files, buildAlignedNPY("<f8", getValue),
				buildAlignedNPY("<f4", func(i int) float32 { return float32(getValue(i)) }))
		}
	}
	files = append(files, files[4]+"x", files[4][:len(files[4])-1], buildZip("x.npy", files[4]))
	for _, file := range listEquivalentFiles() {
		files = append(files, file.file)
	}
	describe := func(matrix *dataset.Matrix, reading Reading, err error) []any {
		if err != nil {
			return []any{err.Error()}
		}
		return []any{matrix.ID(), matrix.Meta, matrix.Extent(), matrix.IsFloat32(), reading}
	}
	for i, file := range files {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			expected := describe(readMatrixFrom(t.Context(), strings.NewReader(file), Options{}))
			actual := describe(readMatrixFrom(t.Context(), newMappedString(file), Options{}))
			if !reflect.DeepEqual(actual, expected) {
				t.Errorf("got %v, expected %v", actual, expected)
			}
		})
	}
}

func TestMappedFloatsAreNotCopied(t *testing.T) {
	file := newMappedString(buildAlignedNPY("<f4", func(int) float32 { return 1 }))
	var reservedBytes int64
	matrix, _, err := readMatrixFrom(t.Context(), file, Options{Reserve: func(bytes int64) error {
		reservedBytes += bytes
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	clear(file.mapping)
	if matrix.At(299, 999) != 0 || reservedBytes != matrix.Footprint() {
		t.Errorf("the last value is %v after clearing the mapping, and %d of %d bytes are reserved",
			matrix.At(299, 999), reservedBytes, matrix.Footprint())
	}
}
