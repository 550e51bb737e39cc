// Package montecarlo scores samplers and variational bounds: monte_carlo, elbo and mcmc.
package montecarlo

import (
	"context"
	"math"
	"runtime"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// MonteCarlo estimates an expectation from draws, with or without importance weights.
func MonteCarlo() *estimators.Estimator {
	return estimators.Define[monteCarloRequest, monteCarloResult](estimators.Info{
		Name:    "monte_carlo",
		Version: 1,
		Summary: "An expectation from plain or importance-weighted draws, and how far to trust it.",
		Example: `{"values": [0.2, 1.4, 0.9, 2.5, 0.1, 1.1], "log_weights": [0.3, -0.2, 0.1, -1.4, 0.4, 0]}`,
	})
}

type monteCarloRequest struct {
	Values        *dataset.Matrix `json:"values" input:"array" validate:"required" doc:"The function's value at each independent draw."`
	LogWeights    *dataset.Matrix `json:"log_weights" input:"logs" doc:"log p − log q at each draw, where q is the proposal distribution."`
	SelfNormalize bool            `json:"self_normalize" default:"true" doc:"Divides by the sum of the weights, so that p need not be normalised. With false, divides by the number of draws."`
}

type monteCarloResult struct {
	Estimate      float64   `json:"estimate" doc:"The expectation."`
	Stderr        float64   `json:"stderr" stderr_of:"estimate" ideal:"lower" doc:"The standard error of the estimate."`
	ESS           float64   `json:"ess" ideal:"higher" doc:"The effective sample size, (Σw)² / Σw²."`
	LogMeanWeight *float64  `json:"log_mean_weight,omitzero" doc:"The log of the mean weight, which estimates the log of p's normalising constant."`
	ParetoK       *float64  `json:"pareto_k,omitzero" ideal:"lower" doc:"The shape of the weights' upper tail. Above 0.7 the estimate cannot be trusted."`
	Trace         []float64 `json:"trace" doc:"The running estimate, at no more than 100 points."`
	TraceDraws    []int     `json:"trace_draws" doc:"How many draws each point of trace uses."`
}

func (r *monteCarloRequest) Resolve() error {
	if err := estimators.RequireSingleColumn("values", r.Values, "one number for each draw"); err != nil ||
		r.LogWeights == nil {
		return err
	}
	if err := estimators.RequireSingleColumn("log_weights", r.LogWeights, "one log-weight for each draw"); err != nil {
		return err
	}
	return estimators.RequireEqualRowCounts("log_weights", r.LogWeights, "values", r.Values)
}

func (r *monteCarloRequest) EstimatePeakMemory() int64 {
	n := r.Values.Rows()
	return 16*int64(n/maxTracePoints+1)*int64(min(maxTracePoints, runtime.GOMAXPROCS(0))) + 48*int64(tailLength(n))
}

func (r *monteCarloRequest) Estimate(ctx context.Context, env *estimators.Env) (monteCarloResult, error) {
	estimate := r.estimateUnweighted
	if r.LogWeights != nil {
		estimate = r.estimateWeighted
	}
	result, err := estimate(ctx, env)
	if err != nil {
		return result, err
	}
	result.Estimate = result.Trace[len(result.Trace)-1]
	if r.Values.Rows() == 1 {
		result.Stderr = math.NaN()
		env.Warn("few_samples", "stderr is null because the variance of one draw is undefined; send more draws")
	}
	return result, nil
}

func (r *monteCarloRequest) estimateUnweighted(
	ctx context.Context, _ *estimators.Env,
) (result monteCarloResult, err error) {
	segments, err := reduceSegments(ctx, r.Values, nil, func(values, _ []float64) stats.Moments {
		return stats.ComputeMoments(values)
	})
	var total stats.Moments
	for _, segment := range segments {
		total = total.Merge(segment)
		result.Trace, result.TraceDraws = append(result.Trace, total.Mean), append(result.TraceDraws, total.Count)
	}
	result.Stderr, result.ESS = total.Stderr(), float64(total.Count)
	return result, err
}

// estimateWeighted estimates Σwf/Σw, or the mean of wf without SelfNormalize. The trace starts at the first positive
// weight.
func (r *monteCarloRequest) estimateWeighted(
	ctx context.Context, env *estimators.Env,
) (result monteCarloResult, err error) {
	segments, err := reduceSegments(ctx, r.Values, r.LogWeights, computeWeightedSums)
	if err != nil {
		return result, err
	}
	n := r.Values.Rows()
	var total weightedSums
	for i, segment := range segments {
		if total = total.merge(segment); total.total == 0 {
			continue
		}
		estimate, drawCount := total.mean, segmentEnd(n, i+1)
		if !r.SelfNormalize {
			estimate = multiplyByExp(total.mean*(total.total/float64(drawCount)), total.maxLog)
		}
		result.Trace, result.TraceDraws = append(result.Trace, estimate), append(result.TraceDraws, drawCount)
	}
	if total.total == 0 {
		return result, newZeroWeightsError()
	}
	result.ESS, result.LogMeanWeight = total.total*total.total/total.squares,
		new(total.maxLog+math.Log(total.total/float64(n)))
	var k float64
	jobs := []func() error{
		func() error { k = estimateParetoK(r.LogWeights); return nil },
		func() (err error) { result.Stderr, err = r.computeWeightedStderr(ctx, total); return err },
	}
	if err := parallel.For(ctx, len(jobs), func(i int) error { return jobs[i]() }); err != nil {
		return result, err
	}
	result.ParetoK = &k
	warnAboutWeights(env, n, k, result.ESS)
	return result, nil
}

// computeWeightedStderr returns √(Σw²(f − estimate)²)/Σw, or the standard error of the mean of wf without
// SelfNormalize.
func (r *monteCarloRequest) computeWeightedStderr(ctx context.Context, total weightedSums) (float64, error) {
	var center float64
	if r.SelfNormalize {
		center = total.mean
	}
	segments, err := reduceSegments(ctx, r.Values, r.LogWeights, func(values, logWeights []float64) stats.Moments {
		// Halving avoids overflow in the difference.
		weights, halfCenter := expShifted(logWeights, total.maxLog)[:len(values)], center/2
		for i, value := range values {
			values[i] = weights[i] * (value/2 - halfCenter)
		}
		return stats.ComputeMoments(values)
	})
	var halves stats.Moments
	for _, segment := range segments {
		halves = halves.Merge(segment)
	}
	if r.SelfNormalize {
		return halves.StdDev * (2 * math.Sqrt(float64(halves.Count)) / total.total), err
	}
	return multiplyByExp(2*halves.Stderr(), total.maxLog), err
}

func newZeroWeightsError() error {
	return problem.New(problem.Invalid, "log_weights",
		"all weights are zero, as every log-weight is -Infinity; draw from a proposal that overlaps the target")
}

// warnAboutWeights warns if the weights make the estimate unreliable.
func warnAboutWeights(env *estimators.Env, draws int, k, ess float64) {
	n := float64(draws)
	if ess < min(100, n/10) {
		env.Warn("low_ess",
			"the %.0f draws have an ess of only %.1f, so the estimate and its stderr depend on a few weights; "+
				"bring the proposal closer to the target", n, ess)
	}
	// With fewer draws, a lighter tail already makes the estimate unreliable.
	limit := min(0.7, 1-1/math.Log10(n))
	switch {
	case tailLength(draws) < minTailLength:
		env.Warn("few_samples", "pareto_k is null because fitting the weights' tail takes at least %d draws; send more",
			5*minTailLength)
	case math.IsNaN(k):
		env.Warn("no_weight_tail",
			"pareto_k is null because the largest weights are tied or nearly all weights are zero, which leaves "+
				"no tail to fit; use ess instead")
	case k > limit:
		env.Warn("heavy_tailed_weights",
			"pareto_k is %.2f, over the limit of %.2f for %.0f draws, so neither the estimate nor its stderr can "+
				"be trusted; use a proposal with heavier tails", k, limit, n)
	}
}
