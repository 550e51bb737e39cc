// Package density implements the metrics that evaluate a fitted or explicit density model on samples, in log space.
package density

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/preview"
	"github.com/genscore/genscore/internal/problem"
)

// LogLikelihood is the log_likelihood metric.
func LogLikelihood() *estimators.Estimator {
	return estimators.Define[likelihoodRequest, likelihoodResult](estimators.Info{
		Name: "log_likelihood", Version: 5,
		Summary: "How probable held-out data is under the model, or under a density fitted to its samples.",
		Example: `{"generated": [4.8, 5.1, 5.3, 9.2, 9.5], "test": [5.0, 9.4], "bandwidth": 0.6}`,
	})
}

type likelihoodRequest struct {
	Real          *dataset.Matrix `json:"real" input:"samples" doc:"The samples to score if there is no test set."`
	Test          *dataset.Matrix `json:"test" input:"samples" doc:"Held-out real samples to score."`
	Generated     *dataset.Matrix `json:"generated" input:"samples" doc:"The model's samples, to fit the density to."`
	LogProbs      *dataset.Matrix `json:"log_probs" input:"logs" doc:"For reported: your model's log-probability of each sample, in nats."`
	Probabilities *dataset.Matrix `json:"probabilities" input:"array" doc:"For categorical: the probability of each class."`
	Low           *dataset.Matrix `json:"low" input:"array" doc:"For uniform: the lower bound, one number or one for each column."`
	High          *dataset.Matrix `json:"high" input:"array" doc:"For uniform: the upper bound."`
	Transitions   *dataset.Matrix `json:"transitions" input:"array" doc:"For markov: a square matrix whose row i holds the probabilities of the state after i."`

	Model     string    `json:"model" implied:"kde" validate:"omitempty,oneof=kde reported categorical uniform markov gaussian_mixture" doc:"The density. The default is reported with log_probs, markov with transitions, and gaussian_mixture with components."`
	Bandwidth Bandwidth `json:"bandwidth,omitzero" default:"auto" doc:"For kde: the kernel's standard deviation, after scaling, or a rule for it."`
	ScoreFit  bool      `json:"score_fit,omitzero" default:"false" doc:"For kde: computes fit_mean above 2,000 fitted rows too, which costs one more pass."`
	Dims      int       `json:"dims,omitzero" validate:"min=0" doc:"For reported: the number of dimensions, for bits_per_dim, if no samples are sent."`
	mixtureOptions
	dequantizeOptions
	estimators.Seeded
	estimators.Scaled
	estimators.PerSampleOption
}

