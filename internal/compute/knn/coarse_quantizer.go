package knn

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/parallel"
)

// A k-means cluster has pointsPerCluster points on average, unless that would exceed maxClusters.
const pointsPerCluster, maxClusters = 96, 1024

// computeCoarseVectors maps each sketch to a vector near its k-means centroid, so that bisecting the vectors separates
// clusters and rarely splits one. Three approximate int16 iterations cost a few percent of a scan.
func (q *Quantizer) computeCoarseVectors(ctx context.Context, sketches *quantizedRows) ([]coarseVector, error) {
	n, dims := len(sketches.quantization), sketches.Depth
	count := min(maxClusters, 1+n/pointsPerCluster)
	centroids, origin := q.newQuantizedRows(count, dims), make([]float64, dims)
	sums, sizes := make([]float64, count*dims), make([]float64, count)
	labels := make([]int32, n)
	accumulate := func(i int, label int32) {
		sizes[label]++
		scale, sum := sketches.quantization[i].scale, sums[int(label)*dims:][:dims]
		for k, v := range sketches.Row(i)[:dims] {
			sum[k] += float64(v) * scale
		}
	}
	for c, i := range stridedIndices(n, count) {
		accumulate(int(i), int32(c))
	}
	sample := stridedIndices(n, 24*count)
	subsample := sketches.selectRows(sample)
	const iterations = 3
	for iteration := range iterations {
		for c, size := range sizes {
			sum := sums[c*dims:][:dims]
			for k := range sum {
				sum[k] /= max(1, size)
			}
			squaredNorm, maxAbs := q.Kernels.Center64(sum, sum, origin)
			q.quantizeRow(centroids, c, sum, squaredNorm, maxAbs, 0)
		}
		// All iterations but the last use a subsample.
		isLast, trainingRows := iteration == iterations-1, sketches
		if !isLast {
			trainingRows = subsample
		}
		if err := assignToCentroids(ctx, labels, trainingRows, centroids); err != nil {
			return nil, err
		}
		if !isLast {
			clear(sums)
			clear(sizes)
			for j, i := range sample {
				accumulate(int(i), labels[j])
			}
		}
	}
	vectors := make([]coarseVector, n)
	return vectors, parallel.ForRanges(ctx, n, rowsPerTask(4*coarseDims), func(from, to int) error {
		const sketchWeight = 0.05
		for i := from; i < to; i++ {
			centroid, sketch := centroids.Row(int(labels[i])), sketches.Row(i)
			centroidScale, sketchScale := (1-sketchWeight)*centroids.scale[labels[i]], sketchWeight*sketches.scale[i]
			for k := range min(coarseDims, dims) {
				vectors[i][k] = centroidScale*float32(centroid[k]) + sketchScale*float32(sketch[k])
			}
		}
		return nil
	})
}

// assignToCentroids sets labels[i] to the index of the centroid nearest to row i.
func assignToCentroids(ctx context.Context, labels []int32, rows, centroids *quantizedRows) error {
	count := len(centroids.base)
	return rows.ForEachProductBlock(ctx, centroids.PackAll(), count, func(dots []int32, stride, from, to int) {
		bases, scales := centroids.base[:count], centroids.scale[:count]
		for i := from; i < to; i++ {
			nearest, minDistance, scale := 0, float32(math.Inf(1)), rows.scale[i]
			for c, dot := range dots[(i-from)*stride:][:count] {
				if distance := bases[c] - scale*scales[c]*float32(dot); distance < minDistance {
					nearest, minDistance = c, distance
				}
			}
			labels[i] = int32(nearest)
		}
	})
}
