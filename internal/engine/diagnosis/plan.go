// Package diagnosis compares a model's scores with those of held-out real rows, and reports the significant
// differences. It plans tasks and reads their outcomes; the caller runs and caches them.
package diagnosis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/copying"
	"github.com/genscore/genscore/internal/estimators/manifold"
	"github.com/genscore/genscore/internal/problem"
)

// Request describes a call with a baseline.
type Request struct {
	// Inputs are from estimators.AlignInputs.
	Inputs map[string]*dataset.Matrix
	// Tasks are the call's own.
	Tasks []*estimators.Task
	// Options returns a new map of the options that apply to a metric, whether or not it was requested.
	Options func(metric string) map[string]estimators.Value
	estimators.Seeded
	// Workspace caches the splits of stored matrices.
	Workspace *estimators.Workspace
	// Reserve is called before rows are copied.
	Reserve func(bytes int64) error
	// Limits apply to the metrics that the diagnosis adds.
	Limits estimators.OptionLimits
	// DiagnosesColumns adds the tests of a table's columns, pairs of columns, rules and rows.
	DiagnosesColumns bool
}

// Plan is the tasks behind a report.
type Plan struct {
	// Tasks are those to run besides the call's own.
	Tasks []*estimators.Task

	// keys are those of Tasks and of the call's own.
	keys   map[string]bool
	limits estimators.OptionLimits
	// compared has a pair for each of the call's tasks that scores generated rows.
	compared []taskPair
	// The diagnosis needs these, whether or not they were requested.
	fidelity, diversity supportTasks
	copies              taskPair
	// allCopies is memorization on all of real, where copies has only the part that a split leaves.
	allCopies *estimators.Task
	// dependent is nil unless some set has dependent rows.
	dependent *dependentTasks
	// columns is nil unless the request diagnoses columns.
	columns *columnTests
	// condition is nil without labels.
	condition *conditionTasks
	// isStratified means that the diagnosis uses a sample of generated with the class frequencies of
	// real. compared does not.
	isStratified bool
}

// supportTasks is precision_recall and the metric that estimates its variance.
type supportTasks struct {
	scores, variance taskPair
}

// taskPair is one metric on the model's rows and on the held-out rows.
type taskPair struct {
	metric          string
	requested       *estimators.Task
	model, baseline *estimators.Task
	sizes           Sizes
	// err is why the pair could not be bound.
	err error
}

// NewPlan selects the held-out rows and binds the metrics to them.
func NewPlan(request Request) (*Plan, error) {
	plan, rowSplitter := &Plan{keys: map[string]bool{}, limits: request.Limits}, newSplitter(request)
	for _, task := range request.Tasks {
		plan.keys[task.Key()] = true
	}
	support, varianceMetric := manifold.PrecisionRecall(), defineVarianceMetric()
	var requested *estimators.Task
	if index := slices.IndexFunc(request.Tasks, func(t *estimators.Task) bool {
		return t.Estimator.Name == support.Name
	}); index >= 0 {
		requested = request.Tasks[index]
	}
	options := request.getDiagnosisOptions()
	for _, task := range request.Tasks {
		used := task.Inputs()
		// Held-out rows have no conditions to be paired with.
		if used[estimators.Generated] == nil || used["conditions"] != nil {
			continue
		}
		own := request.getTaskOptions(task)
		split, err := rowSplitter.buildSplit(used[estimators.Real] != nil, used[estimators.Test] != nil)
		plan.compared = append(plan.compared, plan.bind(task.Estimator, own, split, task, err))
	}

	full, isStratified, err := rowSplitter.buildDiagnosisSplit()
	plan.isStratified = isStratified
	bindSupport := func(c holdoutSplit, err error) supportTasks {
		return supportTasks{
			scores:   plan.bind(support, options, c, requested, err),
			variance: plan.bind(varianceMetric, options, c, nil, err),
		}
	}
	plan.fidelity = bindSupport(full, err)
	if plan.diversity = plan.fidelity; err == nil {
		balanced, balanceErr := rowSplitter.balanceSplit(full)
		plan.diversity = bindSupport(balanced, balanceErr)
		plan.dependent = plan.bindDependent(options, full, balanced)
	}
	stratified := request.Inputs[estimators.Generated]
	if isStratified {
		stratified = full.model
	}
	// Whether a row is a near copy is independent of the other generated rows, so all of them are tested.
	full.model = request.Inputs[estimators.Generated]
	plan.copies = plan.bind(copying.Memorization(), options, full, nil, err)
	plan.allCopies = plan.bindAllCopies(request, options)
	if plan.condition, err = plan.bindCondition(rowSplitter, options); err != nil {
		return nil, err
	}
	if request.DiagnosesColumns {
		if plan.columns, err = plan.bindColumnTests(rowSplitter, stratified, false); err != nil {
			return nil, err
		}
	}

	for _, p := range append([]taskPair{plan.fidelity.scores, plan.diversity.scores}, plan.compared...) {
		if p.err != nil && !IsSkippableError(p.err) {
			return nil, p.err
		}
	}
	return plan, nil
}

