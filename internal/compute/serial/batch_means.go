package serial

import "github.com/genscore/genscore/internal/compute/stats"

// EstimateInflation returns the variance of the mean of a series divided by its value for independent values, by
// overlapping batch means (Meketon and Schmeiser 1984). It is at least 1. batchLength should be a few times the range
// of the dependence.
func EstimateInflation(values []float64, batchLength int) float64 {
	mean, deviation := stats.MeanStdDev(values)
	if batchLength = min(batchLength, len(values)/2); batchLength < 2 || !(deviation > 0) {
		return 1
	}
	var sum, squares float64
	for i, value := range values {
		if sum += (value - mean) / deviation; i >= batchLength {
			sum -= (values[i-batchLength] - mean) / deviation
		}
		if i >= batchLength-1 {
			squares += sum * sum
		}
	}
	n, b := float64(len(values)), float64(batchLength)
	return max(1, squares*n/(b*(n-b+1)*(n-b)))
}
