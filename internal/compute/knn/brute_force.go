package knn

import (
	"math"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
)

// emptyRadius is the search radius of a query that needs no candidates.
var emptyRadius = math.Inf(-1)

// lowBitsMask returns a mask with the lowest count bits set.
func lowBitsMask(count int) uint32 { return math.MaxUint32 >> (simd.Lanes - count) }

// packPanel transposes row-major points into the panel layout of the exact distance kernel.
func packPanel(kernels *simd.Implementation, packed, points []float64) {
	dims := len(packed) / simd.Lanes
	kernels.Transpose(packed, simd.Lanes, points, dims, len(points)/dims, dims)
}

// exactPanel computes exact distances between up to simd.Lanes queries and as many targets.
type exactPanel struct {
	kernels      *simd.Implementation
	packed, rows []float64
	distances    [simd.Lanes * simd.Lanes]float64
	masks        [simd.Lanes]uint32
	radii        [simd.Lanes]float64
}

func newExactPanel(kernels *simd.Implementation, dims int) *exactPanel {
	return &exactPanel{
		kernels: kernels, packed: make([]float64, simd.Lanes*dims), rows: make([]float64, simd.Lanes*dims),
	}
}

func (p *exactPanel) loadQueries(matrix *dataset.Matrix, queries []int32) {
	packPanel(p.kernels, p.packed, p.gatherRows(matrix, queries))
}

// gatherRows copies rows into a row-major buffer that is valid until the next call.
func (p *exactPanel) gatherRows(matrix *dataset.Matrix, rows []int32) []float64 {
	for i, row := range rows {
		matrix.CopyRow(p.rows[i*matrix.Dims():], int(row))
	}
	return p.rows[:len(rows)*matrix.Dims()]
}

// computeDistances returns a row of squared distances for each target.
func (p *exactPanel) computeDistances(matrix *dataset.Matrix, targets []int32) []float64 {
	p.kernels.SquaredDistances(&p.distances, &p.masks, lowBitsMask(len(targets)), p.gatherRows(matrix, targets),
		p.packed,
		&p.radii)
	return p.distances[:len(targets)*simd.Lanes]
}
