package engine

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/engine/comparison"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// Compare is PrepareComparison, then Run.
func (e *Engine) Compare(
	ctx context.Context, request Request, inputs map[string]Input, r Resources,
) (*Comparison, error) {
	call, err := e.PrepareComparison(ctx, request, inputs, r)
	if err != nil {
		return nil, err
	}
	return call.Run(ctx, r)
}

// modelScores are one model's result, and the influences behind it by metric name.
type modelScores struct {
	*Result
	recorders map[string]*estimators.InfluenceRecorder
}

// Run scores both models and tests their differences. It reports its progress to ctx. The metrics bypass r.Executor,
// because a cached outcome has no influences.
func (c *ComparisonCall) Run(ctx context.Context, r Resources) (*Comparison, error) {
	if err := r.bindReserve(ctx)(c.EstimatePeakMemory()); err != nil {
		return nil, err
	}
	// One workspace computes everything that depends on the reference alone once.
	workspace := estimators.NewWorkspace(r.Cache)
	var design comparison.Design
	waitForDesign := parallel.Start(func() (err error) {
		design, err = c.buildDesign(ctx, workspace.Fork())
		return err
	})
	scores, err := c.scoreModels(progress.Span(ctx, 0, 0.95), workspace)
	if err := cmp.Or(err, waitForDesign()); err != nil {
		return nil, err
	}
	result := &Comparison{
		Paired: c.isPaired, ComparedRows: c.calls[0].aligned[estimators.Generated].Rows(),
		Metrics: map[comparison.Model]map[string]estimators.Fields{}, Inputs: describeInputs(c.Inputs),
		Diagnosis: map[comparison.Model][]diagnosis.Finding{}, Warnings: slices.Clone(c.warnings),
	}
	for i, model := range models {
		result.Metrics[model], result.FeatureSpace = scores[i].Metrics, scores[i].FeatureSpace
		result.addModelWarnings(model, scores[i].Warnings)
	}

	result.testDifferences(design, scores)
	if err := c.disqualifyCopies(progress.Span(ctx, 0.95, 1), r, result); err != nil {
		return nil, err
	}
	result.summarize()
	result.Time = time.Now().UTC().Truncate(time.Microsecond)
	result.ElapsedMS = float64(time.Since(c.calls[0].startTime).Microseconds()) / 1000
	return result, nil
}

func (c *ComparisonCall) scoreModels(
	ctx context.Context, workspace *estimators.Workspace,
) (scores [2]modelScores, err error) {
	var batch []Execution
	for i, call := range c.calls {
		scores[i].recorders = map[string]*estimators.InfluenceRecorder{}
		for _, task := range call.Tasks {
			recorder := &estimators.InfluenceRecorder{Fields: map[string]estimators.FieldInfluences{}}
			if c.isPaired {
				recorder.Paired = c.calls[1-i].aligned[estimators.Generated]
			}
			scores[i].recorders[task.Estimator.Name] = recorder
			batch = append(batch, Execution{Task: task, Recorder: recorder})
		}
	}
	var inputWarnings [2][]estimators.Warning
	waitForInspection := parallel.Start(func() error {
		for i, call := range c.calls {
			// Both models are scored at the same sizes, so the bias from the sizes is common to them.
			inputWarnings[i] = slices.DeleteFunc(
				estimators.InspectInputs(workspace.Fork(), call.aligned, false, call.Tasks...),
				func(warning estimators.Warning) bool { return warning.Code == "sizes_differ" })
		}
		return nil
	})
	// assembleResult returns a failed task's error too, where it can be attributed to its model.
	taskResults, _ := collectResults(ctx, workspace, batch, c.calls[0].canOmit)
	if err := waitForInspection(); err != nil {
		return scores, err
	}
	for i, call := range c.calls {
		if scores[i].Result, err = call.assembleResult(taskResults[:len(call.Tasks)]); err != nil {
			return scores, cmp.Or(context.Cause(ctx), attributeError(models[i], err))
		}
		taskResults = taskResults[len(call.Tasks):]
		scores[i].addWarnings(inputWarnings[i]...)
	}
	return scores, nil
}

// buildDesign takes the largest variance inflation among the reference's inputs, and among the models'.
func (c *ComparisonCall) buildDesign(ctx context.Context, workspace *estimators.Workspace) (comparison.Design, error) {
	design := comparison.Design{Paired: c.isPaired, ReferenceInflation: 1, GeneratedInflation: 1}
	inflations := map[string]*float64{
		estimators.Real: &design.ReferenceInflation, estimators.Test: &design.ReferenceInflation,
		estimators.Generated: &design.GeneratedInflation,
	}
	effectiveSize := math.Inf(1)
	for _, call := range c.calls {
		for name, inflation := range inflations {
			if matrix := call.aligned[name]; matrix != nil && !matrix.Statistics {
				own := workspace.FindDependence(call.aligned, name).VarianceInflation()
				*inflation, effectiveSize = max(*inflation, own), min(effectiveSize, float64(matrix.Rows())/own)
			}
		}
	}
	if c.calls[0].aligned["conditions"] != nil {
		// Conditions are a reference whose rows follow those of generated.
		design.ReferenceInflation = max(design.ReferenceInflation, design.GeneratedInflation)
	}
	design.DegreesOfFreedom = max(1, effectiveSize-1)
	if c.isPaired {
		design.RowCorrelation = linalg.MeanCrossCorrelation(
			c.calls[0].aligned[estimators.Generated], c.calls[1].aligned[estimators.Generated])
	}
	return design, ctx.Err()
}

// disqualifyCopies takes its wins from a model that copies real. A model without a win is not checked.
func (c *ComparisonCall) disqualifyCopies(ctx context.Context, r Resources, result *Comparison) error {
	for i, model := range models {
		if len(result.listWins(model)) == 0 || c.calls[i].aligned[estimators.Real] == nil {
			continue
		}
		findings, err := c.calls[i].CheckForCopies(progress.Step(ctx, i, 2), r)
		if problem.KindOf(err) == problem.Undefined {
			result.addWarning("copies_not_checked", "%s was not checked for copies of real, which score well: %v",
				model, attributeError(model, err))
		} else if err != nil {
			return attributeError(model, err)
		}
		if len(findings) == 0 {
			continue
		}
		result.Diagnosis[model] = findings
		for fields := range maps.Values(result.Differences) {
			for _, difference := range fields {
				if difference.Better == model {
					difference.Better, difference.Disqualified = "", model
				}
			}
		}
	}
	return nil
}
