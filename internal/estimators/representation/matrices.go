// Package representation scores latent codes and their decoders: reconstruction,
// probe, disentanglement, alignment and smoothness.
package representation

import (
	"context"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/units"
)

// A column adds to the rank if the other columns leave more than rankTolerance of its variance unexplained. Rounding to
// float32 leaves less.
const rankTolerance = 1e-12

// float32Tolerance is half the documented accuracy of a score that is computed from float32 products.
const float32Tolerance = 5e-7

// standardize returns the columns of matrix at mean 0 and variance 1, or all 0 if constant, and their standard
// deviations.
func standardize(ctx context.Context, matrix *dataset.Matrix) (x blas64.General, deviations []float64, err error) {
	f, err := newNormalizedView(ctx, matrix)
	if err != nil {
		return x, nil, err
	}
	x = f.toDense()
	standardizer, err := units.FitStandardizer(ctx, dataset.New(x.Rows, x.Cols, x.Data))
	if err != nil {
		return x, nil, err
	}
	for i := range x.Rows {
		standardizer.Apply(linalg.Row(x, i))
	}
	// The view maps a constant column to 0, and has scale 0 for it.
	return x, floats.MulTo(make([]float64, x.Cols), standardizer.Scales, f.scales), nil
}

// computeSmallerGram returns the upper triangle of the smaller of aᵀa and aaᵀ, which have the same non-zero
// eigenvalues.
func computeSmallerGram(ctx context.Context, a blas64.General) (blas64.General, error) {
	if a.Cols <= a.Rows {
		return linalg.Gram(ctx, blas.Trans, a)
	}
	return linalg.Gram(ctx, blas.NoTrans, a)
}

// projectOntoRowSpace expresses a matrix with more columns than rows in an orthonormal basis of its row space, which
// preserves dot products.
func projectOntoRowSpace(ctx context.Context, x blas64.General) (blas64.General, error) {
	if x.Cols <= x.Rows {
		return x, nil
	}
	gram, err := computeSmallerGram(ctx, x)
	if err != nil {
		return x, err
	}
	factor, err := linalg.Cholesky(ctx, gram, rankTolerance)
	if err != nil {
		return x, err
	}
	projected := linalg.NewMatrix(x.Rows, max(1, factor.R.Rows))
	for k := range factor.R.Rows {
		for j, v := range linalg.Row(factor.R, k) {
			linalg.Row(projected, factor.Permutation[j])[k] = v
		}
	}
	return projected, nil
}
