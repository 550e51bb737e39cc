package gram

import (
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

// Rows is a view of rows of one or more matrices.
type Rows struct {
	Len, Dims int

	locate func(i int) (*dataset.Matrix, int)
	// multiplicities, if not nil, holds the number of samples that each row represents. Only ComputeTotals uses it.
	multiplicities []float64
}

// AllRows returns every row of matrix.
func AllRows(matrix *dataset.Matrix) Rows {
	return Rows{Len: matrix.Rows(), Dims: matrix.Dims(), locate: func(i int) (*dataset.Matrix, int) {
		return matrix, i
	}}
}

// ConcatRows returns the rows of a, followed by those of b.
func ConcatRows(a, b Rows) Rows {
	return Rows{Len: a.Len + b.Len, Dims: a.Dims, locate: func(i int) (*dataset.Matrix, int) {
		if i < a.Len {
			return a.locate(i)
		}
		return b.locate(i - a.Len)
	}}
}

// Select returns the given rows, in that order.
func (r Rows) Select(rows []int) Rows {
	selected := Rows{Len: len(rows), Dims: r.Dims, locate: func(i int) (*dataset.Matrix, int) {
		return r.locate(rows[i])
	}}
	if r.multiplicities != nil {
		for _, row := range rows {
			selected.multiplicities = append(selected.multiplicities, r.multiplicities[row])
		}
	}
	return selected
}

// UniqueRows returns the deduplicated rows of matrix, weighted by multiplicity. first[i] is the index of the first row
// equal to row i, and multiplicities[i] the number of such rows.
func UniqueRows(matrix *dataset.Matrix, first, multiplicities []int32) Rows {
	var rows []int
	var counts []float64
	for row, original := range first {
		if int(original) == row {
			rows, counts = append(rows, row), append(counts, float64(multiplicities[row]))
		}
	}
	unique := AllRows(matrix).Select(rows)
	unique.multiplicities = counts
	return unique
}

// weight returns the multiplicity of row i.
func (r Rows) weight(i int) float64 {
	if r.multiplicities == nil {
		return 1
	}
	return r.multiplicities[i]
}

// sumWeights returns the sum of the weights and the sum of their squares.
func (r Rows) sumWeights() (sum, sumSquares float64) {
	if r.multiplicities == nil {
		return float64(r.Len), float64(r.Len)
	}
	return floats.Sum(r.multiplicities), floats.Dot(r.multiplicities, r.multiplicities)
}

// SubsampleStrided returns at most count evenly spaced rows.
func (r Rows) SubsampleStrided(count int) Rows {
	count = min(count, r.Len)
	return Rows{Len: count, Dims: r.Dims, locate: func(i int) (*dataset.Matrix, int) {
		return r.locate(i * r.Len / count)
	}}
}

// Slice returns the rows [from, to).
func (r Rows) Slice(from, to int) Rows {
	return Rows{Len: to - from, Dims: r.Dims, locate: func(i int) (*dataset.Matrix, int) { return r.locate(from + i) }}
}

// CopyRow writes row i to dst and returns dst[:Dims].
func (r Rows) CopyRow(dst []float64, i int) []float64 {
	matrix, row := r.locate(i)
	return matrix.CopyRow(dst, row)
}

// subtract writes row i minus center to dst, and returns its squared norm and maximum magnitude.
func (r Rows) subtract(dst []float64, i int, center []float64) (squaredNorm, maxAbs float64) {
	matrix, row := r.locate(i)
	return matrix.Subtract(dst, row, center)
}

func (r Rows) robustCenter() []float64 {
	return linalg.RobustCenter(r.Len, r.Dims, func(dst []float64, i int) { r.CopyRow(dst, i) })
}
