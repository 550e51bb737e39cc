package gram

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

// Signs assigns +1 or −1 to each row in each of Count labelings.
type Signs struct {
	Count int

	stride int
	values []int8
}

// NewSigns returns signs that are all −1.
func NewSigns(rows, count int) Signs {
	stride := simd.RoundUp(count, simd.ColStep)
	return Signs{Count: count, stride: stride, values: slices.Repeat([]int8{-1}, rows*stride)}
}

// Row returns a mutable view of the signs of row i, one per labeling.
func (s Signs) Row(i int) []int8 { return s.values[i*s.stride:][:s.Count] }

// SignedSums holds sums of kᵢⱼ, the kernel value minus an offset, over the ordered pairs i ≠ j.
type SignedSums struct {
	// Total is Σ kᵢⱼ. For each labeling s, Linear is Σ sᵢkᵢⱼ and Quadratic is Σ sᵢsⱼkᵢⱼ.
	Total             float64
	Linear, Quadratic []float64
	// FrobeniusNorm is √Σ kᵢⱼ².
	FrobeniusNorm float64
}

// EstimateSignedSumsMemory returns an upper bound in bytes for ComputeSignedSums and its Signs.
func EstimateSignedSumsMemory(rows, dims, count int) int64 {
	stride, width := int64(simd.RoundUp(count, simd.ColStep)), int64(min(MaxTileCols, simd.RoundUp(rows, simd.ColStep)))
	// The workers count twice, because the buffers of finished shards may await garbage collection.
	return EstimateSumsMemory(rows, rows, dims) + stride*(int64(rows)+8*(MaxShards+2)) +
		2*MaxWorkers()*(stride*(2*width+4*MaxTileRows)+(2*MaxTileRows+10)*MaxTileCols)
}

// ComputeSignedSums evaluates all labelings in one pass, by multiplying each tile by the sign matrix. Quadratic uses
// tile rows quantized to int16, so offset should be a typical kernel value.
func (s *Operand) ComputeSignedSums(ctx context.Context, signs Signs, offset float64) (SignedSums, error) {
	byRow := make([]float64, s.Len)
	var shards [MaxShards]*marginals
	var quadratic [MaxShards][]float64
	offsets := slices.Repeat([]float64{offset}, MaxTileCols)
	err := Matrix{A: s, B: s}.ForEachTile(ctx, func(shard Shard) func(*Tile) {
		visitor := signedVisitor{
			marginals: newMarginals(shard), quadratic: make([]float64, signs.Count), signs: signs, offsets: offsets,
			loadedCol: -1,
		}
		shards[shard.Index], quadratic[shard.Index] = visitor.marginals, visitor.quadratic
		return visitor.visitTile
	})
	sums := SignedSums{Linear: make([]float64, signs.Count), Quadratic: make([]float64, signs.Count)}
	if err != nil {
		return sums, err
	}
	sumSquares := sumMarginals(byRow, byRow, shards[:])
	for _, partial := range quadratic {
		floats.AddScaled(sums.Quadratic[:len(partial)], 2, partial)
	}
	for i, sum := range byRow {
		for labeling, sign := range signs.Row(i) {
			sums.Linear[labeling] += float64(sign) * sum
		}
	}
	sums.Total, sums.FrobeniusNorm = floats.Sum(byRow), math.Sqrt(2*sumSquares)
	return sums, nil
}

type signedVisitor struct {
	*marginals
	signs              Signs
	quadratic, offsets []float64
	loadedCol          int
	// panels holds the signs of the block of columns at loadedCol, one vector per labeling.
	panels, codes []int16
	dots          []int32
}

func (v *signedVisitor) visitTile(tile *Tile) {
	kernels, depth := simd.Best(), simd.RoundUp(tile.Cols, 2)
	if tile.FirstCol != v.loadedCol {
		v.loadColumns(tile, depth)
	}
	var scales [MaxTileRows]float64
	for i := range tile.Rows {
		col, values := tile.Row(i)
		codes := v.codes[i*depth:][:depth]
		clear(codes)
		_, maxAbs := kernels.Center64(values, values, v.offsets)
		v.addRow(tile.FirstRow+i, col, values)
		if maxAbs > 1e-300 {
			scales[i] = maxAbs / math.MaxInt16
			kernels.Quantize(codes[col-tile.FirstCol:], values, math.MaxInt16/maxAbs)
		}
	}
	kernels.Int16Tile.Multiply(v.dots, v.signs.stride, v.codes, depth, simd.RoundUp(tile.Rows, simd.RowStep),
		v.panels, v.signs.stride, depth, false)
	for i := range tile.Rows {
		kernels.AddSigned(v.quadratic, v.dots[i*v.signs.stride:], v.signs.Row(tile.FirstRow+i), scales[i])
	}
}

func (v *signedVisitor) loadColumns(tile *Tile, depth int) {
	// Only the last block of a matrix is narrower than the others.
	if v.loadedCol = tile.FirstCol; v.panels == nil {
		v.panels, v.codes = make([]int16, depth*v.signs.stride), make([]int16, MaxTileRows*depth)
		v.dots = make([]int32, MaxTileRows*v.signs.stride)
	}
	vector := make([]int16, depth)
	for labeling := range v.signs.Count {
		for j := range tile.Cols {
			vector[j] = int16(v.signs.values[(tile.FirstCol+j)*v.signs.stride+labeling])
		}
		simd.Best().Int16Tile.Pack(v.panels, labeling, vector)
	}
}
