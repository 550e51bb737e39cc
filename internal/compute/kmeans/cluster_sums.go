package kmeans

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// unassigned is the label of a row that is in no cluster.
const unassigned = -1

// countShards depends on the shape alone, so that the sums do not depend on the number of cores.
func countShards(rowCount, k int) int { return min(32, max(2, rowCount/(32*k))) }

// clusterSums holds the sum and the count of each cluster's rows under labels.
type clusterSums struct {
	labels []int
	sums   blas64.General
	sizes  []float64
}

// update changes the sums to match labels, incrementally if few labels have changed.
func (s *clusterSums) update(ctx context.Context, rows *centeredRows, labels []int, k int) error {
	var changed []int
	for i, previous := range s.labels {
		if labels[i] != previous {
			changed = append(changed, i)
		}
	}
	if s.labels == nil || len(changed) > len(labels)/4 {
		return s.recompute(ctx, rows, labels, k)
	}
	row, maxRemovedSquaredNorms := make([]float64, s.sums.Cols), make([]float64, k)
	for _, i := range changed {
		from := s.labels[i]
		maxRemovedSquaredNorms[from] = max(maxRemovedSquaredNorms[from], rows.readRow(row, i))
		s.add(from, row, -1)
		s.add(labels[i], row, 1)
		s.labels[i] = labels[i]
	}
	for label, squaredNorm := range maxRemovedSquaredNorms {
		// Subtracting an outlier cancels the significant digits of the remaining sum.
		if sum := linalg.Row(s.sums, label); squaredNorm > 1e12*simd.Best().Dot(sum, sum) {
			return s.recompute(ctx, rows, labels, k)
		}
	}
	return nil
}

func (s *clusterSums) add(label int, row []float64, sign float64) {
	simd.Best().GemvT(linalg.Row(s.sums, label), row, 0, []float64{sign})
	s.sizes[label] += sign
}

func (s *clusterSums) recompute(ctx context.Context, rows *centeredRows, labels []int, k int) error {
	dims, partials := rows.matrix.Dims(), make([]clusterSums, countShards(len(labels), k))
	err := parallel.For(ctx, len(partials), func(shard int) error {
		partial, row := clusterSums{sums: linalg.NewMatrix(k, dims), sizes: make([]float64, k)}, make([]float64, dims)
		for i := shard * len(labels) / len(partials); i < (shard+1)*len(labels)/len(partials); i++ {
			if labels[i] != unassigned {
				rows.readRow(row, i)
				partial.add(labels[i], row, 1)
			}
		}
		partials[shard] = partial
		return nil
	})
	if err != nil {
		return err
	}
	*s = clusterSums{labels: slices.Clone(labels), sums: partials[0].sums, sizes: partials[0].sizes}
	for _, partial := range partials[1:] {
		floats.Add(s.sums.Data, partial.sums.Data)
		floats.Add(s.sizes, partial.sizes)
	}
	return nil
}

// moveCentroids sets each centroid to its cluster's mean, or to zero if that is empty, and returns the decrease in
// inertia.
func (s *clusterSums) moveCentroids(centroids *centroidSet) (decrease float64) {
	mean := make([]float64, s.sums.Cols)
	for label, size := range s.sizes {
		if centroid := centroids.row(label); size == 0 {
			clear(centroid)
		} else {
			floats.ScaleTo(mean, 1/size, linalg.Row(s.sums, label))
			squaredShift, _ := simd.Best().Center64(centroid, centroid, mean)
			copy(centroid, mean)
			decrease += size * squaredShift
		}
	}
	return decrease
}
