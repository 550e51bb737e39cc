package neighbors

import (
	"context"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/dataset"
)

// FindDistinctNeighbors returns the result of DistinctNeighborQuery(matrix, 1) for the given rows only. A query on
// matrix must be registered first.
func (p *QueryPlanner) FindDistinctNeighbors(
	ctx context.Context, matrix *dataset.Matrix, rows []int,
) ([]knn.Neighbor, error) {
	// Each row's first neighbor is itself.
	handler := &knn.KthNeighborSearch{K: 2, CountDuplicatesOnce: true}
	if err := p.scanRows(ctx, matrix, rows, matrix, handler); err != nil {
		return nil, err
	}
	return handler.ResultsByRow(), nil
}

// scanRows scans the given rows of own against other. The scan is neither shared nor cached.
func (p *QueryPlanner) scanRows(
	ctx context.Context, own *dataset.Matrix, rows []int, other *dataset.Matrix, handler knn.ResultHandler,
) error {
	_, b, err := p.getIndexPair(ctx, other, nil)
	if err != nil {
		return err
	}
	whole, err := p.UniqueRows(ctx, own)
	if err != nil {
		return err
	}
	part, err := knn.FindUniqueRows(ctx, whole.Matrix.SelectRows(rows))
	if err != nil {
		return err
	}
	a, err := b.Quantizer().BuildIndex(ctx, part)
	if err != nil {
		return err
	}
	return knn.Scan(ctx, a, b, []knn.ResultHandler{handler}, nil)
}
