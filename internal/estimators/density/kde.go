package density

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// kde is the density p(x) = (1/n) Σ N(x; yᵢ, h²I) over the scaled rows y of fitted.
type kde struct {
	planner           *neighbors.QueryPlanner
	fitted            *dataset.Matrix
	bandwidthResolver neighbors.Bandwidth

	// The following fields are set by fit.
	uniqueRows *knn.UniqueRows
	bandwidth  float64
	// logPeak is the log density of one kernel at its center, in the input's units.
	logPeak float64
}

// newKDE returns an unfitted density. name is the input name of fitted, for error messages.
func newKDE(
	workspace *estimators.Workspace, name string, fitted *dataset.Matrix, scaling string, bandwidth Bandwidth,
) *kde {
	planner := neighbors.GetPlanner(workspace, scaling, fitted)
	return &kde{
		planner: planner, fitted: fitted,
		bandwidthResolver: bandwidth.newResolver(workspace, planner, scaling, name, fitted),
	}
}

func estimateKDEMemory(scaling string, matrices ...*dataset.Matrix) int64 {
	bytes := neighbors.EstimateMemory(scaling, 1, matrices...) + estimateHistogramMemory(matrices[0].Rows())
	for _, matrix := range matrices {
		if matrix != nil {
			bytes += knn.EstimateLogSumExpMemory(matrix.Rows(), matrix.Dims())
		}
	}
	return bytes
}

func (k *kde) fit(ctx context.Context) (err error) {
	if k.uniqueRows, err = k.planner.UniqueRows(ctx, k.fitted); err != nil {
		return err
	}
	if k.bandwidth, err = k.bandwidthResolver.Resolve(ctx); err != nil {
		return err
	}
	k.logPeak, err = k.planner.ComputeLogPeak(ctx, k.bandwidth)
	return err
}

// evaluationSet holds the rows at which the density is evaluated.
type evaluationSet struct {
	matrix *dataset.Matrix
	// isFitted marks the fitted rows. leaveOut excludes each row and its duplicates from its own density.
	isFitted, leaveOut bool
}

func (k *kde) newQuery(v evaluationSet) neighbors.Query[[]float64] {
	if v.isFitted {
		return neighbors.LeaveOneOutLogSumExpQuery(k.fitted, k.bandwidthResolver)
	}
	return neighbors.LogSumExpQuery(v.matrix, k.fitted, k.bandwidthResolver)
}

func (k *kde) multiplicity(row int) float64 {
	return float64(k.uniqueRows.Multiplicities[k.uniqueRows.PointOfRow[row]])
}

// normalize converts a row's log kernel sum to its log density.
func (k *kde) normalize(v evaluationSet, row int, logSum float64) float64 {
	count := float64(k.fitted.Rows())
	if v.leaveOut {
		count -= k.multiplicity(row)
	}
	return logSum - math.Log(count) + k.logPeak
}

// computeLogDensities is accurate to knn.LogSumExpTolerance × max(1, |log density|).
func (k *kde) computeLogDensities(ctx context.Context, v evaluationSet) ([]float64, error) {
	sums, err := neighbors.ExecuteQuery(ctx, k.planner, k.newQuery(v))
	if err != nil {
		return nil, err
	}
	logs := make([]float64, len(sums))
	for row, sum := range sums {
		if v.isFitted && !v.leaveOut {
			// Each duplicate contributes 1 and every other row at most 1, so this cannot overflow.
			sum = math.Log(k.multiplicity(row) + math.Exp(sum))
		}
		logs[row] = k.normalize(v, row, sum)
	}
	return logs, nil
}

