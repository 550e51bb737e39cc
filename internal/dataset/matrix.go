// Package dataset defines Matrix and Table, which have one sample in each row, and their ids.
package dataset

import (
	"io"
	"math/bits"
	"sync"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/simd"
)

// Meta is the metadata of a matrix. It is not part of the id.
type Meta struct {
	// Shape is the original shape: the row count, then the axes that were flattened into a row.
	Shape []int `json:"shape"`
	// Columns are the column names, if the source had any.
	Columns []string `json:"columns,omitempty"`
	// Statistics marks a mean (row 0) above its covariance, in place of samples.
	Statistics bool `json:"statistics,omitzero"`
	// Parts are the consecutive row ranges that came from separate files. It may be nil for a single file.
	Parts []Part `json:"parts,omitempty"`
	// EmptyRows is the number of rows without any value that the reader skipped. They may be missing samples.
	EmptyRows int `json:"empty_rows,omitzero"`
	// MaskedNonFinite says that the NaN and +Inf of a sampler's output are stored as -Inf.
	MaskedNonFinite bool `json:"masked_non_finite,omitzero"`
	// FeatureSpace names the extractor, weights and preprocessing that produced the rows. It is empty if unknown.
	FeatureSpace string `json:"feature_space,omitzero"`
}

// Matrix is an immutable matrix without NaN, +Inf or -0, safe for concurrent use. Rows are stored in chunks, so that it
// grows without copying, and as float32 if that is exact.
type Matrix struct {
	Meta
	// Stored marks a matrix that later requests may use again, so that derived results are worth caching.
	Stored bool
	// Source is the table that the matrix encodes, row for row, or nil.
	Source *Table
	*content
}

type content struct {
	rows, dims int
	// shift is log2 of the rows in a chunk.
	shift uint
	// Only one of chunks32, chunks64 and deferred is set.
	chunks32 [][]float32
	chunks64 [][]float64
	deferred Encoding
	// classes is the dictionary of text labels, or nil. Unlike Meta, it is part of the id.
	classes []string
	// unusedBytes is the remainder of the last slab.
	unusedBytes int64

	// digests are those of the leading chunks that a Builder began to hash.
	digests []func() digest
	idOnce  sync.Once
	id      string

	extentOnce sync.Once
	extent     Extent

	// memoized maps a nil *T to the function that returns the value of Memoize[T].
	memoized sync.Map
}

// chunkValues bounds the values in a chunk of more than one row. Ids depend on it.
const chunkValues = 1 << 18

func computeChunkShift(dims int) uint {
	return uint(bits.Len(uint(max(1, chunkValues/max(1, dims))))) - 1
}

// New takes ownership of rows × dims values in row-major order.
func New(rows, dims int, values []float64) *Matrix {
	c := &content{rows: rows, dims: dims, shift: computeChunkShift(dims)}
	values = values[:rows*dims]
	for i, v := range values {
		values[i] = v + 0 // This turns −0 into 0.
	}
	for len(values) > 0 {
		n := min(len(values), dims<<c.shift)
		c.chunks64, values = append(c.chunks64, values[:n]), values[n:]
	}
	return &Matrix{Shape: []int{rows, dims}, content: c}
}

// WithMeta returns a matrix that shares the values and has other metadata.
func (s *Matrix) WithMeta(meta Meta) *Matrix {
	return &Matrix{Meta: meta, Stored: s.Stored, Source: s.Source, content: s.content}
}

// Rows is the number of samples.
func (s *Matrix) Rows() int { return s.rows }

// Dims is the number of values in a row.
func (s *Matrix) Dims() int { return s.dims }

// IsFloat32 reports whether rows are read with Row32 instead of Row64.
func (s *Matrix) IsFloat32() bool { return s.chunks32 != nil }

// SizeBytes is the memory that the values take.
func (s *Matrix) SizeBytes() int64 {
	if s.IsFloat32() {
		return 4 * int64(s.rows) * int64(s.dims)
	}
	return 8 * int64(s.rows) * int64(s.dims)
}

func getRow[T any](c *content, chunks [][]T, i int) []T {
	start := (i & (1<<c.shift - 1)) * c.dims
	return chunks[i>>c.shift][start : start+c.dims : start+c.dims]
}

// Row32 returns row i of a float32 matrix. It must not be modified.
func (s *Matrix) Row32(i int) []float32 { return getRow(s.content, s.chunks32, i) }

// Row64 returns row i of a float64 matrix. It must not be modified.
func (s *Matrix) Row64(i int) []float64 { return getRow(s.content, s.chunks64, i) }

// At is the value in row i and column j.
func (s *Matrix) At(i, j int) float64 {
	if s.IsFloat32() {
		return float64(s.Row32(i)[j])
	} else if s.IsDeferred() {
		return s.deferred.EncodeValue(i, j)
	}
	return s.Row64(i)[j]
}

// CopyRow writes row i to dst and returns dst[:Dims()].
func (s *Matrix) CopyRow(dst []float64, i int) []float64 {
	switch dst = dst[:s.dims]; {
	case s.IsFloat32():
		simd.Best().ToFloat64(dst, s.Row32(i))
	case s.IsDeferred():
		s.deferred.EncodeRow(dst, i)
	default:
		copy(dst, s.Row64(i))
	}
	return dst
}

// Subtract writes row i minus center to dst, and returns its sum of squares and its largest magnitude.
func (s *Matrix) Subtract(dst []float64, i int, center []float64) (sumOfSquares, maxAbs float64) {
	if s.IsFloat32() {
		return simd.Best().Center32(dst, s.Row32(i), center)
	}
	return simd.Best().Center64(dst, s.Row64(i), center)
}

// CopyValues fills dst with the row-major values that begin at offset, and returns it.
func (s *Matrix) CopyValues(dst []float64, offset int) []float64 {
	if s.IsDeferred() {
		for i := range dst {
			dst[i] = s.At((offset+i)/s.dims, (offset+i)%s.dims)
		}
		return dst
	}
	length := s.dims << s.shift
	for remainder := dst; len(remainder) > 0; {
		chunk, start := offset/length, offset%length
		n := min(len(remainder), length-start)
		if s.IsFloat32() {
			simd.Best().ToFloat64(remainder[:n], s.chunks32[chunk][start:start+n])
		} else {
			copy(remainder, s.chunks64[chunk][start:start+n])
		}
		remainder, offset = remainder[n:], offset+n
	}
	return dst
}

// Values returns a row-major copy of the matrix.
func (s *Matrix) Values() []float64 {
	return s.CopyValues(hugepage.MakeUninitialized[float64](s.rows*s.dims), 0)
}

// WriteTo writes the row-major values, little-endian, as float32 or float64 according to IsFloat32.
func (s *Matrix) WriteTo(w io.Writer) (written int64, err error) {
	for i := 0; i < s.countChunks() && err == nil; i++ {
		var n int
		if s.IsFloat32() {
			n, err = w.Write(reinterpret[byte](s.chunks32[i]))
		} else {
			n, err = w.Write(reinterpret[byte](s.chunks64[i]))
		}
		written += int64(n)
	}
	return written, err
}

func (c *content) countChunks() int { return len(c.chunks32) + len(c.chunks64) }
