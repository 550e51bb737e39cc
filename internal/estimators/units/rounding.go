package units

import (
	"context"
	"math"
	"strconv"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

const (
	float64Epsilon = 0x1p-52
	float32Epsilon = 0x1p-23
	// maxRoundingError is the largest standard deviation, in epsilons of the mean, that is attributed to rounding.
	maxRoundingError = 8
	// maxFloat32RoundingError is lower, because measurements with seven significant digits are common.
	maxFloat32RoundingError = 2
)

// IsConstant reports whether a column with the given mean and standard deviation is constant up to rounding.
// The test is relative to the mean, so a column in tiny units is not constant.
func IsConstant(set *dataset.Matrix, column int, mean, std float64) bool {
	magnitude := math.Abs(mean)
	if std <= maxRoundingError*float64Epsilon*magnitude {
		return true
	}
	if set.Statistics || std > maxFloat32RoundingError*float32Epsilon*magnitude {
		return false
	}
	// A difference of 1 or more is a count at a large offset.
	first := set.At(0, column)
	for row := range set.Rows() {
		if value := set.At(row, column); math.Abs(value-first) >= 1 || !isFloat32(value) {
			return false
		}
	}
	return true
}

// isFloat32 reports whether value is a float32, exactly or as the shortest decimal that CSV writers print for one.
func isFloat32(value float64) bool {
	rounded := float64(float32(value))
	return rounded == value || strconv.FormatFloat(rounded, 'e', -1, 32) == strconv.FormatFloat(value, 'e', -1, 64)
}

// zeroConstantVariances sets the variance of each column that is constant up to rounding to 0.
func zeroConstantVariances(set *dataset.Matrix, means, variances []float64) {
	for column, variance := range variances {
		if IsConstant(set, column, means[column], math.Sqrt(variance)) {
			variances[column] = 0
		}
	}
}

// ComputeMoments is linalg.ColumnMoments with variance 0 for the columns that are constant up to rounding.
func ComputeMoments(ctx context.Context, set *dataset.Matrix) (means, variances []float64, err error) {
	if means, variances, err = linalg.ColumnMoments(ctx, set); err == nil {
		zeroConstantVariances(set, means, variances)
	}
	return means, variances, err
}
