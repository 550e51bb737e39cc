package knn

import "math"

// octavesPerBin is the width of a bin of a binnedSum.
const octavesPerBin = 2

// findBin returns the bin of the term 2^−octaves. It is a float64 because it may exceed every integer type.
func findBin(octaves float64) float64 { return math.Floor(octaves / octavesPerBin) }

// binnedSum is a reproducible sum of powers of two. Terms are binned by magnitude, and each bin's sum is exact. A scan
// adds negligible terms until it finds the nearest target, in an order that depends on scheduling. Discarding whole
// bins afterwards makes the result independent of that order.
type binnedSum struct {
	// firstBin is the bin of the largest term, and corresponds to bins[0].
	firstBin float64
	bins     []doubleDouble
}

// doubleDouble represents high + low.
type doubleDouble struct{ high, low float64 }

func newBinnedSums(count, binCount int) []binnedSum {
	sums, bins := make([]binnedSum, count), make([]doubleDouble, count*binCount)
	for i := range sums {
		sums[i] = binnedSum{firstBin: math.Inf(1), bins: bins[i*binCount:][:binCount]}
	}
	return sums
}

// add adds term × 2^−(bin × octavesPerBin), unless bin is beyond the last one.
func (s *binnedSum) add(bin, term float64) {
	binCount := float64(len(s.bins))
	if bin < s.firstBin {
		shift := int(min(s.firstBin-bin, binCount))
		copy(s.bins[shift:], s.bins)
		clear(s.bins[:shift])
		s.firstBin = bin
	}
	// The index of an infinite exponent is +∞ or NaN.
	if index := bin - s.firstBin; index < binCount {
		sum := &s.bins[int(index)]
		high := sum.high + term
		sum.low += fastMin(sum.high, term) - (high - fastMax(sum.high, term))
		sum.high = high
	}
}

// computeLog returns the logarithm of the sum of the bins up to lastBin.
func (s *binnedSum) computeLog(lastBin float64) float64 {
	total, scale := 0.0, 1.0
	for index, sum := range s.bins {
		if float64(index) <= lastBin-s.firstBin {
			total += scale * (sum.high + sum.low)
		}
		scale /= 1 << octavesPerBin
	}
	return math.Log(total) - s.firstBin*octavesPerBin*math.Ln2
}