type likelihoodResult struct {
	Mean       float64   `json:"mean" ideal:"higher" doc:"The mean log density of the scored samples, in nats."`
	Stderr     float64   `json:"stderr" stderr_of:"mean" doc:"The standard error of the mean with the model held fixed."`
	BitsPerDim float64   `json:"bits_per_dim" ideal:"lower" doc:"Minus the mean, in bits, divided by the number of dimensions."`
	Scored     string    `json:"scored" doc:"The input that was scored: test, real or log_probs."`
	Bandwidth  float64   `json:"bandwidth,omitzero" doc:"For kde: the bandwidth used."`
	FitMean    *float64  `json:"fit_mean,omitzero" doc:"For kde: the mean log density of the fitted samples themselves."`
	Stationary []float64 `json:"stationary,omitzero" doc:"For markov: the stationary distribution, which each sequence begins from."`
	mixtureFields
	dequantizeFields
	PerSample *likelihoodPerSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type likelihoodPerSample struct {
	LogDensity []float64 `json:"log_density" doc:"The log density of each scored sample."`
}

// model is a density that log_likelihood supports.
type model interface {
	// resolve validates the model's members of input, and copies those that it uses to resolved.
	resolve(input, resolved *likelihoodRequest) error
	// estimateMemory returns an upper bound in bytes for computeLogDensities, excluding its result.
	estimateMemory(q *likelihoodRequest) int64
	// computeLogDensities scores the samples, and sets the model-specific fields of r.
	computeLogDensities(ctx context.Context, env *estimators.Env, q *likelihoodRequest, r *likelihoodResult) ([]float64,
		error)
}

var models = map[string]model{
	"kde":              kdeModel{},
	"reported":         reportedModel{},
	"categorical":      categoricalModel{},
	"uniform":          uniformModel{},
	"markov":           markovModel{},
	"gaussian_mixture": mixtureModel{},
}

// getScoredInput returns the name and value of the input to score.
func (q *likelihoodRequest) getScoredInput() (string, *dataset.Matrix) {
	switch {
	case q.Model == "reported":
		return "log_probs", q.LogProbs
	case q.Test != nil:
		return "test", q.Test
	default:
		return "real", q.Real
	}
}

func (q *likelihoodRequest) Resolve() error {
	if q.Model == "" && q.LogProbs != nil {
		q.Model = "reported"
	}
	q.Model = cmp.Or(q.Model, inferModel(q.Transitions, q.mixtureOptions))
	resolved := likelihoodRequest{Model: q.Model, PerSampleOption: q.PerSampleOption}
	switch name, matrix := q.getScoredInput(); {
	case matrix == nil && name == "real":
		return estimators.NewMissingInputError("test", "log_likelihood (which scores real if there is no test)")
	case matrix == nil:
		return estimators.NewMissingInputError(name, "the model "+q.Model)
	case name == "test":
		resolved.Test = matrix
	case name == "real":
		resolved.Real = matrix
	}
	err := models[q.Model].resolve(q, &resolved)
	if q.Dequantize && (q.Model == "kde" || q.Model == "gaussian_mixture") {
		resolved.Dequantize, resolved.Seeded, resolved.Real = true, q.Seeded, q.Real
	}
	*q = resolved
	return err
}

func (q *likelihoodRequest) EstimatePeakMemory() int64 {
	_, scored := q.getScoredInput()
	return 64*int64(scored.Rows()) + models[q.Model].estimateMemory(q) + q.estimateNoiseMemory(scored, q.Generated)
}

func (q *likelihoodRequest) Plan(workspace *estimators.Workspace) {
	if q.Model == "kde" && q.Dequantize {
		deferRegistration(workspace, func(ctx context.Context, env *estimators.Env) {
			if dequantized, _, err := q.applyDequantization(ctx, env); err == nil {
				kdeModel{}.plan(env.Workspace, dequantized)
			}
		})
	} else if q.Model == "kde" {
		kdeModel{}.plan(workspace, q)
	}
}

// applyDequantization returns a copy of the request with dequantized inputs, if that was requested.
func (q likelihoodRequest) applyDequantization(
	ctx context.Context, env *estimators.Env,
) (*likelihoodRequest, dequantizeFields, error) {
	name, scored := q.getScoredInput()
	if !q.Dequantize {
		if q.Model == "kde" {
			warnIfDiscrete(env, name, scored)
		}
		return &q, dequantizeFields{}, nil
	}
	slot := &q.Real
	if name == "test" {
		slot = &q.Test
	}
	fields, err := dequantize(ctx, env, q.Seeded, cmp.Or(q.Real, q.Test),
		map[string]**dataset.Matrix{name: slot, "generated": &q.Generated})
	return &q, fields, err
}

func (q *likelihoodRequest) Estimate(ctx context.Context, env *estimators.Env) (likelihoodResult, error) {
	q, noise, err := q.applyDequantization(ctx, env)
	if err != nil {
		return likelihoodResult{}, err
	}
	name, scored := q.getScoredInput()
	r := likelihoodResult{Scored: name, dequantizeFields: noise}
	logs, err := models[q.Model].computeLogDensities(ctx, env, q, &r)
	if cause, ok := errors.AsType[*problem.Error](err); ok && cause.Field == "scaling" {
		// Only this metric fits its scaling to generated, so the error must not fail the rest of a report.
		return r, problem.New(problem.Undefined, "scaling", "is fitted to generated here: %s", cause.Message)
	}
	if err != nil {
		return r, err
	}
	var column stats.Column = stats.Slice(logs)
	if q.Model == "reported" {
		column = q.LogProbs
	}
	env.Histogram = preview.Histogram(math.NaN(), preview.Series{Name: name, Values: column})
	r.Mean, r.Stderr = stats.ColumnMeanStderr(column)
	r.Stderr *= env.StderrFactor(scored, nil, nil)
	if recorder := env.GetRecorder(); recorder != nil && q.Model == "gaussian_mixture" && q.Generated != nil {
		recorder.Fields["mean"] = boundRefitInfluence(logs, q.Generated.Rows())
	}
	if math.IsInf(r.Mean, -1) {
		env.Warn("impossible_samples",
			"the model assigns probability 0 to some samples of %s, so the mean is -Infinity and stderr is "+
				"undefined; per_sample shows which", name)
	} else if column.Rows() == 1 {
		env.Warn("undefined", "stderr is undefined for a single sample of %s", name)
	}

	dims := scored.Dims()
	if q.Model == "reported" {
		dims = q.Dims
	}
	if r.BitsPerDim = -r.Mean / math.Ln2 / float64(dims); dims == 0 {
		r.BitsPerDim = math.NaN()
		env.Warn("undefined", "bits_per_dim needs the number of values in a sample; send it as dims")
	}
	if q.PerSample {
		r.PerSample = &likelihoodPerSample{LogDensity: logs}
	}
	return r, nil
}
