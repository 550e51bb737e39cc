package linalg

import (
	"context"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/simd"
)

// maxGemvRows is the number of rows up to which matrix-vector products are faster than packing for Gemm.
const maxGemvRows = 4

// IterateSubspace approximates the leading right singular vectors of x by subspace iteration, V ← orth(orth(VXᵀ)X),
// starting from the rows of initial. With pivot, each orthonormalization sorts the rows by descending residual norm;
// otherwise they keep their order. Rows of the result beyond the numerical rank of x have a norm below 1.
// iterations must be at least 1.
func IterateSubspace(
	ctx context.Context, x, initial blas64.General, iterations int, pivot bool,
) (basis blas64.General, err error) {
	basis = initial
	for range iterations {
		for _, transpose := range []blas.Transpose{blas.Trans, blas.NoTrans} {
			if basis, err = multiplyBasis(ctx, basis, transpose, x); err != nil {
				return basis, err
			}
			if basis, err = orthonormalizeRows(ctx, basis, pivot); err != nil {
				return basis, err
			}
		}
	}
	return basis, nil
}

// multiplyBasis returns basis × op(x).
func multiplyBasis(
	ctx context.Context, basis blas64.General, t blas.Transpose, x blas64.General,
) (blas64.General, error) {
	cols := x.Cols
	if t == blas.Trans {
		cols = x.Rows
	}
	result := NewMatrix(basis.Rows, cols)
	if basis.Rows > maxGemvRows {
		return result, Gemm(ctx, blas.NoTrans, t, 1, basis, x, 0, result)
	}
	for i := range basis.Rows {
		src, dst := Row(basis, i), Row(result, i)
		if t == blas.NoTrans {
			addWeightedRows(dst, x, 0, src)
			continue
		}
		for j := range dst {
			dst[j] = dot(src, Row(x, j))
		}
	}
	return result, ctx.Err()
}

// orthonormalizeRows returns a basis of the row space of a, by regularized Cholesky QR.
func orthonormalizeRows(ctx context.Context, a blas64.General, pivot bool) (blas64.General, error) {
	gram, err := multiplyBasis(ctx, a, blas.Trans, a)
	if err != nil {
		return a, err
	}
	// The regularization is relative to each row, so that a short independent row is still normalized.
	for i := range a.Rows {
		Row(gram, i)[i] += 1e-11*Row(gram, i)[i] + 1e-200
	}
	factorize := CholeskyInOrder
	if pivot {
		factorize = Cholesky
	}
	factor, err := factorize(ctx, gram, 0)
	if err != nil {
		return a, err
	}
	inverse, err := factor.InverseUnpivoted(ctx)
	if err != nil {
		return a, err
	}
	transposed := NewMatrix(a.Rows, a.Rows)
	simd.Best().Transpose(transposed.Data, transposed.Stride, inverse.Data, inverse.Stride, a.Rows, a.Rows)
	return multiplyBasis(ctx, transposed, blas.NoTrans, a)
}
