package engine

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/tables"
	"github.com/genscore/genscore/internal/preview"
)

// Preview is the plot data that is kept with a result.
type Preview struct {
	// Histograms is keyed by metric.
	Histograms map[string]jsontext.Value `json:"histograms"`
	Scatter    *preview.ScatterPlot      `json:"scatter,omitzero"`
	Evidence   Evidence                  `json:"evidence,omitzero"`
	PreviewTaskResults
}

// PreviewTaskResults are the parts of a preview that tasks compute, so that they share passes and are cached.
// A part is nil if the request did not call for it, or if it is undefined on the inputs.
type PreviewTaskResults struct {
	Examples *preview.Examples `json:"examples,omitzero"`
	*tables.ColumnHistograms
	ClosestRecords *tables.ClosestRecords `json:"closest_records,omitzero"`
}

// previewTasks has nil for a task that the request does not call for, or that the inputs do not suit.
type previewTasks struct {
	examples, columnHistograms, closestRecords *estimators.Task
}

func (c *Call) bindPreviewTasks() (tasks previewTasks) {
	reference, generated := c.aligned[estimators.Real], c.aligned[estimators.Generated]
	if reference == nil || generated == nil || reference.Statistics || generated.Statistics {
		return tasks
	}
	bind := func(definition *estimators.Estimator, optionsOf string) *estimators.Task {
		inputs := map[string]*dataset.Matrix{estimators.Real: reference, estimators.Generated: generated}
		if definition.HasInput(estimators.Test) {
			inputs[estimators.Test] = c.aligned[estimators.Test]
		}
		task, err := definition.Bind(estimators.Arguments{
			Inputs: inputs, Options: c.request.getMetricOptions(optionsOf),
		})
		if err != nil {
			return nil
		}
		return task
	}
	if c.options.Baseline || c.options.Evidence || c.request.IsStandardReport() {
		tasks.examples = bind(preview.DefineExamples(), "precision_recall")
	}
	for _, task := range c.Tasks {
		switch name := task.Estimator.Name; name {
		case "column_shapes":
			tasks.columnHistograms = bind(tables.DefineColumnHistograms(), name)
		case "dcr":
			tasks.closestRecords = bind(tables.DefineClosestRecords(), name)
		}
	}
	return tasks
}

func (p previewTasks) list() []*estimators.Task {
	tasks := []*estimators.Task{p.examples, p.columnHistograms, p.closestRecords}
	return slices.DeleteFunc(tasks, func(task *estimators.Task) bool { return task == nil })
}

func (p previewTasks) decodeResults(outcomes diagnosis.Outcomes) (results PreviewTaskResults, err error) {
	err = cmp.Or(
		decodeResult(outcomes, p.examples, &results.Examples),
		decodeResult(outcomes, p.columnHistograms, &results.ColumnHistograms),
		decodeResult(outcomes, p.closestRecords, &results.ClosestRecords),
	)
	return results, err
}

// decodeResult leaves target nil if task is nil or was skipped.
func decodeResult[R any](outcomes diagnosis.Outcomes, task *estimators.Task, target **R) error {
	if task == nil || outcomes[task.Key()].Err != nil {
		return nil //nolint:nilerr // Only a skippable error gets here.
	}
	result, err := estimators.GetResult[R](outcomes[task.Key()].Outcome)
	*target = &result
	return err
}

// hasCoordinates is false for a table that no metric has had encoded.
func hasCoordinates(matrix *dataset.Matrix) bool {
	return matrix != nil && !matrix.Statistics && !matrix.IsDeferred()
}

// BuildPreview requires a result that Run returned.
func (r *Result) BuildPreview() Preview {
	p := Preview{
		Histograms: map[string]jsontext.Value{}, Evidence: r.Evidence, PreviewTaskResults: r.PreviewTaskResults,
	}
	for _, taskResult := range r.MetricTasks {
		task := taskResult.Task
		if len(taskResult.Histogram) > 0 {
			p.Histograms[task.Estimator.Name] = taskResult.Histogram
		}
		reference, generated := task.Inputs()[estimators.Real], task.Inputs()[estimators.Generated]
		if p.Scatter == nil && hasCoordinates(reference) && hasCoordinates(generated) {
			p.Scatter = preview.Scatter(reference, generated, len(r.MetricTasks), task.Rescales())
		}
	}
	return p
}
