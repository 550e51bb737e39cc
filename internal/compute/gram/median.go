package gram

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
)

// MedianDistance returns the median Euclidean distance over all pairs of at least two rows.
func MedianDistance(ctx context.Context, rows Rows) (float64, error) {
	const minFloat32Rows = 512
	kernel, n := SquaredDistance(), rows.Len
	operand := kernel.NewOperand(rows)
	if rows.Dims >= MinFloat32Dims && n >= minFloat32Rows {
		rounded, err := kernel.RoundToFloat32(ctx, rows, kernel.ChooseCenter(rows))
		if err != nil {
			return 0, err
		}
		operand = cmp.Or(rounded, operand)
	}
	squares := hugepage.Make[float64](n * (n - 1) / 2)
	if err := (Matrix{A: operand, B: operand}).ForEachTile(ctx, func(Shard) func(*Tile) {
		return func(tile *Tile) {
			for i := range tile.Rows {
				if col, values := tile.Row(i); len(values) > 0 {
					row := tile.FirstRow + i
					copy(squares[row*(2*n-row-1)/2+col-row-1:], values)
				}
			}
		}
	}); err != nil {
		return 0, err
	}
	low, high, err := selectOrderStatistics(ctx, squares, (len(squares)-1)/2, len(squares)/2)
	return (math.Sqrt(low) + math.Sqrt(high)) / 2, err
}

// EstimateMedianMemory returns an upper bound in bytes on what MedianDistance needs in addition to EstimateTileMemory.
func EstimateMedianMemory(rows, dims int) int64 {
	// Ties can make the selection copy all distances.
	return 8*int64(rows)*int64(rows+64) + EstimateFloat32Memory(rows, dims)
}

// selectOrderStatistics returns the values of the two ranks, and reorders values. As in Floyd–Rivest selection, each
// round keeps only the values between two quantiles of a random sample.
func selectOrderStatistics(
	ctx context.Context, values []float64, lowRank, highRank int,
) (low, high float64, err error) {
	// The margin is four standard deviations of a sample rank.
	const sampleSize, margin, valuesPerTask = 1024, 64, 1 << 15
	for random := rand.New(rand.NewPCG(0, 0)); len(values) > 4*sampleSize; {
		sample := make([]float64, sampleSize)
		for i := range sample {
			sample[i] = values[random.IntN(len(values))]
		}
		slices.Sort(sample)
		rank := lowRank * sampleSize / len(values)
		low, high = sample[max(0, rank-margin)], sample[min(sampleSize-1, rank+margin)]
		kept := make([][]float64, (len(values)+valuesPerTask-1)/valuesPerTask)
		var belowCount atomic.Int64
		if err := parallel.ForRanges(ctx, len(values), valuesPerTask, func(from, to int) error {
			var count int64
			kept[from/valuesPerTask], count = partitionRange(values[from:to], low, high)
			belowCount.Add(count)
			return nil
		}); err != nil {
			return 0, 0, err
		}
		candidates, below := slices.Concat(kept...), int(belowCount.Load())
		if lowRank < below || highRank >= below+len(candidates) || len(candidates) > len(values)/2 {
			break
		}
		values, lowRank, highRank = candidates, lowRank-below, highRank-below
	}
	slices.Sort(values)
	return values[lowRank], values[highRank], nil
}

// partitionRange moves the values in [low, high] to the front and returns them, with the number of values below low.
// All are nonnegative, so they order as their bits do, which it compares without branches.
func partitionRange(values []float64, low, high float64) (within []float64, belowCount int64) {
	lowBits, highBits, count := math.Float64bits(low), math.Float64bits(high), uint64(0)
	for i, value := range values {
		isBelow, isAbove := (math.Float64bits(value)-lowBits)>>63, (highBits-math.Float64bits(value))>>63
		values[i], values[count] = values[count], value
		belowCount, count = belowCount+int64(isBelow), count+1-isBelow-isAbove
	}
	return values[:count], belowCount
}
