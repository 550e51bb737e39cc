package gram

import (
	"context"
	"math"
	"slices"
)

// PairwiseSquaredDistances writes ‖a[i] − b[j]‖² to dst[i×stride + j], and returns the minimum of each column before
// its conversion to T.
func PairwiseSquaredDistances[T float32 | float64](
	ctx context.Context, dst []T, stride int, a, b Rows,
) (columnMinima []float64, err error) {
	kernel, columnMinima := SquaredDistance(), slices.Repeat([]float64{math.Inf(1)}, b.Len)
	var minima [MaxShards][]float64
	var shards [MaxShards]Shard
	err = Matrix{A: kernel.NewOperand(a), B: kernel.NewOperand(b)}.ForEachTile(ctx, func(shard Shard) func(*Tile) {
		shardMinima := slices.Clone(columnMinima[shard.FirstCol:shard.EndCol])
		shards[shard.Index], minima[shard.Index] = shard, shardMinima
		return func(tile *Tile) {
			for i := range tile.Rows {
				col, values := tile.Row(i)
				row := dst[(tile.FirstRow+i)*stride+col:][:len(values)]
				minima := shardMinima[col-shard.FirstCol:][:len(values)]
				for j, value := range values {
					if row[j] = T(value); value < minima[j] {
						minima[j] = value
					}
				}
			}
		}
	})
	for i, shard := range shards {
		for j, minimum := range minima[i] {
			columnMinima[shard.FirstCol+j] = min(columnMinima[shard.FirstCol+j], minimum)
		}
	}
	return columnMinima, err
}
