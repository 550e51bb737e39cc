package linalg

import (
	"context"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

// Mean is the unevaluated sum Origin + Offset, which keeps the digits that a large origin would round away.
type Mean struct{ Origin, Offset []float64 }

// Vector returns Origin + Offset, rounded to float64.
func (m Mean) Vector() []float64 {
	return floats.AddTo(make([]float64, len(m.Origin)), m.Origin, m.Offset)
}

// CenterRow writes row i of matrix minus the mean to dst.
func (m Mean) CenterRow(dst []float64, matrix *dataset.Matrix, i int) {
	matrix.Subtract(dst, i, m.Origin)
	simd.Best().Center64(dst, dst[:matrix.Dims()], m.Offset)
}

// CenterRows fills buffer with the rows of matrix that start at from, minus center, and returns the filled rows.
func CenterRows(buffer blas64.General, matrix *dataset.Matrix, from int, center []float64) blas64.General {
	buffer.Rows = min(buffer.Rows, matrix.Rows()-from)
	for i := range buffer.Rows {
		matrix.Subtract(Row(buffer, i), from+i, center)
	}
	return buffer
}

// Covariance returns the column means and the sample covariance matrix, with denominator n − 1. The row and column of a
// constant feature are exactly 0.
func Covariance(ctx context.Context, matrix *dataset.Matrix) (means []float64, covariance blas64.General, err error) {
	mean, upper, err := UpperCovariance(ctx, matrix, nil)
	if err != nil {
		return nil, covariance, err
	}
	copyUpperToLower(upper)
	return mean.Vector(), Clone(upper), nil
}

// UpperCovariance is Covariance in one pass, with only the upper triangle set. squaredNorms, if not nil, receives each
// row's squared distance from the mean's Origin.
func UpperCovariance(
	ctx context.Context, matrix *dataset.Matrix, squaredNorms []float64,
) (Mean, blas64.General, error) {
	n, dims := matrix.Rows(), matrix.Dims()
	origin, err := subsampleMean(ctx, matrix)
	if err != nil {
		return Mean{}, blas64.General{}, err
	}
	if integerOrigin := findIntegerOrigin(ctx, matrix, origin); integerOrigin != nil {
		mean, covariance, _, err := computeCovarianceFloat32(ctx, matrix, integerOrigin, squaredNorms)
		return mean, covariance, err
	}
	// An appended column of ones puts the column sums in the last column of the product.
	scatter, err := ScatterMatrix(ctx, n, dims+1, func(dst []float64, i int) {
		dst[dims] = 1
		if squaredNorm, _ := matrix.Subtract(dst, i, origin); squaredNorms != nil {
			squaredNorms[i] = squaredNorm
		}
	})
	if err != nil {
		return Mean{}, scatter, err
	}
	sums := make([]float64, dims)
	for j := range sums {
		sums[j] = Row(scatter, j)[dims]
	}
	covariance := View(scatter, 0, 0, dims, dims)
	return Mean{Origin: origin, Offset: scatterToCovariance(covariance, sums, n)}, covariance, nil
}

// subsampleMean returns the mean of at most 128 rows. It is close enough to the full mean that the correction causes no
// cancellation, and is exact for a constant column.
func subsampleMean(ctx context.Context, matrix *dataset.Matrix) ([]float64, error) {
	sample := make([]int, min(matrix.Rows(), 128))
	for i := range sample {
		sample[i] = i * matrix.Rows() / len(sample)
	}
	mean, _, err := ColumnMoments(ctx, matrix.SelectRows(sample))
	return mean, err
}

// scatterToCovariance converts Σ xxᵀ over n rows with the given column sums into their covariance, and returns their
// mean.
func scatterToCovariance(scatter blas64.General, sums []float64, n int) []float64 {
	mean := make([]float64, len(sums))
	for j, sum := range sums {
		mean[j] = sum / float64(n)
	}
	for j, sum := range sums {
		row := Row(scatter, j)[j:]
		floats.AddScaled(row, -sum, mean[j:])
		floats.Scale(1/float64(max(1, n-1)), row)
	}
	return mean
}

// ScatterMatrix returns the upper triangle of Σ xᵢxᵢᵀ. readRow writes xᵢ to dst, and is called concurrently.
func ScatterMatrix(ctx context.Context, rows, cols int, readRow func(dst []float64, i int)) (blas64.General, error) {
	shardCount := countScatterShards(rows, cols)
	sums := make([]blas64.General, shardCount)
	err := parallel.For(ctx, shardCount, func(shard int) error {
		start, end := shard*rows/shardCount, (shard+1)*rows/shardCount
		sums[shard] = newPaddedMatrix(cols, cols)
		block := newPaddedMatrix(min(blockDepth, end-start), cols)
		for from := start; from < end; from += blockDepth {
			block.Rows = min(blockDepth, end-from)
			// A block with few columns is a single range, which runs on this goroutine.
			if err := parallel.ForRanges(ctx, block.Rows, max(1, 1<<18/cols), func(first, last int) error {
				for i := first; i < last; i++ {
					readRow(Row(block, i), from+i)
				}
				return nil
			}); err != nil {
				return err
			}
			if err := addUpperProduct(ctx, 1, block, block, sums[shard], shardCount == 1); err != nil {
				return err
			}
			progress.Report(ctx, float64(from)/float64(rows))
		}
		return nil
	})
	if err != nil {
		return blas64.General{}, err
	}
	return sumShards(sums), nil
}

// sumShards adds the matrices, which have equal strides, to the first in order, and returns it.
func sumShards(shards []blas64.General) blas64.General {
	for _, shard := range shards[1:] {
		floats.Add(shards[0].Data, shard.Data)
	}
	return shards[0]
}

// countScatterShards partitions the rows only if the result has too few blocks to occupy all cores.
func countScatterShards(rows, cols int) int {
	if cols > 4*blockRows {
		return 1
	}
	return max(1, min(16, rows/(2*blockDepth)))
}

// EstimateScatterMemory returns an upper bound in bytes for a scatter or covariance matrix, in either precision.
func EstimateScatterMemory(rows, cols int) int64 {
	shardCount, width := int64(countScatterShards(rows, cols)), int64(cols+17)
	bytes := shardCount * (8*width*(width+int64(min(rows, blockDepth))) + EstimateGemmMemory(cols))
	if cols < MinFloat32Cols {
		return bytes
	}
	return max(bytes, estimateScatterFloat32Memory(rows, cols))
}
