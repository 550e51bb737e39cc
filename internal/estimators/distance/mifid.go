package distance

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// torchmetrics adds mifidDivisorOffset to the divisor, and returns 0 for a Fréchet distance up to mifidMinFrechet.
const mifidDivisorOffset, mifidMinFrechet = 1e-14, 1e-8

// MiFID is the memorization-informed Fréchet distance of Bai et al. (2021), as torchmetrics computes it.
func MiFID() *estimators.Estimator {
	return estimators.Define[mifidRequest, mifidResult](estimators.Info{
		Name: "mifid", Version: 2, SizeSensitive: true, PublishedUnscaled: true,
		Summary: "Memorization-informed FID: the Fréchet distance, penalized if real rows have near copies in " +
			"generated.",
		Example: `{"real":[[0,1],[1,3],[2,2],[4,5],[3,1]],"generated":[[1,1],[2,3],[-3,3],[4,-3]]}`,
	})
}

type mifidRequest struct {
	twoSampleInputs
	CosineThreshold float64 `json:"cosine_threshold" default:"0.1" validate:"gt=0,max=1" doc:"The cosine_distance below which the penalty applies."`
	estimators.Scaled
}

type mifidResult struct {
	Distance        float64 `json:"distance" ideal:"lower" doc:"frechet_distance, divided by cosine_distance if that is below cosine_threshold."`
	FrechetDistance float64 `json:"frechet_distance" ideal:"lower" doc:"The distance of the metric frechet."`
	CosineDistance  float64 `json:"cosine_distance" doc:"The mean over real rows of the minimum of 1 − |cosine| over generated rows."`
}

func (q *mifidRequest) newFrechetRequest() *frechetRequest {
	return &frechetRequest{Real: q.Real, Generated: q.Generated, Scaled: q.Scaled}
}

func (q *mifidRequest) Resolve() error { return q.newFrechetRequest().Resolve() }

func (q *mifidRequest) EstimatePeakMemory() int64 {
	// The search holds real and two signs of generated, normalized and in float64.
	directions := []*dataset.Matrix{q.Real, q.Generated, q.Generated}
	return q.newFrechetRequest().EstimatePeakMemory() + neighbors.EstimateMemory(scaling.None, 1, directions...) +
		8*int64(q.Real.Rows()+2*q.Generated.Rows())*int64(q.Real.Dims())
}

func (q *mifidRequest) Estimate(ctx context.Context, env *estimators.Env) (mifidResult, error) {
	sides, err := q.newFrechetRequest().fitGaussians(progress.Span(ctx, 0, 0.4), env)
	if err != nil {
		return mifidResult{}, err
	}
	terms, err := computeFrechetTerms(progress.Span(ctx, 0.4, 0.7), sides[0], sides[1], false)
	if err != nil {
		return mifidResult{}, err
	}
	result := mifidResult{FrechetDistance: terms.getDistance()}
	if result.CosineDistance, err = q.computeCosineDistance(progress.Span(ctx, 0.7, 1), env); err != nil {
		return mifidResult{}, err
	}
	switch result.Distance = result.FrechetDistance; {
	case result.FrechetDistance <= mifidMinFrechet && result.CosineDistance < q.CosineThreshold:
		result.Distance = 0
		env.Warn("exact_copy", "mifid is 0 by definition because frechet_distance is at most %g, although generated "+
			"may be a copy of real (cosine_distance is %.3g); see memorization", mifidMinFrechet, result.CosineDistance)
	case result.CosineDistance < q.CosineThreshold:
		result.Distance /= result.CosineDistance + mifidDivisorOffset
	}
	return result, nil
}

// computeCosineDistance searches unit vectors, for which 1 − |cos(x, y)| is the smaller of ‖x ∓ y‖²/2.
func (q *mifidRequest) computeCosineDistance(ctx context.Context, env *estimators.Env) (float64, error) {
	matrices, err := scaling.FitAndApply(ctx, env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return 0, err
	}
	queries, targets := normalizeNonzeroRows(matrices[0]), normalizeNonzeroRows(matrices[1])
	for i, values := range [][]float64{queries, targets} {
		if len(values) == 0 {
			return 0, problem.New(problem.Undefined, inputNames[i],
				"all rows are zeros after scaling, so mifid has no cosines; send the features themselves")
		}
	}
	// Without negative values no cosine is negative, which halves the search.
	if floats.Min(queries) < 0 || floats.Min(targets) < 0 {
		targets = slices.Concat(targets, targets)
		floats.Scale(-1, targets[len(targets)/2:])
	}
	dims := q.Real.Dims()
	own, other := dataset.New(len(queries)/dims, dims, queries), dataset.New(len(targets)/dims, dims, targets)
	// A private workspace releases the normalized copies and their indexes when the metric returns.
	planner := neighbors.GetPlanner(estimators.NewWorkspace(nil), scaling.None, own)
	nearest, err := neighbors.ExecuteQuery(ctx, planner, neighbors.NearestQuery(own, other, 1))
	sum := 0.0
	for _, neighbor := range nearest {
		sum += neighbor.SquaredDistance / 2
	}
	return sum / float64(own.Rows()), err
}

// normalizeNonzeroRows returns the rows that are not all zeros at unit length, in row-major order.
func normalizeNonzeroRows(matrix *dataset.Matrix) []float64 {
	values, length := hugepage.Make[float64](matrix.Rows()*matrix.Dims()), 0
	for i := range matrix.Rows() {
		if linalg.CopyUnitRow(values[length:], matrix, i) {
			length += matrix.Dims()
		}
	}
	return values[:length]
}
