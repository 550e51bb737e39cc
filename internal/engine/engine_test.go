package engine_test

import (
	"context"
	"errors"
	"go/build"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

var withBaseline = engine.Request{Options: engine.Options{"baseline": {Text: "true"}}}

func makeInput(seed uint64, shift float64, columns ...string) engine.Input {
	matrix := et.NewMatrix(et.DrawGaussian(seed, 400, len(columns), shift))
	return engine.Input{Data: matrix.WithMeta(dataset.Meta{Shape: matrix.Shape, Columns: columns})}
}

func mustScore(
	t *testing.T, request engine.Request, inputs map[string]engine.Input, r engine.Resources,
) *engine.Result {
	t.Helper()
	result, err := (&engine.Engine{Registry: catalog.Registry()}).Score(t.Context(), request, inputs, r)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestColumnsAreAlignedOnceForAllMetrics(t *testing.T) {
	inputs := map[string]engine.Input{
		"real": makeInput(1, 0, "a", "b", "c"), "generated": makeInput(2, 0, "c", "a", "b"),
	}
	result := mustScore(t, engine.Request{}, inputs, engine.Resources{})
	aligned := result.MetricTasks[0].Task.Inputs()["generated"]
	if aligned.At(0, 2) != inputs["generated"].Data.(*dataset.Matrix).At(0, 0) {
		t.Errorf("generated has the columns %v, expected a, b, c", aligned.Columns)
	}
	for _, taskResult := range result.MetricTasks {
		if taskResult.Task.Inputs()["generated"] != aligned {
			t.Errorf("%s has its own copy of generated", taskResult.Task.Estimator.Name)
		}
	}
}

// roundTripExecutor returns outcomes as a result cache would: decoded from their JSON.
type roundTripExecutor struct{}

func (roundTripExecutor) Execute(
	ctx context.Context, tasks []*estimators.Task, _ func(error) bool,
) (results []engine.TaskResult, err error) {
	for _, task := range tasks {
		outcome, runErr := task.Run(ctx, estimators.NewWorkspace(nil))
		warnings, encodeErr := estimators.Marshal(outcome.Warnings)
		decoded, decodeErr := estimators.DecodeOutcome([]byte(outcome.Fields.String()), warnings, outcome.Histogram)
		if err := errors.Join(runErr, encodeErr, decodeErr); err != nil {
			return nil, err
		}
		results = append(results, engine.TaskResult{Task: task, Outcome: decoded, Cached: true})
	}
	return results, nil
}

func TestCachedOutcomesGiveTheSameResult(t *testing.T) {
	inputs := map[string]engine.Input{"real": makeInput(1, 0, "a", "b"), "generated": makeInput(2, 2, "a", "b")}
	computed := mustScore(t, withBaseline, inputs, engine.Resources{})
	cached := mustScore(t, withBaseline, inputs, engine.Resources{Executor: roundTripExecutor{}})
	if computed.Verdict != "fail" || computed.Cached || !cached.Cached || cached.ID != computed.ID {
		t.Errorf("got %+v from the cache, and %+v without it", cached.Report, computed.Report)
	}
	for name, fields := range computed.Metrics {
		if actual := cached.Metrics[name].String(); actual != fields.String() {
			t.Errorf("%s: got %s from the cache, expected %s", name, actual, fields)
		}
	}
}

func TestLimitsApplyToOneEngineOnly(t *testing.T) {
	registry := catalog.Registry()
	request := engine.Request{Metrics: map[string]engine.Options{"precision_recall": {"k": {Text: "4"}}}}
	inputs := map[string]engine.Input{"real": makeInput(1, 0, "a"), "generated": makeInput(2, 0, "a")}
	limited := engine.Engine{Registry: registry, Limits: estimators.OptionLimits{"k": 3}}
	if _, err := limited.Prepare(t.Context(), request, inputs, engine.Resources{}); err == nil ||
		!strings.Contains(err.Error(), "--max-k") {
		t.Errorf("got %v, expected an error that names --max-k", err)
	}
	if _, err := (&engine.Engine{Registry: registry}).
		Prepare(t.Context(), request, inputs, engine.Resources{}); err != nil {
		t.Error(err)
	}
}

type failingAllocator struct{}

func (failingAllocator) Reserve(context.Context, int64) error { return errors.ErrUnsupported }

func TestAllocatorErrorEndsTheRequest(t *testing.T) {
	inputs := map[string]engine.Input{"real": makeInput(1, 0, "a"), "generated": makeInput(2, 0, "a")}
	scorer := engine.Engine{Registry: catalog.Registry()}
	_, err := scorer.Score(t.Context(), engine.Request{}, inputs, engine.Resources{Memory: failingAllocator{}})
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, expected the allocator's error", err)
	}
}

func TestEngineImportsNoServiceCode(t *testing.T) {
	for _, directory := range []string{".", "diagnosis", "../estimators"} {
		imported, err := build.ImportDir(directory, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range imported.Imports {
			for _, forbidden := range []string{
				"internal/store", "internal/service", "internal/handlers", "net/http", "prometheus",
			} {
				if strings.Contains(path, forbidden) {
					t.Errorf("%s imports %s", directory, path)
				}
			}
		}
	}
}
