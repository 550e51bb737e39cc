package gram

import (
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/simd"
)

// Sums holds the reductions of a kernel matrix. If A == B, they include both triangles and exclude the diagonal.
type Sums struct {
	// Rows and Cols are the sample counts.
	Rows, Cols   float64
	ByRow, ByCol []float64
	Total        float64
	// ResidualVariance is the unbiased variance of an entry, after the mean and the row and column effects are
	// removed. It requires four rows and columns.
	ResidualVariance float64
	// Trace is the sum of the excluded diagonal.
	Trace float64
}

// SizeBytes returns the memory in use.
func (s *Sums) SizeBytes() int64 { return 8 * int64(len(s.ByRow)+len(s.ByCol)) }

// EstimateSumsMemory returns an upper bound in bytes for ComputeSums.
func EstimateSumsMemory(rows, cols, dims int) int64 {
	shards := int64(min(MaxShards, 2*(cols/simd.ColStep+1)))
	return EstimateTileMemory(cols, dims) +
		8*((shards+1)*int64(rows)+2*int64(cols)+MaxShards*int64(min(cols, MaxTileCols)))
}

// computeResidualVariance takes the sum of the squared entries.
func (s *Sums) computeResidualVariance(sumSquares float64, isSymmetric bool) float64 {
	sumSquaredDeviations := func(sums []float64) float64 { return stat.PopVariance(sums, nil) * float64(len(sums)) }
	if n := s.Rows; isSymmetric {
		return max(0, sumSquares-s.Total/(n*(n-1))*s.Total-2*sumSquaredDeviations(s.ByRow)/(n-2)) / (n * (n - 3))
	}
	residual := sumSquares - s.Total/s.Rows/s.Cols*s.Total - sumSquaredDeviations(s.ByRow)/s.Cols -
		sumSquaredDeviations(s.ByCol)/s.Rows
	return max(0, residual) / ((s.Rows - 1) * (s.Cols - 1))
}

// ComputeSums returns all reductions of m.
func (m Matrix) ComputeSums(ctx context.Context) (*Sums, error) {
	if m.A.expansion != nil {
		return m.computeExpandedSums(ctx)
	}
	s := &Sums{
		Rows: float64(m.A.Len), Cols: float64(m.B.Len), ByRow: make([]float64, m.A.Len),
		ByCol: make([]float64, m.B.Len),
	}
	var shards [MaxShards]*marginals
	err := m.ForEachTile(ctx, func(shard Shard) func(*Tile) {
		local := newMarginals(shard)
		shards[shard.Index] = local
		return func(tile *Tile) {
			for i := range tile.Rows {
				col, values := tile.Row(i)
				local.addRow(tile.FirstRow+i, col, values)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	sumSquares := sumMarginals(s.ByRow, s.ByCol, shards[:])
	if m.A == m.B {
		floats.Add(s.ByRow, s.ByCol)
		s.ByCol, sumSquares, s.Trace = s.ByRow, 2*sumSquares, m.A.trace()
	}
	s.Total = floats.SumCompensated(s.ByRow) + m.lowOrderCorrection()
	s.ResidualVariance = s.computeResidualVariance(sumSquares, m.A == m.B)
	return s, nil
}

func (s *Operand) trace() (sum float64) {
	switch {
	case s.kernel.kind != cubic:
		return float64(s.Len)
	case s.quantized != nil:
		return s.quantized.errors.trace
	}
	x, origin := make([]float64, s.Dims), make([]float64, s.Dims)
	for i := range s.Len {
		squaredNorm, _ := s.subtract(x, i, origin)
		sum += s.kernel.diagonal(squaredNorm)
	}
	return sum
}
