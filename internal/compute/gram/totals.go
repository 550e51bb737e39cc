package gram

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

// ComputeTotals is ComputeSums restricted to Rows, Cols, Total and Trace. It requires a Gaussian kernel. It supports
// weighted unique rows, and uses a Taylor series in low dimensions.
func (m Matrix) ComputeTotals(ctx context.Context) (s *Sums, err error) {
	rows, squaredWeights := m.A.sumWeights()
	cols, _ := m.B.sumWeights()
	s = &Sums{Rows: rows, Cols: cols}
	if series := planSeries(m); series != nil {
		s.Total, err = series.sumEntries(ctx, m)
	} else {
		s.Total, err = m.sumPairwise(ctx)
	}
	if m.A == m.B {
		// Each pair of duplicates contributes a kernel value of 1.
		s.Total, s.Trace = s.Total+squaredWeights-rows, rows
	}
	return s, err
}

// sumPairwise returns the weighted sum over all entries, excluding the diagonal if A == B.
func (m Matrix) sumPairwise(ctx context.Context) (float64, error) {
	if min(m.A.Len, m.B.Len) == 0 {
		return 0, nil
	}
	var shards [MaxShards]float64
	err := m.ForEachTile(ctx, func(shard Shard) func(*Tile) {
		return func(tile *Tile) {
			var total float64
			for i := range tile.Rows {
				col, values := tile.Row(i)
				sum := tile.rowSum
				if m.B.multiplicities != nil {
					sum = simd.Best().Dot(values, m.B.multiplicities[col:])
				}
				total += m.A.weight(tile.FirstRow+i) * sum
			}
			shards[shard.Index] += total
		}
	})
	total := floats.Sum(shards[:])
	if m.A == m.B {
		total *= 2
	}
	return total + m.lowOrderCorrection(), err
}
