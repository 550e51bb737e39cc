package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
)

// Run computes the metrics and, if it was requested, the baseline. It reports its progress to ctx.
func (c *Call) Run(ctx context.Context, r Resources) (*Result, error) {
	tasks, isSkippable := c.Tasks, c.canOmit
	var plan *diagnosis.Plan
	if c.options.Baseline {
		var err error
		if plan, err = diagnosis.NewPlan(c.buildDiagnosisRequest(ctx, r)); err != nil {
			return nil, err
		}
		// One execution lets the requested metrics and the baseline share their passes.
		tasks, isSkippable = slices.Concat(tasks, plan.Tasks), diagnosis.IsSkippableError
	}
	previewTasks := c.bindPreviewTasks()
	var inputWarnings []estimators.Warning
	waitForInspection := parallel.Start(func() error {
		inputWarnings = estimators.InspectInputs(estimators.NewWorkspace(r.Cache), c.aligned, plan != nil, c.Tasks...)
		return nil
	})
	taskResults, err := r.execute(ctx, slices.Concat(tasks, previewTasks.list()), isSkippable)
	if err := cmp.Or(err, waitForInspection()); err != nil {
		return nil, err
	}
	result, err := c.assembleResult(taskResults[:len(c.Tasks)])
	if err != nil {
		return nil, err
	}
	result.addAuxiliaryTasks(taskResults[len(c.Tasks):])
	if result.PreviewTaskResults, err = previewTasks.decodeResults(indexOutcomes(taskResults)); err != nil {
		return nil, err
	}
	result.addWarnings(inputWarnings...)
	if plan != nil {
		result.addWarnings(c.listSkippedRowWarnings()...)
		result.addReport(plan, taskResults)
	}
	if c.options.Evidence {
		c.addEvidence(result)
	}
	result.ID, err = result.computeID()
	return result, err
}

func (c *Call) buildDiagnosisRequest(ctx context.Context, r Resources) diagnosis.Request {
	return diagnosis.Request{
		Inputs: c.aligned, Tasks: c.Tasks, Options: c.request.getMetricOptions, Seeded: c.options.Seeded,
		Limits: c.engine.Limits, Workspace: estimators.NewWorkspace(r.Cache), Reserve: r.bindReserve(ctx),
		DiagnosesColumns: c.diagnosesColumns,
	}
}

func (c *Call) assembleResult(taskResults []TaskResult) (*Result, error) {
	result := &Result{
		Time: time.Now().UTC().Truncate(time.Microsecond), Cached: true,
		ElapsedMS: float64(time.Since(c.startTime).Microseconds()) / 1000, Inputs: describeInputs(c.Inputs),
		Metrics: map[string]estimators.Fields{}, Warnings: []estimators.Warning{}, ColumnTypes: c.listColumnTypes(),
	}
	omitted := slices.Clone(c.omitted)
	for _, taskResult := range taskResults {
		name := taskResult.Task.Estimator.Name
		switch {
		case taskResult.Err == nil:
			result.Metrics[name], result.MetricTasks = taskResult.Fields, append(result.MetricTasks, taskResult)
			result.Cached = result.Cached && taskResult.Cached
			result.addWarnings(taskResult.Warnings...)
		case c.canOmit(taskResult.Err):
			omitted = append(omitted, omission{metric: name, cause: taskResult.Err})
		default:
			return nil, taskResult.Err
		}
	}
	if len(result.Metrics) == 0 {
		return nil, omitted[0].cause
	}
	c.describeFeatures(result)
	for _, o := range omitted {
		result.addWarnings(estimators.Warning{
			Code: "metric_left_out", Message: fmt.Sprintf("%s is omitted from the report: %v", o.metric, o.cause),
		})
	}
	return result, nil
}

func (r *Result) addAuxiliaryTasks(taskResults []TaskResult) {
	for _, taskResult := range taskResults {
		if taskResult.Err == nil {
			r.AuxiliaryTasks, r.Cached = append(r.AuxiliaryTasks, taskResult), r.Cached && taskResult.Cached
		}
	}
}

// addReport takes the results of all tasks.
func (r *Result) addReport(plan *diagnosis.Plan, taskResults []TaskResult) {
	var warnings []estimators.Warning
	r.Report, warnings = plan.BuildReport(indexOutcomes(taskResults))
	r.addWarnings(warnings...)
	r.Verdict = diagnosis.DecideVerdict(r.Diagnosis, r.Warnings)
}

func indexOutcomes(taskResults []TaskResult) diagnosis.Outcomes {
	outcomes := diagnosis.Outcomes{}
	for _, taskResult := range taskResults {
		outcomes[taskResult.Task.Key()] = diagnosis.Outcome{Outcome: taskResult.Outcome, Err: taskResult.Err}
	}
	return outcomes
}

// listSkippedRowWarnings reports rows that no check covers, which rules out the verdict pass.
func (c *Call) listSkippedRowWarnings() (warnings []estimators.Warning) {
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		if count := dataset.GetMeta(c.Inputs[name].Data).EmptyRows; count > 0 {
			warnings = append(warnings, estimators.Warning{Code: "rows_skipped", Message: fmt.Sprintf(
				"%d empty rows of %s were skipped, so no check covers them; if they are padding and not NaN samples, "+
					"remove them, or set skip_empty_rows=true if they are all at the end of the file", count, name)})
		}
	}
	return warnings
}
