package knn

import (
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

// scanTrees searches each direction separately, because a tree prunes by the radii of the queries only.
func scanTrees(ctx context.Context, a, b *operand) error {
	directions := listQueryTargetPairs(a, b)
	for i, direction := range directions {
		queries, targets := direction[0], direction[1]
		err := forEachTile(progress.Step(ctx, i, len(directions)), queries.blockCount(), func() tileVisitor {
			return &treeVisitor{
				queries: queries, targets: targets, refiner: newExactRefiner(queries.Index, targets.Index),
				treeTraversal: newTreeTraversal(targets.Index),
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type treeVisitor struct {
	treeTraversal
	queries, targets *operand
	refiner          *exactRefiner
	block            int

	distances [simd.Lanes * simd.Lanes]float64
	masks     [simd.Lanes]uint32
	// hitMask has a bit for each query with a nonzero mask.
	hitMask    uint32
	candidates []candidate
	sorted     [simd.Lanes * simd.SortLanes]float64
	tightRadii [simd.Lanes]float64
}

func (v *treeVisitor) targetBlocks(block int) iter.Seq[int] {
	return func(yield func(int) bool) {
		v.block = block
		v.loadQueries(v.queries.tree, block)
		v.updateRadii()
		if v.visitLeaves(v.tree.root, yield) {
			v.queries.finishBlock(block, v.refiner)
		}
	}
}

func (v *treeVisitor) updateRadii() {
	from, to := v.queries.blockRange(v.block)
	v.queries.copyMaxRadii(v.radii[:to-from], from)
}

// visitTile computes distances only for the queries whose radius intersects the leaf's bounding box. Above a few
// dimensions, that is a small fraction.
func (v *treeVisitor) visitTile(target int) {
	count := v.markWithinRadii(target, &v.radii)
	if v.queries.minNeighborCount == 0 || count < (v.queries.minNeighborCount+4)*simd.Lanes {
		v.emitCandidates(target, count)
		return
	}
	// Emitting each query's nearest targets first shrinks its radius, which excludes most of the others.
	v.emitCandidates(target, v.markWithinRadii(target, v.tightenRadii(target)))
	emitted := v.masks
	count = v.markWithinRadii(target, &v.radii)
	for i, mask := range emitted {
		v.masks[i] &^= mask
	}
	v.emitCandidates(target, count)
}

// markWithinRadii computes the distances to a leaf, and marks and counts the pairs within radii.
func (v *treeVisitor) markWithinRadii(target int, radii *[simd.Lanes]float64) (count int) {
	v.kernels.SquaredDistances(&v.distances, &v.masks, v.activeMask, v.rows, v.tree.leafPanel(target), radii)
	from, to := v.targets.blockRange(target)
	validMask, selfBit, hitMask := lowBitsMask(to-from), uint32(0), uint32(0)
	if v.queries == v.targets && v.block == target {
		selfBit = 1
	}
	for active := v.activeMask; active != 0; active &= active - 1 {
		i := bits.TrailingZeros32(active) % simd.Lanes
		mask := v.masks[i] & validMask &^ (selfBit << i)
		v.masks[i], hitMask, count = mask, hitMask|min(mask, 1)<<i, count+bits.OnesCount32(mask)
	}
	v.hitMask = hitMask
	return count
}

// tightenRadii returns the radii, capped at each query's minNeighborCount-th smallest computed distance.
func (v *treeVisitor) tightenRadii(target int) *[simd.Lanes]float64 {
	from, to := v.targets.blockRange(target)
	rank := v.queries.minNeighborCount - 1
	if v.queries == v.targets && v.block == target {
		rank++
	}
	rank = min(rank, to-from-1)
	for firstQuery := 0; firstQuery < simd.Lanes; firstQuery += simd.SortLanes {
		v.kernels.Transpose(v.sorted[:], simd.SortLanes, v.distances[firstQuery*simd.Lanes:], simd.Lanes,
			simd.SortLanes, to-from)
		v.kernels.SortColumns(v.sorted[:(to-from)*simd.SortLanes])
		for i, distance := range v.sorted[rank*simd.SortLanes:][:simd.SortLanes] {
			v.tightRadii[firstQuery+i] = fastMin(distance, v.radii[firstQuery+i])
		}
	}
	return &v.tightRadii
}

// emitCandidates passes the marked pairs to the handlers. There are at most maxCount.
func (v *treeVisitor) emitCandidates(target, maxCount int) {
	if maxCount == 0 {
		return
	}
	candidates := slices.Grow(v.candidates[:0], maxCount)
	firstQuery, firstTarget := v.block*simd.Lanes, target*simd.Lanes
	for hits := v.hitMask; hits != 0; hits &= hits - 1 {
		i := bits.TrailingZeros32(hits)
		for mask := v.masks[i]; mask != 0; mask &= mask - 1 {
			j := bits.TrailingZeros32(mask)
			distance := v.distances[i*simd.Lanes+j]
			candidates = append(candidates, candidate{
				query: int32(firstQuery + i), target: int32(firstTarget + j), lower: distance, upper: distance,
			})
		}
	}
	if v.candidates = candidates; len(candidates) > 0 {
		v.queries.addCandidates(v.block, candidates, v.refiner)
		if v.queries.minNeighborCount > 0 {
			v.updateRadii()
		}
	}
}
