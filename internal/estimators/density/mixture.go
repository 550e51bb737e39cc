package density

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/mixture"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// mixtureOptions are embedded by the requests that can fit a Gaussian mixture.
type mixtureOptions struct {
	Components    *int     `json:"components,omitzero" implied:"1" validate:"omitnil,min=1" doc:"For gaussian_mixture: the number of Gaussians."`
	Fit           string   `json:"fit,omitzero" default:"em" validate:"oneof=em map variational" doc:"For gaussian_mixture: maximum likelihood, the mode under a weak prior, or mean-field variational inference."`
	Covariance    string   `json:"covariance,omitzero" default:"full" validate:"oneof=full diagonal" doc:"For gaussian_mixture: the form of each component's covariance."`
	Tolerance     *float64 `json:"tolerance,omitzero" validate:"omitnil,min=0" doc:"For gaussian_mixture: the gain per iteration, in nats per row, below which the fit stops. The default is the fitted rows / 10⁸, clamped to [10⁻⁶, 10⁻³]."`
	MaxIterations int      `json:"max_iterations,omitzero" default:"500" validate:"min=1,max=10000" doc:"For gaussian_mixture: the fit stops after this many iterations in any case."`
	Starts        int      `json:"starts,omitzero" default:"4" validate:"min=1,max=100" doc:"For gaussian_mixture: the number of initializations, of which the best is kept."`
}

// mixtureFields are embedded by their results.
type mixtureFields struct {
	Weights []float64   `json:"weights,omitzero" doc:"For gaussian_mixture: each component's weight."`
	Means   [][]float64 `json:"means,omitzero" doc:"For gaussian_mixture: each component's mean."`
	Trace   []float64   `json:"trace,omitzero" doc:"For gaussian_mixture: the objective after each iteration, in nats per fitted row. It is the log-likelihood for em, with the log prior for map, and the ELBO for variational."`
}

// inferModel returns the default model of a request.
func inferModel(transitions *dataset.Matrix, o mixtureOptions) string {
	switch {
	case transitions != nil:
		return "markov"
	case o.Components != nil:
		return "gaussian_mixture"
	default:
		return "kde"
	}
}

// withDefaults sets the defaults that struct tags cannot express. The other methods require them.
func (o mixtureOptions) withDefaults(fitted *dataset.Matrix) mixtureOptions {
	o.Components, o.Tolerance = cmp.Or(o.Components, new(1)),
		cmp.Or(o.Tolerance, new(mixture.DefaultTolerance(fitted.Rows())))
	return o
}

// checkWork limits max_iterations × starts above its default. Otherwise the option limit on components applies.
func (o mixtureOptions) checkWork(fitted *dataset.Matrix) error {
	const defaultIterationCount, operationsPerResponsibility = 500 * 4, 50
	if o.MaxIterations*o.Starts <= defaultIterationCount {
		return nil
	}
	operationCount := float64(o.MaxIterations*o.Starts) * float64(*o.Components) * float64(fitted.Rows()) *
		float64(operationsPerResponsibility+fitted.Dims())
	cause := fmt.Sprintf("%d starts of %d iterations of %d components on %d rows", o.Starts, o.MaxIterations,
		*o.Components, fitted.Rows())
	return estimators.CheckWork("max_iterations", operationCount, cause, "lower max_iterations, starts or components",
		fitted)
}

func (o mixtureOptions) config() mixture.Config {
	return mixture.Config{
		Components: *o.Components, Method: o.Fit, Diagonal: o.Covariance == "diagonal", Tolerance: *o.Tolerance,
		MaxIterations: o.MaxIterations, Starts: o.Starts,
	}
}

// estimateMixtureMemory returns an upper bound in bytes for fitting matrices[0] and scoring the others, which may be
// nil.
func (o mixtureOptions) estimateMixtureMemory(method string, matrices ...*dataset.Matrix) int64 {
	return o.config().EstimateMemory(matrices[0].Rows(), matrices[0].Dims()) +
		scaling.EstimateMemory(method, matrices...)
}

// scaledMixture is a mixture fitted to scaled rows, whose results are in the input's units.
type scaledMixture struct {
	model     *mixture.Model
	transform *scaling.Transform
}

// fitMixture fits the scaling and the mixture to matrix, and warns about non-convergence and collapsed components.
func (o mixtureOptions) fitMixture(
	ctx context.Context, env *estimators.Env, matrix *dataset.Matrix, method string, seed estimators.Seeded,
) (m scaledMixture, err error) {
	if m.transform, err = scaling.Fit(ctx, env, method, matrix); err != nil {
		return m, err
	}
	name := fmt.Sprintf("mixture %v %s %d", o.config(), method, seed.Seed)
	m.model, err = estimators.GetOrCompute(env.Workspace, name, []*dataset.Matrix{matrix},
		func() (*mixture.Model, error) {
			scaled, err := m.transform.Apply(ctx, env, matrix)
			if err != nil {
				return nil, err
			}
			return mixture.Fit(ctx, scaled, o.config(), seed.NewRandom("mixture"))
		})
	if err != nil {
		return m, err
	}
	if !m.model.Converged {
		env.Warn("fit_not_converged",
			"the mixture was still improving after %d iterations; raise max_iterations or use fewer components",
			o.MaxIterations)
	}
	if collapsed := m.model.CountCollapsed(); collapsed > 0 {
		env.Warn("collapsed_component",
			"the rows of %d of the mixture's %d components have zero variance in some direction, so a small "+
				"ridge sets their density; "+
				"use fewer components, or set fit to map or covariance to diagonal", collapsed, *o.Components)
	}
	return m, nil
}

