// Package manifold implements the metrics that estimate a distribution's support by k-nearest-neighbor balls.
package manifold

import (
	"context"
	"fmt"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/progress"
)

// PrecisionRecall is the precision_recall metric.
func PrecisionRecall() *estimators.Estimator {
	return estimators.Define[request, Result](estimators.Info{
		Name: "precision_recall", Version: 4, SizeSensitive: true,
		Summary: "How many generated samples look real, and how much of the real data they cover.",
		Example: `{"real": [0, 1, 3, 7], "generated": [0.4, 0.6], "k": 1}`,
	})
}

type request struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The reference samples."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples."`
	K         int             `json:"k" default:"5" validate:"min=1" doc:"A sample's ball has the distance to its k-th nearest neighbor in its own set as radius."`
	Boundary  string          `json:"boundary" default:"standard" validate:"oneof=standard closed open" doc:"Whether a sample on the boundary of a ball is inside: always (closed), never (open), or as each score was published (standard)."`
	estimators.Scaled
	estimators.PerSampleOption
}

// Result is the result of PrecisionRecall.
type Result struct {
	Precision       float64    `json:"precision" ideal:"higher" doc:"The fraction of generated samples inside some real ball."`
	Recall          float64    `json:"recall" ideal:"higher" doc:"The fraction of real samples inside some generated ball."`
	Density         float64    `json:"density" ideal:"1" doc:"The mean number of real balls that contain a generated sample, divided by k."`
	Coverage        float64    `json:"coverage" ideal:"higher" doc:"The fraction of real balls with a generated sample inside."`
	PrecisionStderr float64    `json:"precision_stderr" doc:"The standard error of precision, under resampling of both sets."`
	RecallStderr    float64    `json:"recall_stderr" doc:"The standard error of recall, under resampling of both sets."`
	DensityStderr   float64    `json:"density_stderr" doc:"The standard error of density, under resampling of both sets."`
	CoverageStderr  float64    `json:"coverage_stderr" doc:"The standard error of coverage, under resampling of both sets."`
	PerSample       *perSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type perSample struct {
	GeneratedInside []bool `json:"generated_inside" doc:"Whether each generated sample is inside some real ball; the mean is precision."`
	RealCovered     []bool `json:"real_covered" doc:"Whether each real sample's ball contains a generated sample; the mean is coverage."`
	RealInside      []bool `json:"real_inside" doc:"Whether each real sample is inside some generated ball; the mean is recall."`
	sampleScores
}

func (q *request) Resolve() error {
	purpose := fmt.Sprintf("k = %d (which you can lower)", q.K)
	if err := estimators.RequireRows("real", q.Real, q.K+1, purpose); err != nil {
		return err
	}
	return estimators.RequireRows("generated", q.Generated, q.K+1, purpose)
}

func (q *request) EstimatePeakMemory() int64 {
	// The standard errors need each ball's neighbor list, and a few numbers per row.
	return neighbors.EstimateMemory(q.Scaling, q.K, q.Real, q.Generated) +
		int64(q.Real.Rows()+q.Generated.Rows())*int64(4*q.K+176)
}

func (q *request) Plan(workspace *estimators.Workspace) {
	neighbors.GetPlanner(workspace, q.Scaling, q.Real).
		RegisterQueries(neighbors.RangeCountQuery(q.Real, q.Generated, q.K),
			neighbors.RangeCountQuery(q.Generated, q.Real, q.K))
	if q.PerSample {
		neighbors.GetPlanner(workspace, q.Scaling, q.Real).RegisterQueries(q.listSampleQueries())
	}
}

func (q *request) Precompute(ctx context.Context, env *estimators.Env) error {
	planner := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real)
	_, err := neighbors.ExecuteQuery(ctx, planner, neighbors.KNNGraphQuery(q.Real, q.K))
	return err
}

func (q *request) Estimate(ctx context.Context, env *estimators.Env) (Result, error) {
	planner := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real)
	for i, matrix := range []*dataset.Matrix{q.Real, q.Generated} {
		if _, err := neighbors.ExecuteQuery(progress.Step(ctx, i, 4), planner,
			neighbors.KNNGraphQuery(matrix, q.K)); err != nil {
			return Result{}, err
		}
	}
	ctx = progress.Span(ctx, 0.5, 1)
	realBalls, err := q.queryBalls(ctx, planner, q.Real, q.Generated)
	if err != nil {
		return Result{}, err
	}
	generatedBalls, err := q.queryBalls(ctx, planner, q.Generated, q.Real)
	if err != nil {
		return Result{}, err
	}
	supportRule, densityRule := getBoundaryRules(q.Boundary)
	var r Result
	var rowFlags perSample
	rowFlags.GeneratedInside, r.Precision = supportRule.findNonzero(realBalls.ByPoint)
	rowFlags.RealInside, r.Recall = supportRule.findNonzero(generatedBalls.ByPoint)
	rowFlags.RealCovered, r.Coverage = densityRule.findNonzero(realBalls.ByCenter)
	pairs := 0
	for _, hits := range realBalls.ByPoint {
		pairs += densityRule(hits)
	}
	r.Density = float64(pairs) / float64(q.K*q.Generated.Rows())
	r.PrecisionStderr, r.RecallStderr = realBalls.computeSupportStderr(supportRule),
		generatedBalls.computeSupportStderr(supportRule)
	r.DensityStderr, r.CoverageStderr = realBalls.computeDensityStderr(densityRule),
		realBalls.computeCoverageStderr(densityRule)
	factor := env.StderrFactor(q.Real, q.Generated, nil)
	for _, stderr := range []*float64{&r.PrecisionStderr, &r.RecallStderr, &r.DensityStderr, &r.CoverageStderr} {
		*stderr *= factor
	}
	if recorder := env.GetRecorder(); recorder != nil {
		recordInfluences(recorder, realBalls, generatedBalls, supportRule, densityRule)
	}
	if q.PerSample {
		r.PerSample = &rowFlags
		r.PerSample.sampleScores, err = q.computeSampleScores(ctx, planner)
	}
	return r, err
}

func (q *request) queryBalls(
	ctx context.Context, planner *neighbors.QueryPlanner, centers, points *dataset.Matrix,
) (balls, error) {
	counts, err := neighbors.ExecuteQuery(ctx, planner, neighbors.RangeCountQuery(centers, points, q.K))
	if err != nil {
		return balls{}, err
	}
	graph, err := neighbors.ExecuteQuery(ctx, planner, neighbors.KNNGraphQuery(centers, q.K))
	if err != nil {
		return balls{}, err
	}
	uniqueRows, err := planner.UniqueRows(ctx, centers)
	if err != nil {
		return balls{}, err
	}
	return newBalls(counts, graph, uniqueRows, q.K), nil
}

// boundaryRule returns how many of a row's range-search hits count as inside.
type boundaryRule func(knn.RangeCount) int

// getBoundaryRules returns the rule for precision and recall, and the rule for density and coverage.
func getBoundaryRules(name string) (supportRule, densityRule boundaryRule) {
	closed := func(h knn.RangeCount) int { return int(h.Inside + h.Boundary + h.Coincident) }
	open := func(h knn.RangeCount) int { return int(h.Inside) }
	switch name {
	case "closed":
		return closed, closed
	case "open":
		return open, open
	default:
		return closed, func(h knn.RangeCount) int { return int(h.Inside + h.Coincident) }
	}
}

func (inside boundaryRule) countAll(hits []knn.RangeCount) []int {
	counts := make([]int, len(hits))
	for i, h := range hits {
		counts[i] = inside(h)
	}
	return counts
}

// findNonzero returns which rows have a hit, and their fraction.
func (inside boundaryRule) findNonzero(hits []knn.RangeCount) (flags []bool, fraction float64) {
	flags = make([]bool, len(hits))
	for i, h := range hits {
		if flags[i] = inside(h) > 0; flags[i] {
			fraction++
		}
	}
	return flags, fraction / float64(len(hits))
}
