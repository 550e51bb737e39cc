package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
)

// CopyUnitRow writes row i of matrix to dst with a Euclidean norm of 1. It returns false, and writes zeros, if the row
// is all zeros. The squared norm must not overflow.
func CopyUnitRow(dst []float64, matrix *dataset.Matrix, i int) bool {
	row := matrix.CopyRow(dst, i)
	squaredNorm := dot(row, row)
	if squaredNorm < 1e-280 {
		// Scaling by a power of two is exact, and avoids underflow in the squares.
		floats.Scale(0x1p600, row)
		if squaredNorm = dot(row, row); squaredNorm == 0 {
			return false
		}
	}
	floats.Scale(1/math.Sqrt(squaredNorm), row)
	return true
}
