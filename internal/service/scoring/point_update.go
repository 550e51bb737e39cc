package scoring

import (
	"context"
	"encoding/json/v2"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/store"
)

// buildPointUpdate returns what a result adds to the call's run, or nil without a run.
func buildPointUpdate(ctx context.Context, call *Call, result *engine.Result) (*store.PointUpdate, error) {
	if call.Request.RunStep == nil {
		return nil, nil
	}
	assessment, err := call.assess(ctx, result)
	if err != nil {
		return nil, err
	}
	update := &store.PointUpdate{
		RunStep: *call.Request.RunStep, Metrics: map[string]store.PointMetric{}, InputIDs: map[string]string{},
		Assessment: assessment, Group: call.shardGroup,
	}
	for name, input := range result.Inputs {
		update.InputIDs[name] = input.ID
	}
	for _, taskResult := range result.MetricTasks {
		name := taskResult.Task.Estimator.Name
		var metric store.PointMetric
		if metric.Setup, err = buildMetricSetup(taskResult.Task); err != nil {
			return nil, err
		}
		metric.Scalars, err = estimators.Marshal(taskResult.Fields.SelectScalars(estimators.PerClass))
		if baseline, found := result.Baseline[name]; found && err == nil {
			if metric.Baseline, err = estimators.Marshal(baseline); err == nil {
				metric.Matched, err = estimators.Marshal(result.Matched[name])
			}
		}
		if err != nil {
			return nil, err
		}
		update.Metrics[name] = metric
	}
	return update, nil
}

func buildMetricSetup(task *estimators.Task) (store.MetricSetup, error) {
	setup := store.MetricSetup{References: map[string]string{}}
	for name, matrix := range task.Inputs() {
		switch {
		case name == estimators.Real || name == estimators.Test:
			setup.References[name] = task.GetInputID(matrix)
		case name == estimators.Generated && !matrix.Statistics:
			setup.Rows = matrix.Rows()
		}
	}
	err := json.Unmarshal(task.Options(), &setup.Options)
	delete(setup.Options, "per_sample") // It changes no score.
	return setup, err
}
