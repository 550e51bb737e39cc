package gram

import (
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/simd"
)

// LogSumExp returns log Σⱼ weights[j] × exp(−rate × ‖x − yⱼ‖²) over the targets yⱼ, for each query x, with exponents
// accurate to nine significant digits. skipsDiagonal excludes target i from the sum of query i.
func LogSumExp(
	ctx context.Context, queries, targets Rows, weights []float64, rate float64, skipsDiagonal bool,
) ([]float64, error) {
	if !slices.ContainsFunc(weights[:targets.Len], func(weight float64) bool { return weight != 1 }) {
		weights = nil
	}
	kernel := Kernel{kind: gaussian, dotScale: -2, rate: rate}
	var shards [MaxShards]struct {
		firstRow int
		sums     []simd.GaussianSum
	}
	matrix := Matrix{A: kernel.NewOperand(queries), B: kernel.NewOperand(targets)}
	err := matrix.ForEachTile(ctx, func(shard Shard) func(*Tile) {
		sums := slices.Repeat([]simd.GaussianSum{simd.EmptyGaussianSum()}, shard.EndRow-shard.FirstRow)
		shards[shard.Index].firstRow, shards[shard.Index].sums = shard.FirstRow, sums
		return func(tile *Tile) {
			tileWeights := weights
			if weights != nil {
				tileWeights = weights[tile.FirstCol:]
			}
			for i := range tile.Rows {
				row, distances := tile.FirstRow+i, tile.multiplier.computeArguments(tile, i, 0)
				if j := row - tile.FirstCol; skipsDiagonal && j >= 0 && j < tile.Cols {
					distances[j] = math.Inf(1)
				}
				simd.Best().AddDistances(&sums[row-shard.FirstRow], distances, tileWeights, rate)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	totals := slices.Repeat([]simd.GaussianSum{simd.EmptyGaussianSum()}, queries.Len)
	logs := make([]float64, queries.Len)
	for _, shard := range &shards {
		for i, sum := range shard.sums {
			totals[shard.firstRow+i].Add(sum, rate)
		}
	}
	for i, total := range totals {
		logs[i] = total.Log(rate)
	}
	return logs, nil
}

// EstimateLogSumExpMemory returns an upper bound in bytes for LogSumExp with that many queries and targets.
func EstimateLogSumExpMemory(rows, dims int) int64 {
	return int64(rows)*16*(MaxShards+2) + EstimateTileMemory(rows, dims)
}
