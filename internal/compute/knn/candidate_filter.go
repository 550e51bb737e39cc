package knn

import (
	"math/bits"

	"github.com/genscore/genscore/internal/compute/simd"
)

// candidateFilter uses int16 lower bounds to find the pairs of a tile that may lie within the search radius.
type candidateFilter struct {
	quantizer        *Quantizer
	queries, targets *Index
	tolerance        float64

	// The loaded queries are the positions [from, to), padded to cols columns.
	from, to, cols    int
	panels            []int16
	queryTerms        simd.BoundTerms
	queryQuantization []rowQuantization

	// dots holds the coarse dot products with the targetCount targets that start at position firstTarget.
	firstTarget, targetCount int
	dots                     []int32
	// allowed, if not nil, is a bit mask of the pairs that findCandidates may return.
	allowed []uint64

	targetRadii []float32
	masks       []uint64
	// survivors lists the targets that passed the coarse filter with at least one query.
	survivors []int
	// secondStage is nil if the coarse rows already have full dimension.
	secondStage *fullDimensionFilter
	candidates  []candidate
}

// newCandidateFilter returns a filter for at most rows targets at a time.
func newCandidateFilter(queries, targets *Index, rows int) *candidateFilter {
	rows = simd.RoundUp(min(rows, targets.len()), simd.RowStep)
	cols := simd.RoundUp(min(queries.quantizer.BlockSize, queries.len()), simd.FilterStep)
	f := &candidateFilter{
		quantizer:         queries.quantizer,
		queries:           queries,
		targets:           targets,
		tolerance:         summationTolerance(queries.full.Depth),
		from:              -1,
		panels:            make([]int16, cols*queries.coarse.Depth),
		queryTerms:        newFilterTerms(cols),
		queryQuantization: make([]rowQuantization, cols),
		dots:              make([]int32, rows*cols),
		targetRadii:       make([]float32, rows),
		masks:             make([]uint64, rows*cols/64),
		survivors:         make([]int, rows),
	}
	if queries.coarse != queries.full {
		f.secondStage = newFullDimensionFilter(queries, targets, rows, cols)
	}
	return f
}

func newFilterTerms(n int) simd.BoundTerms {
	return simd.BoundTerms{Base: make([]float32, n), Scale: make([]float32, n), Radius: make([]float32, n)}
}

// loadQueries packs the queries in [from, to), unless they are already loaded.
func (f *candidateFilter) loadQueries(from, to int) {
	if from == f.from {
		return
	}
	f.from, f.to, f.cols = from, to, simd.RoundUp(to-from, simd.FilterStep)
	coarse := f.queries.coarse
	coarse.PackRows(f.panels, from, to)
	for j, point := range f.queries.points[from:to] {
		f.queryQuantization[j] = f.queries.full.quantization[point]
	}
	f.queryTerms.Base = f.queryTerms.Base[:f.cols]
	copy(f.queryTerms.Base, coarse.base[from:to])
	copy(f.queryTerms.Scale, coarse.scale[from:to])
	if f.secondStage != nil {
		f.secondStage.loadQueries(f.queries.points[from:to])
	}
}

// computeDots computes the coarse dot products of the loaded queries with the targets in [from, to).
func (f *candidateFilter) computeDots(from, to int) {
	f.firstTarget, f.targetCount = from, to-from
	f.targets.coarse.MultiplyRows(f.dots, f.cols, from, to, f.panels, f.cols)
}

func (f *candidateFilter) targetTerms() simd.BoundTerms {
	return simd.BoundTerms{
		Base: f.targets.coarse.base[f.firstTarget:][:f.targetCount], Scale: f.targets.coarse.scale[f.firstTarget:],
		Radius: f.targetRadii,
	}
}

// markLikelyNeighbors marks, for each query, the few targets of the last computeDots with the smallest lower bounds.
func (f *candidateFilter) markLikelyNeighbors(mask []uint64) {
	for i := range f.targetCount {
		f.targetRadii[i] = float32(emptyRadius)
	}
	f.quantizer.Kernels.KthLowerBound(f.dots, f.targetTerms(), f.queryTerms)
	f.quantizer.Kernels.FilterByLowerBound(mask, f.dots, f.targetTerms(), f.queryTerms)
}

// findCandidates returns the pairs of the last computeDots that may lie within the query's or the target's radius. The
// result is valid until the next call.
func (f *candidateFilter) findCandidates(queryRadii, targetRadii []float64) []candidate {
	from, products := f.firstTarget, f.dots
	f.applyCoarseFilter(queryRadii, targetRadii)
	if f.secondStage != nil && len(f.survivors) > 0 {
		products = f.secondStage.apply(f, f.targets.points[from:])
	}
	candidates := f.candidates[:0]
	for n, i := range f.survivors {
		if f.secondStage == nil {
			n = i
		}
		target, dots := &f.targets.full.quantization[f.targets.points[from+i]], products[n*f.cols:][:f.cols]
		for word, mask := range f.targetMask(i) {
			for ; mask != 0; mask &= mask - 1 {
				j := 64*word + bits.TrailingZeros64(mask)
				radius := fastMax(queryRadii[j], targetRadii[i])
				lower, upper := computeDistanceInterval(&f.queryQuantization[j], target, dots[j], f.tolerance, radius)
				if lower <= radius {
					candidates = append(candidates, candidate{
						query: int32(f.from + j), target: int32(from + i), lower: lower, upper: upper,
					})
				}
			}
		}
	}
	f.candidates = candidates
	return candidates
}

// applyCoarseFilter marks the pairs whose coarse lower bound is within a radius.
func (f *candidateFilter) applyCoarseFilter(queryRadii, targetRadii []float64) {
	count, words := f.targetCount, f.cols/64
	f.quantizer.scaleRadii(f.queryTerms.Radius, queryRadii)
	f.quantizer.scaleRadii(f.targetRadii, targetRadii)
	f.quantizer.Kernels.FilterByLowerBound(f.masks, f.dots, f.targetTerms(), f.queryTerms)
	if f.allowed != nil {
		for i, allowed := range f.allowed[:count*words] {
			f.masks[i] &= allowed
		}
	}
	loaded := ^uint64(0) >> (f.cols - (f.to - f.from))
	survivors, survivorCount := f.survivors[:count], 0
	for i := range count {
		masks, union := f.targetMask(i), uint64(0)
		masks[len(masks)-1] &= loaded
		for _, mask := range masks {
			union |= mask
		}
		survivors[survivorCount] = i
		survivorCount += int(min(union, 1)) // A branch here would be mispredicted.
	}
	f.survivors = survivors[:survivorCount]
}

func (f *candidateFilter) targetMask(target int) []uint64 {
	return f.masks[target*(f.cols/64):][:f.cols/64]
}