func (m scaledMixture) computeLogDensities(
	ctx context.Context, env *estimators.Env, matrix *dataset.Matrix,
) ([]float64, error) {
	scaled, err := m.transform.Apply(ctx, env, matrix)
	if err != nil {
		return nil, err
	}
	logs, err := m.model.LogDensities(ctx, scaled)
	floats.AddConst(m.transform.LogJacobian(), logs)
	return logs, err
}

func (m scaledMixture) getFields() mixtureFields {
	f := mixtureFields{Weights: m.model.Weights(), Means: m.model.Means()}
	for _, mean := range f.Means {
		m.transform.Invert(mean)
	}
	for _, objective := range m.model.Trace {
		f.Trace = append(f.Trace, objective+m.transform.LogJacobian())
	}
	return f
}

type mixtureModel struct{}

func (mixtureModel) resolve(input, resolved *likelihoodRequest) error {
	if input.Generated == nil {
		return estimators.NewMissingInputError("generated", "the model gaussian_mixture, which is fitted to it,")
	}
	resolved.Generated, resolved.Seeded, resolved.Scaled = input.Generated, input.Seeded, input.Scaled
	resolved.mixtureOptions = input.withDefaults(input.Generated)
	return resolved.checkWork(input.Generated)
}

func (mixtureModel) estimateMemory(q *likelihoodRequest) int64 {
	return q.estimateMixtureMemory(q.Scaling, q.Generated, q.Real, q.Test)
}

func (mixtureModel) computeLogDensities(
	ctx context.Context, env *estimators.Env, q *likelihoodRequest, r *likelihoodResult,
) ([]float64, error) {
	m, err := q.fitMixture(progress.Span(ctx, 0, 0.95), env, q.Generated, q.Scaling, q.Seeded)
	if err != nil {
		return nil, err
	}
	r.mixtureFields = m.getFields()
	_, scored := q.getScoredInput()
	return m.computeLogDensities(progress.Span(ctx, 0.95, 1), env, scored)
}

// Cross-validation with mixtureFolds folds replaces leave-one-out, which would need a fit per row.
const mixtureFolds = 5

func (q *outliersRequest) mixtureLogDensities(
	ctx context.Context, env *estimators.Env, r *OutliersResult,
) (calibration, generated []float64, err error) {
	fraction := 0.9
	if q.Calibration == "leave_one_out" {
		fraction /= 1 + mixtureFolds
	}
	m, err := q.fitMixture(progress.Span(ctx, 0, fraction), env, q.Real, q.Scaling, q.Seeded)
	if err != nil {
		return nil, nil, err
	}
	r.mixtureFields = m.getFields()
	if q.Calibration == "leave_one_out" {
		calibration, err = q.crossValidateLogDensities(progress.Span(ctx, fraction, 0.95), env, m.transform)
	} else {
		calibration, err = m.computeLogDensities(progress.Span(ctx, fraction, 0.95), env, cmp.Or(q.Test, q.Real))
	}
	if err != nil {
		return nil, nil, err
	}
	generated, err = m.computeLogDensities(progress.Span(ctx, 0.95, 1), env, q.Generated)
	return calibration, generated, err
}

type crossValidatedLogs []float64

func (f crossValidatedLogs) SizeBytes() int64 { return 8 * int64(len(f)) }

// crossValidateLogDensities scores each fold of real under a mixture fitted to the other folds, and returns the values
// in fold order. Duplicate rows are in the same fold.
func (q *outliersRequest) crossValidateLogDensities(
	ctx context.Context, env *estimators.Env, transform *scaling.Transform,
) ([]float64, error) {
	name := fmt.Sprintf("mixture folds %v %s %d", q.config(), q.Scaling, q.Seed)
	return estimators.GetOrCompute(env.Workspace, name, []*dataset.Matrix{q.Real},
		func() (logs crossValidatedLogs, err error) {
			scaled, err := transform.Apply(ctx, env, q.Real)
			if err != nil {
				return nil, err
			}
			uniqueRows, err := knn.FindUniqueRows(ctx, scaled)
			if err != nil {
				return nil, err
			}
			if trainCount := uniqueRows.Len() * (mixtureFolds - 1) / mixtureFolds; trainCount < *q.Components {
				return nil, problem.New(problem.Undefined, "components",
					"got %d components, but leaving a fold out of real leaves only %d distinct rows; "+
						"ask for fewer components, send more samples, or use another calibration", *q.Components,
					trainCount)
			}
			random := q.NewRandom("mixture folds")
			permutation := random.Perm(uniqueRows.Len())
			for fold := range min(mixtureFolds, uniqueRows.Len()) {
				var heldOutRows, trainRows []int
				for row, point := range uniqueRows.PointOfRow {
					if permutation[point]%mixtureFolds == fold {
						heldOutRows = append(heldOutRows, row)
					} else {
						trainRows = append(trainRows, row)
					}
				}
				step := progress.Step(ctx, fold, mixtureFolds)
				model, err := mixture.Fit(step, scaled.SelectRows(trainRows), q.config(), random)
				if err != nil {
					return nil, err
				}
				heldOutLogs, err := model.LogDensities(step, scaled.SelectRows(heldOutRows))
				if err != nil {
					return nil, err
				}
				logs = append(logs, heldOutLogs...)
			}
			floats.AddConst(transform.LogJacobian(), logs)
			return logs, nil
		})
}
