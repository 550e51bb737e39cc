package montecarlo

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// ELBO is the evidence lower bound of a latent-variable model.
func ELBO() *estimators.Estimator {
	return estimators.Define[elboRequest, elboResult](estimators.Info{
		Name:    "elbo",
		Version: 1,
		Summary: "The evidence lower bound, from log-weights or from a Gaussian encoder's outputs.",
		Example: `{"log_weights": [[-91.2, -89.7, -90.4], [-85.1, -86.3, -84.9]]}`,
	})
}

type elboRequest struct {
	LogWeights     *dataset.Matrix `json:"log_weights" input:"logs" doc:"Examples × draws of log p(x,z) − log q(z|x). Send this or the other three inputs."`
	LogLikelihoods *dataset.Matrix `json:"log_likelihoods" input:"logs" doc:"Each example's log p(x|z), at a z drawn from the encoder."`
	Mu             *dataset.Matrix `json:"mu" input:"array" doc:"The encoder's means, examples × latent dimensions."`
	LogVar         *dataset.Matrix `json:"log_var" input:"array" doc:"The encoder's log-variances, in the shape of mu."`
	Prior          string          `json:"prior,omitzero" default:"normal" validate:"oneof=normal laplace" doc:"The prior of each latent dimension: standard normal, or Laplace of scale 1."`
	estimators.PerSampleOption
}

type elboResult struct {
	ELBO           float64        `json:"elbo" ideal:"higher" doc:"The evidence lower bound, in nats per example."`
	Stderr         float64        `json:"stderr" stderr_of:"elbo" doc:"The standard error of elbo over the examples."`
	IWAE           *float64       `json:"iwae,omitzero" ideal:"higher" doc:"The importance-weighted bound: the mean over examples of the log of the mean weight."`
	Gap            *float64       `json:"gap,omitzero" ideal:"lower" doc:"iwae − elbo, which is 0 for an exact posterior."`
	Reconstruction *float64       `json:"reconstruction,omitzero" ideal:"higher" doc:"The mean of log_likelihoods."`
	KL             *float64       `json:"kl,omitzero" doc:"The mean KL divergence of the encoder from the prior."`
	KLPerDim       []float64      `json:"kl_per_dim,omitzero" doc:"kl by latent dimension."`
	ActiveUnits    *float64       `json:"active_units,omitzero" doc:"The number of dimensions in which mu has a variance over 0.01."`
	PerSample      *elboPerSample `json:"per_sample,omitzero" doc:"Values by example."`
}

type elboPerSample struct {
	ELBO []float64 `json:"elbo" doc:"Each example's bound."`
	IWAE []float64 `json:"iwae,omitzero" doc:"Each example's importance-weighted bound."`
}

// blockValues is the number of values processed between cancellation checks.
const blockValues = 1 << 15

func (r *elboRequest) Resolve() error {
	encoder := []*dataset.Matrix{r.LogLikelihoods, r.Mu, r.LogVar}
	hasEncoderInput := slices.ContainsFunc(encoder, func(matrix *dataset.Matrix) bool { return matrix != nil })
	switch missing := slices.Index(encoder, nil); {
	case r.LogWeights != nil && hasEncoderInput:
		return problem.New(problem.Invalid, "log_weights",
			"cannot be combined with log_likelihoods, mu or log_var; send one form or the other")
	case r.LogWeights != nil && len(r.LogWeights.Shape) > 2:
		return problem.New(problem.Invalid, "log_weights",
			"has shape %v; send examples × draws, summed over any other axis", r.LogWeights.Shape)
	case r.LogWeights != nil:
		r.Prior = ""
		return nil
	case !hasEncoderInput:
		return problem.New(problem.Invalid, "log_weights",
			"is missing; send it as examples × draws, or send log_likelihoods, mu and log_var")
	case missing >= 0:
		return estimators.NewMissingInputError([]string{"log_likelihoods", "mu", "log_var"}[missing],
			"elbo from an encoder")
	case r.LogVar.Rows() != r.Mu.Rows() || r.LogVar.Dims() != r.Mu.Dims():
		return problem.New(problem.Invalid, "log_var",
			"has shape %v but mu has shape %v; send both as examples × latent dimensions", r.LogVar.Shape, r.Mu.Shape)
	}
	if err := estimators.RequireSingleColumn("log_likelihoods", r.LogLikelihoods,
		"one log p(x|z) for each example, summed over features and averaged over draws"); err != nil {
		return err
	}
	return estimators.RequireEqualRowCounts("log_likelihoods", r.LogLikelihoods, "mu", r.Mu)
}

func (r *elboRequest) EstimatePeakMemory() int64 {
	if r.LogWeights != nil {
		return 16*int64(r.LogWeights.Rows()) + estimators.EstimateRowBlockMemory(r.LogWeights)
	}
	return 8*int64(r.Mu.Rows()) + 32*estimators.MaxPartitionCount*int64(getStripLength(r.Mu.Dims())) +
		estimators.EstimateRowBlockMemory(r.Mu, r.LogVar)
}

func (r *elboRequest) Estimate(ctx context.Context, env *estimators.Env) (elboResult, error) {
	estimate := r.estimateFromEncoder
	if r.LogWeights != nil {
		estimate = r.estimateFromWeights
	}
	result, err := estimate(ctx, env)
	if err != nil {
		return result, err
	}
	result.ELBO, result.Stderr = stats.MeanStderr(result.PerSample.ELBO)
	if math.IsInf(result.ELBO, -1) {
		env.Warn("infinite_bound",
			"elbo is -Infinity because the model assigns probability 0 to some example or draw, so stderr is "+
				"null, as is a gap between two infinite bounds; per_sample shows which")
	} else if math.IsNaN(result.Stderr) {
		env.Warn("few_samples",
			"stderr, and active_units if mu was sent, are null because the variance of one example is undefined; "+
				"send more examples")
	}
	if !r.PerSample {
		result.PerSample = nil
	}
	return result, nil
}

func (r *elboRequest) estimateFromWeights(ctx context.Context, env *estimators.Env) (elboResult, error) {
	n, draws := r.LogWeights.Rows(), r.LogWeights.Dims()
	perSample := &elboPerSample{ELBO: make([]float64, n), IWAE: make([]float64, n)}
	err := estimators.ForEachRowBlock(ctx, func(b estimators.Block) error {
		logs, means, maxLogs := b.Values[0], perSample.ELBO[b.First:][:b.Rows], perSample.IWAE[b.First:][:b.Rows]
		for i := range b.Rows {
			row := logs[i*draws:][:draws]
			if means[i], maxLogs[i] = stats.Mean(row), stats.Max(row); !math.IsInf(maxLogs[i], -1) {
				floats.AddConst(-maxLogs[i], row)
			}
		}
		simd.Best().Exp(logs, logs)
		for i, maxLog := range maxLogs {
			// The max enforces Jensen's inequality against rounding.
			maxLogs[i] = max(maxLog+math.Log(floats.Sum(logs[i*draws:][:draws])/float64(draws)), means[i])
		}
		return nil
	}, r.LogWeights)
	if err != nil {
		return elboResult{}, err
	}
	if math.IsInf(floats.Max(perSample.IWAE), -1) {
		return elboResult{}, newZeroWeightsError()
	}
	if draws == 1 {
		env.Warn("single_draw",
			"with one draw per example, iwae equals elbo for any encoder; send log_weights as examples × draws")
	}
	iwae := stats.Mean(perSample.IWAE)
	return elboResult{IWAE: &iwae, Gap: new(iwae - stats.Mean(perSample.ELBO)), PerSample: perSample}, nil
}
