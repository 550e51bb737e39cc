package estimators

import (
	"math"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

// valueRange is the 1st and the 99th percentile of a sample of a set's values, so a diverged row does not move it.
type valueRange struct{ low, high float64 }

func (r valueRange) getWidth() float64     { return r.high - r.low }
func (r valueRange) getMagnitude() float64 { return max(-r.low, r.high) }

// estimateValueRange returns an empty range for a set with too few values to estimate one.
func estimateValueRange(matrix *dataset.Matrix) valueRange {
	const minValueCount, maxValueCount = 64, 2048
	total := matrix.Rows() * matrix.Dims()
	if total < minValueCount {
		return valueRange{}
	}
	values := make([]float64, min(total, maxValueCount))
	if len(values) == total {
		matrix.CopyValues(values, 0)
	} else {
		for i := range values {
			// A fixed stride could visit one column only.
			_, fraction := math.Modf(float64(float64(i) * math.Phi))
			index := int(fraction * float64(total))
			values[i] = matrix.At(index/matrix.Dims(), index%matrix.Dims())
		}
	}
	low, high := len(values)/100, len(values)-1-len(values)/100
	return valueRange{low: stats.Select(values, low), high: stats.Select(values, high)}
}

// isRescalingOf reports whether r looks like narrow under a wider normalization. A model that is only shifted, or
// that has collapsed around the real mean, changes either the width or the magnitude, but not both.
func (r valueRange) isRescalingOf(narrow valueRange) bool {
	const minRatio = 4
	if narrow.getWidth() == 0 {
		return false
	}
	isUnitInterval := narrow.low >= 0 && narrow.high <= 1 && narrow.getWidth() > 0.5
	// 0 to 1 against −1 to 1, or against z-scores.
	isCentered := isUnitInterval && r.low < -0.5 && r.getWidth() > 1.5*narrow.getWidth()
	return isCentered || r.getWidth() > minRatio*narrow.getWidth() && r.getMagnitude() > minRatio*narrow.getMagnitude()
}

// inspectRanges warns if the named set looks differently normalized from the reference.
func (e *Env) inspectRanges(matrices map[string]*dataset.Matrix, name, referenceName string) {
	var ranges [2]valueRange
	for i, matrix := range []*dataset.Matrix{matrices[name], matrices[referenceName]} {
		if matrix == nil || matrix.Statistics || matrix.IsDeferred() {
			return
		}
		ranges[i] = dataset.Memoize(matrix, func() valueRange { return estimateValueRange(matrix) })
	}
	if actual, expected := ranges[0], ranges[1]; actual.isRescalingOf(expected) || expected.isRescalingOf(actual) {
		e.Warn("range_mismatch", "most values of %s lie from %.3g to %.3g and those of %s from %.3g to %.3g, "+
			"so the sets look differently normalized and the scores measure that difference; "+
			"apply the same preprocessing to both",
			name, actual.low, actual.high, referenceName, expected.low, expected.high)
	}
}
