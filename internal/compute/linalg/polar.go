package linalg

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// PolarFactor returns UVᵀ for A = USVᵀ, the orthogonal factor of the polar decomposition. It uses scaled Newton–Schulz
// iterations X ← αX(3 − α²XᵀX)/2, which consist of products only and so keep small rows accurate next to large ones.
//
// a must have at least as many rows as columns and no singular value above 1, and is overwritten. minSingularValue must
// be positive; smaller singular values may be treated as 0.
func PolarFactor(ctx context.Context, a blas64.General, minSingularValue float64) (blas64.General, error) {
	// A larger α increases small singular values faster, but maps those near 1 close to 0.
	const maxAlpha, maxIterations, tolerance = 1.6, 250, 1e-6
	next := NewMatrix(a.Rows, a.Cols)
	multiplier := newPaddedMatrix(a.Cols, a.Cols)
	for range maxIterations {
		alpha := min(maxAlpha, math.Sqrt(3/(1+minSingularValue+minSingularValue*minSingularValue)))
		minSingularValue = alpha * minSingularValue * (3 - alpha*alpha*minSingularValue*minSingularValue) / 2
		clear(multiplier.Data)
		if err := addUpperProduct(ctx, -alpha*alpha*alpha/2, a, a, multiplier, true); err != nil {
			return a, err
		}
		copyUpperToLower(multiplier)
		for i := range multiplier.Rows {
			Row(multiplier, i)[i] += 1.5 * alpha
		}
		if err := Gemm(ctx, blas.NoTrans, blas.NoTrans, 1, a, multiplier, 0, next); err != nil {
			return a, err
		}
		for i := range a.Rows {
			floats.Sub(Row(a, i), Row(next, i))
		}
		change := math.Sqrt(SumSquares(a))
		if a, next = next, a; 1-minSingularValue < 4*epsilon && change < tolerance {
			break
		}
	}
	return a, nil
}
