package mixture

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
)

// component is a weighted Gaussian with covariance Σ. A diagonal matrix is stored as a single row.
type component struct {
	weight float64
	mean   []float64
	// logOffset is added to the Gaussian's log density: the log weight plus, during a fit, the method's E-step
	// correction.
	logOffset float64

	// Σ = choleskyᵀcholesky.
	cholesky     blas64.General
	whitenedMean []float64
	// whitener is the transposed inverse of cholesky, for a full Σ.
	whitener *linalg.PackedMatrix
	// inverseStdDevs and negatedWhitenedMean are set for a diagonal Σ.
	inverseStdDevs, negatedWhitenedMean []float64
	// logDet is log |Σ|, precisionTrace is tr Σ⁻¹, and minPivot is the minimum conditional variance of a column.
	logDet, precisionTrace, minPivot float64
}

func (c *component) isDiagonal() bool { return c.cholesky.Rows == 1 }

// addToDiagonal adds increment(entry) to each diagonal entry of a square matrix, or of a diagonal one stored as a row.
func addToDiagonal(a blas64.General, increment func(entry float64) float64) {
	for j := range a.Cols {
		entry := &linalg.Row(a, min(j, a.Rows-1))[j]
		*entry += increment(*entry)
	}
}

// setCovariance factors a positive definite covariance, which it overwrites. The mean must be set.
func (c *component) setCovariance(ctx context.Context, covariance blas64.General) error {
	dims := covariance.Cols
	pivots := make([]float64, dims)
	c.whitenedMean = make([]float64, dims)
	if covariance.Rows == 1 {
		c.cholesky, c.inverseStdDevs = covariance, make([]float64, dims)
		for j, variance := range covariance.Data {
			pivots[j], c.cholesky.Data[j], c.inverseStdDevs[j] = variance, math.Sqrt(variance), 1/math.Sqrt(variance)
		}
		c.negatedWhitenedMean = floats.ScaleTo(make([]float64, dims), -1,
			floats.MulTo(c.whitenedMean, c.mean, c.inverseStdDevs))
		c.precisionTrace = floats.Dot(c.inverseStdDevs, c.inverseStdDevs)
	} else {
		// This relative jitter exceeds the rounding error of a singular scatter matrix.
		addToDiagonal(covariance, func(variance float64) float64 { return 1e-13 * variance })
		factor, err := linalg.Cholesky(ctx, covariance, 0)
		if err != nil {
			return err
		}
		if factor.R.Rows < dims {
			return newIllConditionedError()
		}
		inverse, err := factor.InverseUnpivoted(ctx)
		if err != nil {
			return err
		}
		column := make([]float64, dims)
		c.cholesky, c.whitener = factor.Unpivoted(), linalg.NewPackedMatrix(dims, dims)
		for j := range dims {
			pivots[j] = math.Pow(linalg.Row(factor.R, j)[j], 2)
			for i := range column {
				column[i] = linalg.Row(inverse, i)[j]
			}
			c.whitener.SetRow(j, column)
			c.whitenedMean[j] = floats.Dot(c.mean, column)
		}
		c.precisionTrace = c.whitener.SumSquares()
	}
	c.logDet, c.minPivot = 0, floats.Min(pivots)
	for _, pivot := range pivots {
		c.logDet += math.Log(pivot)
	}
	return nil
}

// computeLogDensities writes logOffset + log N(x | mean, Σ) to dst for each row x. buffer is scratch space.
func (c *component) computeLogDensities(dst []float64, rows, buffer blas64.General) {
	constant := c.logOffset - (c.logDet+float64(rows.Cols)*math.Log(2*math.Pi))/2
	kernels := simd.Best()
	if !c.isDiagonal() {
		c.whitener.MultiplyTransposed(buffer, rows)
	}
	switch whitened := buffer.Data[:rows.Cols]; {
	case rows.Cols < minSIMDDims && c.isDiagonal():
		for i := range dst {
			dst[i] = constant - scaledSquaredDistance(rows.Data[i*rows.Stride:], c.mean, c.inverseStdDevs)/2
		}
	case rows.Cols < minSIMDDims:
		for i := range dst {
			dst[i] = constant - scaledSquaredDistance(buffer.Data[i*buffer.Stride:], c.whitenedMean, ones)/2
		}
	case c.isDiagonal():
		for i := range dst {
			kernels.Affine(whitened, linalg.Row(rows, i), c.inverseStdDevs, c.negatedWhitenedMean)
			dst[i] = constant - kernels.Dot(whitened, whitened)/2
		}
	default:
		for i := range dst {
			squaredNorm, _ := kernels.Center64(whitened, buffer.Data[i*buffer.Stride:][:rows.Cols], c.whitenedMean)
			dst[i] = constant - squaredNorm/2
		}
	}
}

// minSIMDDims is the row length from which a SIMD call is faster than a scalar loop.
const minSIMDDims = 24

var ones = slices.Repeat([]float64{1}, minSIMDDims)

// scaledSquaredDistance returns ‖(x − y) × scale‖² over the first len(y) elements.
func scaledSquaredDistance(x, y, scale []float64) (sum float64) {
	x, scale = x[:len(y)], scale[:len(y)]
	for j, v := range x {
		d := (v - y[j]) * scale[j]
		sum += d * d
	}
	return sum
}
