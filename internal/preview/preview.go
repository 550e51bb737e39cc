// Package preview computes the plot data that is stored with a result, since the samples may have been deleted by the
// time it is viewed. The data is approximate, and cheap compared with any metric on the same input.
package preview

import (
	"math/rand/v2"
	"slices"

	"github.com/genscore/genscore/internal/compute/stats"
)

// sampleStratified returns count of n indices in ascending order, one from each of count equal strata. A fixed stride
// would select a single class from rows that cycle through the classes.
func sampleStratified(n, count int, seed uint64) []int {
	count = min(count, n)
	random := rand.NewPCG(seed, 0)
	indices := make([]int, count)
	from := 0
	for i := range indices {
		to := int(int64(i+1) * int64(n) / int64(count))
		indices[i] = from + int(random.Uint64()>>32*uint64(to-from)>>32)
		from = to
	}
	return indices
}

// sampleSorted returns at most count of the values in ascending order, for approximate quantiles.
func sampleSorted(values stats.Column, count int) []float64 {
	sample := make([]float64, min(count, values.Rows()))
	for i, index := range sampleStratified(values.Rows(), count, 0) {
		values.CopyValues(sample[i:i+1], index)
	}
	slices.Sort(sample)
	return sample
}
