package density

import (
	"cmp"
	"context"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/markov"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// Sampler fits a density and draws from it. Its result is a SampleResult. The registry does not list it.
func Sampler() *estimators.Estimator {
	return estimators.Define[sampleRequest, SampleResult](estimators.Info{
		Name: "sample", Version: 4,
		Summary: "Draws rows from a density that is fitted to real, or sequences from a Markov chain.",
		Example: `{"real": [4.6, 4.9, 5.0, 5.2, 5.5, 9.1, 9.4, 9.6], "components": 2, "count": 3, "seed": 1}`,
	})
}

type sampleRequest struct {
	Real        *dataset.Matrix `json:"real" input:"samples" doc:"For kde and gaussian_mixture: the samples that the density is fitted to."`
	Transitions *dataset.Matrix `json:"transitions" input:"array" doc:"For markov: a square matrix whose row i holds the probabilities of the state after i."`

	Model     string    `json:"model" implied:"kde" validate:"omitempty,oneof=kde gaussian_mixture markov" doc:"The density. The default is markov with transitions, and gaussian_mixture with components."`
	Count     int       `json:"count" default:"1000" validate:"min=1" doc:"How many rows to draw."`
	Length    *int      `json:"length,omitzero" validate:"omitnil,min=1,max=10000000" doc:"For markov: the states in each sequence."`
	Bandwidth Bandwidth `json:"bandwidth,omitzero" default:"auto" doc:"For kde: the kernel's standard deviation, after scaling, or a rule for it."`
	mixtureOptions
	estimators.Seeded
	estimators.Scaled
}

// SampleResult holds the drawn rows and describes the model.
type SampleResult struct {
	Samples *dataset.Matrix `json:"-"`

	Bandwidth  float64   `json:"bandwidth,omitzero" doc:"For kde: the bandwidth used."`
	Stationary []float64 `json:"stationary,omitzero" doc:"For markov: the stationary distribution, which each sequence begins from."`
	mixtureFields
}

// maxSampleValues limits the result to 1 GiB.
const maxSampleValues = 1 << 27

func (q *sampleRequest) Resolve() error {
	input := *q
	*q = sampleRequest{
		Model: cmp.Or(input.Model, inferModel(input.Transitions, input.mixtureOptions)), Count: input.Count,
		Seeded: input.Seeded,
	}
	switch {
	case q.Model != "markov" && input.Real == nil:
		return estimators.NewMissingInputError("real", "the model "+q.Model+", which is fitted to it,")
	case q.Model == "kde":
		q.Real, q.Scaled, q.Bandwidth = input.Real, input.Scaled, input.Bandwidth
	case q.Model == "gaussian_mixture":
		q.Real, q.Scaled, q.mixtureOptions = input.Real, input.Scaled, input.withDefaults(input.Real)
	case input.Transitions == nil:
		return estimators.NewMissingInputError("transitions", "the model markov")
	case input.Length == nil:
		return problem.New(problem.Invalid, "length",
			"is missing, and the model markov needs it; send the number of states in each sequence")
	default:
		if err := markov.Validate(input.Transitions); err != nil {
			return problem.In("transitions", err)
		}
		q.Transitions, q.Length = input.Transitions, input.Length
	}
	if q.Count > maxSampleValues/q.dims() {
		return problem.New(problem.TooLarge, "count",
			"%d rows of %d values are over the limit of %d values; "+
				"draw at most %d rows at a time, with different seeds",
			q.Count, q.dims(), maxSampleValues, maxSampleValues/q.dims())
	}
	return q.checkWork(q.Real)
}

func (q *sampleRequest) dims() int {
	if q.Real == nil {
		return *q.Length
	}
	return q.Real.Dims()
}

func (q *sampleRequest) EstimatePeakMemory() int64 {
	drawn := 8 * int64(q.Count) * int64(q.dims())
	switch q.Model {
	case "kde":
		return 2*drawn + estimateKDEMemory(q.Scaling, q.Real)
	case "markov":
		return drawn + markov.EstimateMemory(q.Transitions)
	default:
		return 2*drawn + q.estimateMixtureMemory(q.Scaling, q.Real)
	}
}

func (q *sampleRequest) Estimate(ctx context.Context, env *estimators.Env) (r SampleResult, err error) {
	draw := q.sampleMixture
	switch q.Model {
	case "kde":
		draw = q.sampleKDE
	case "markov":
		draw = q.sampleMarkovChain
	}
	values, err := draw(ctx, env, &r)
	if err != nil {
		return r, err
	}
	drawn := dataset.New(q.Count, q.dims(), values)
	if q.Real != nil {
		drawn = drawn.WithMeta(dataset.Meta{
			Shape: append([]int{q.Count}, q.Real.Shape[1:]...), Columns: q.Real.Columns,
		})
	}
	r.Samples = drawn
	return r, nil
}

// sampleKDE adds kernel noise to real rows drawn with replacement.
func (q *sampleRequest) sampleKDE(ctx context.Context, env *estimators.Env, r *SampleResult) ([]float64, error) {
	k := newKDE(env.Workspace, "real", q.Real, q.Scaling, q.Bandwidth)
	if err := k.fit(progress.Span(ctx, 0, 0.9)); err != nil {
		return nil, err
	}
	transform, err := scaling.Fit(ctx, env, q.Scaling, q.Real)
	if err != nil {
		return nil, err
	}
	r.Bandwidth = k.bandwidth
	values, err := stats.DrawRows(ctx, q.Count, q.dims(), q.NewRandom("sample"),
		func(row []float64, random *rand.Rand) {
			for j := range k.uniqueRows.Matrix.CopyRow(row, random.IntN(q.Real.Rows())) {
				row[j] += k.bandwidth * random.NormFloat64()
			}
		})
	if err != nil {
		return nil, err
	}
	transform.Invert(values)
	return values, nil
}

func (q *sampleRequest) sampleMixture(ctx context.Context, env *estimators.Env, r *SampleResult) ([]float64, error) {
	m, err := q.fitMixture(progress.Span(ctx, 0, 0.9), env, q.Real, q.Scaling, q.Seeded)
	if err != nil {
		return nil, err
	}
	r.mixtureFields = m.getFields()
	values, err := m.model.Sample(ctx, q.Count, q.NewRandom("sample"))
	if err != nil {
		return nil, err
	}
	m.transform.Invert(values)
	return values, nil
}

func (q *sampleRequest) sampleMarkovChain(ctx context.Context, _ *estimators.Env, r *SampleResult) ([]float64, error) {
	chain, err := markov.New(progress.Span(ctx, 0, 0.5), q.Transitions)
	if err != nil {
		return nil, problem.In("transitions", err)
	}
	r.Stationary = chain.Stationary()
	return chain.Sample(progress.Span(ctx, 0.5, 1), q.Count, *q.Length, q.NewRandom("sample"))
}
