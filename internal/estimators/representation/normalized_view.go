package representation

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/units"
)

// normalizedView presents source approximately centered, with each column divided by a power of two near its range.
// Squares then cannot overflow, and sums do not cancel.
type normalizedView struct {
	source    *dataset.Matrix
	low, high []float64
	// scales is 0 for constant columns, which are mapped to 0.
	scales, slopes, intercepts []float64
}

// columnRanges holds the extremes of each column in some rows, and those rows' share of its mean.
type columnRanges struct{ low, high, mean []float64 }

const minScanWidth = 256

// estimateViewMemory returns an upper bound in bytes for newNormalizedView.
func estimateViewMemory(matrix *dataset.Matrix) int64 {
	return 8*(3*estimators.MaxPartitionCount+5)*int64(max(minScanWidth, matrix.Dims())) +
		estimators.EstimateRowBlockMemory(matrix)
}

func newNormalizedView(ctx context.Context, matrix *dataset.Matrix) (normalizedView, error) {
	dims := matrix.Dims()
	// Narrow rows are joined into longer ones, for the kernels.
	width := dims * max(1, minScanWidth/dims)
	shards, err := estimators.ReduceRowBlocks(ctx, func(s *columnRanges, b estimators.Block) error {
		if s.low == nil {
			s.low, s.high = slices.Repeat([]float64{math.Inf(1)}, width), slices.Repeat([]float64{math.Inf(-1)}, width)
			s.mean = make([]float64, width)
		}
		rowWeight := []float64{1 / float64(matrix.Rows())}
		for row := range slices.Chunk(b.Values[0], width) {
			simd.Best().ExtendRanges(s.low, s.high, row)
			simd.Best().GemvT(s.mean[:len(row)], row, 0, rowWeight)
		}
		return nil
	}, matrix)
	if err != nil {
		return normalizedView{}, err
	}
	f := normalizedView{
		source: matrix, low: make([]float64, dims), high: make([]float64, dims), scales: make([]float64, dims),
		slopes: make([]float64, dims), intercepts: make([]float64, dims),
	}
	for j := range dims {
		low, high, mean := math.Inf(1), math.Inf(-1), 0.0
		for _, shard := range shards {
			for k := j; k < width; k += dims {
				low, high, mean = min(low, shard.low[k]), max(high, shard.high[k]), mean+shard.mean[k]
			}
		}
		// A quarter of the range approximates the standard deviation.
		if units.IsConstant(matrix, j, low/2+high/2, high/4-low/4) {
			high = low
		}
		if f.low[j], f.high[j] = low, high; low < high {
			_, exponent := math.Frexp(min(high-low, math.MaxFloat64))
			f.scales[j] = math.Ldexp(1, max(-1000, min(1000, exponent)))
			f.slopes[j], f.intercepts[j] = 1/f.scales[j], -max(low, min(high, mean))/f.scales[j]
		}
	}
	return f, nil
}

// normalizeRow normalizes row in place.
func (f normalizedView) normalizeRow(row []float64) {
	simd.Best().Affine(row, row, f.slopes, f.intercepts)
}

// copyRow writes normalized row i to the start of dst.
func (f normalizedView) copyRow(dst []float64, i int) { f.normalizeRow(f.source.CopyRow(dst, i)) }

// toDense returns a copy of all normalized rows.
func (f normalizedView) toDense() blas64.General {
	x := linalg.NewMatrix(f.source.Rows(), f.source.Dims())
	for i := range x.Rows {
		f.copyRow(linalg.Row(x, i), i)
	}
	return x
}
