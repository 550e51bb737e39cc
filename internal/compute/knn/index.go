package knn

import (
	"context"
	"runtime"

	"github.com/genscore/genscore/internal/compute/quantize"
	"github.com/genscore/genscore/internal/compute/simd"
)

// Index is a search index over unique rows. Nearby points share a block if the algorithm benefits from it, so a point's
// position differs from its number.
type Index struct {
	quantizer *Quantizer
	unique    *UniqueRows
	// These are indexed by position.
	points, rows, multiplicities []int32

	// tree is set for KDTree only.
	tree *kdTree
	// full is indexed by point, and is set for the other algorithms.
	full *quantizedRows
	// coarse is indexed by position, and is the input of the first filter: sketches, 7-bit codes, or full itself.
	coarse *quantizedRows
	// blockCentroids holds the mean coarse vector of each block, for PCAFiltered only.
	blockCentroids []coarseVector
}

// BuildIndex indexes the unique rows. The result is safe for concurrent use.
func (q *Quantizer) BuildIndex(ctx context.Context, unique *UniqueRows) (*Index, error) {
	index := &Index{quantizer: q, unique: unique, points: stridedIndices(unique.Len(), unique.Len())}
	var err error
	switch dims := unique.Matrix.Dims(); q.Algorithm {
	case KDTree:
		index.tree, err = buildKDTree(ctx, q.Kernels, unique, index.points)
	case Int7Filtered:
		index.full, index.coarse = q.newQuantizedRows(unique.Len(), dims), q.newInt7Rows(unique.Len(), dims)
		err = q.quantizeRows(ctx, unique.Matrix, unique.FirstRow, index.full, index.coarse)
	case ScalarQuantized, PCAFiltered:
		index.full = q.newQuantizedRows(unique.Len(), dims)
		index.coarse, err = index.full, q.quantizeRows(ctx, unique.Matrix, unique.FirstRow, index.full)
	}
	if err == nil && q.Algorithm == PCAFiltered {
		err = index.projectAndReorder(ctx)
	}
	if err != nil {
		return nil, err
	}
	index.rows = gather(unique.FirstRow, index.points)
	index.multiplicities = gather(unique.Multiplicities, index.points)
	return index, nil
}

// Quantizer returns the quantizer that built the index.
func (index *Index) Quantizer() *Quantizer { return index.quantizer }

// SizeBytes returns an upper bound on the memory in use, excluding the matrix.
func (index *Index) SizeBytes() int64 {
	return EstimateIndexMemory(index.len(), index.unique.Matrix.Dims())
}

// EstimateIndexMemory returns an upper bound in bytes for the UniqueRows and the Index of a rows×dims matrix.
func EstimateIndexMemory(rows, dims int) int64 {
	coarseBytes := 4 * limitSketchDims(dims)
	if dims > minFilteredDims {
		coarseBytes = max(coarseBytes, 56+2*quantize.RowStride(simd.Int7Depth(dims)))
	}
	perRow := 160 + 2*quantize.RowStride(dims) + coarseBytes
	if dims <= 32 {
		perRow += 16 * dims
	}
	return int64(rows+simd.RowStep) * int64(perRow)
}

func (index *Index) len() int { return len(index.points) }

func (index *Index) blockCount() int {
	return (index.len() + index.quantizer.BlockSize - 1) / index.quantizer.BlockSize
}

// blockRange returns the positions [from, to) of a block.
func (index *Index) blockRange(block int) (from, to int) {
	return block * index.quantizer.BlockSize, min(index.len(), (block+1)*index.quantizer.BlockSize)
}

// expandToRows converts values indexed by position into values indexed by matrix row.
func expandToRows[T any](index *Index, values []T) []T {
	byPoint := make([]T, len(values))
	for position, point := range index.points {
		byPoint[point] = values[position]
	}
	return gather(byPoint, index.unique.PointOfRow)
}

// EstimateScratchMemory returns an upper bound in bytes on the temporary memory of TrainQuantizer, or of one scan, for
// a rows×dims matrix.
func EstimateScratchMemory(rows, dims int) int64 {
	return int64(runtime.GOMAXPROCS(0) * min(rows+2*simd.Lanes, 512) * (8*dims + 2048))
}
