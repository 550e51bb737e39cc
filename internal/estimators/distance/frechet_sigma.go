package distance

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
)

// sigmaTolerance is the maximum deviation of sigma's correlations from those of a valid covariance. It admits one that
// was accumulated and stored in float32.
const sigmaTolerance = 1e-4

// factorizeStatistics validates and factorizes the covariance of a Statistics matrix.
func factorizeStatistics(ctx context.Context, matrix *dataset.Matrix) (*gaussian, error) {
	if matrix.Rows() != matrix.Dims()+1 {
		return nil, newSigmaError("is %d × %d, but mu has %d values", matrix.Rows()-1, matrix.Dims(), matrix.Dims())
	}
	mean, sigma := scaling.CopyStatistics(matrix)
	variances := linalg.Diagonal(sigma)
	tolerances, largest := make([]float64, len(mean)), slices.Max(variances)
	for j, variance := range variances {
		// Summing raw squares leaves a constant column a tiny variance of either sign.
		tolerances[j] = max(1e-150, sigmaTolerance*variance, min(1e-12*mean[j]*mean[j], 1e-9*largest))
		if variance <= -tolerances[j] {
			return nil, newSigmaError("has the negative variance %g in row %d (counted from 0)", variance, j)
		}
	}
	if err := symmetrize(sigma, tolerances); err != nil {
		return nil, err
	}
	factor, err := linalg.Cholesky(ctx, linalg.Clone(sigma), pivotTolerance)
	if err == nil && factor.R.Rows < sigma.Rows {
		factor, err = factorizeSingular(ctx, sigma, tolerances, factor)
	}
	return &gaussian{
		matrix: matrix, mean: linalg.Mean{Origin: mean, Offset: make([]float64, len(mean))},
		factor: factor.R, permutation: factor.Permutation, isPivoted: true,
	}, err
}

func newSigmaError(format string, args ...any) error {
	return problem.New(problem.Invalid, "", "sigma "+
		format+", so it is not a covariance matrix; send numpy.cov(samples, rowvar=False), or the samples", args...)
}

// symmetrize writes the mean of sigma and its transpose to the upper triangle.
func symmetrize(sigma blas64.General, tolerances []float64) error {
	for i := range sigma.Rows {
		row := linalg.Row(sigma, i)
		for j := i + 1; j < len(row); j++ {
			transposed := sigma.Data[j*sigma.Stride+i]
			if difference := row[j] - transposed; difference*difference > 100*tolerances[i]*tolerances[j] {
				return newSigmaError("is not symmetric: row %d, column %d (counted from 0) is %g but the "+
					"transposed element is %g", i, j, row[j], transposed)
			}
			row[j] = (row[j] + transposed) / 2
		}
	}
	return nil
}

// factorizeSingular validates a sigma whose first factor is rank deficient. If rounding has made it slightly
// indefinite, pivots of that magnitude are noise, and the factorization stops above them.
func factorizeSingular(
	ctx context.Context, sigma blas64.General, tolerances []float64, factor linalg.CholeskyFactor,
) (linalg.CholeskyFactor, error) {
	shifted := linalg.Clone(sigma)
	for j, extra := range tolerances {
		linalg.Row(shifted, j)[j] += extra
	}
	definite, err := linalg.Cholesky(ctx, shifted, 0)
	if err != nil {
		return factor, err
	}
	if rank := definite.R.Rows; rank < sigma.Rows {
		return factor, newSigmaError("is not positive semidefinite: column %d (counted from 0) covaries with "+
			"the others more than its variance allows", definite.Permutation[rank])
	}
	for tolerance := pivotTolerance; ; {
		// A factor that explains more than a column's variance has pivoted on noise.
		excess := 0.0
		for j := factor.R.Rows; j < sigma.Rows; j++ {
			column := factor.Permutation[j]
			excess = max(excess,
				-(factor.SchurDiagonal[j]-min(0, linalg.Row(sigma, column)[column]))*sigmaTolerance/tolerances[column])
		}
		if excess <= max(1e-11, 4*tolerance) {
			return factor, nil
		}
		if tolerance = max(10*tolerance, math.Min(excess/100, 1e-7)); tolerance > 20*sigmaTolerance {
			return definite, nil
		}
		if factor, err = linalg.Cholesky(ctx, linalg.Clone(sigma), tolerance); err != nil {
			return factor, err
		}
	}
}
