// Package estimatortest runs estimators in tests, without a server.
package estimatortest

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// Args are a request's members: a *dataset.Matrix, []float64 or [][]float64 is an
// input, and anything else an option.
type Args map[string]any

// Arguments converts args.
func (args Args) Arguments() estimators.Arguments {
	converted := estimators.Arguments{Inputs: map[string]*dataset.Matrix{}, Options: map[string]estimators.Value{}}
	for name, value := range args {
		switch value := value.(type) {
		case *dataset.Matrix:
			converted.Inputs[name] = value
		case [][]float64:
			converted.Inputs[name] = NewMatrix(value)
		case []float64:
			column := dataset.New(len(value), 1, append([]float64(nil), value...))
			converted.Inputs[name] = column.WithMeta(dataset.Meta{Shape: []int{len(value)}})
		default:
			text, err := json.Marshal(value)
			if err != nil {
				panic(err)
			}
			converted.Options[name] = estimators.Value{Text: string(text), IsJSON: true}
		}
	}
	return converted
}

// NewMatrix copies rows of equal length into a matrix.
func NewMatrix(rows [][]float64) *dataset.Matrix {
	var values []float64
	for _, row := range rows {
		values = append(values, row...)
	}
	return dataset.New(len(rows), len(values)/max(1, len(rows)), values)
}

// DrawGaussian draws rows from a standard normal distribution plus shift.
func DrawGaussian(seed uint64, rows, dims int, shift float64) [][]float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	drawn := make([][]float64, rows)
	for i := range drawn {
		drawn[i] = make([]float64, dims)
		for j := range drawn[i] {
			drawn[i][j] = random.NormFloat64() + shift
		}
	}
	return drawn
}

// Reply is a decoded outcome.
type Reply struct {
	Fields   map[string]any
	Warnings []estimators.Warning
}

// TryRun binds and runs one metric in its own workspace.
func TryRun(ctx context.Context, e *estimators.Estimator, args Args) (Reply, error) {
	replies, err := tryTogether(ctx, args, e)
	return replies[e.Name], err
}

func tryTogether(ctx context.Context, args Args, metrics ...*estimators.Estimator) (map[string]Reply, error) {
	arguments := args.Arguments()
	err := estimators.CheckNames(slices.Sorted(maps.Keys(args)), metrics...)
	if err != nil {
		return nil, err
	}
	if arguments.Inputs, err = estimators.AlignInputs(arguments.Inputs, metrics, false, nil); err != nil {
		return nil, err
	}
	workspace, tasks := estimators.NewWorkspace(nil), make([]*estimators.Task, len(metrics))
	for i, e := range metrics {
		if tasks[i], err = e.Bind(arguments); err != nil {
			return nil, err
		}
		tasks[i].Plan(workspace)
	}
	replies := map[string]Reply{}
	for _, task := range tasks {
		outcome, err := task.Run(ctx, workspace)
		if err != nil {
			return nil, err
		}
		reply := Reply{
			Warnings: append(estimators.InspectInputs(workspace, arguments.Inputs, false, task), outcome.Warnings...),
		}
		encoded, err := estimators.Marshal(outcome.Fields)
		if err := cmp.Or(err, json.Unmarshal(encoded, &reply.Fields)); err != nil {
			return nil, err
		}
		replies[task.Estimator.Name] = reply
	}
	return replies, nil
}

// RunTogether runs metrics in one workspace, as the engine does, and returns their replies by name.
func RunTogether(t testing.TB, args Args, metrics ...*estimators.Estimator) map[string]Reply {
	t.Helper()
	replies, err := tryTogether(t.Context(), args, metrics...)
	if err != nil {
		t.Fatal(err)
	}
	return replies
}

// Run is Try for a request that must succeed.
func Run(t testing.TB, e *estimators.Estimator, args Args) Reply {
	t.Helper()
	reply, err := TryRun(t.Context(), e, args)
	if err != nil {
		t.Fatalf("%s: %v", e.Name, err)
	}
	return reply
}

// AssertRejected asserts an Invalid or Undefined error whose message contains all the given substrings.
func AssertRejected(t testing.TB, e *estimators.Estimator, args Args, substrings ...string) {
	t.Helper()
	_, err := TryRun(t.Context(), e, args)
	if kind := problem.KindOf(err); kind != problem.Invalid && kind != problem.Undefined {
		t.Fatalf("%s: expected a validation error, got %v", e.Name, err)
	}
	for _, substring := range substrings {
		if !strings.Contains(err.Error(), substring) {
			t.Errorf("%s: %q lacks %q", e.Name, err, substring)
		}
	}
}

// Get returns the member at a dotted path. It panics if there is none.
func (r Reply) Get(path string) any {
	var value any = r.Fields
	for name := range strings.SplitSeq(path, ".") {
		var ok bool
		if value, ok = value.(map[string]any)[name]; !ok {
			panic("the reply has no " + path)
		}
	}
	return value
}

// Number returns the number at a dotted path; null is NaN and true is 1.
func (r Reply) Number(path string) float64 { return toNumber(r.Get(path)) }

// Numbers returns the array of numbers at a dotted path.
func (r Reply) Numbers(path string) []float64 {
	var numbers []float64
	for _, value := range r.Get(path).([]any) {
		numbers = append(numbers, toNumber(value))
	}
	return numbers
}

func toNumber(value any) float64 {
	switch value {
	case nil:
		return math.NaN()
	case "Infinity":
		return math.Inf(1)
	case "-Infinity":
		return math.Inf(-1)
	case true:
		return 1
	case false:
		return 0
	}
	return value.(float64)
}

// HasWarning reports whether the reply has a warning with that code.
func (r Reply) HasWarning(code string) bool {
	for _, warning := range r.Warnings {
		if warning.Code == code {
			return true
		}
	}
	return false
}

// AssertClose asserts that actual is within tolerance × max(1, |expected|) of expected.
func AssertClose(t testing.TB, description string, actual, expected, tolerance float64) {
	t.Helper()
	within := !math.IsInf(expected, 0) && math.Abs(actual-expected) <= tolerance*max(1, math.Abs(expected))
	if actual != expected && !within {
		t.Errorf("%s = %.12g, expected %.12g", description, actual, expected)
	}
}
