package knn

import (
	"cmp"
	"context"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
)

// coarseDims is the number of leading sketch coordinates that determine the order of the points.
const coarseDims = 24

// projectAndReorder computes the sketches and groups similar points into blocks, so that the radii shrink early and
// surviving pairs share cached rows. The order affects speed only.
func (index *Index) projectAndReorder(ctx context.Context) error {
	q := index.quantizer
	sketches, err := q.project(ctx, q.projection, index.full)
	if err != nil {
		return err
	}
	vectors, err := q.computeCoarseVectors(ctx, sketches)
	if err != nil {
		return err
	}
	err = bisect(ctx, index.points, q.BlockSize, func(_ node, points []int32, keys []float64) {
		axis := findSplitDirection(gather(vectors, gather(points, stridedIndices(len(points), 128))))
		for i, point := range points {
			keys[i] = float64(axis.dot(&vectors[point]))
		}
	})
	if err != nil {
		return err
	}
	index.coarse, index.blockCentroids = sketches.selectRows(index.points), make([]coarseVector, index.blockCount())
	return parallel.For(ctx, index.blockCount(), func(block int) error {
		from, to := index.blockRange(block)
		for _, point := range index.points[from:to] {
			index.blockCentroids[block].addScaled(1/float32(to-from), &vectors[point])
		}
		return nil
	})
}

// coarseVector is the approximate location of a point, scaled by the quantizer's inverseScale.
type coarseVector [coarseDims]float32

func (a *coarseVector) dot(b *coarseVector) (sum float32) {
	for k := range a {
		sum += a[k] * b[k]
	}
	return sum
}

// addScaled adds weight × b to a.
func (a *coarseVector) addScaled(weight float32, b *coarseVector) {
	for k := range a {
		a[k] += weight * b[k]
	}
}

func meanVector(vectors []coarseVector) (mean coarseVector) {
	for i := range vectors {
		mean.addScaled(1/float32(len(vectors)), &vectors[i])
	}
	return mean
}

// findSplitDirection returns a direction that separates the vectors well, from a few 2-means iterations with the
// boundary through their mean. It overwrites vectors.
func findSplitDirection(vectors []coarseVector) coarseVector {
	mean := meanVector(vectors)
	for i := range vectors {
		vectors[i].addScaled(-1, &mean)
	}
	axis := vectors[0]
	for range 5 {
		var next coarseVector
		for i := range vectors {
			if axis.dot(&vectors[i]) > 0 {
				next.addScaled(1/float32(len(vectors)), &vectors[i])
			}
		}
		axis = next
	}
	return axis
}

// rankTargetBlocks returns the blocks of targets, ordered by how likely they are to contain neighbors of the given
// block.
func (index *Index) rankTargetBlocks(block int, targets *Index) []int32 {
	n := targets.blockCount()
	if index.blockCentroids == nil {
		// If both matrices are sorted alike, neighbors have the same relative position.
		order, start := stridedIndices(n, n), block*n/index.blockCount()
		return slices.Concat(order[start:], order[:start])
	}
	distances := make([]float32, n)
	for i, difference := range targets.blockCentroids {
		difference.addScaled(-1, &index.blockCentroids[block])
		distances[i] = difference.dot(&difference)
	}
	order := stridedIndices(n, n)
	slices.SortFunc(order, func(i, j int32) int { return cmp.Compare(distances[i], distances[j]) })
	return order
}
