package estimators_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

type powerRequest struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required"`
	Generated *dataset.Matrix `json:"generated" input:"samples"`
	Exponent  int             `json:"exponent" default:"2" validate:"min=-3,max=13"`
	estimators.PerSampleOption
}

type powerResult struct {
	Power float64   `json:"power" ideal:"1"`
	Logs  []float64 `json:"logs,omitzero"`
}

func (q *powerRequest) EstimatePeakMemory() int64 { return 0 }

func (q *powerRequest) Estimate(context.Context, *estimators.Env) (powerResult, error) {
	if q.Exponent == 13 {
		panic("unlucky")
	}
	result := powerResult{Power: math.Pow(q.Real.Values()[0], float64(q.Exponent))}
	if q.PerSample {
		for _, v := range q.Real.Values() {
			result.Logs = append(result.Logs, math.Log(v))
		}
	}
	return result, nil
}

var power = estimators.Define[powerRequest, powerResult](estimators.Info{Name: "power", Version: 1})

func bind(
	t *testing.T, e *estimators.Estimator, values []float64, options map[string]estimators.Value,
) *estimators.Task {
	t.Helper()
	args := estimatortest.Args{"real": values}.Arguments()
	args.Options = options
	task, err := e.Bind(args)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func TestOutcomeSpellsSpecialNumbersAndEchoesOptions(t *testing.T) {
	task := bind(t, power, []float64{0, -1, 1},
		map[string]estimators.Value{"exponent": {Text: "-1"}, "per_sample": {Text: "True"}})
	outcome, err := task.Run(t.Context(), estimators.NewWorkspace(nil))
	expected := `{"power":"Infinity","logs":["-Infinity",null,0],"exponent":-1,"per_sample":true}`
	if err != nil || outcome.Fields.String() != expected {
		t.Fatalf("got %s, %v; want %s", outcome.Fields, err, expected)
	}
}

func TestKeyFollowsMeaningNotSpelling(t *testing.T) {
	base := bind(t, power, []float64{3}, nil).Key()
	for _, same := range []map[string]estimators.Value{
		{"exponent": {Text: "2.0", IsJSON: true}},
		{"exponent": {Text: " 2 "}, "per_sample": {Text: "false"}},
		{"exponent": {Text: "null", IsJSON: true}, "seed": {Text: "9"}},
	} {
		if bind(t, power, []float64{3}, same).Key() != base {
			t.Errorf("%v changed the key", same)
		}
	}
	fixed := estimators.Define[powerRequest, powerResult](estimators.Info{Name: "power", Version: 2})
	for what, task := range map[string]*estimators.Task{
		"values":  bind(t, power, []float64{4}, nil),
		"option":  bind(t, power, []float64{3}, map[string]estimators.Value{"exponent": {Text: "3"}}),
		"version": bind(t, fixed, []float64{3}, nil),
	} {
		if task.Key() == base {
			t.Errorf("another %s kept the key", what)
		}
	}
}

func TestRefusalsNameFieldCauseAndCure(t *testing.T) {
	one := []float64{1}
	estimatortest.AssertRejected(t, power, estimatortest.Args{}, "real", "missing")
	estimatortest.AssertRejected(t, power, estimatortest.Args{"real": []float64{}}, "real", "empty")
	estimatortest.AssertRejected(t, power, estimatortest.Args{"real": []float64{1, math.Inf(-1)}}, "real", "row 1")
	estimatortest.AssertRejected(t, power, estimatortest.Args{"real": []float64{1e200}}, "real", "rescale")
	estimatortest.AssertRejected(t, power, estimatortest.Args{"real": one, "generated": [][]float64{{1, 2}}},
		"generated", "2 values")
	estimatortest.AssertRejected(t, power, estimatortest.Args{"real": one, "exponent": 1.5}, "exponent", "whole number")
	estimatortest.AssertRejected(t, power, estimatortest.Args{"real": one, "exponent": 20}, "exponent", "at most 13")
	estimatortest.AssertRejected(t, power, estimatortest.Args{"real": one, "exponet": 2}, "exponet", "exponent")
}

func TestPanicBecomesAnError(t *testing.T) {
	_, err := estimatortest.TryRun(t.Context(), power, estimatortest.Args{"real": []float64{1}, "exponent": 13})
	if _, ok := errors.AsType[*parallel.PanicError](err); !ok {
		t.Fatalf("got %v", err)
	}
}

func TestOnlyValuesOfStoredMatricesAreCached(t *testing.T) {
	for stored, expected := range map[bool]int{false: 2, true: 1} {
		matrix, cache, computed := dataset.New(1, 1, []float64{1}), new(estimatortest.Cache), 0
		matrix.Stored = stored
		for range 2 {
			workspace := estimators.NewWorkspace(cache)
			for range 2 {
				_, err := estimators.GetOrCompute(workspace, "copy", []*dataset.Matrix{matrix},
					func() (*dataset.Matrix, error) {
						computed++
						return matrix, nil
					})
				if err != nil {
					t.Fatal(err)
				}
			}
		}
		if computed != expected {
			t.Errorf("stored %t: computed %d times, expected %d", stored, computed, expected)
		}
	}
}

func TestForksComputeAValueOnce(t *testing.T) {
	workspace, matrix := estimators.NewWorkspace(nil), dataset.New(1, 1, []float64{1})
	var computeCount atomic.Int64
	var forks sync.WaitGroup
	for range 16 {
		forks.Go(func() {
			value, err := estimators.GetOrCompute(workspace.Fork(), "copy", nil, func() (*dataset.Matrix, error) {
				computeCount.Add(1)
				runtime.Gosched()
				return matrix, nil
			})
			if err != nil || value != matrix {
				t.Errorf("got %v, %v", value, err)
			}
		})
	}
	if forks.Wait(); computeCount.Load() != 1 {
		t.Errorf("computed %d times", computeCount.Load())
	}
}
