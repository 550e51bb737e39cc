package kmeans

import (
	"context"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

// FitFromRandomRows runs Lloyd's algorithm from k rows drawn uniformly (Forgy initialization), startCount times, and
// returns the clustering of lowest inertia. Unlike Fit, it places centroids in proportion to the density, as faiss
// does. It requires 1 ≤ k ≤ matrix.Rows(), and may return fewer than k clusters.
func FitFromRandomRows(
	ctx context.Context, matrix *dataset.Matrix, k, startCount int, random *rand.Rand,
) (*Model, error) {
	rows, err := packTrainingRows(ctx, matrix)
	if err != nil {
		return nil, err
	}
	var best clustering
	for start := range startCount {
		centroids := newCentroidSet(k, matrix.Dims())
		for c, row := range random.Perm(matrix.Rows())[:k] {
			rows.readRow(centroids.row(c), row)
		}
		result, err := runLloyd(progress.Step(ctx, start, startCount), rows, centroids, maxIterations)
		if err != nil {
			return nil, err
		}
		if start == 0 || result.inertia() < best.inertia() {
			best = result
		}
	}
	return newModel(ctx, best, rows.origin)
}
