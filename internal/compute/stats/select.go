package stats

import (
	"math/bits"
	"slices"
)

// Select returns the value that has the given index in ascending order, with NaN first. It reorders values so that
// those before index are no greater and those after it no smaller (quickselect).
func Select(values []float64, index int) float64 {
	const maxSortedLength = 12
	// Sorting bounds the time if partitions are uneven, as with ties and NaN.
	for remaining := 2 * bits.Len(uint(len(values))); remaining > 0 && len(values) > maxSortedLength; remaining-- {
		first, middle, last := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(first, middle), min(max(first, middle), last))
		lowerCount := 0
		for i, value := range values {
			values[i], values[lowerCount] = values[lowerCount], value
			// The compiler emits no branch for this, which would be mispredicted half of the time.
			increment := 0
			if !(value >= pivot) {
				increment = 1
			}
			lowerCount += increment
		}
		if lowerCount == 0 {
			break
		}
		if index < lowerCount {
			values = values[:lowerCount]
		} else {
			values, index = values[lowerCount:], index-lowerCount
		}
	}
	slices.Sort(values)
	return values[index]
}
