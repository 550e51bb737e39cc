package montecarlo

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// MCMC computes the convergence diagnostics of Vehtari et al. (2021).
func MCMC() *estimators.Estimator {
	return estimators.Define[mcmcRequest, mcmcResult](estimators.Info{
		Name:    "mcmc",
		Version: 2,
		Summary: "Whether chains have converged: R-hat, effective sample sizes and Monte Carlo error.",
		Example: `{"draws": [[0.1, -0.8, 1.2, 0.4, -0.3, 0.9, -1.1, 0.2], [0.7, -0.5, 0.3, -1.4, 1.0, 0.0, ` +
			`-0.6, 0.5]]}`,
	})
}

type mcmcRequest struct {
	Draws  *dataset.Matrix `json:"draws" input:"draws" validate:"required" doc:"Chains × draws × parameters without the warm-up, a table with a named column per parameter, or one file per chain."`
	Layout string          `json:"layout,omitzero" validate:"omitempty,oneof=chain_draw draw_chain draw_parameter" doc:"The first two axes of draws. The default is draw_parameter for named columns or several files, else chain_draw."`

	view *chainView
}

type mcmcResult struct {
	Parameters []string  `json:"parameters,omitzero" doc:"The parameter names, if draws has column names."`
	RHat       []float64 `json:"rhat" ideal:"1" doc:"Rank-normalised split R-hat, by parameter."`
	ESSBulk    []float64 `json:"ess_bulk" ideal:"higher" doc:"The effective sample size for the centre of the distribution, by parameter."`
	ESSTail    []float64 `json:"ess_tail" ideal:"higher" doc:"The smaller effective sample size of the 5% and 95% quantiles, by parameter."`
	MCSE       []float64 `json:"mcse" ideal:"lower" doc:"The Monte Carlo standard error of the mean, by parameter."`
	MaxRHat    float64   `json:"max_rhat" ideal:"1" doc:"The largest rhat that is defined."`
	MinESSBulk float64   `json:"min_ess_bulk" ideal:"higher" doc:"The smallest ess_bulk."`
	MinESSTail float64   `json:"min_ess_tail" ideal:"higher" doc:"The smallest ess_tail."`

	ChainCount       int      `json:"chain_count" doc:"The number of chains."`
	DrawsPerChain    int      `json:"draws_per_chain" doc:"The number of draws in each chain."`
	LogDensityRHat   *float64 `json:"lp_rhat,omitzero" ideal:"1" doc:"The R-hat of the log density, the column lp__."`
	Divergences      *int     `json:"divergences,omitzero" ideal:"lower" doc:"The number of divergent transitions."`
	MaxTreeDepthHits *int     `json:"max_tree_depth_hits,omitzero" ideal:"lower" doc:"The number of transitions that reached the maximum tree depth."`
	MinBFMI          *float64 `json:"min_bfmi,omitzero" ideal:"higher" doc:"The smallest energy Bayesian fraction of missing information of a chain."`
}

const (
	minDraws = 4
	// maxConvergedRHat and minESSPerChain are the limits that Vehtari et al. recommend.
	maxConvergedRHat = 1.01
	minESSPerChain   = 100
)

func (r *mcmcRequest) Resolve() (err error) {
	if r.view, err = newChainView(r.Draws, r.Layout); err != nil {
		return err
	}
	r.Layout = r.view.axes
	if r.view.draws < minDraws {
		return problem.New(problem.Undefined, "draws",
			"has shape %v, which in the layout %s is %d draws a chain, but mcmc needs at least %d; "+
				"send more draws, or set layout", r.Draws.Shape, r.Layout, r.view.draws, minDraws)
	}
	return nil
}

func (r *mcmcRequest) EstimatePeakMemory() int64 {
	shape := r.view.layout
	perCore := 8 * int64(shape.draws) * int64(14*shape.chains+16)
	return perCore*int64(min(shape.parameters+len(r.view.table.samplerColumns), runtime.GOMAXPROCS(0))) +
		128*int64(shape.parameters)
}

