package representation

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// Alignment measures whether two representations of the same examples are equal up to a change of basis.
func Alignment() *estimators.Estimator {
	return estimators.Define[alignmentRequest, alignmentResult](estimators.Info{
		Name:    "alignment",
		Version: 2,
		Summary: "Whether two representations of the same examples agree up to a rotation, or up to any linear map.",
		Example: `{"latents": [[1, 0], [0, 2], [-1, 1], [2, 2], [0, -1], [3, 1]], "other_latents": [[0, 1], [-2, ` +
			`0], [-1, -1], [-2, 2], [1, 0], [-1, 2]]}`,
	})
}

type alignmentRequest struct {
	Latents      *dataset.Matrix `json:"latents" input:"array" validate:"required" doc:"One model's latents, one row per example."`
	OtherLatents *dataset.Matrix `json:"other_latents" input:"array" validate:"required" doc:"Another model's latents for the same examples, in the same order. Its width may differ."`
}

type alignmentResult struct {
	CKA        float64 `json:"cka" ideal:"higher" doc:"Linear centred kernel alignment: 1 for representations that differ by a rotation, a shift and one scale."`
	Procrustes float64 `json:"procrustes" ideal:"lower" doc:"The squared error left by the best rotation, shift and scale, from 0 to 1."`
	MeanCCA    float64 `json:"mean_cca" ideal:"higher" doc:"The mean canonical correlation: 1 for representations that differ by any invertible linear map."`
}

func (r *alignmentRequest) Resolve() error {
	if err := estimators.RequireEqualRowCounts("other_latents", r.OtherLatents, "latents", r.Latents); err != nil {
		return err
	}
	return estimators.RequireRows("latents", r.Latents, 2, "alignment")
}

func (r *alignmentRequest) EstimatePeakMemory() (bytes int64) {
	rows, width := r.Latents.Rows(), 1
	for _, matrix := range []*dataset.Matrix{r.Latents, r.OtherLatents} {
		n, d := int64(rows), int64(matrix.Dims())
		bytes += 8*(n*d+min(n, d)*(3*n+6*min(n, d))) + estimateViewMemory(matrix)
		width += min(rows, matrix.Dims())
	}
	return bytes + 2*linalg.EstimateScatterMemory(rows, width)
}

func (r *alignmentRequest) Estimate(ctx context.Context, env *estimators.Env) (result alignmentResult, err error) {
	var latents [2]normalizedView
	for i, matrix := range []*dataset.Matrix{r.Latents, r.OtherLatents} {
		if latents[i],
			err = normalizeLatents(progress.Span(ctx, 0.05*float64(i), 0.05*float64(i+1)), matrix); err != nil {
			return result, problem.In([]string{"latents", "other_latents"}[i], err)
		}
	}
	result, rank, err := scoreAlignment(progress.Span(ctx, 0.1, 1), latents)
	if rows := r.Latents.Rows(); rows < 10*rank {
		env.Warn("few_samples",
			"%d examples are too few for %d dimensions: unrelated latents would align by chance, mean_cca most "+
				"of all; send ten examples per dimension or more", rows, rank)
	}
	return result, err
}

// scoreAlignment returns the scores and the larger of the two ranks. Where the scatter matrix is most of the work, it
// tries float32 first.
func scoreAlignment(ctx context.Context, latents [2]normalizedView) (result alignmentResult, rank int, err error) {
	width := latents[0].source.Dims() + latents[1].source.Dims()
	inFloat32 := width >= linalg.MinFloat32Cols && latents[0].source.Rows() >= 8*width
	for ; ; inFloat32 = false {
		joint, err := computeJointScatter(progress.Span(ctx, 0, 0.6), latents, inFloat32)
		if err != nil {
			return result, 0, err
		}
		if !(joint.rmsError < float32Tolerance) {
			continue
		}
		result.CKA, result.Procrustes, err = joint.computeCKAAndProcrustes(progress.Span(ctx, 0.6, 0.7))
		if err != nil {
			return result, 0, err
		}
		result.MeanCCA, rank, err = joint.computeMeanCCA(progress.Span(ctx, 0.7, 1), true)
		if !errors.Is(err, errInaccurate) {
			return result, rank, err
		}
	}
}

// normalizeLatents normalizes matrix. With more columns than rows, it is first projected onto its row space.
func normalizeLatents(ctx context.Context, matrix *dataset.Matrix) (normalizedView, error) {
	f, err := newNormalizedView(ctx, matrix)
	switch {
	case err != nil:
		return f, err
	case floats.Max(f.scales) == 0:
		return f, problem.New(problem.Undefined, "",
			"all its rows are the same, so there is nothing to align; check the encoder for collapse")
	case matrix.Dims() <= matrix.Rows():
		return f, nil
	}
	x, deviations, err := standardize(ctx, matrix)
	if err != nil {
		return f, err
	}
	weights := divideByMax(deviations)
	for i := range x.Rows {
		floats.Mul(linalg.Row(x, i), weights)
	}
	if x, err = projectOntoRowSpace(ctx, x); err != nil {
		return f, err
	}
	return newNormalizedView(ctx, dataset.New(x.Rows, x.Cols, x.Data))
}

// divideByMax divides sizes by their maximum, whose reciprocal might overflow.
func divideByMax(sizes []float64) []float64 {
	ratios, largest := make([]float64, len(sizes)), floats.Max(sizes)
	for j, size := range sizes {
		ratios[j] = size / largest
	}
	return ratios
}
