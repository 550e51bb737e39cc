package representation

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
)

// Disentanglement measures whether each known factor is encoded by a single latent dimension.
func Disentanglement() *estimators.Estimator {
	return estimators.Define[disentanglementRequest, disentanglementResult](estimators.Info{
		Name:    "disentanglement",
		Version: 3,
		Summary: "Whether each known factor has one latent dimension to itself.",
		Example: `{"latents": [[-1, -2], [-1, 2], [1, -2], [1, 2]], "factors": [[0, 0], [1, 0], [0, 1], [1, 1]]}`,
	})
}

type disentanglementRequest struct {
	Latents *dataset.Matrix `json:"latents" input:"samples" validate:"required" doc:"The latents, one row per example."`
	Factors *dataset.Matrix `json:"factors" input:"array" validate:"required" doc:"The known factors of the same examples, one column per factor."`
	Bins    int             `json:"bins" default:"20" validate:"min=2,max=256" doc:"How many bins of equal width each latent dimension, and each continuous factor, is cut into for mig."`
}

type disentanglementResult struct {
	MIG          float64     `json:"mig" ideal:"higher" doc:"The mutual information gap, from 0 to 1: the mean of mig_per_factor."`
	MIGPerFactor []float64   `json:"mig_per_factor" ideal:"higher" doc:"The difference between a factor's two largest mutual informations with a latent dimension, divided by the factor's entropy."`
	Correlation  [][]float64 `json:"correlation" doc:"Pearson's correlation, latents × factors."`
}

// maxLevels is the maximum number of values of a discrete factor.
const maxLevels = 256

func (r *disentanglementRequest) Resolve() error {
	if err := estimators.RequireEqualRowCounts("factors", r.Factors, "latents", r.Latents); err != nil {
		return err
	}
	return estimators.RequireRows("latents", r.Latents, 2, "disentanglement")
}

func (r *disentanglementRequest) EstimatePeakMemory() int64 {
	d, f := int64(r.Latents.Dims()), int64(r.Factors.Dims())
	shards := int64(min(estimators.MaxPartitionCount, r.Latents.Rows()))
	return int64(r.Latents.Rows())*(d+4*f) + (64+8*shards)*(d+2)*(f+2) + estimateViewMemory(r.Latents) +
		estimateViewMemory(r.Factors) + 8<<20
}

func (r *disentanglementRequest) Estimate(
	ctx context.Context, env *estimators.Env,
) (result disentanglementResult, err error) {
	x, err := newNormalizedView(progress.Span(ctx, 0, 0.1), r.Latents)
	if err != nil {
		return result, err
	}
	y, err := newNormalizedView(progress.Span(ctx, 0.1, 0.15), r.Factors)
	if err != nil {
		return result, err
	}
	if result.Correlation, err = computeCorrelations(progress.Span(ctx, 0.15, 0.3), x, y); err != nil {
		return result, err
	}
	if index := slices.Index(x.scales, 0); index >= 0 {
		env.Warn("constant_column",
			"the correlations of a constant latent dimension are null; the first is column %d (counted from 0)", index)
	}
	if index := slices.Index(y.scales, 0); index >= 0 {
		env.Warn("constant_column",
			"the correlations and the gap of a constant factor are null, and mig leaves it out; "+
				"the first is column %d (counted from 0)", index)
	}
	n := r.Latents.Rows()
	latents, err := binColumns(progress.Span(ctx, 0.3, 0.45), x, r.Bins)
	if err != nil {
		return result, err
	}
	factors, err := binColumns(progress.Span(ctx, 0.45, 0.5), y, r.Bins)
	if err == nil {
		err = encodeDiscreteColumns(ctx, y, factors, min(maxLevels, max(r.Bins, n/2)))
	}
	if err != nil {
		return result, err
	}
	warnAboutBinnedFactors(env, y, factors)
	var gaps []float64
	for f, factor := range factors {
		gap, err := computeInformationGap(ctx, latents, factor)
		if err != nil {
			return result, err
		}
		if result.MIGPerFactor = append(result.MIGPerFactor, gap); !math.IsNaN(gap) {
			gaps = append(gaps, gap)
		}
		progress.Report(ctx, 0.5+0.5*float64(f+1)/float64(len(factors)))
	}
	result.MIG = stats.Mean(gaps)
	if len(latents) == 1 {
		env.Warn("single_latent",
			"mig is null because it compares the two best latent dimensions and there is only one")
	} else if n < 2*r.Bins*r.Bins {
		env.Warn("few_samples",
			"%d examples are few for %d bins, so unrelated dimensions seem informative and mig comes out low; "+
				"send more or lower bins", n, r.Bins)
	}
	return result, nil
}

// warnAboutBinnedFactors names the first integer factor that has too many values for a level each.
func warnAboutBinnedFactors(env *estimators.Env, f normalizedView, factors []discreteColumn) {
	for column, factor := range factors {
		isIntegerAndBinned := !factor.isExact
		for row := 0; isIntegerAndBinned && row < f.source.Rows(); row++ {
			isIntegerAndBinned = f.source.At(row, column) == math.Trunc(f.source.At(row, column))
		}
		if isIntegerAndBinned {
			env.Warn("binned_factor",
				"column %d (counted from 0) of factors has too many distinct integers for a level each "+
					"and is cut into %d bins, so its gap differs from disentanglement_lib's, which does not bin "+
					"factors",
				column, factor.levels)
			return
		}
	}
}

// crossSums holds each column's sum and sum of squares, those of x first, and xᵀy.
type crossSums struct {
	sums, squares []float64
	cross         blas64.General
}

// computeCorrelations returns Pearson's correlation of each column of x with each of y, or NaN for a constant column.
func computeCorrelations(ctx context.Context, x, y normalizedView) ([][]float64, error) {
	d, f := x.source.Dims(), y.source.Dims()
	shards, err := estimators.ReduceRowBlocks(ctx, func(s *crossSums, b estimators.Block) error {
		if s.sums == nil {
			*s = crossSums{sums: make([]float64, d+f), squares: make([]float64, d+f), cross: linalg.NewMatrix(d, f)}
		}
		accumulate := func(side normalizedView, values []float64, first int) blas64.General {
			dims := side.source.Dims()
			for row := range slices.Chunk(values, dims) {
				side.normalizeRow(row)
				sums, squares := s.sums[first:][:len(row)], s.squares[first:][:len(row)]
				for j, v := range row {
					sums[j] += v
					squares[j] += v * v
				}
			}
			return blas64.General{Rows: b.Rows, Cols: dims, Stride: dims, Data: values}
		}
		linalg.SerialGemm(blas.Trans, blas.NoTrans, 1, accumulate(x, b.Values[0], 0), accumulate(y, b.Values[1], d), 1,
			s.cross)
		return nil
	}, x.source, y.source)
	if err != nil {
		return nil, err
	}
	total, n := shards[0], float64(x.source.Rows())
	for _, shard := range shards[1:] {
		floats.Add(total.sums, shard.sums)
		floats.Add(total.squares, shard.squares)
		floats.Add(total.cross.Data, shard.cross.Data)
	}
	norm := func(j int) float64 { return math.Sqrt(total.squares[j] - total.sums[j]*total.sums[j]/n) }
	correlation := make([][]float64, d)
	for i := range correlation {
		correlation[i] = linalg.Row(total.cross, i)
		for j, product := range correlation[i] {
			correlation[i][j] = max(-1, min(1, (product-total.sums[i]*total.sums[d+j]/n)/norm(i)/norm(d+j)))
		}
	}
	return correlation, nil
}
