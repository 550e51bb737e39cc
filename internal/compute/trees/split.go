package trees

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	// minLeafRows is the minimum number of training rows in a leaf.
	minLeafRows = 20
	// minCategoryRows is the row count under which a category's mean gradient is too noisy to order it by.
	minCategoryRows = 10
)

// split partitions a node's rows by the bin of one feature.
type split struct {
	feature int
	// leftBins has a bit for each bin that goes to the left child.
	leftBins [4]uint64
	// gain is the reduction of the second-order loss, in fixed-point units. It is 0 if there is no valid split.
	gain    float64
	leftSum gradientPair
}

// listSides returns 1 for each bin that goes to the left child, and 0 for the others.
func (s *split) listSides() (goesLeft [missingBin + 1]uint8) {
	for i, word := range s.leftBins {
		for ; word != 0; word &= word - 1 {
			goesLeft[64*i+bits.TrailingZeros64(word)] = 1
		}
	}
	return goesLeft
}

// splitFinder searches the splits of one node.
type splitFinder struct {
	total gradientPair
	// rowHessian is the node's mean hessian. Histograms have no counts, so row counts are estimated from it.
	rowHessian float64
	best       split
}

func findBestSplit(features *Features, h histogram, total gradientPair, rowCount int) split {
	finder := splitFinder{total: total, rowHessian: total.hessian() / float64(rowCount)}
	var buffer [missingBin + 1]uint8
	for j, binCount := range features.binCounts {
		bins, order := &h[j], buffer[:binCount]
		for b := range order {
			order[b] = uint8(b)
		}
		if features.categorical[j] {
			order = finder.orderCategories(bins, append(order, missingBin))
			finder.scanPrefixes(j, bins, order)
			// Rare categories stay on the right, so each end of the order is tried on the left.
			slices.Reverse(order)
			finder.scanPrefixes(j, bins, order)
			continue
		}
		finder.scanPrefixes(j, bins, order)
		if bins[missingBin] != 0 {
			finder.scanPrefixes(j, bins, slices.Insert(order, 0, missingBin))
		}
	}
	return finder.best
}

// orderCategories drops the rare categories and sorts the others by mean gradient. The optimal partition is a prefix of
// that order (Fisher, 1958).
func (f *splitFinder) orderCategories(bins *featureHistogram, order []uint8) []uint8 {
	smoothing := minCategoryRows * f.rowHessian
	order = slices.DeleteFunc(order, func(b uint8) bool { return bins[b].hessian() < smoothing })
	slices.SortStableFunc(order, func(a, b uint8) int {
		return cmp.Compare(
			bins[a].gradient()/(bins[a].hessian()+smoothing), bins[b].gradient()/(bins[b].hessian()+smoothing))
	})
	return order
}

// scanPrefixes tries each prefix of order as the left child.
func (f *splitFinder) scanPrefixes(feature int, bins *featureHistogram, order []uint8) {
	parentScore := f.total.gradient() * f.total.gradient() / f.total.hessian()
	minHessian, bestScore, bestLength := (minLeafRows-0.5)*f.rowHessian, parentScore+f.best.gain, 0
	var left, bestLeft gradientPair
	for i, b := range order {
		if left += bins[b]; bins[b] == 0 || left.hessian() < minHessian {
			continue
		}
		right := f.total - left
		if right.hessian() < minHessian {
			break
		}
		// The score is G²/H summed over both children, compared without a division.
		numerator := float64(left.gradient()*left.gradient()*right.hessian()) +
			float64(right.gradient()*right.gradient()*left.hessian())
		if denominator := left.hessian() * right.hessian(); numerator > bestScore*denominator*(1+1e-12) {
			bestScore, bestLength, bestLeft = numerator/denominator, i+1, left
		}
	}
	if bestLength == 0 {
		return
	}
	f.best = split{feature: feature, gain: bestScore - parentScore, leftSum: bestLeft}
	for _, b := range order[:bestLength] {
		f.best.leftBins[b>>6] |= 1 << (b & 63)
	}
}