// refine recomputes at full float64 precision the logs that may lie in [low, high].
func (k *kde) refine(ctx context.Context, v evaluationSet, logs []float64, low, high float64) error {
	margin := 4*knn.LogSumExpTolerance*(max(math.Abs(low), math.Abs(high))+math.Log1p(float64(k.fitted.Rows()))) +
		1e-14*math.Abs(k.logPeak)
	var rows []int
	for row, value := range logs {
		if value >= low-margin && value <= high+margin {
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return nil
	}
	sums, err := k.planner.ComputePreciseLogSumExp(ctx, v.matrix, rows, k.fitted, k.bandwidth, v.leaveOut)
	for i, sum := range sums {
		logs[rows[i]] = k.normalize(v, rows[i], sum)
	}
	return err
}

type kdeModel struct{}

// maxDefaultFitRows is the maximum number of fitted rows for which fit_mean is computed without score_fit.
const maxDefaultFitRows = 2000

func (kdeModel) resolve(input, resolved *likelihoodRequest) error {
	if input.Generated == nil {
		return problem.New(problem.Invalid, "generated",
			"is missing, and the model kde is fitted to it; send the model's samples, or choose another model")
	}
	resolved.Generated, resolved.Bandwidth, resolved.Scaled = input.Generated, input.Bandwidth, input.Scaled
	resolved.ScoreFit = input.ScoreFit || input.Generated.Rows() <= maxDefaultFitRows
	return nil
}

func (kdeModel) estimateMemory(q *likelihoodRequest) int64 {
	return estimateKDEMemory(q.Scaling, q.Generated, q.Real, q.Test)
}

func (kdeModel) getEvaluationSets(workspace *estimators.Workspace, q *likelihoodRequest) (*kde, []evaluationSet) {
	_, scored := q.getScoredInput()
	evaluationSets := []evaluationSet{{matrix: scored}}
	if q.ScoreFit {
		evaluationSets = append(evaluationSets, evaluationSet{matrix: q.Generated, isFitted: true})
	}
	return newKDE(workspace, "generated", q.Generated, q.Scaling, q.Bandwidth), evaluationSets
}

func (m kdeModel) plan(workspace *estimators.Workspace, q *likelihoodRequest) {
	k, evaluationSets := m.getEvaluationSets(workspace, q)
	k.registerQueries(evaluationSets)
	if workspace.GetRecorder() != nil {
		for _, query := range k.listNeighborQueries(evaluationSets[0]) {
			k.planner.RegisterQueries(query)
		}
	}
}

func (k *kde) registerQueries(evaluationSets []evaluationSet) {
	for _, v := range evaluationSets {
		k.planner.RegisterQueries(k.newQuery(v))
	}
}

// evaluate fits the density and returns the log densities of each evaluation set.
func (k *kde) evaluate(ctx context.Context, evaluationSets []evaluationSet) ([][]float64, error) {
	fitStepCount := len(k.bandwidthResolver.Dependencies)
	steps := fitStepCount + len(evaluationSets)
	if err := k.fit(progress.Span(ctx, 0, float64(fitStepCount)/float64(steps))); err != nil {
		return nil, err
	}
	logs := make([][]float64, len(evaluationSets))
	for i, v := range evaluationSets {
		var err error
		if logs[i], err = k.computeLogDensities(progress.Step(ctx, fitStepCount+i, steps), v); err != nil {
			return nil, err
		}
	}
	return logs, nil
}

func (m kdeModel) computeLogDensities(
	ctx context.Context, env *estimators.Env, q *likelihoodRequest, r *likelihoodResult,
) ([]float64, error) {
	k, evaluationSets := m.getEvaluationSets(q.prepareKDEWorkspace(ctx, env), q)
	logs, err := k.evaluate(ctx, evaluationSets)
	if err != nil {
		return nil, err
	}
	if r.Bandwidth = k.bandwidth; q.ScoreFit {
		r.FitMean = new(stats.Mean(logs[1]))
	}
	if recorder := env.GetRecorder(); recorder != nil {
		recorder.Fields["mean"], err = k.computeInfluences(progress.Span(ctx, 1, 1), q, evaluationSets[0], logs[0])
	}
	return logs[0], err
}