// IsSkippableError reports whether a report can omit a task that failed with err.
func IsSkippableError(err error) bool {
	kind := problem.KindOf(err)
	return kind == problem.Undefined || kind == problem.Invalid
}

// bind returns a pair, whose err is splitErr if that is not nil. own is the requested task for the metric, or nil.
func (p *Plan) bind(
	metric *estimators.Estimator, options map[string]estimators.Value, c holdoutSplit, own *estimators.Task,
	splitErr error,
) taskPair {
	built := taskPair{metric: metric.Name, requested: own, err: splitErr}
	if splitErr != nil {
		return built
	}
	options = maps.Clone(options)
	delete(options, "per_sample")
	bind := func(generated *dataset.Matrix) (*estimators.Task, error) {
		inputs := map[string]*dataset.Matrix{
			estimators.Real: c.real, estimators.Generated: generated, estimators.Test: c.test,
		}
		task, err := metric.Bind(estimators.Arguments{Inputs: inputs, Options: options, Limits: p.limits})
		return task, c.attributeError(err)
	}
	if built.baseline, built.err = bind(c.heldOut); built.err != nil {
		return built
	}
	if built.model = own; own == nil || !c.usesAllRows {
		if built.model, built.err = bind(c.model); built.err != nil {
			return built
		}
	}
	built.sizes = c.getSizes()
	p.addTasks(built.baseline, built.model)
	return built
}

// addTasks schedules the tasks that are not scheduled yet.
func (p *Plan) addTasks(tasks ...*estimators.Task) {
	for _, task := range tasks {
		if key := task.Key(); !p.keys[key] {
			p.keys[key], p.Tasks = true, append(p.Tasks, task)
		}
	}
}

// Outcome is a task's outcome, or why it has none.
type Outcome struct {
	estimators.Outcome
	Err error
}

// Outcomes is keyed by task key.
type Outcomes map[string]Outcome

// getPair returns the outcomes of both sides of a pair.
func (o Outcomes) getPair(p taskPair) (model, baseline estimators.Outcome, err error) {
	if p.err != nil {
		return model, baseline, p.err
	}
	ofModel, ofBaseline := o[p.model.Key()], o[p.baseline.Key()]
	if ofBaseline.Err != nil {
		return model, baseline, fmt.Errorf("at the baseline's sizes, %w", ofBaseline.Err)
	}
	return ofModel.Outcome, ofBaseline.Outcome, ofModel.Err
}

// bothSides holds one value for the model and one for the held-out rows.
type bothSides[T any] struct{ model, baseline T }

// getResults returns the result structs of both sides of a pair.
func getResults[R any](outcomes Outcomes, p taskPair) (results bothSides[R], err error) {
	model, baseline, err := outcomes.getPair(p)
	if err != nil {
		return results, err
	}
	if results.model, err = estimators.GetResult[R](model); err != nil {
		return results, err
	}
	results.baseline, err = estimators.GetResult[R](baseline)
	return results, err
}
