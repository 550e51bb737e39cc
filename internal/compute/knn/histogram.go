package knn

import (
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// HistogramBinCount is the maximum number of bins in a DistanceHistogram: 8 per octave, over 64 octaves.
const HistogramBinCount = 512

// binShift keeps the exponent and the 3 leading mantissa bits of a float64.
const binShift = 52 - 3

// DistanceHistogram summarizes the squared distances from one row to all rows, minus an offset. It holds the mean
// and the row count of each non-empty bin, in ascending order.
type DistanceHistogram struct{ Means, Counts []float64 }

// ComputeDistanceHistograms returns the histogram of squared distance − offsets[query] for each query row, by brute
// force. Negative values are omitted, and the first bin holds all values up to resolution.
func ComputeDistanceHistograms(
	ctx context.Context, rows *UniqueRows, queries []int32, offsets []float64, resolution float64,
) ([]DistanceHistogram, error) {
	firstBin, histograms := int(math.Float64bits(resolution)>>binShift), make([]DistanceHistogram, len(queries))
	type binArray [HistogramBinCount]struct{ sum, count float64 }
	newBins := func() []binArray { return make([]binArray, simd.Lanes) }
	taskCount := (len(queries) + simd.Lanes - 1) / simd.Lanes
	return histograms, parallel.ForWithScratch(ctx, taskCount, newBins, func(bins []binArray, task int) error {
		from, to := task*simd.Lanes, min(len(queries), (task+1)*simd.Lanes)
		panel := newExactPanel(simd.Best(), rows.Matrix.Dims())
		panel.loadQueries(rows.Matrix, queries[from:to])
		bins = bins[:to-from]
		clear(bins)
		for first := 0; first < rows.Len() && ctx.Err() == nil; first += simd.Lanes {
			last := min(first+simd.Lanes, rows.Len())
			distances := panel.computeDistances(rows.Matrix, rows.FirstRow[first:last])
			for q := range bins {
				offset := offsets[queries[from+q]]
				for t, count := range rows.Multiplicities[first:last] {
					if value := distances[t*simd.Lanes+q] - offset; value >= 0 {
						index := int(math.Float64bits(value)>>binShift) - firstBin
						bin := &bins[q][min(max(index, 0), HistogramBinCount-1)]
						bin.sum += float64(count) * value
						bin.count += float64(count)
					}
				}
			}
		}
		for q := range bins {
			var means, counts [HistogramBinCount]float64
			n := 0
			for _, bin := range &bins[q] {
				if bin.count > 0 {
					means[n], counts[n] = bin.sum/bin.count, bin.count
					n++
				}
			}
			histograms[from+q] = DistanceHistogram{Means: slices.Clone(means[:n]), Counts: slices.Clone(counts[:n])}
		}
		return ctx.Err()
	})
}
