package linalg

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
)

// ColumnMoments returns each column's mean and sample variance, with denominator n − 1. The variance is exactly 0 for a
// constant column or a single row.
//
// Sums run in row order, so the results are bitwise equal to NumPy's, unless the offset is so large that the error of
// NumPy's mean would be significant relative to the standard deviation.
func ColumnMoments(ctx context.Context, matrix *dataset.Matrix) (means, variances []float64, err error) {
	means, variances = make([]float64, matrix.Dims()), make([]float64, matrix.Dims())
	// Only the columns can be split without changing the order of a sum. A task takes whole cache lines of each row.
	const minCols, maxCols, minValuesPerTask, taskCount = 16, 512, 1 << 17, 16
	colsPerTask := max(minCols, matrix.Dims()/taskCount, minValuesPerTask/max(1, matrix.Rows()))
	colsPerTask = min(maxCols, simd.RoundUp(colsPerTask, minCols))
	err = parallel.ForRanges(ctx, matrix.Dims(), colsPerTask, func(from, to int) error {
		return columnRangeMoments(ctx, matrix, from, means[from:to], variances[from:to])
	})
	return means, variances, err
}

// columnRangeMoments fills mean and variance for the columns that start at from.
func columnRangeMoments(ctx context.Context, matrix *dataset.Matrix, from int, mean, variance []float64) error {
	n := float64(matrix.Rows())
	sums, squares := make([]float64, len(mean)), make([]float64, len(mean))
	for pass, converged := 0, false; pass < 3 && !converged; pass++ {
		clear(sums)
		clear(squares)
		for i := range matrix.Rows() {
			if i%1024 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			if matrix.IsFloat32() {
				addDeviations(sums, squares, matrix.Row32(i)[from:], mean)
			} else {
				addDeviations(sums, squares, matrix.Row64(i)[from:], mean)
			}
		}
		converged = pass > 0
		for j, sum := range sums {
			variance[j] = max(0, squares[j]-sum*(sum/n)) / max(1, n-1)
			if pass == 0 || math.Abs(sum/n) > 1e-12*math.Sqrt(variance[j]) {
				mean[j] += sum / n
				converged = false
			}
		}
	}
	return nil
}

func addDeviations[T float32 | float64](sums, squares []float64, row []T, center []float64) {
	sums, squares, row = sums[:len(center)], squares[:len(center)], row[:len(center)]
	for j, c := range center {
		deviation := float64(row[j]) - c
		sums[j] += deviation
		squares[j] += float64(deviation * deviation) // The conversion forbids a fused multiply-add.
	}
}
