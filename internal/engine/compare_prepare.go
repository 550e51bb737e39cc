package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine/comparison"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

var models = [2]comparison.Model{comparison.Generated, comparison.OtherGenerated}

// ComparisonCall is a valid comparison, with a Call for each model.
type ComparisonCall struct {
	// Inputs are as they were sent.
	Inputs map[string]Input

	// calls are in the order of models. Each has its model's samples as the input generated.
	calls    [2]*Call
	isPaired bool
	warnings []estimators.Warning
}

// ValidateComparison is Validate for a comparison.
func (e *Engine) ValidateComparison(request Request, inputNames []string) error {
	_, _, _, err := e.selectComparedMetrics(request, inputNames)
	return err
}

// selectComparedMetrics also returns the request of each model's Call, and the option paired.
func (e *Engine) selectComparedMetrics(
	request Request, inputNames []string,
) (s selection, modelRequest Request, isPaired bool, err error) {
	var options struct {
		Paired bool `json:"paired"`
	}
	if err := estimators.ReadOptions(&options, request.Options); err != nil {
		return s, request, false, err
	}
	request.Options = maps.Clone(request.Options)
	delete(request.Options, "paired")
	inputNames = slices.Sorted(slices.Values(inputNames))
	for _, model := range models {
		if !slices.Contains(inputNames, string(model)) {
			return s, request, false, estimators.NewMissingInputError(string(model), "a comparison")
		}
	}
	if i := slices.IndexFunc(inputNames, estimators.IsLabelInput); i >= 0 {
		return s, request, false, problem.New(problem.Invalid, inputNames[i],
			"is not an input of a comparison, which tests all classes together; remove it")
	}
	for _, metric := range e.Registry.All() {
		if _, isRequested := request.Metrics[metric.Name]; isRequested && !metric.HasInput(estimators.Generated) {
			return s, request, false, problem.New(problem.Invalid, "metrics",
				"%s has no input generated, so it cannot compare two models; remove it", metric.Name)
		}
	}
	// The check for copies uses real and test even if no metric does.
	inputNames = slices.DeleteFunc(inputNames, func(name string) bool {
		return name == estimators.OtherGenerated || name == estimators.Real || name == estimators.Test
	})
	if s, err = e.selectMetrics(request, inputNames); err != nil {
		return s, request, false, err
	}
	if s.options.Baseline {
		return s, request, false, problem.New(problem.Invalid, "baseline",
			"is not an option of a comparison; remove it, and score each model for its baseline")
	}
	if s.options.Evidence {
		return s, request, false, problem.New(problem.Invalid, "evidence",
			"is not an option of a comparison; remove it, and score each model for its evidence")
	}
	return s, request, options.Paired, nil
}

