package knn

import (
	"context"
	"iter"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/compute/simd"
)

// DenseLogSumExp returns log Σ exp(−rate × d²) over the rows of b, for each row of a. It evaluates whole tiles, so it
// is efficient for large bandwidths. If isSelfScan, a and b must be the same index, and each sum excludes the row and
// its duplicates.
func DenseLogSumExp(ctx context.Context, a, b *Index, isSelfScan bool, rate float64) ([]float64, error) {
	// The zeros are the weights of the last leaf's padding.
	weights := make([]float64, simd.RoundUp(b.len(), simd.Lanes))
	for position, multiplicity := range b.multiplicities {
		weights[position] = float64(multiplicity)
	}
	var logs []float64
	var err error
	if a.quantizer.Algorithm == KDTree {
		logs = make([]float64, a.len())
		err = forEachTile(ctx, a.blockCount(), func() tileVisitor {
			return &gaussianVisitor{
				treeTraversal: newTreeTraversal(b), queries: a, targets: b, isSelfScan: isSelfScan, rate: rate,
				weights: weights, logs: logs,
			}
		})
	} else {
		logs, err = gram.LogSumExp(ctx, a.viewRows(), b.viewRows(), weights, rate, isSelfScan)
	}
	if err != nil {
		return nil, err
	}
	return expandToRows(a, logs), nil
}

// viewRows returns the points by position.
func (index *Index) viewRows() gram.Rows {
	rows := make([]int, index.len())
	for position, row := range index.rows {
		rows[position] = int(row)
	}
	return gram.AllRows(index.unique.Matrix).Select(rows)
}

// gaussianVisitor sums the terms of one block of queries at a time. It skips a bounding box if all rows together, at
// its distance, would be negligible in a query's running sum.
type gaussianVisitor struct {
	treeTraversal
	queries, targets *Index
	isSelfScan       bool
	rate             float64
	// weights and logs are indexed by position, and shared by all workers.
	weights, logs []float64

	block, visitCount int
	shifts            [simd.Lanes]float64
	sums              [simd.Lanes]simd.PartialSums
	distances         [simd.Lanes * simd.Lanes]float64
	masks             [simd.Lanes]uint32
}

func (v *gaussianVisitor) targetBlocks(block int) iter.Seq[int] {
	return func(yield func(int) bool) {
		v.block, v.visitCount = block, 0
		v.loadQueries(v.queries.tree, block)
		from, to := v.queries.blockRange(block)
		for i := range to - from {
			v.setSum(i, simd.EmptyGaussianSum())
			v.radii[i] = math.Inf(1)
		}
		v.visitLeaves(v.tree.root, yield)
		for i := range to - from {
			v.logs[from+i] = v.getSum(i).Log(v.rate)
		}
	}
}

func (v *gaussianVisitor) getSum(query int) simd.GaussianSum {
	return simd.GaussianSum{Shift: v.shifts[query], Sum: floats.Sum(v.sums[query][:])}
}

func (v *gaussianVisitor) setSum(query int, sum simd.GaussianSum) {
	v.shifts[query], v.sums[query] = sum.Shift, simd.PartialSums{sum.Sum}
}

func (v *gaussianVisitor) visitTile(target int) {
	weights, skipped := (*[simd.Lanes]float64)(v.weights[target*simd.Lanes:]), v.activeMask
	if !v.isSelfScan || target != v.block {
		skipped = v.kernels.AddPanelGaussians(&v.sums, &v.shifts, v.activeMask, v.rows, v.tree.leafPanel(target),
			weights, v.rate)
	}
	if skipped != 0 {
		v.addWithNewShifts(target, skipped, weights[:])
	}
	// The first leaves dominate a sum, so the radii are updated at powers of two.
	if v.visitCount++; v.visitCount&(v.visitCount-1) == 0 {
		margin := truncationMargin(v.targets.unique.Matrix.Rows(), v.rate, defaultLogPrecision)
		for i := range len(v.rows) / v.tree.dims {
			if sum := v.getSum(i); sum.Sum > 0 {
				v.radii[i] = sum.Shift + margin - float64(math.Ilogb(sum.Sum))*math.Ln2/v.rate
			}
		}
	}
}

// addWithNewShifts adds a leaf to the sums of the selected queries, however near it is.
func (v *gaussianVisitor) addWithNewShifts(target int, selected uint32, weights []float64) {
	v.kernels.SquaredDistances(&v.distances, &v.masks, selected, v.rows, v.tree.leafPanel(target), &v.radii)
	from, to := v.targets.blockRange(target)
	for ; selected != 0; selected &= selected - 1 {
		i := bits.TrailingZeros32(selected)
		distances, sum := v.distances[i*simd.Lanes:][:simd.Lanes], v.getSum(i)
		for j := to - from; j < simd.Lanes; j++ {
			distances[j] = math.Inf(1)
		}
		if v.isSelfScan && target == v.block {
			distances[i] = math.Inf(1)
		}
		v.kernels.AddDistances(&sum, distances, weights, v.rate)
		v.setSum(i, sum)
	}
}
