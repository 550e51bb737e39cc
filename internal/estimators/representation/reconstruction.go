package representation

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
)

// Reconstruction compares an autoencoder's reconstruction error with that of PCA.
func Reconstruction() *estimators.Estimator {
	return estimators.Define[reconstructionRequest, reconstructionResult](estimators.Info{
		Name:    "reconstruction",
		Version: 2,
		Summary: "An autoencoder's mean squared error, beside what PCA of the same size achieves.",
		Example: `{"real": [[0, 0], [1, 1.2], [2, 1.9], [3, 3.1]], "reconstructed": [[0.1, 0], [1, 1], [2, 2], [3, ` +
			`3]], "latent_dims": 1}`,
	})
}

type reconstructionRequest struct {
	Real          *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The examples that were encoded."`
	Reconstructed *dataset.Matrix `json:"reconstructed" input:"samples" validate:"required" doc:"The decoder's output for each row of real, in the same order."`
	LatentDims    *int            `json:"latent_dims,omitzero" validate:"omitnil,min=0" doc:"The number of latent dimensions. It adds pca_mse."`
	estimators.PerSampleOption
}

type reconstructionResult struct {
	MSE       float64                  `json:"mse" ideal:"lower" doc:"The mean squared error over all cells."`
	PCAMSE    *float64                 `json:"pca_mse,omitzero" doc:"The error of PCA with latent_dims components, fitted to real: the minimum for a linear autoencoder."`
	PerSample *reconstructionPerSample `json:"per_sample,omitzero" doc:"Values by example."`
}

type reconstructionPerSample struct {
	Error []float64 `json:"error" doc:"The mean squared error over each row's cells."`
}

// blockValues is the number of values processed between cancellation checks.
const blockValues = 1 << 16

func (r *reconstructionRequest) Resolve() error {
	return estimators.RequireEqualRowCounts("reconstructed", r.Reconstructed, "real", r.Real)
}

func (r *reconstructionRequest) EstimatePeakMemory() int64 {
	n, d := int64(r.Real.Rows()), int64(r.Real.Dims())
	if r.LatentDims == nil {
		return 8 * (n + 64*d)
	}
	bytes := 8 * (n + 1024*d + 3*min(n, d)*d)
	if d <= n {
		bytes += linalg.EstimateScatterMemory(int(n), int(d))
	}
	return bytes
}

func (r *reconstructionRequest) Estimate(
	ctx context.Context, _ *estimators.Env,
) (result reconstructionResult, err error) {
	dims, rowErrors := r.Real.Dims(), make([]float64, r.Real.Rows())
	err = parallel.ForRanges(ctx, len(rowErrors), 1+blockValues/dims, func(from, to int) error {
		row, other := make([]float64, dims), make([]float64, dims)
		for i := from; i < to; i++ {
			squaredNorm, _ := r.Real.Subtract(row, i, r.Reconstructed.CopyRow(other, i))
			rowErrors[i] = squaredNorm / float64(dims)
		}
		return nil
	})
	if err != nil {
		return result, err
	}
	result.MSE = stats.Mean(rowErrors)
	if r.PerSample {
		result.PerSample = &reconstructionPerSample{Error: rowErrors}
	}
	if r.LatentDims != nil {
		result.PCAMSE = new(float64)
		*result.PCAMSE, err = computePCAError(ctx, r.Real, *r.LatentDims)
	}
	return result, err
}

// computePCAError returns the mean squared residual per cell after projection onto the leading principal components.
func computePCAError(ctx context.Context, matrix *dataset.Matrix, components int) (float64, error) {
	if components >= min(matrix.Dims(), matrix.Rows()-1) {
		return 0, nil
	}
	if linalg.MinFloat32Cols <= matrix.Dims() && matrix.Dims() <= matrix.Rows() {
		if mse, isAccurate, err := computePCAErrorInFloat32(ctx, matrix, components); err != nil || isAccurate {
			return mse, err
		}
	}
	covariance, err := computeSmallerCovariance(progress.Span(ctx, 0, 0.5), matrix)
	if err != nil {
		return math.NaN(), err
	}
	return computeResidualMSE(progress.Span(ctx, 0.5, 1), matrix, covariance, components)
}

// computePCAErrorInFloat32 takes the covariance in float32, and reports whether mse is within float32Tolerance.
func computePCAErrorInFloat32(
	ctx context.Context, matrix *dataset.Matrix, components int,
) (mse float64, isAccurate bool, err error) {
	_, covariance, rmsError, err := linalg.CovarianceFloat32(progress.Span(ctx, 0, 0.5), matrix, nil)
	if err != nil || !(rmsError < float32Tolerance) {
		return 0, false, err
	}
	meanVariance := stats.Mean(linalg.Diagonal(covariance))
	mse, err = computeResidualMSE(progress.Span(ctx, 0.5, 1), matrix, covariance, components)
	// The trace is exact. The error of covariance has a Frobenius norm of rmsError × trace, and changes a sum of k
	// eigenvalues by at most √k times that (Hoffman–Wielandt).
	errorBound := math.Sqrt(float64(min(components, matrix.Dims()-components))) * rmsError * meanVariance
	return mse, errorBound <= float32Tolerance*max(mse, min(1, meanVariance)), err
}

// computeResidualMSE returns the variance outside the leading components of covariance, per cell of matrix.
func computeResidualMSE(
	ctx context.Context, matrix *dataset.Matrix, covariance blas64.General, components int,
) (float64, error) {
	eigenvalues, err := linalg.Eigenvalues(ctx, covariance)
	if err != nil {
		return math.NaN(), err
	}
	return max(0, floats.Sum(eigenvalues[components:])) * (1 - 1/float64(matrix.Rows())) / float64(matrix.Dims()), nil
}

// computeSmallerCovariance returns the covariance or, with fewer rows than columns, the Gram matrix that has the same
// nonzero eigenvalues.
func computeSmallerCovariance(ctx context.Context, matrix *dataset.Matrix) (blas64.General, error) {
	if matrix.Dims() <= matrix.Rows() {
		_, covariance, err := linalg.UpperCovariance(ctx, matrix, nil)
		return covariance, err
	}
	means, _, err := linalg.ColumnMoments(ctx, matrix)
	if err != nil {
		return blas64.General{}, err
	}
	centered := linalg.CenterRows(linalg.NewMatrix(matrix.Rows(), matrix.Dims()), matrix, 0, means)
	gram, err := computeSmallerGram(ctx, centered)
	floats.Scale(1/float64(matrix.Rows()-1), gram.Data)
	return gram, err
}
