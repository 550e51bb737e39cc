// Package copying implements the metrics that are based on each sample's nearest neighbor. Unlike a distance between
// distributions, they distinguish a copy from a good sample.
package copying

import (
	"context"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/progress"
)

// C2ST is the c2st metric.
func C2ST() *estimators.Estimator {
	return estimators.Define[c2stRequest, c2stResult](estimators.Info{
		Name: "c2st", Version: 3, SizeSensitive: true,
		Summary: "How well a nearest-neighbor classifier distinguishes generated samples from real ones.",
		Example: `{"real": [0, 1, 3, 7], "generated": [0.4, 0.6, 6]}`,
	})
}

type c2stRequest struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The reference samples."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples."`
	estimators.Scaled
	estimators.PerSampleOption
}

type c2stResult struct {
	Accuracy          float64        `json:"accuracy" ideal:"0.5" doc:"The mean of real_accuracy and generated_accuracy. Above chance the sets differ; below it the model copies."`
	AccuracyStderr    float64        `json:"accuracy_stderr" doc:"The standard error of accuracy, under resampling of both sets."`
	RealAccuracy      float64        `json:"real_accuracy" doc:"The fraction of real samples whose nearest other sample is real. A tie counts half."`
	GeneratedAccuracy float64        `json:"generated_accuracy" doc:"The fraction of generated samples whose nearest other sample is generated."`
	Chance            float64        `json:"chance" doc:"The mean accuracy of two sets of these sizes from one distribution, just under 0.5."`
	PerSample         *c2stPerSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type c2stPerSample struct {
	RealCorrect      []float64 `json:"real_correct" doc:"For each real sample: 1 if it is classified correctly, 0 if not, and 0.5 on a tie."`
	GeneratedCorrect []float64 `json:"generated_correct" doc:"The same for each generated sample."`
}

func (q *c2stRequest) Resolve() error {
	const purpose = "leave-one-out classification"
	if err := estimators.RequireRows("real", q.Real, 2, purpose); err != nil {
		return err
	}
	return estimators.RequireRows("generated", q.Generated, 2, purpose)
}

func (q *c2stRequest) EstimatePeakMemory() int64 {
	rows := q.Real.Rows() + q.Generated.Rows()
	return neighbors.EstimateMemory(q.Scaling, 1, q.Real, q.Generated) + knn.EstimateKthNeighborMemory(rows, 2) +
		80*int64(rows)
}

func (q *c2stRequest) listQueries() []neighborQuery {
	return []neighborQuery{
		neighbors.RadiusQuery(q.Real, 1), neighbors.RadiusQuery(q.Generated, 1),
		neighbors.NearestQuery(q.Real, q.Generated, 1), neighbors.NearestQuery(q.Generated, q.Real, 1),
		// The standard error needs the second-nearest neighbors, which come from the same scans.
		neighbors.RadiusQuery(q.Real, 2), neighbors.RadiusQuery(q.Generated, 2),
		neighbors.NearestQuery(q.Real, q.Generated, 2), neighbors.NearestQuery(q.Generated, q.Real, 2),
	}
}

func (q *c2stRequest) Plan(workspace *estimators.Workspace) {
	registerQueries(neighbors.GetPlanner(workspace, q.Scaling, q.Real), q.listQueries())
}

func (q *c2stRequest) Estimate(ctx context.Context, env *estimators.Env) (c2stResult, error) {
	results, err := executeQueries(ctx, neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real), q.listQueries())
	if err != nil {
		return c2stResult{}, err
	}

	var sides [2]neighborPairs
	for i := range sides {
		sides[i] = neighborPairs{
			own: [2][]knn.Neighbor{results[i], results[4+i]}, other: [2][]knn.Neighbor{results[2+i], results[6+i]},
		}
	}
	rowScores := c2stPerSample{RealCorrect: sides[0].classifyRows(), GeneratedCorrect: sides[1].classifyRows()}
	rows := float64(q.Real.Rows() + q.Generated.Rows())
	stderr, influences := computeAccuracyStderr(sides)
	if recorder := env.GetRecorder(); recorder != nil {
		recorder.Fields["accuracy"] = influences
	}
	r := c2stResult{
		RealAccuracy: stats.Mean(rowScores.RealCorrect), GeneratedAccuracy: stats.Mean(rowScores.GeneratedCorrect),
		AccuracyStderr: stderr * env.StderrFactor(q.Real, q.Generated, nil),
		Chance:         (rows - 2) / (rows - 1) / 2,
	}
	r.Accuracy = (r.RealAccuracy + r.GeneratedAccuracy) / 2
	if q.PerSample {
		r.PerSample = &rowScores
	}
	return r, nil
}

type neighborQuery = neighbors.Query[[]knn.Neighbor]

func registerQueries(planner *neighbors.QueryPlanner, queries []neighborQuery) {
	for _, query := range queries {
		planner.RegisterQueries(query)
	}
}

// executeQueries reports progress for the first three queries, which start the scans that answer the rest.
func executeQueries(
	ctx context.Context, planner *neighbors.QueryPlanner, queries []neighborQuery,
) (results [][]knn.Neighbor, err error) {
	scanCount := min(len(queries), 3)
	results = make([][]knn.Neighbor, len(queries))
	for i, query := range queries {
		if results[i], err = neighbors.ExecuteQuery(progress.Step(ctx, min(i, scanCount-1), scanCount), planner,
			query); err != nil {
			return nil, err
		}
	}
	return results, nil
}
