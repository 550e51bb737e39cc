package distance

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/compute/sliced"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

// SlicedWasserstein is √(mean over random unit directions θ of W₂²(θ·real, θ·generated)).
func SlicedWasserstein() *estimators.Estimator {
	return estimators.Define[slicedRequest, slicedResult](estimators.Info{
		Name: "sliced_wasserstein", Version: 3,
		Summary: "Root mean square of the 2-Wasserstein distance between the sets along random directions.",
		Example: `{"real":[[0,1],[1,3],[2,2],[4,5]],"generated":[[1,1],[2,2],[3,3]]}`,
	})
}

type slicedRequest struct {
	twoSampleInputs
	Projections int `json:"projections" default:"1000" validate:"min=1" doc:"The number of random directions."`
	estimators.Scaled
	estimators.Seeded
}

type slicedResult struct {
	Distance float64 `json:"distance" ideal:"lower" doc:"The root of the mean squared distance over the directions, in the samples' units."`
}

func (q *slicedRequest) EstimatePeakMemory() int64 {
	return scaling.EstimateMemory(q.Scaling, q.Real, q.Generated) +
		sliced.EstimateMemory(q.Real, q.Generated, q.Projections)
}

func (q *slicedRequest) Estimate(ctx context.Context, env *estimators.Env) (slicedResult, error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return slicedResult{}, err
	}
	newRandom := func() *rand.Rand { return q.NewRandom("sliced_wasserstein") }
	meanSquare, err := sliced.MeanSquaredWasserstein(ctx, matrices[0], matrices[1], q.Projections, newRandom)
	return slicedResult{Distance: math.Sqrt(meanSquare)}, err
}
