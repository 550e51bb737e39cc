// Package paired implements the metrics that compare each generated row with its own condition.
package paired

import (
	"cmp"
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

// clipScale converts a mean cosine to a CLIP score.
const clipScale = 100

// Cosine is the mean cosine similarity of each generated row with its own condition.
func Cosine() *estimators.Estimator {
	return estimators.Define[cosineRequest, CosineResult](estimators.Info{
		Name: "paired_cosine", Version: 1,
		Summary: "The mean cosine between each sample and its condition: the CLIP score, for CLIP embeddings.",
		Example: `{"generated":[[1,0],[1,1],[0,2]],"conditions":[[2,0],[0,1],[1,3]]}`,
	})
}

type cosineRequest struct {
	Generated  *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The embeddings of the model's samples."`
	Conditions *dataset.Matrix `json:"conditions" input:"samples" validate:"required" doc:"The embedding of each sample's prompt or condition, in the same order and the same space."`
	estimators.PerSampleOption
}

// CosineResult is the result of Cosine.
type CosineResult struct {
	Mean      float64          `json:"mean" ideal:"higher" doc:"The mean cosine similarity, from −1 to 1."`
	Stderr    float64          `json:"stderr" stderr_of:"mean" doc:"The standard error of mean."`
	CLIPScore float64          `json:"clip_score" ideal:"higher" doc:"100 × mean, or 0 if that is negative."`
	PerSample *cosinePerSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type cosinePerSample struct {
	Cosine []float64 `json:"cosine" doc:"The cosine similarity of each row with its condition."`
}

func (q *cosineRequest) Resolve() error {
	return estimators.RequireEqualRowCounts("conditions", q.Conditions, "generated", q.Generated)
}

func (q *cosineRequest) EstimatePeakMemory() int64 {
	return 8*int64(q.Generated.Rows()) + estimators.EstimateRowBlockMemory(q.Generated, q.Conditions)
}

func (q *cosineRequest) Estimate(ctx context.Context, env *estimators.Env) (CosineResult, error) {
	if err := cmp.Or(
		estimators.RejectZeroRows("generated", q.Generated, "paired_cosine"),
		estimators.RejectZeroRows("conditions", q.Conditions, "paired_cosine"),
	); err != nil {
		return CosineResult{}, err
	}
	cosines, err := q.computeCosines(ctx)
	if err != nil {
		return CosineResult{}, err
	}
	var result CosineResult
	result.Mean, result.Stderr = stats.MeanStderr(cosines)
	result.Stderr *= env.StderrFactor(nil, q.Generated, nil)
	if recorder := env.GetRecorder(); recorder != nil {
		// Two models share the conditions, so their rows are paired whether or not the request says so.
		recorder.Fields["mean"] = estimators.FieldInfluences{Reference: estimators.NewMeanInfluence(cosines)}
	}
	result.CLIPScore = max(0, clipScale*result.Mean)
	if len(cosines) == 1 {
		env.Warn("undefined", "stderr is undefined for a single row of generated")
	}
	if q.PerSample {
		result.PerSample = &cosinePerSample{Cosine: cosines}
	}
	return result, nil
}

func (q *cosineRequest) computeCosines(ctx context.Context) ([]float64, error) {
	cosines, dims, dot := make([]float64, q.Generated.Rows()), q.Generated.Dims(), simd.Best().Dot
	return cosines, estimators.ForEachRowBlock(ctx, func(block estimators.Block) error {
		for i := range block.Rows {
			x, y := block.Values[0][i*dims:][:dims], block.Values[1][i*dims:][:dims]
			xNorm, yNorm := math.Sqrt(dot(x, x)), math.Sqrt(dot(y, y))
			// Normalizing first is slower, but the squares of such small rows underflow.
			if min(xNorm, yNorm) < 1e-140 {
				linalg.CopyUnitRow(x, q.Generated, block.First+i)
				linalg.CopyUnitRow(y, q.Conditions, block.First+i)
				xNorm, yNorm = 1, 1
			}
			cosines[block.First+i] = max(-1, min(1, dot(x, y)/xNorm/yNorm))
		}
		return nil
	}, q.Generated, q.Conditions)
}
