package copying

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/progress"
)

// computeMannWhitneyZ is (U − mn/2 + ½)/√(mn(m+n+1)/12), where U counts the pairs in
// which the value from a is the larger, and a tie counts half.
func computeMannWhitneyZ(a, b []float64) float64 {
	m, n := float64(len(a)), float64(len(b))
	u := floats.Sum(stats.Ranks(slices.Concat(a, b))[:len(a)]) - m*(m+1)/2
	return (u - m*n/2 + 0.5) / math.Sqrt(m*n*(m+n+1)/12)
}

func listSquaredDistances(results []knn.Neighbor) []float64 {
	squared := make([]float64, len(results))
	for i, n := range results {
		squared[i] = n.SquaredDistance
	}
	return squared
}

// maxSparseCellRows is the generated row count up to which a cell is excluded, because its z is not yet normal.
const maxSparseCellRows = 20

// computeCT returns the C_T of Meehan et al.: the mean of each cell's z, weighted by its test row count.
func (q *memorizationRequest) computeCT(
	ctx context.Context, env *estimators.Env, planner *neighbors.QueryPlanner, generated, test []knn.Neighbor,
) (float64, error) {
	uniqueRows, err := planner.UniqueRows(ctx, q.Real)
	if err != nil {
		return 0, err
	}
	model, err := kmeans.Fit(progress.Span(ctx, 0, 0.5), uniqueRows.Matrix, q.Cells, q.NewRandom("cells"))
	if err != nil {
		return 0, err
	}
	cells := partition{planner: planner, real: q.Real, model: model, cells: make([]*dataset.Matrix, model.K)}
	generatedDistances, err := cells.computeDistances(progress.Span(ctx, 0.5, 0.75), q.Generated, generated)
	if err != nil {
		return 0, err
	}
	testDistances, err := cells.computeDistances(progress.Span(ctx, 0.75, 1), q.Test, test)
	if err != nil {
		return 0, err
	}
	var sum, weight float64
	for c := range model.K {
		if rows := float64(len(testDistances[c])); rows > 0 && len(generatedDistances[c]) > maxSparseCellRows {
			sum += rows * computeMannWhitneyZ(generatedDistances[c], testDistances[c])
			weight += rows
		}
	}
	if weight == 0 {
		env.Warn("undefined", "c_t requires a cell with a row of test and more than %d rows of generated; "+
			"send more samples or lower cells", maxSparseCellRows)
	}
	return sum / weight, nil
}

// partition assigns the real rows to k-means cells.
type partition struct {
	planner *neighbors.QueryPlanner
	real    *dataset.Matrix
	model   *kmeans.Model
	// cells is filled lazily.
	cells []*dataset.Matrix
}

// computeDistances returns, by cell, the squared distance from each row of matrix to the nearest real row in its cell.
// Only rows whose nearest neighbor lies in another cell are searched again.
func (p partition) computeDistances(
	ctx context.Context, matrix *dataset.Matrix, nearest []knn.Neighbor,
) ([][]float64, error) {
	uniqueRows, err := p.planner.UniqueRows(ctx, matrix)
	if err != nil {
		return nil, err
	}
	labels, err := p.model.Assign(progress.Span(ctx, 0, 0), uniqueRows.Matrix)
	if err != nil {
		return nil, err
	}
	squared, crossCellRows := make([][]float64, p.model.K), make([][]int, p.model.K)
	for row, c := range labels {
		if p.model.Labels[nearest[row].Row] == c {
			squared[c] = append(squared[c], nearest[row].SquaredDistance)
		} else {
			crossCellRows[c] = append(crossCellRows[c], row)
		}
	}
	for c, rows := range crossCellRows {
		if rows == nil {
			continue
		}
		results, err := neighbors.ExecuteQuery(progress.Step(ctx, c, len(crossCellRows)), p.planner,
			neighbors.NearestQuery(matrix.SelectRows(rows), p.getCell(c), 1))
		if err != nil {
			return nil, err
		}
		squared[c] = append(squared[c], listSquaredDistances(results)...)
	}
	return squared, nil
}

func (p partition) getCell(c int) *dataset.Matrix {
	if p.cells[c] == nil {
		var rows []int
		for row, label := range p.model.Labels {
			if label == c {
				rows = append(rows, row)
			}
		}
		p.cells[c] = p.real.SelectRows(rows)
	}
	return p.cells[c]
}
