package montecarlo

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators"
)

// minActiveVariance is the variance of mu above which a latent dimension is active.
const minActiveVariance = 0.01

// getStripLength returns the number of values that are processed at a time: whole rows, and enough for the kernels.
func getStripLength(dims int) int { return dims * max(1, 512/dims) }

// stripSums holds, for each position in a strip, the sums of the KL divergence, of mu minus its first row, and of that
// squared.
type stripSums struct{ kl, shifts, squares, scratch []float64 }

// add overwrites logVars with the divergences. origins is the first row of mu, repeated to the length of a strip.
func (s *stripSums) add(computeKL klFunc, logVars, mus, origins []float64) {
	if s.kl == nil {
		for _, sums := range []*[]float64{&s.kl, &s.shifts, &s.squares, &s.scratch} {
			*sums = make([]float64, len(origins))
		}
	}
	kernels, scratch := simd.Best(), s.scratch[:len(mus)]
	computeKL(logVars, mus, scratch)
	kernels.AccumulateMoments(s.kl, logVars)
	shifts := floats.SubTo(scratch, mus, origins[:len(mus)])
	kernels.AccumulateMoments(s.shifts, shifts)
	kernels.AddWeightedResiduals(s.squares[:len(mus)], shifts, mus, origins, 1)
}

func (r *elboRequest) estimateFromEncoder(ctx context.Context, env *estimators.Env) (elboResult, error) {
	n, dims := r.Mu.Rows(), r.Mu.Dims()
	computeKL := klFunc(klFromNormal)
	if r.Prior == "laplace" {
		computeKL = klFromLaplace
	}
	bounds := r.LogLikelihoods.Values()
	origins := slices.Repeat(r.Mu.CopyRow(make([]float64, dims), 0), getStripLength(dims)/dims)
	result := elboResult{
		Reconstruction: new(stats.Mean(bounds)), KLPerDim: make([]float64, dims),
		PerSample: &elboPerSample{ELBO: bounds},
	}
	shards, err := estimators.ReduceRowBlocks(ctx, func(sums *stripSums, b estimators.Block) error {
		mus, kls := b.Values[0], b.Values[1]
		for from := 0; from < len(mus); from += len(origins) {
			to := min(len(mus), from+len(origins))
			sums.add(computeKL, kls[from:to], mus[from:to], origins)
		}
		for i := range b.Rows {
			bounds[b.First+i] -= floats.Sum(kls[i*dims:][:dims])
		}
		return nil
	}, r.Mu, r.LogVar)
	if err != nil {
		return result, err
	}
	active := 0
	for j := range dims {
		var mean, squares float64
		for _, sums := range shards {
			for k := j; k < len(origins); k += dims {
				result.KLPerDim[j] += sums.kl[k] / float64(n)
				mean, squares = mean+sums.shifts[k]/float64(n), squares+sums.squares[k]
			}
		}
		if math.IsInf(squares, 1) || squares-float64(n)*mean*mean > minActiveVariance*float64(n-1) {
			active++
		}
	}
	result.KL, result.ActiveUnits = new(floats.Sum(result.KLPerDim)), new(float64(active))
	switch {
	case n == 1:
		*result.ActiveUnits = math.NaN()
	case active == 0:
		env.Warn("posterior_collapse",
			"the posterior has collapsed: mu hardly varies in any dimension, so the latents carry no information "+
				"about the input; anneal the KL term or weaken the decoder")
	case active < dims:
		env.Warn("posterior_collapse",
			"the posterior has collapsed in %d of %d latent dimensions, where mu hardly varies; "+
				"that is harmless if there are more latent dimensions than the data needs", dims-active, dims)
	}
	return result, ctx.Err()
}
