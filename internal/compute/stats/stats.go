// Package stats provides basic statistics in the conventions of the API: variances divide by n−1, percentiles
// interpolate linearly, and undefined results are NaN.
package stats

import (
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/simd"
)

// Mean returns Σx/n. It is finite for finite values, exact for equal values, and NaN for an empty slice.
func Mean(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	n := float64(len(values))
	sum, _ := simd.Best().SumDeviations(values, 0)
	estimate := sum / n
	if math.IsInf(estimate, 0) || math.IsNaN(estimate) {
		// Either a value is infinite or the sum overflowed. Dividing first avoids the overflow.
		estimate = 0
		for _, v := range values {
			estimate += v / n
		}
		return estimate
	}
	// The deviations overflow only if the values have both signs, where the correction is within their rounding error.
	if correction, _ := simd.Best().SumDeviations(values, estimate); math.Abs(correction) <= math.MaxFloat64 {
		estimate += correction / n
	}
	return estimate
}

// MeanStdDev returns the mean and s = √(Σ(x − mean)²/(n−1)), without overflow or underflow in the squares. s is NaN for
// a single value, or if a value is infinite.
func MeanStdDev(values []float64) (mean, deviation float64) {
	mean = Mean(values)
	if len(values) < 2 || math.IsInf(mean, 0) {
		return mean, math.NaN()
	}
	_, squares := simd.Best().SumDeviations(values, mean)
	if squares > 1e-280 && !math.IsInf(squares, 0) {
		return mean, math.Sqrt(squares / float64(len(values)-1))
	}
	scale, squares := 0.0, 0.0
	for _, v := range values {
		scale = max(scale, math.Abs(v-mean))
	}
	if scale == 0 {
		return mean, 0
	}
	for _, v := range values {
		squares += ((v - mean) / scale) * ((v - mean) / scale)
	}
	return mean, scale * math.Sqrt(squares/float64(len(values)-1))
}

// MeanStderr returns the mean and its standard error s/√n.
func MeanStderr(values []float64) (mean, stderr float64) {
	mean, deviation := MeanStdDev(values)
	return mean, deviation / math.Sqrt(float64(len(values)))
}

// Max returns the maximum of values, which must not contain NaN, or −Inf for an empty slice.
func Max(values []float64) float64 { return simd.Best().Max(values) }

// Percentile is PercentileOfSorted for unsorted values, which it does not modify.
func Percentile(values []float64, percent float64) float64 {
	partitioned, index := slices.Clone(values), int(percent/100*float64(len(values)-1))
	Select(partitioned, index)
	if upper := partitioned[index+1:]; len(upper) > 0 {
		Select(upper, 0)
	}
	return PercentileOfSorted(partitioned, percent)
}

// PercentileOfSorted interpolates linearly at position percent/100 × (n−1), as NumPy does. It requires at least one
// value, and percent in [0, 100].
func PercentileOfSorted(sorted []float64, percent float64) float64 {
	whole, fraction := math.Modf(percent / 100 * float64(len(sorted)-1))
	low := sorted[int(whole)]
	if fraction == 0 || math.IsInf(low, -1) {
		return low
	}
	high := sorted[int(whole)+1]
	if fraction < 0.5 {
		return low + float64((high-low)*fraction)
	}
	return high - float64((high-low)*(1-fraction))
}
