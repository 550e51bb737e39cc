package stats

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/parallel"
)

// Column is a sequence of values that need not be contiguous or float64, such as a matrix with one column.
type Column interface {
	Rows() int
	// CopyValues fills dst with the values that begin at offset, and returns it.
	CopyValues(dst []float64, offset int) []float64
}

// Slice implements Column.
type Slice []float64

// Rows implements Column.
func (s Slice) Rows() int { return len(s) }

// CopyValues implements Column.
func (s Slice) CopyValues(dst []float64, offset int) []float64 { return dst[:copy(dst, s[offset:])] }

// MapBlocks returns the result of summarize for each block of consecutive values, which it calls in parallel.
func MapBlocks[T any](column Column, summarize func(values []float64) T) []T {
	const blockLength = 1 << 14 // It fits the second-level cache.
	count := column.Rows()
	summaries := make([]T, (count+blockLength-1)/blockLength)
	newBuffer := func() []float64 { return make([]float64, min(count, blockLength)) }
	ctx := context.Background()
	err := parallel.ForWithScratch(ctx, len(summaries), newBuffer, func(buffer []float64, i int) error {
		summaries[i] = summarize(column.CopyValues(buffer[:min(blockLength, count-i*blockLength)], i*blockLength))
		return nil
	})
	if err != nil {
		panic(err) // The loop fails only by a panic.
	}
	return summaries
}

// ColumnMeanStderr is MeanStderr for at least one value, and none that is NaN or +Inf.
func ColumnMeanStderr(column Column) (mean, stderr float64) {
	var total Moments
	for _, block := range MapBlocks(column, ComputeMoments) {
		if math.IsInf(block.Mean, -1) {
			return block.Mean, math.NaN()
		}
		total = total.Merge(block)
	}
	return total.Mean, total.Stderr()
}
