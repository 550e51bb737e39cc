package copying

import (
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// Memorization is the memorization metric.
func Memorization() *estimators.Estimator {
	return estimators.Define[memorizationRequest, MemorizationResult](estimators.Info{
		Name: "memorization", Version: 2,
		Summary: "Whether the model copies its training set, and which samples look like copies.",
		Example: `{"real": [0, 1, 10], "generated": [10.5, 4, -3], "per_sample": true}`,
	})
}

type memorizationRequest struct {
	Real        *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The samples that the model was trained on."`
	Generated   *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples."`
	Test        *dataset.Matrix `json:"test" input:"samples" doc:"Held-out real samples, which calibrate the distance of a new sample to real."`
	MaxSuspects int             `json:"max_suspects" default:"10" validate:"min=0,max=10000" doc:"The length of the list of suspects."`
	Cells       int             `json:"cells,omitzero" default:"3" validate:"min=1,max=100" doc:"With test: the k-means cells of real that c_t averages over."`
	estimators.Seeded
	estimators.Scaled
	estimators.PerSampleOption
}

// MemorizationResult is the result of Memorization.
type MemorizationResult struct {
	Authenticity float64 `json:"authenticity" ideal:"higher" doc:"The fraction of generated samples farther from their nearest real sample than its nearest distinct neighbor is. Fresh real data has about a half."`
	NearCopyRate float64 `json:"near_copy_rate" ideal:"lower" doc:"The fraction nearer than a third of that."`
	ExactCopies  int     `json:"exact_copies" ideal:"lower" doc:"The number of generated samples that equal a real one."`

	TestAuthenticity *float64 `json:"test_authenticity,omitzero" doc:"With test: its authenticity."`
	TestNearCopyRate *float64 `json:"test_near_copy_rate,omitzero" doc:"With test: its near_copy_rate."`
	TestExactCopies  *int     `json:"test_exact_copies,omitzero" doc:"With test: its exact_copies."`
	CopyZ            *float64 `json:"copy_z,omitzero" ideal:"0" doc:"With test: the Mann–Whitney z of generated against test distances to real. Copying makes it negative, and so do blur and dropped modes."`
	CT               *float64 `json:"c_t,omitzero" ideal:"0" doc:"With test: the mean of that z within the k-means cells of real."`

	Suspects  []suspect              `json:"suspects" doc:"The generated samples most like copies, by ascending ratio."`
	PerSample *memorizationPerSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type suspect struct {
	Generated int     `json:"generated" doc:"The row of generated, counted from 0."`
	Real      int     `json:"real" doc:"Its nearest row of real."`
	Distance  float64 `json:"distance" doc:"The distance between the two, after scaling."`
	Ratio     float64 `json:"ratio" doc:"That distance over the real row's distance to its nearest distinct neighbor. Under 1/3 is a near copy."`
}

type memorizationPerSample struct {
	NearestReal []int     `json:"nearest_real" doc:"Each generated sample's nearest row of real, the lowest on a tie."`
	Distance    []float64 `json:"distance" doc:"The distance to it, after scaling."`
}

func (q *memorizationRequest) Resolve() error {
	if q.Test == nil {
		q.Cells, q.Seed = 0, 0
	}
	return estimators.RequireRows("real", q.Real, 2, "the distance between real rows")
}

func (q *memorizationRequest) EstimatePeakMemory() int64 {
	bytes := neighbors.EstimateMemory(q.Scaling, 1, q.Real, q.Generated, q.Test) + 64*int64(q.Generated.Rows())
	if q.usesSubsetScan() {
		// The real rows whose spacing is needed are copied and indexed again.
		bytes += bytes/2 + q.Real.SizeBytes()/3
	}
	if q.Test != nil {
		// The cells copy and index each row again.
		bytes = 2*bytes + q.Real.SizeBytes() + q.Generated.SizeBytes() + q.Test.SizeBytes() +
			kmeans.EstimateMemory(max(q.Real.Rows(), q.Generated.Rows(), q.Test.Rows()), q.Real.Dims(), q.Cells)
	}
	return bytes
}

func (q *memorizationRequest) listQueries() []neighborQuery {
	queries := []neighborQuery{neighbors.NearestQuery(q.Generated, q.Real, 1)}
	if q.Test != nil {
		queries = append(queries, neighbors.NearestQuery(q.Test, q.Real, 1))
	}
	if !q.usesSubsetScan() {
		queries = append(queries, neighbors.DistinctNeighborQuery(q.Real, 1))
	}
	return queries
}

// usesSubsetScan reports that so few real rows can be a nearest neighbor that a full self-scan of real is wasteful.
func (q *memorizationRequest) usesSubsetScan() bool {
	queryRows := q.Generated.Rows()
	if q.Test != nil {
		queryRows += q.Test.Rows()
	}
	if q.Real.Stored {
		const expectedCallCount = 5 // They share the cached self-scan.
		queryRows *= expectedCallCount
	}
	return 3*queryRows < q.Real.Rows()
}

// findSpacings returns, by row of real, the nearest distinct neighbor of at least those rows that are in results.
func (q *memorizationRequest) findSpacings(
	ctx context.Context, planner *neighbors.QueryPlanner, results [][]knn.Neighbor,
) ([]knn.Neighbor, error) {
	if !q.usesSubsetScan() {
		return results[len(results)-1], nil
	}
	var rows []int
	for _, n := range slices.Concat(results...) {
		rows = append(rows, int(n.Row))
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)
	subset, err := planner.FindDistinctNeighbors(ctx, q.Real, rows)
	spacings := make([]knn.Neighbor, q.Real.Rows())
	for i, spacing := range subset {
		spacings[rows[i]] = spacing
	}
	return spacings, err
}

func (q *memorizationRequest) Plan(workspace *estimators.Workspace) {
	registerQueries(neighbors.GetPlanner(workspace, q.Scaling, q.Real), q.listQueries())
}

func (q *memorizationRequest) Estimate(ctx context.Context, env *estimators.Env) (r MemorizationResult, err error) {
	planner := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real)
	results, err := executeQueries(progress.Span(ctx, 0, 0.9), planner, q.listQueries())
	if err != nil {
		return r, err
	}
	spacings, err := q.findSpacings(progress.Span(ctx, 0.9, 0.9), planner, results)
	if err != nil {
		return r, err
	}
	nearest := results[0]
	if spacings[nearest[0].Row].Row < 0 {
		return r, problem.New(problem.Undefined, "real", "all its rows are the same, so there is no nearest-neighbor "+
			"distance to compare a copy with; send distinct samples")
	}

	r.Authenticity, r.NearCopyRate, r.ExactCopies = countCopies(nearest, spacings)
	r.Suspects = listSuspects(nearest, spacings, q.MaxSuspects)
	if q.PerSample {
		r.PerSample = &memorizationPerSample{
			NearestReal: make([]int, len(nearest)), Distance: make([]float64, len(nearest)),
		}
		for i, n := range nearest {
			r.PerSample.NearestReal[i], r.PerSample.Distance[i] = int(n.Row), math.Sqrt(n.SquaredDistance)
		}
	}
	if q.Test == nil {
		return r, nil
	}
	authenticity, nearCopyRate, exactCopies := countCopies(results[1], spacings)
	r.TestAuthenticity, r.TestNearCopyRate, r.TestExactCopies = &authenticity, &nearCopyRate, &exactCopies
	r.CopyZ = new(computeMannWhitneyZ(listSquaredDistances(nearest), listSquaredDistances(results[1])))
	z, err := q.computeCT(progress.Span(ctx, 0.9, 1), env, planner, nearest, results[1])
	r.CT = &z
	return r, err
}

// IsNearCopy reports whether a row's distance to its nearest real row is under a third of that row's spacing, the
// distance to its nearest distinct neighbor.
func IsNearCopy(squaredDistance, squaredSpacing float64) bool {
	return 9*squaredDistance < squaredSpacing
}

// countCopies compares each row's distance to its nearest real row with that row's spacing.
func countCopies(nearest, spacings []knn.Neighbor) (authenticity, nearCopyRate float64, exact int) {
	for _, n := range nearest {
		switch spacing := spacings[n.Row].SquaredDistance; {
		case n.SquaredDistance == 0:
			exact++
			nearCopyRate++
		case IsNearCopy(n.SquaredDistance, spacing):
			nearCopyRate++
		case n.SquaredDistance > spacing:
			authenticity++
		}
	}
	return authenticity / float64(len(nearest)), nearCopyRate / float64(len(nearest)), exact
}

// listSuspects returns the rows with the lowest ratios. Ties go to the lowest index.
func listSuspects(nearest, spacings []knn.Neighbor, maxCount int) []suspect {
	ratios := make([]float64, len(nearest))
	for i, n := range nearest {
		if n.SquaredDistance > 0 {
			ratios[i] = n.SquaredDistance / spacings[n.Row].SquaredDistance
		}
	}
	list := make([]suspect, min(maxCount, len(nearest)))
	for i, row := range new(stats.Sorter).Order(ratios)[:len(list)] {
		list[i] = suspect{
			Generated: row, Real: int(nearest[row].Row), Distance: math.Sqrt(nearest[row].SquaredDistance),
			Ratio: math.Sqrt(ratios[row]),
		}
	}
	return list
}
