package knn

import (
	"context"
	"math"
	"slices"
	"sync"
)

// IsFasterThanDense reports whether s is expected to be faster than DenseLogSumExp for queries a and targets b.
func (s *SparseLogSumExp) IsFasterThanDense(ctx context.Context, a, b *Index) (bool, error) {
	if a.quantizer.Algorithm == KDTree {
		return false, nil
	}
	fraction, err := s.estimateTermFraction(ctx, a, b)
	// Relative costs of an int16 pair, a float64 pair and an exact term.
	dims := float64(a.unique.Matrix.Dims())
	filterCost, denseCost, termCost := 0.1+0.005*dims, 0.3+0.016*dims, 35+0.25*dims
	if a == b {
		filterCost /= 2 // One tile serves both directions.
	}
	if s.Nearest == nil {
		termCost *= 2 // Until the nearest target is found, negligible terms are computed too.
	}
	return filterCost+fraction*termCost < denseCost, err
}

// estimateTermFraction returns the fraction of pairs whose terms are not negligible, for a sample of the queries. Their
// nearest targets are sought among all, because those of a subsample would inflate the fraction several times.
func (s *SparseLogSumExp) estimateTermFraction(ctx context.Context, a, b *Index) (float64, error) {
	const countedTargets = 1024
	queries, panels := a.full.packSample()
	nearest := slices.Repeat([]float64{math.Inf(1)}, len(queries))
	// counted holds the distances from every step-th target to the queries.
	step := max(1, b.len()/countedTargets)
	counted := make([][tuningQueries]float64, (b.len()+step-1)/step)
	var lock sync.Mutex
	err := b.full.ForEachProductBlock(ctx, panels, tuningQueries, func(dots []int32, stride, from, to int) {
		minima := slices.Repeat([]float64{math.Inf(1)}, len(queries))
		var distances [tuningQueries]float64
		for i := from; i < to; i++ {
			for j, query := range queries {
				distances[j] = estimateDistance(&a.full.quantization[query], &b.full.quantization[i],
					dots[(i-from)*stride+j])
				if a != b || i != int(query) {
					minima[j] = fastMin(minima[j], distances[j])
				}
			}
			if i%step == 0 {
				counted[i/step] = distances
			}
		}
		lock.Lock()
		defer lock.Unlock()
		for j := range nearest {
			nearest[j] = fastMin(nearest[j], minima[j])
		}
	})
	termCount := 0
	for j := range queries {
		radius := s.computeRadius(nearest[j], b.unique.Matrix.Rows())
		for i := range counted {
			if counted[i][j] <= radius {
				termCount++
			}
		}
	}
	return float64(termCount) / float64(len(queries)*len(counted)), err
}
