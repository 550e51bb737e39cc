package scaling

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

// CopyStatistics returns copies of the mean and covariance of a matrix that holds precomputed statistics.
func CopyStatistics(matrix *dataset.Matrix) (mean []float64, covariance blas64.General) {
	values, dims := matrix.Values(), matrix.Dims()
	return values[:dims:dims], blas64.General{Rows: dims, Cols: dims, Stride: dims, Data: values[dims:]}
}

func computeMoments(
	ctx context.Context, matrix *dataset.Matrix,
) (mean []float64, covariance blas64.General, err error) {
	if !matrix.Statistics {
		return linalg.Covariance(ctx, matrix)
	}
	mean, covariance = CopyStatistics(matrix)
	return mean, covariance, nil
}

// scaleStatistics returns the mean (row 0) and the covariance of the scaled samples.
func (t *Transform) scaleStatistics(ctx context.Context, matrix *dataset.Matrix) (blas64.General, error) {
	dims := matrix.Dims()
	scaled := blas64.General{Rows: dims + 1, Cols: dims, Stride: dims, Data: matrix.Values()}
	for i := range scaled.Rows {
		row := linalg.Row(scaled, i)
		for j, std := range t.standardizer.Scales {
			if i == 0 {
				row[j] = (row[j] - t.standardizer.Means[j]) / std
			} else {
				row[j] = row[j] / t.standardizer.Scales[i-1] / std
			}
			if math.Abs(row[j]) > maxScaledValue {
				return scaled, newOutOfRangeError(i, j)
			}
		}
	}
	if t.whitening.Rows == 0 {
		return scaled, nil
	}
	product := linalg.NewMatrix(dims+1, dims)
	if err := linalg.Gemm(ctx, blas.NoTrans, blas.NoTrans, 1, scaled, t.whitening, 0, product); err != nil {
		return scaled, err
	}
	copy(scaled.Data, linalg.Row(product, 0))
	return scaled, linalg.Gemm(ctx, blas.Trans, blas.NoTrans, 1, t.whitening, linalg.View(product, 1, 0, dims, dims), 0,
		linalg.View(scaled, 1, 0, dims, dims))
}
