package distance

import (
	"context"
	"fmt"
	"math"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/progress"
)

// KLDivergence is the k-nearest-neighbor estimate of the Kullback–Leibler divergence:
//
//	d/n × Σ log(νᵢ/ρᵢ) + log(m/(n−1))
//
// where ρᵢ is the distance from row i to its k-th nearest neighbor in its own set of n, and νᵢ in the other set of m.
func KLDivergence() *estimators.Estimator {
	return estimators.Define[klRequest, klResult](estimators.Info{
		Name: "kl_divergence", Version: 2,
		Summary: "Kullback–Leibler divergence in both directions, from nearest-neighbor distances. For low dimensions.",
		Example: `{"real":[0,1,3,7,8],"generated":[0.4,0.6,2,2.5],"k":1}`,
	})
}

type klRequest struct {
	twoSampleInputs
	K int `json:"k" default:"5" validate:"min=1" doc:"Densities are estimated from the distance to the k-th nearest neighbor."`
	estimators.Scaled
}

type klResult struct {
	Forward float64 `json:"forward" ideal:"lower" doc:"KL(real ‖ generated) in nats, which grows when the model misses real data."`
	Reverse float64 `json:"reverse" ideal:"lower" doc:"KL(generated ‖ real) in nats, which grows when the model generates unrealistic samples."`
}

func (q *klRequest) Resolve() error {
	return q.requireRows(q.K+1, fmt.Sprintf("k = %d (which you can lower)", q.K))
}

func (q *klRequest) EstimatePeakMemory() int64 {
	return neighbors.EstimateMemory(q.Scaling, q.K, q.listMatrices()...)
}

func (q *klRequest) Plan(workspace *estimators.Workspace) {
	neighbors.GetPlanner(workspace, q.Scaling, q.Real).
		RegisterQueries(neighbors.RadiusQuery(q.Real, q.K), neighbors.RadiusQuery(q.Generated, q.K),
			neighbors.NearestQuery(q.Real, q.Generated, q.K), neighbors.NearestQuery(q.Generated, q.Real, q.K))
}

func (q *klRequest) Estimate(ctx context.Context, env *estimators.Env) (klResult, error) {
	planner, matrices := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real), q.listMatrices()
	var divergences [2]float64
	for i, field := range []string{"forward", "reverse"} {
		own, other := matrices[i], matrices[1-i]
		within, err := neighbors.ExecuteQuery(progress.Step(ctx, 3*i, 4), planner, neighbors.RadiusQuery(own, q.K))
		if err != nil {
			return klResult{}, err
		}
		across, err := neighbors.ExecuteQuery(progress.Span(ctx, 0.25, 0.75), planner,
			neighbors.NearestQuery(own, other, q.K))
		if err != nil {
			return klResult{}, err
		}
		logRatios, duplicateCount := 0.0, 0
		for row, neighbor := range within {
			if neighbor.SquaredDistance == 0 || across[row].SquaredDistance == 0 {
				duplicateCount++
			}
			logRatios += (math.Log(across[row].SquaredDistance) - math.Log(neighbor.SquaredDistance)) / 2
		}
		n := float64(own.Rows())
		divergences[i] = float64(own.Dims())*logRatios/n + math.Log(float64(other.Rows())/(n-1))
		if duplicateCount > 0 {
			divergences[i] = math.NaN()
			env.Warn("no_density", "kl_divergence has no %s: %d rows of %s have k = %d or more exact duplicates in "+
				"one of the sets, where the density is infinite; raise k, remove the duplicates, or add noise to "+
				"discrete columns", field, duplicateCount, inputNames[i], q.K)
		}
	}
	return klResult{Forward: divergences[0], Reverse: divergences[1]}, nil
}
