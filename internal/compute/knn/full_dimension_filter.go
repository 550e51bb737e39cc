package knn

import (
	"slices"

	"github.com/genscore/genscore/internal/compute/simd"
)

// fullDimensionFilter is the second stage of a candidateFilter: it bounds the distance between the full rows of the
// pairs whose sketches passed.
type fullDimensionFilter struct {
	queries, targets        *quantizedRows
	kernels                 *simd.Implementation
	tile                    *simd.SparseTile
	queryTerms, targetTerms simd.BoundTerms
	points, dots            []int32
	masks                   []uint64
}

func newFullDimensionFilter(queries, targets *Index, batchSize, cols int) *fullDimensionFilter {
	kernels := queries.quantizer.Kernels
	return &fullDimensionFilter{
		queries: queries.full, targets: targets.full, kernels: kernels,
		tile:       kernels.NewSparseTile(simd.RoundUp(queries.full.Depth, simd.SparseDepthStep), cols),
		queryTerms: newFilterTerms(cols), targetTerms: newFilterTerms(batchSize),
		points: make([]int32, batchSize), dots: make([]int32, batchSize*cols), masks: make([]uint64, batchSize*cols/64),
	}
}

func (f *fullDimensionFilter) loadQueries(points []int32) {
	f.tile.SetColumns(f.queries.Codes, f.queries.Stride, points)
	for j, point := range points {
		f.queryTerms.Base[j], f.queryTerms.Scale[j] = f.queries.base[point], f.queries.scale[point]
	}
}

// apply clears the mask bits of the pairs that it rejects, and returns a row of full dot products for each surviving
// target. points[i] is the point of the filter's target i.
func (f *fullDimensionFilter) apply(coarse *candidateFilter, points []int32) []int32 {
	count, words := len(coarse.survivors), coarse.cols/64
	for n, i := range coarse.survivors {
		point := points[i]
		f.points[n], f.targetTerms.Base[n] = point, f.targets.base[point]
		f.targetTerms.Scale[n], f.targetTerms.Radius[n] = f.targets.scale[point], coarse.targetRadii[i]
	}
	n := 0
	for group := range slices.Chunk(coarse.survivors, simd.SparseTileRows) {
		var masks [simd.SparseTileRows][]uint64
		for row, i := range group {
			masks[row] = coarse.targetMask(i)
		}
		f.tile.Multiply(f.dots[n*coarse.cols:], coarse.cols, f.targets.Codes, f.targets.Stride, f.points[n:count],
			masks[:len(group)])
		n += len(group)
	}
	f.kernels.FilterByLowerBound(f.masks, f.dots,
		simd.BoundTerms{Base: f.targetTerms.Base[:count], Scale: f.targetTerms.Scale, Radius: f.targetTerms.Radius},
		simd.BoundTerms{
			Base: f.queryTerms.Base[:coarse.cols], Scale: f.queryTerms.Scale, Radius: coarse.queryTerms.Radius,
		})
	for n, i := range coarse.survivors {
		masks := coarse.targetMask(i)
		for word, mask := range f.masks[n*words:][:words] {
			masks[word] &= mask
		}
	}
	return f.dots
}
