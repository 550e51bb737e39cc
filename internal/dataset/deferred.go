package dataset

import (
	"context"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
)

// Encoding computes the values of a matrix from the cells of a table. It is safe for concurrent use.
type Encoding interface {
	// ID identifies the values.
	ID() string
	EncodeValue(row, dimension int) float64
	// EncodeRow overwrites dst, which has the length of a row.
	EncodeRow(dst []float64, row int)
}

// NewDeferred returns a matrix that stores no values, for callers that read its Source and only a sample of its rows.
// At, the methods that copy values to a slice, and FindDuplicateRows work on it, and its Extent is empty. Any other
// access requires Materialize.
func NewDeferred(source *Table, dims int, encoding Encoding) *Matrix {
	c := &content{rows: source.Rows(), dims: dims, shift: computeChunkShift(dims), deferred: encoding}
	return &Matrix{Shape: []int{c.rows, dims}, Source: source, content: c}
}

// IsDeferred reports whether the matrix is from NewDeferred.
func (s *Matrix) IsDeferred() bool { return s.deferred != nil }

// Materialize returns an equal matrix that is not deferred. It calls reserve before it allocates.
func (s *Matrix) Materialize(ctx context.Context, reserve func(bytes int64) error) (*Matrix, error) {
	if !s.IsDeferred() {
		return s, nil
	}
	if err := reserve(s.SizeBytes()); err != nil {
		return nil, err
	}
	const rowsPerTask = 512
	values := hugepage.MakeUninitialized[float64](s.rows * s.dims)
	err := parallel.ForRanges(ctx, s.rows, rowsPerTask, func(start, end int) error {
		for i := start; i < end; i++ {
			s.CopyRow(values[i*s.dims:], i)
		}
		return nil
	})
	return &Matrix{Meta: s.Meta, Source: s.Source, content: New(s.rows, s.dims, values).content}, err
}
