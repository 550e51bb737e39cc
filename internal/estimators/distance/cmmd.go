package distance

import (
	"context"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

// The constants with which CMMD is published.
const cmmdBandwidth, cmmdScale = 10, 1000.0

// CMMD is 1000 times the biased MMD at bandwidth 10.
func CMMD() *estimators.Estimator {
	return estimators.Define[cmmdRequest, cmmdResult](estimators.Info{
		Name: "cmmd", Version: 4,
		Summary: "Gaussian-kernel distance with fixed constants: CMMD, when the rows are unit-length CLIP " +
			"embeddings.",
		PublishedUnscaled: true,
		Example:           `{"real":[[1,0],[0.6,0.8],[0,1]],"generated":[[0.8,0.6],[0.6,0.8]]}`,
	})
}

type cmmdRequest struct {
	twoSampleInputs
	estimators.Scaled
}

type cmmdResult struct {
	Distance float64 `json:"distance" ideal:"lower" doc:"1000 times the biased squared discrepancy at bandwidth 10."`
}

func (q *cmmdRequest) EstimatePeakMemory() int64 {
	return scaling.EstimateMemory(q.Scaling, q.listMatrices()...) +
		estimateGaussianMMDMemory(q.Real.Rows(), q.Generated.Rows(), q.Real.Dims())
}

func (q *cmmdRequest) Estimate(ctx context.Context, env *estimators.Env) (cmmdResult, error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return cmmdResult{}, err
	}
	results, _, err := newGaussianMMDEstimator(cmmdBandwidth, matrices, true, 1/cmmdScale).withDeduplication(env).
		estimate(ctx, env)
	return cmmdResult{Distance: cmmdScale * computeMeanDistance(results)}, err
}
