package sliced

import (
	"context"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// laneKernels process the projections on a group of directions, one in each lane of a row.
type laneKernels[T float32 | float64] struct {
	lanes int
	// store converts the first lanes values of each row of src into dst.
	store                 func(dst []T, src []float64, stride int)
	sort                  func(x []T)
	sumSquaredDifferences func(sums []float64, x, y []T, pairs []simd.RowPair)
}

var (
	float32Lanes = laneKernels[float32]{
		lanes: simd.Float32SortLanes, store: simd.Best().RoundLanes, sort: simd.Best().SortColumnsFloat32,
		sumSquaredDifferences: simd.Best().SumSquaredDifferencesFloat32,
	}
	float64Lanes = laneKernels[float64]{
		lanes: simd.SortLanes, store: copyLanes, sort: simd.Best().SortColumns,
		sumSquaredDifferences: simd.SumSquaredDifferences[float64],
	}
)

func copyLanes(dst, src []float64, stride int) {
	for i := range len(dst) / simd.SortLanes {
		copy(dst[i*simd.SortLanes:][:simd.SortLanes], src[i*stride:])
	}
}

// quantileTable holds both sides' projections on a batch of directions.
type quantileTable[T float32 | float64] struct {
	laneKernels[T]
	// groups[g][side] has one row of lanes values for each sample.
	groups [][2][]T
	// coupling is the optimal transport plan between sorted samples.
	coupling []simd.RowPair
}

// estimateTableMemory bounds a table in either precision.
func estimateTableMemory(n, m, directions int) int64 {
	groupCount := int64(simd.RoundUp(directions, simd.Float32SortLanes) / simd.SortLanes)
	return 8*groupCount*int64(simd.SortCapacity(n)+simd.SortCapacity(m)) + 16*int64(n+m)
}

func newQuantileTable[T float32 | float64](kernels laneKernels[T], n, m, directions int) quantileTable[T] {
	table := quantileTable[T]{
		laneKernels: kernels, groups: make([][2][]T, (directions+kernels.lanes-1)/kernels.lanes),
		coupling: computeMonotoneCoupling(n, m),
	}
	for side, rows := range []int{n, m} {
		capacity := simd.SortCapacity(rows) / simd.SortLanes * kernels.lanes
		values := hugepage.Make[T](len(table.groups) * capacity)
		for g := range table.groups {
			table.groups[g][side] = values[g*capacity:][: rows*kernels.lanes : capacity]
		}
	}
	return table
}

// computeMonotoneCoupling returns the intervals of p on which the quantile functions of n and of m samples are both
// constant, with their lengths as weights.
func computeMonotoneCoupling(n, m int) []simd.RowPair {
	coupling, unit := make([]simd.RowPair, 0, n+m), 1/float64(n)/float64(m)
	// Of n×m units of mass, each x has m and each y has n.
	for i, j, massX, massY := 0, 0, m, n; i < n; {
		shared := min(massX, massY)
		coupling = append(coupling, simd.RowPair{X: int32(i), Y: int32(j), Weight: float64(shared) * unit})
		if massX -= shared; massX == 0 {
			i, massX = i+1, m
		}
		if massY -= shared; massY == 0 {
			j, massY = j+1, n
		}
	}
	return coupling
}

// storeBlock stores block[i, j], the projection of sample firstRow + i on direction firstDirection + j. firstDirection
// must be a multiple of simd.Float32SortLanes, and the rows of block must be padded to one.
func (t quantileTable[T]) storeBlock(side, firstRow, firstDirection int, block blas64.General) {
	for j := 0; j < block.Cols; j += t.lanes {
		t.store(t.groups[(firstDirection+j)/t.lanes][side][firstRow*t.lanes:][:block.Rows*t.lanes], block.Data[j:],
			block.Stride)
	}
}

// computeSquaredWasserstein sorts the projections, and sets dst[j] to ∫₀¹ (F⁻¹(p) − G⁻¹(p))² dp along direction j.
func (t quantileTable[T]) computeSquaredWasserstein(ctx context.Context, dst []float64) error {
	return parallel.ForRanges(ctx, len(dst), t.lanes, func(from, to int) error {
		sides, sums := t.groups[from/t.lanes], make([]float64, t.lanes)
		if err := parallel.For(ctx, len(sides), func(side int) error {
			t.sort(sides[side])
			return nil
		}); err != nil {
			return err
		}
		t.sumSquaredDifferences(sums, sides[0], sides[1], t.coupling)
		copy(dst[from:to], sums)
		return nil
	})
}
