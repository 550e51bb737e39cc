package neighbors

import (
	"slices"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/dataset"
)

// SizeBytes returns the memory that the registered queries share. It is included in each metric's own bound.
func (p *QueryPlanner) SizeBytes() int64 {
	matrices := listDistinctMatrices(p.registered)
	return EstimateMemory(p.scaling, 0, matrices...) - estimateResultMemory(matrices)
}

func listDistinctMatrices(queries []*querySpec) (matrices []*dataset.Matrix) {
	for _, q := range queries {
		for _, matrix := range q.listMatrices() {
			if !slices.ContainsFunc(matrices, func(other *dataset.Matrix) bool { return other.ID() == matrix.ID() }) {
				matrices = append(matrices, matrix)
			}
		}
	}
	return matrices
}

// estimateResultMemory returns the part of EstimateMemory that holds query results, which metrics do not share.
func estimateResultMemory(matrices []*dataset.Matrix) (bytes int64) {
	for _, matrix := range matrices {
		bytes += knn.EstimateKthNeighborMemory(matrix.Rows(), 0)
	}
	return bytes
}
