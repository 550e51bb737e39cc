package linalg

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/genscore/genscore/internal/compute/simd"
)

// Eigenvalues returns the eigenvalues of a in descending order. a must be symmetric, and only its upper triangle is
// read.
func Eigenvalues(ctx context.Context, a blas64.General) ([]float64, error) {
	band, err := ReduceToBand(ctx, a, NewMatrix(a.Rows, 0))
	if err != nil {
		return nil, err
	}
	return band.Eigenvalues(ctx)
}

// Eigenvalues returns the eigenvalues in descending order.
func (b SymmetricBand) Eigenvalues(ctx context.Context) ([]float64, error) {
	diagonal, offDiagonal, err := b.tridiagonalize(ctx)
	if err != nil {
		return nil, err
	}
	n, entries := len(diagonal), slices.Concat(diagonal, offDiagonal)
	scale := nextPowerOfTwo(floats.Norm(entries, math.Inf(1)))
	for i := range entries {
		// Dsterf panics when it rescales a block, so tiny entries are flushed to zero.
		if entries[i] /= scale; math.Abs(entries[i]) < 1e-70 {
			entries[i] = 0
		}
	}
	values := entries[:n:n]
	if n >= minBisectionOrder && simd.Best().CanCountEigenvalues() {
		values, err = bisectEigenvalues(ctx, values, entries[n:])
	} else if !(gonum.Implementation{}).Dsterf(n, values, entries[n:]) {
		err = errors.New("linalg: the eigenvalues did not converge")
	}
	if err != nil {
		return nil, err
	}
	floats.Scale(scale, values)
	slices.Reverse(values)
	return values, nil
}

// nextPowerOfTwo returns the smallest power of two above |x|, or 1 for 0. Dividing by it is exact.
func nextPowerOfTwo(x float64) float64 {
	_, exponent := math.Frexp(x)
	return math.Ldexp(1, exponent)
}
