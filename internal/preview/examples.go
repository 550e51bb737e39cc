package preview

import (
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// MaxExampleCount bounds each list of Examples.
const MaxExampleCount = 12

// Examples are the rows that best show each kind of fault, the worst first.
type Examples struct {
	// Copies are the generated rows with the lowest Ratio.
	Copies []ExamplePair `json:"copies"`
	// Outliers are the generated rows with the greatest Distance.
	Outliers []ExamplePair `json:"outliers"`
	// Uncovered are the real rows with the greatest Ratio over 1. For them, Ratio divides by the k-NN radius.
	Uncovered []ExamplePair `json:"uncovered"`
}

// ExamplePair is a row and its nearest row in the other set.
type ExamplePair struct {
	Generated int     `json:"generated"`
	Real      int     `json:"real"`
	Distance  float64 `json:"distance"`
	// Ratio is Distance over the distance from the real row to its nearest distinct neighbor.
	Ratio float64 `json:"ratio"`
}

// DefineExamples returns the task that selects Examples. The standard report makes all of its queries anyway.
// No registry lists it.
func DefineExamples() *estimators.Estimator {
	return estimators.Define[examplesRequest, Examples](estimators.Info{Name: "preview_examples", Version: 1})
}

type examplesRequest struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required"`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required"`
	K         int             `json:"k" default:"5" validate:"min=1"`
	estimators.Scaled
}

func (q *examplesRequest) Resolve() error {
	q.K = min(q.K, q.Real.Rows()-1)
	return estimators.RequireRows(estimators.Real, q.Real, 2, "the distance between real rows")
}

func (q *examplesRequest) EstimatePeakMemory() int64 {
	const bytesPerRow = 64
	rowCount := int64(q.Real.Rows() + q.Generated.Rows())
	return neighbors.EstimateMemory(q.Scaling, q.K, q.Real, q.Generated) + bytesPerRow*rowCount
}

func (q *examplesRequest) listQueries() [4]neighbors.Query[[]knn.Neighbor] {
	return [4]neighbors.Query[[]knn.Neighbor]{
		neighbors.NearestQuery(q.Generated, q.Real, 1), neighbors.DistinctNeighborQuery(q.Real, 1),
		neighbors.NearestQuery(q.Real, q.Generated, 1), neighbors.RadiusQuery(q.Real, q.K),
	}
}

func (q *examplesRequest) Plan(workspace *estimators.Workspace) {
	for _, query := range q.listQueries() {
		neighbors.GetPlanner(workspace, q.Scaling, q.Real).RegisterQueries(query)
	}
}

func (q *examplesRequest) Estimate(ctx context.Context, env *estimators.Env) (examples Examples, err error) {
	planner := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real)
	var results [4][]knn.Neighbor
	for i, query := range q.listQueries() {
		if results[i], err = neighbors.ExecuteQuery(progress.Step(ctx, i, len(results)), planner, query); err != nil {
			return examples, err
		}
	}
	nearestReal, gaps, nearestGenerated, radii := results[0], results[1], results[2], results[3]
	if gaps[0].Row < 0 {
		return examples, problem.New(problem.Undefined, estimators.Real, "has no two distinct rows")
	}
	byGenerated, byReal := make([]ExamplePair, len(nearestReal)), make([]ExamplePair, len(nearestGenerated))
	for row, nearest := range nearestReal {
		byGenerated[row] = newExamplePair(row, int(nearest.Row), nearest, gaps[nearest.Row])
	}
	for row, nearest := range nearestGenerated {
		byReal[row] = newExamplePair(int(nearest.Row), row, nearest, radii[row])
	}
	return Examples{
		Copies:    selectLowest(byGenerated, math.Inf(1), func(p ExamplePair) float64 { return p.Ratio }),
		Outliers:  selectLowest(byGenerated, 0, func(p ExamplePair) float64 { return -p.Distance }),
		Uncovered: selectLowest(byReal, -1, func(p ExamplePair) float64 { return -p.Ratio }),
	}, nil
}

func newExamplePair(generatedRow, realRow int, nearest, scale knn.Neighbor) ExamplePair {
	pair := ExamplePair{Generated: generatedRow, Real: realRow, Distance: math.Sqrt(nearest.SquaredDistance)}
	if nearest.SquaredDistance > 0 {
		pair.Ratio = math.Sqrt(nearest.SquaredDistance / scale.SquaredDistance)
	}
	return pair
}

// selectLowest returns the pairs with the lowest keys under keyLimit. It skips repeats of a row, which have the same
// nearest row at the same distance, so that a collapsed model does not fill the list with one sample.
func selectLowest(pairs []ExamplePair, keyLimit float64, getKey func(ExamplePair) float64) []ExamplePair {
	keys := make([]float64, len(pairs))
	for i, pair := range pairs {
		keys[i] = getKey(pair)
	}
	selected := []ExamplePair{}
	for _, i := range new(stats.Sorter).Order(keys) {
		if keys[i] >= keyLimit || len(selected) == MaxExampleCount {
			break
		}
		isRepeat := func(other ExamplePair) bool {
			return other.Distance == pairs[i].Distance &&
				(other.Real == pairs[i].Real || other.Generated == pairs[i].Generated)
		}
		if !slices.ContainsFunc(selected, isRepeat) {
			selected = append(selected, pairs[i])
		}
	}
	return selected
}
