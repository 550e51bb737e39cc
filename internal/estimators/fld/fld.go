// Package fld implements the feature likelihood divergence of Jiralerspong et al. (2023).
package fld

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// As published, at most maxCenters generated rows are used, and scores are scoreScale × nats per dimension.
	maxCenters, scoreScale = 10_000, 100
	// maxStandardizedValue keeps squared distances within the range of float32.
	maxStandardizedValue = 1e15
	// A score above collapsedScore indicates Gaussians that have collapsed onto real rows; its magnitude is arbitrary.
	collapsedScore = 1000
)

// FLD is the fld metric.
func FLD() *estimators.Estimator {
	return estimators.Define[request, result](estimators.Info{
		Name: "fld", Version: 3,
		Summary: "Feature likelihood divergence: one score that worsens with poor samples, missing variety and " +
			"copying.",
		Example: `{"real":[[0,1],[1,3],[2,2],[4,5],[3,1],[5,4],[1,0],[2,4]],"generated":[[1,1],[2,3],[3,3],[4,3]],` +
			`"test":[[1,2],[2,1],[3,4],[4,4]]}`,
	})
}

type request struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The samples that the model was trained on."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples."`
	Test      *dataset.Matrix `json:"test" input:"samples" validate:"required" doc:"Real samples that the model has not seen."`
	estimators.Seeded
}

type result struct {
	Divergence        float64 `json:"divergence" ideal:"lower" doc:"How much less likely test is under a density built on generated than under one built on real: 100 × nats per dimension."`
	GeneralizationGap float64 `json:"generalization_gap" ideal:"0" doc:"The same scale for real against test under the density built on generated. Far below 0 means copying."`
	GeneratedRows     int     `json:"generated_rows" doc:"The rows of generated that were used: a seeded 10,000 at most."`
	BaselineRows      int     `json:"baseline_rows" doc:"The rows of real that replace them in the baseline: as many, or half of real."`
}

func (q *request) Resolve() error {
	if err := estimators.RequireRows("real", q.Real, 2, "fld's baseline"); err != nil {
		return err
	}
	return estimators.RequireRows("test", q.Test, 2, "standardizing the columns")
}

func (q *request) EstimatePeakMemory() int64 {
	rows := q.Real.Rows() + q.Generated.Rows() + q.Test.Rows()
	return scaling.EstimateMemory(scaling.Standardize, q.Real, q.Generated, q.Test) + 16*int64(rows) +
		estimateMixtureMemory(min(q.Generated.Rows(), maxCenters), q.Real.Rows(), q.Test.Rows(), q.Real.Dims())
}

type baselineLoss float64

func (baselineLoss) SizeBytes() int64 { return 8 }

func (q *request) Estimate(ctx context.Context, env *estimators.Env) (r result, err error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, scaling.Standardize, q.Test, q.Real,
		q.Generated)
	if err != nil {
		return r, err
	}
	for i, name := range []string{"test", "real", "generated"} {
		if maxAbs := matrices[i].Extent().MaxAbs; maxAbs > maxStandardizedValue {
			return r, problem.New(problem.Undefined, name,
				"has a value near 1e%.0f standard deviations from the mean of test, which overflows fld's "+
					"float32 distances; remove that row", math.Log10(maxAbs))
		}
	}
	r.GeneratedRows = min(q.Generated.Rows(), maxCenters)
	r.BaselineRows = min(r.GeneratedRows, q.Real.Rows()/2)
	test, train := gram.AllRows(matrices[0]), shuffleRows(matrices[1], q.NewRandom("fld real"))
	centers := shuffleRows(matrices[2], q.NewRandom("fld generated")).Slice(0, r.GeneratedRows)

	// Both mixtures reuse one distance matrix.
	distances := newDistanceMatrix(train.Len, centers.Len)
	model, err := fit(progress.Span(ctx, 0, 0.55), centers, train, distances)
	if err != nil {
		return r, err
	}
	trainLoss, err := model.computeLoss(ctx, distances)
	if err != nil {
		return r, err
	}
	testLoss, err := model.computeLossOnRows(progress.Span(ctx, 0.55, 0.75), test)
	if err != nil {
		return r, err
	}
	name := fmt.Sprint("fld baseline ", r.GeneratedRows, q.Seed)
	baseline, err := estimators.GetOrCompute(env.Workspace, name, []*dataset.Matrix{q.Real, q.Test},
		func() (baselineLoss, error) {
			baselineModel, err := fit(progress.Span(ctx, 0.75, 0.9), train.Slice(0, r.BaselineRows),
				train.Slice(r.BaselineRows, train.Len), distances)
			if err != nil {
				return 0, err
			}
			loss, err := baselineModel.computeLossOnRows(progress.Span(ctx, 0.9, 1), test)
			return baselineLoss(loss), err
		})
	r.Divergence, r.GeneralizationGap = scoreScale*(testLoss-float64(baseline)), scoreScale*(trainLoss-testLoss)
	if model.duplicateCount > 0 || max(math.Abs(r.Divergence), -r.GeneralizationGap) > collapsedScore {
		env.Warn("collapsed_kernels",
			"fld's Gaussians collapse onto rows that duplicate or nearly duplicate a row of real (%d rows of "+
				"generated do so exactly), so the size of its scores depends on where the fit stops; "+
				"see memorization, and remove duplicates from real", model.duplicateCount)
	}
	return r, err
}

func shuffleRows(matrix *dataset.Matrix, random *rand.Rand) gram.Rows {
	return gram.AllRows(matrix).Select(random.Perm(matrix.Rows()))
}
