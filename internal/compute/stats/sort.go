package stats

import (
	"math"
	"math/bits"
)

const (
	// maxInsertionLength is the length up to which insertion sort is faster than a radix pass.
	maxInsertionLength = 32
	// maxDigitBits keeps the write positions of a radix pass in the L1 cache.
	maxDigitBits = 10
)

// getSortKey returns an integer that is ordered like value, which must not be NaN. −0 precedes 0.
func getSortKey(value float64) uint64 {
	key := math.Float64bits(value)
	return key ^ (uint64(int64(key)>>63) | 1<<63)
}

// Sort sorts values, which must not contain NaN, several times faster than slices.Sort. It allocates a copy of them.
func Sort(values []float64) {
	var scratch []float64
	if len(values) > maxInsertionLength {
		scratch = make([]float64, len(values))
	}
	sortByRadix(values, scratch)
}

// sortByRadix is a most-significant-digit radix sort. Each digit spans the range of the keys, so equal values end the
// recursion at once.
func sortByRadix(values, scratch []float64) {
	if len(values) <= maxInsertionLength {
		for i, value := range values {
			for ; i > 0 && values[i-1] > value; i-- {
				values[i] = values[i-1]
			}
			values[i] = value
		}
		return
	}
	minKey, maxKey := uint64(math.MaxUint64), uint64(0)
	for _, value := range values {
		minKey, maxKey = min(minKey, getSortKey(value)), max(maxKey, getSortKey(value))
	}
	if minKey == maxKey {
		return
	}
	shift := uint(max(0, bits.Len64(maxKey-minKey)-min(maxDigitBits, bits.Len(uint(len(values)))))) & 63
	var buffer [1 << maxDigitBits]uint32
	positions := buffer[:(maxKey-minKey)>>shift+1]
	for i, value := range values {
		positions[(getSortKey(value)-minKey)>>shift]++
		scratch[i] = value
	}
	var start uint32
	for digit, count := range positions {
		positions[digit], start = start, start+count
	}
	for _, value := range scratch[:len(values)] {
		position := &positions[(getSortKey(value)-minKey)>>shift]
		values[*position] = value
		*position++
	}
	start = 0
	for _, end := range positions {
		if end > start+1 {
			sortByRadix(values[start:end], scratch)
		}
		start = end
	}
}