func (r *mcmcRequest) Estimate(ctx context.Context, env *estimators.Env) (mcmcResult, error) {
	shape, names := r.view.layout, r.view.table.parameterNames
	result := mcmcResult{Parameters: names, ChainCount: shape.chains, DrawsPerChain: shape.draws}
	columns := make([]int, shape.parameters)
	for parameter := range columns {
		columns[parameter] = r.view.getColumn(parameter)
	}
	// The log density is not a parameter, but chains that disagree on it have not mixed.
	if column, found := r.view.table.samplerColumns[logDensityColumn]; found {
		columns, names = append(columns, column), append(slices.Clip(names), logDensityColumn)
	}
	diagnostics, err := diagnoseColumns(ctx, r.view, columns)
	if err != nil {
		return mcmcResult{}, err
	}
	warnAboutChains(env, shape, diagnostics, names)
	for index, d := range diagnostics {
		if shape.chains == 1 {
			d.rhat = math.NaN()
		}
		if index == shape.parameters {
			result.LogDensityRHat = &d.rhat
			break
		}
		result.RHat, result.MCSE = append(result.RHat, d.rhat), append(result.MCSE, d.mcse)
		result.ESSBulk, result.ESSTail = append(result.ESSBulk, d.essBulk), append(result.ESSTail, d.essTail)
	}
	result.MaxRHat = floats.Max(result.RHat)
	result.MinESSBulk, result.MinESSTail = floats.Min(result.ESSBulk), floats.Min(result.ESSTail)
	r.view.addHamiltonianDiagnostics(env, &result)
	return result, nil
}

func diagnoseColumns(ctx context.Context, view *chainView, columns []int) ([]parameterDiagnostics, error) {
	scores, err := computeNormalScores(ctx, view.splitSize())
	if err != nil {
		return nil, err
	}
	diagnostics := make([]parameterDiagnostics, len(columns))
	newBuffers := func() *parameterDraws { return newParameterDraws(view.layout, scores) }
	return diagnostics,
		parallel.ForWithScratch(ctx, len(columns), newBuffers, func(c *parameterDraws, index int) (err error) {
			c.load(view, columns[index])
			diagnostics[index], err = c.diagnose(ctx)
			progress.Report(ctx, float64(index+1)/float64(len(columns)))
			return err
		})
}

// warnAboutChains takes the diagnostics of the parameters, optionally followed by those of the log density.
func warnAboutChains(env *estimators.Env, shape layout, diagnostics []parameterDiagnostics, names []string) {
	// A sampler without gradients writes a constant log density, which is not an error.
	if len(diagnostics) > shape.parameters && math.IsNaN(diagnostics[shape.parameters].rhat) {
		diagnostics = diagnostics[:shape.parameters]
	}
	warn := func(code, message string, applies func(d parameterDiagnostics) bool) {
		var indices []int
		for p, d := range diagnostics {
			if applies(d) {
				indices = append(indices, p)
			}
		}
		if len(indices) > 0 {
			env.Warn(code, "%s: %s", formatParameters(indices, names), message)
		}
	}
	if shape.chains == 1 {
		env.Warn("single_chain",
			"rhat is null because it compares chains and there is only one; run four from different starts")
		warn("drifting_chain", "the two halves of the chain disagree; run it longer or drop more warm-up",
			func(d parameterDiagnostics) bool { return d.rhat > maxConvergedRHat })
	} else {
		warn("not_converged", "rhat is over 1.01, so the chains disagree; run them longer or reparameterise the model",
			func(d parameterDiagnostics) bool { return d.rhat > maxConvergedRHat })
	}
	warn("not_converged", "a chain is stuck at one value; check its start and its step size",
		func(d parameterDiagnostics) bool { return d.isStuck })
	warn("constant_parameter",
		"rhat is null because the draws never vary, and the effective sample sizes are just the number of draws",
		func(d parameterDiagnostics) bool { return math.IsNaN(d.rhat) && !d.isNonFinite })
	warn("non_finite_parameter", "some draws are NaN or infinite, so every statistic is null",
		func(d parameterDiagnostics) bool { return d.isNonFinite })
	warn("low_ess",
		"the effective sample size is under 100 a chain, too few to trust rhat and mcse; run the chains longer",
		func(d parameterDiagnostics) bool {
			return !math.IsNaN(d.rhat) && min(d.essBulk, d.essTail) < minESSPerChain*float64(shape.chains)
		})
}

// formatParameters lists parameters for a warning, by name unless names is nil.
func formatParameters(indices []int, names []string) string {
	const maxListed = 8
	noun, suffix := "parameters", ""
	if len(indices) == 1 {
		noun = "parameter"
	}
	if len(indices) > maxListed {
		indices, suffix = indices[:maxListed], fmt.Sprintf(" and %d more", len(indices)-maxListed)
	}
	labels := make([]string, len(indices))
	for i, index := range indices {
		if labels[i] = fmt.Sprint(index); names != nil {
			labels[i] = fmt.Sprintf("%.80q", names[index])
		}
	}
	if names == nil {
		suffix += " (counted from 0)"
	}
	return fmt.Sprintf("%s %s%s", noun, strings.Join(labels, ", "), suffix)
}
