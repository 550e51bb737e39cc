package linalg

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// PivotedQR returns R with RᵀR = Σ xᵢxᵢᵀ, by Householder QR with column pivoting. R has one row per unit of rank,
// largest first, and its columns are in the original order. readRow writes xᵢ to dst. It is much slower than
// ScatterMatrix and Cholesky, but does not square the condition number, so it resolves twice as many digits of nearly
// collinear columns.
func PivotedQR(ctx context.Context, rows, cols int, readRow func(dst []float64, i int)) (blas64.General, error) {
	// work is transposed: each row holds one column of the current R, followed by that of a batch of new rows.
	work, rank := newPaddedMatrix(cols, qrBatchWidth(rows, cols)), 0
	row := make([]float64, cols)
	for next := 0; next < rows; {
		width := rank
		for ; width < work.Cols && next < rows; width, next = width+1, next+1 {
			if err := ctx.Err(); err != nil {
				return work, err
			}
			readRow(row, next)
			simd.Best().Transpose(work.Data[width:], work.Stride, row, cols, 1, cols)
		}
		var err error
		if rank, err = factorTransposed(ctx, View(work, 0, 0, cols, width)); err != nil {
			return work, err
		}
	}
	r := NewMatrix(rank, cols)
	simd.Best().Transpose(r.Data, r.Stride, work.Data, work.Stride, cols, rank)
	return r, nil
}

func qrBatchWidth(rows, cols int) int { return min(rows, max(1024, 3*cols)) }

// factorTransposed applies pivoted Householder reflections to aᵀ, until only the first rank entries of each row of a
// are significant.
func factorTransposed(ctx context.Context, a blas64.General) (rank int, err error) {
	const tolerance = 32 * epsilon
	remaining, squaredNorms, thresholds := make([]int, a.Rows), make([]float64, a.Rows), make([]float64, a.Rows)
	for j := range remaining {
		remaining[j], squaredNorms[j] = j, dot(Row(a, j), Row(a, j))
		thresholds[j] = tolerance * tolerance * squaredNorms[j]
	}
	for ; rank < a.Cols; rank++ {
		pivot := argmaxAbove(squaredNorms, thresholds)
		if pivot < 0 {
			break
		}
		remaining, squaredNorms[pivot] = slices.DeleteFunc(remaining, func(j int) bool { return j == pivot }), 0
		v := Row(a, pivot)[rank:]
		beta := generateReflector(v)
		if err := parallel.ForRanges(ctx, len(remaining), max(1, 1<<17/len(v)), func(from, to int) error {
			for _, j := range remaining[from:to] {
				x := Row(a, j)[rank:]
				simd.Best().GemvT(x, v, 0, []float64{-dot(x, v)})
				squaredNorms[j] = dot(x[1:], x[1:])
			}
			return nil
		}); err != nil {
			return 0, err
		}
		clear(v)
		v[0] = beta
	}
	return rank, nil
}

// argmaxAbove returns the index of the largest value that exceeds its threshold, or −1.
func argmaxAbove(values, thresholds []float64) int {
	best := -1
	for j, value := range values {
		if value > thresholds[j] && (best < 0 || value > values[best]) {
			best = j
		}
	}
	return best
}