// PrepareComparison is Prepare for the inputs generated and other_generated, which share all other inputs. The
// standard report is limited to its metrics that have a standard error.
func (e *Engine) PrepareComparison(
	ctx context.Context, request Request, inputs map[string]Input, r Resources,
) (*ComparisonCall, error) {
	startTime := time.Now()
	selected, request, isPaired, err := e.selectComparedMetrics(request, slices.Collect(maps.Keys(inputs)))
	if err != nil {
		return nil, err
	}
	// Tables are converted together, so that both models have one encoding.
	matrices, err := convertInputs(ctx, inputs, selected.options.tableOptions, r)
	if err != nil {
		return nil, err
	}
	if matrices, err = materializeInputs(ctx, matrices, r); err != nil {
		return nil, err
	}
	featureSpace, err := resolveFeatureSpace(matrices, selected.options.FeatureSpace)
	if err != nil {
		return nil, err
	}
	c := &ComparisonCall{Inputs: inputs, isPaired: isPaired}
	rowCount, err := c.countComparedRows(matrices)
	if err != nil {
		return nil, err
	}
	bindModel := func(i int) error {
		own := maps.Clone(matrices)
		own[estimators.Generated] = matrices[string(models[i])]
		delete(own, estimators.OtherGenerated)
		c.calls[i] = &Call{
			Inputs: inputs, engine: e, request: request, startTime: startTime, featureSpace: featureSpace,
		}
		if err := c.calls[i].bind(ctx, selected, own, r); err != nil {
			return attributeError(models[i], err)
		}
		c.calls[i].Tasks = slices.DeleteFunc(c.calls[i].Tasks, func(task *estimators.Task) bool {
			return request.IsStandardReport() && len(listTestableFields(task.Estimator)) == 0
		})
		return attributeError(models[i], c.calls[i].checkOmissions())
	}
	// All rows are validated, and checked against the row counts of other inputs, before any are dropped.
	for i := range models {
		if err := bindModel(i); err != nil {
			return nil, err
		}
	}
	for i, model := range models {
		if larger := matrices[string(model)]; larger.Rows() > rowCount {
			if err := r.bindReserve(ctx)(larger.Footprint()); err != nil {
				return nil, err
			}
			// Ascending indices keep serial dependence detectable.
			indices := selected.options.NewRandom("comparison rows").Perm(larger.Rows())[:rowCount]
			slices.Sort(indices)
			matrices[string(model)] = estimators.SelectRows(larger, indices)
			c.warnings = append(c.warnings, estimators.Warning{Code: "subsampled", Message: fmt.Sprintf(
				"scores depend on the sample size, so %d of the %d rows of %s were drawn at random to match %s",
				rowCount, larger.Rows(), model, models[1-i])})
			return c, bindModel(i)
		}
	}
	return c, nil
}

// countComparedRows returns the row count of the smaller generated set.
func (c *ComparisonCall) countComparedRows(matrices map[string]*dataset.Matrix) (int, error) {
	const minRowCount = 2
	for _, model := range models {
		if matrices[string(model)].Statistics {
			return 0, problem.New(problem.Invalid, string(model),
				"holds a mean and a covariance, whose sampling error is unknown; send the samples themselves")
		}
		if err := estimators.RequireRows(string(model), matrices[string(model)], minRowCount, "a comparison"); err !=
			nil {
			return 0, err
		}
	}
	rowCount, otherRowCount := matrices[estimators.Generated].Rows(), matrices[estimators.OtherGenerated].Rows()
	if c.isPaired && rowCount != otherRowCount {
		return 0, problem.New(problem.Invalid, "paired",
			"requires sets of equal length, but generated has %d rows and "+
				"other_generated has %d; send one row of each per latent or prompt, or remove paired", rowCount,
			otherRowCount)
	}
	return min(rowCount, otherRowCount), nil
}

// ListTasks returns the tasks of both models.
func (c *ComparisonCall) ListTasks() []*estimators.Task {
	return slices.Concat(c.calls[0].Tasks, c.calls[1].Tasks)
}

// EstimatePeakMemory bounds the memory of Run beyond the inputs, apart from the check for copies.
func (c *ComparisonCall) EstimatePeakMemory() int64 {
	// A field keeps a float64 influence for each row, and builds it from a few temporary arrays.
	const bytesPerRowAndField = 32
	bytes := estimators.EstimateBatchMemory(c.ListTasks())
	for _, task := range c.ListTasks() {
		for _, matrix := range task.Inputs() {
			bytes += bytesPerRowAndField * int64(matrix.Rows()) * int64(len(listTestableFields(task.Estimator)))
		}
	}
	return bytes
}

func listTestableFields(metric *estimators.Estimator) []estimators.Field {
	return slices.DeleteFunc(slices.Clone(metric.Fields), func(field estimators.Field) bool {
		return field.Stderr == ""
	})
}

var generatedPattern = regexp.MustCompile(`\b` + estimators.Generated + `\b`)

// attributeText rewrites a message of one model's Call to name that model's input.
func attributeText(model comparison.Model, text string) string {
	return generatedPattern.ReplaceAllLiteralString(text, string(model))
}

func attributeError(model comparison.Model, err error) error {
	cause, isProblem := errors.AsType[*problem.Error](err)
	if !isProblem {
		return err
	}
	attributed := *cause
	attributed.Field, attributed.Message = attributeText(model, cause.Field), attributeText(model, cause.Message)
	return &attributed
}
