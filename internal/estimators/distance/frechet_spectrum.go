package distance

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
)

// getNoiseFloor returns the singular value whose square is the rounding error of the largest eigenvalue. M must not be
// empty.
func (o *crossProduct) getNoiseFloor() float64 { return math.Sqrt(unitRoundoff) * o.singularValues[0] }

// computeSpectralTerm returns the covariance term from the eigenvalues, and an estimate of its error.
func (o *crossProduct) computeSpectralTerm(ctx context.Context) (term, errorBound float64, err error) {
	term = max(0, o.traceSum-2*o.scale*floats.SumCompensated(o.singularValues))
	cancelled, tolerance := 64*unitRoundoff*o.traceSum, frechetTolerance*max(1, term)
	spectral := o.estimateSpectrumError(len(o.singularValues), func(float64) float64 { return math.Inf(1) })
	if cancelled < tolerance && cancelled+2*o.scale*spectral > tolerance {
		var checked float64
		checked, err = o.estimateErrorFromDeterminant(ctx)
		spectral = min(spectral, checked)
	}
	return term, cancelled + 2*o.scale*spectral, err
}

// estimateSpectrumError estimates the error in the sum of the count largest singular values, given a bound on each.
func (o *crossProduct) estimateSpectrumError(count int, maximum func(s float64) float64) float64 {
	// An eigenvalue has an error of unitRoundoff × the largest, so a singular value s has that error over 2s. These
	// errors have random signs, except where s is below the noise floor.
	var random, systematicError float64
	for i, s := range o.singularValues[:count] {
		if noiseFloor := o.getNoiseFloor(); s > 4*noiseFloor {
			random = math.Hypot(random, min(maximum(s), noiseFloor*noiseFloor/s))
		} else {
			systematicError += min(maximum(s), noiseFloor, max(s, o.columnNorms[i]))
		}
	}
	return random + systematicError
}

// estimateErrorFromDeterminant tightens estimateSpectrumError. Where variances decay steadily, as those of pixels do,
// even the smallest eigenvalues keep most digits. Their product shows how many: a Cholesky factor C of MᵀM gives the
// same determinant, with errors that are small relative to each column and not only to the largest.
func (o *crossProduct) estimateErrorFromDeterminant(ctx context.Context) (float64, error) {
	// Errors may cancel in the product, but hardly by more than this factor.
	const margin = 1000
	gram, err := linalg.Gram(ctx, blas.Trans, o.product)
	if err != nil {
		return 0, err
	}
	squares := linalg.Diagonal(gram)
	factor, err := linalg.Cholesky(ctx, gram, pivotTolerance)
	if err != nil {
		return 0, err
	}
	// Beyond the rank, a singular value is bounded by the Schur complement, and may be entirely error.
	rank := factor.R.Rows
	outside := floats.Sum(o.singularValues[rank:])
	for j, residual := range factor.SchurDiagonal {
		if noise := pivotTolerance * squares[factor.Permutation[j]]; j < rank {
			outside += noise / math.Sqrt(residual)
		} else {
			outside += math.Sqrt(math.Abs(residual) + noise)
		}
	}
	if rank < gram.Rows {
		// CCᵀ has the nonzero eigenvalues.
		if gram, err = linalg.Gram(ctx, blas.NoTrans, factor.R); err != nil {
			return 0, err
		}
		if factor, err = linalg.Cholesky(ctx, gram, 0); err != nil {
			return 0, err
		}
	}
	var logRatio float64
	for j, pivot := range factor.SchurDiagonal {
		if pivot <= 0 || o.singularValues[j] == 0 {
			return math.Inf(1), nil
		}
		logRatio += math.Log(o.singularValues[j] / math.Sqrt(pivot))
	}
	return outside + o.estimateSpectrumError(rank, func(s float64) float64 {
		return margin * (math.Abs(logRatio) + unitRoundoff) * s
	}), nil
}
