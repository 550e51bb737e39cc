package manifold

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

// levelCount is the number of equally spaced levels from 0 to 1 on each curve, as in synthcity.
const levelCount = 30

// AlphaPrecision is the α-precision and β-recall of Alaa et al. (2022), with balls around the means as supports.
func AlphaPrecision() *estimators.Estimator {
	return estimators.Define[alphaRequest, alphaResult](estimators.Info{
		Name: "alpha_precision", Version: 1, SizeSensitive: true,
		Summary: "α-precision and β-recall: fidelity and diversity over all quantiles of the distance from the mean.",
		Example: `{"real": [0, 1, 3, 7, 8], "generated": [0.4, 2.5, 3.2, 4, 6]}`,
	})
}

type alphaRequest struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The reference samples."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples."`
	estimators.Scaled
}

type alphaResult struct {
	AlphaPrecision      float64   `json:"alpha_precision" ideal:"higher" doc:"1 − the normalized deviation of alpha_precision_curve from the diagonal. A perfect model has nearly 1."`
	BetaRecall          float64   `json:"beta_recall" ideal:"higher" doc:"The same for beta_recall_curve. A perfect model has about 0.5 at equal set sizes, and a copy of real nearly 1."`
	AlphaPrecisionCurve []float64 `json:"alpha_precision_curve" doc:"For α = 0, 1/29, …, 1: the fraction of generated inside the ball around the mean of real that holds α of real."`
	BetaRecallCurve     []float64 `json:"beta_recall_curve" doc:"For β = 0, 1/29, …, 1: the fraction of real rows whose nearest generated row is no farther than their nearest real row, and among the β most central of those neighbors."`
}

func (q *alphaRequest) Resolve() error {
	return estimators.RequireRows("real", q.Real, 2, "alpha_precision")
}

func (q *alphaRequest) EstimatePeakMemory() int64 {
	return neighbors.EstimateMemory(q.Scaling, 1, q.Real, q.Generated) + 64*int64(q.Real.Rows()+q.Generated.Rows())
}

func (q *alphaRequest) Plan(workspace *estimators.Workspace) {
	neighbors.GetPlanner(workspace, q.Scaling, q.Real).
		RegisterQueries(neighbors.RadiusQuery(q.Real, 1), neighbors.NearestQuery(q.Real, q.Generated, 1))
}

func (q *alphaRequest) Estimate(ctx context.Context, env *estimators.Env) (result alphaResult, err error) {
	planner := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real)
	nearestReal, err := neighbors.ExecuteQuery(progress.Step(ctx, 0, 3), planner, neighbors.RadiusQuery(q.Real, 1))
	if err != nil {
		return result, err
	}
	nearestGenerated, err := neighbors.ExecuteQuery(progress.Span(ctx, 1.0/3, 1), planner,
		neighbors.NearestQuery(q.Real, q.Generated, 1))
	if err != nil {
		return result, err
	}
	matrices, err := scaling.FitAndApply(ctx, env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return result, err
	}
	var means [2][]float64
	for i, matrix := range matrices {
		if means[i], _, err = linalg.ColumnMoments(ctx, matrix); err != nil {
			return result, err
		}
	}
	result.AlphaPrecisionCurve, result.AlphaPrecision = computeCalibration(
		computeDistances(matrices[0], means[0]), computeDistances(matrices[1], means[0]))

	generatedRadii := computeDistances(matrices[1], means[1])
	neighborRadii, coveredRadii := make([]float64, q.Real.Rows()), make([]float64, q.Real.Rows())
	for i, neighbor := range nearestGenerated {
		neighborRadii[i], coveredRadii[i] = generatedRadii[neighbor.Row], math.Inf(1)
		if neighbor.SquaredDistance <= nearestReal[i].SquaredDistance {
			coveredRadii[i] = neighborRadii[i]
		}
	}
	result.BetaRecallCurve, result.BetaRecall = computeCalibration(neighborRadii, coveredRadii)
	return result, ctx.Err()
}

func computeDistances(matrix *dataset.Matrix, center []float64) []float64 {
	distances, buffer := make([]float64, matrix.Rows()), make([]float64, matrix.Dims())
	for i := range distances {
		squaredDistance, _ := matrix.Subtract(buffer, i, center)
		distances[i] = math.Sqrt(squaredDistance)
	}
	return distances
}

// computeCalibration returns the fraction of values that are at most each quantile of reference, and
// 1 − Σ|fraction − level| / Σ level. It sorts both arguments.
func computeCalibration(reference, values []float64) (curve []float64, score float64) {
	slices.Sort(reference)
	slices.Sort(values)
	deviation := 0.0
	for i := range levelCount {
		level := float64(i) / (levelCount - 1)
		quantile := stats.PercentileOfSorted(reference, 100*level)
		count := sort.Search(len(values), func(j int) bool { return values[j] > quantile })
		curve = append(curve, float64(count)/float64(len(values)))
		deviation += math.Abs(curve[i] - level)
	}
	return curve, max(0, 1-deviation/(levelCount/2))
}
