// Package linalg provides cancelable dense linear algebra whose results do not depend on the number of cores.
// It is in float64 unless a name says float32. Matrices are row-major.
package linalg

import (
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// epsilon is the unit roundoff of float64.
const epsilon = 0x1p-53

// NewMatrix returns a contiguous zero matrix.
func NewMatrix(rows, cols int) blas64.General {
	return blas64.General{Rows: rows, Cols: cols, Stride: max(1, cols), Data: hugepage.Make[float64](rows * cols)}
}

// newPaddedMatrix returns a zero matrix whose stride is an odd number of cache lines, which avoids cache set conflicts
// within a column.
func newPaddedMatrix(rows, cols int) blas64.General {
	a := NewMatrix(rows, simd.RoundUp(cols, 8)|8)
	a.Cols = cols
	return a
}

// Row returns a view of row i of a.
func Row(a blas64.General, i int) []float64 {
	if a.Cols == 0 {
		return nil
	}
	return a.Data[i*a.Stride:][:a.Cols]
}

// View returns a view of the rows×cols submatrix of a that starts at (i, j).
func View(a blas64.General, i, j, rows, cols int) blas64.General {
	if rows == 0 || cols == 0 {
		return NewMatrix(rows, cols)
	}
	return blas64.General{Rows: rows, Cols: cols, Stride: a.Stride, Data: a.Data[i*a.Stride+j:]}
}

// Clone returns a contiguous copy of a.
func Clone(a blas64.General) blas64.General {
	clone := NewMatrix(a.Rows, a.Cols)
	copyMatrix(clone, a)
	return clone
}

func copyMatrix(dst, src blas64.General) {
	for i := range src.Rows {
		copy(Row(dst, i), Row(src, i))
	}
}

// transposeInto sets dst to srcᵀ.
func transposeInto(dst, src blas64.General) {
	simd.Best().Transpose(dst.Data, dst.Stride, src.Data, src.Stride, src.Rows, src.Cols)
}

// SumSquares returns the squared Frobenius norm of a.
func SumSquares(a blas64.General) float64 {
	return parallel.SumRanges(a.Rows, getRowsPerTask(a), func(from, to int) (sum float64) {
		for i := from; i < to; i++ {
			sum += dot(Row(a, i), Row(a, i))
		}
		return sum
	})
}

// SymmetricDot returns the Frobenius inner product of two symmetric matrices. It reads their upper triangles.
func SymmetricDot(a, b blas64.General) float64 {
	return parallel.SumRanges(a.Rows, getRowsPerTask(a), func(from, to int) (sum float64) {
		for i := from; i < to; i++ {
			x, y := Row(a, i)[i:], Row(b, i)[i:]
			sum += 2*dot(x, y) - x[0]*y[0]
		}
		return sum
	})
}

// getRowsPerTask returns a number of rows that amortizes a task's cost, for a pass that only reads them.
func getRowsPerTask(a blas64.General) int { return 1 + (1<<18)/max(1, a.Cols) }

// copyUpperToLower makes a symmetric from its upper triangle.
func copyUpperToLower(a blas64.General) {
	const blockSize = 16
	for from := 0; from < a.Rows; from += blockSize {
		to := min(a.Rows, from+blockSize)
		simd.Best().Transpose(a.Data[from*a.Stride:], a.Stride, a.Data[from:], a.Stride, from, to-from)
		for i := from; i < to; i++ {
			for j := from; j < i; j++ {
				a.Data[i*a.Stride+j] = a.Data[j*a.Stride+i]
			}
		}
	}
}

func dot(x, y []float64) float64 { return simd.Best().Dot(x, y) }

// addWeightedRows adds Σ weights[i] × a[i, j:] to dst.
func addWeightedRows(dst []float64, a blas64.General, j int, weights []float64) {
	if len(dst) > 0 && len(weights) > 0 {
		simd.Best().GemvT(dst, a.Data[j:], a.Stride, weights)
	}
}

// Diagonal returns a copy of the diagonal of a square matrix.
func Diagonal(a blas64.General) []float64 {
	diagonal := make([]float64, a.Rows)
	for i := range diagonal {
		diagonal[i] = Row(a, i)[i]
	}
	return diagonal
}
