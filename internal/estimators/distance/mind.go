package distance

import (
	"context"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/compute/sliced"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

// mindScale × dims brings MIND to the magnitude of FID.
const mindScale = 3

// MIND is the Monge Inception Distance of Berthet et al. (2026): a scaled, squared sliced 2-Wasserstein distance.
func MIND() *estimators.Estimator {
	return estimators.Define[mindRequest, mindResult](estimators.Info{
		Name: "mind", Version: 2, SizeSensitive: true, PublishedUnscaled: true,
		Summary: "Monge Inception Distance: the squared sliced Wasserstein distance, on the scale of FID.",
		Example: `{"real":[[0,1],[1,3],[2,2],[4,5]],"generated":[[1,1],[2,2],[3,3],[3,4]]}`,
	})
}

type mindRequest struct{ slicedRequest }

type mindResult struct {
	Distance float64 `json:"distance" ideal:"lower" doc:"3 × the dimension × the mean squared distance over the directions, at equal set sizes."`
}

func (q *mindRequest) EstimatePeakMemory() int64 {
	bytes := q.slicedRequest.EstimatePeakMemory()
	if q.Real.Rows() != q.Generated.Rows() {
		bytes += 8 * int64(min(q.Real.Rows(), q.Generated.Rows())*q.Real.Dims()+q.Real.Rows()+q.Generated.Rows())
	}
	return bytes
}

func (q *mindRequest) Estimate(ctx context.Context, env *estimators.Env) (mindResult, error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return mindResult{}, err
	}
	// The published estimator subsamples the larger set, and its bias depends on both sizes.
	rowCount := min(q.Real.Rows(), q.Generated.Rows())
	for i, matrix := range matrices {
		if matrix.Rows() > rowCount {
			matrices[i] = matrix.SelectRows(q.NewRandom("mind subsample").Perm(matrix.Rows())[:rowCount])
		}
	}
	newRandom := func() *rand.Rand { return q.NewRandom("mind") }
	meanSquare, err := sliced.MeanSquaredWasserstein(ctx, matrices[0], matrices[1], q.Projections, newRandom)
	return mindResult{Distance: mindScale * float64(q.Real.Dims()) * meanSquare}, err
}
