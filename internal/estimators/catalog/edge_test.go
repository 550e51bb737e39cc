package catalog_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
)

// generalWarnings are about the data, and explain a null only if they name its field.
var generalWarnings = []string{"few_samples", "discrete_columns"}

// assertInvariants asserts what must hold for any request, and returns its error.
func (r request) assertInvariants(t *testing.T) error {
	t.Helper()
	before := map[string][]float64{}
	for _, in := range r.listInputs() {
		before[in.Name] = r.getMatrix(in).Values()
	}
	reply, err := r.tryRun(t.Context())
	for _, in := range r.listInputs() {
		if !slices.Equal(r.getMatrix(in).Values(), before[in.Name]) {
			t.Errorf("%s: %s was changed", r.name, in.Name)
		}
	}
	if err != nil {
		problemErr, ok := errors.AsType[*problem.Error](err)
		if !ok || problemErr.Field == "" ||
			!slices.Contains([]problem.Kind{problem.Invalid, problem.Undefined, problem.TooLarge}, problemErr.Kind) {
			t.Errorf("%s: expected a reply or an error that names a field, got %.900s", r.name, err)
		}
		return err
	}
	for name, value := range reply.Fields {
		explains := func(w estimators.Warning) bool {
			return !slices.Contains(generalWarnings, w.Code) || strings.Contains(w.Message, name)
		}
		if containsNull(value) && !slices.ContainsFunc(reply.Warnings, explains) {
			t.Errorf("%s: %s has a null, and no warning says why", r.name, name)
		}
	}
	return nil
}

func containsNull(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, containsNull)
	case map[string]any:
		for _, member := range value {
			if containsNull(member) {
				return true
			}
		}
	}
	return value == nil
}

// edgeCases are valid for some metrics and not for others. Each may modify its argument.
var edgeCases = map[string]func(rows [][]float64) [][]float64{
	"one row":           func(rows [][]float64) [][]float64 { return rows[:1] },
	"two rows":          func(rows [][]float64) [][]float64 { return rows[:min(2, len(rows))] },
	"one column":        forEachRow(func(row []float64) []float64 { return row[:1] }),
	"one more column":   forEachRow(appendColumn),
	"a constant column": forEachRow(func(row []float64) []float64 { return append([]float64{1}, row[1:]...) }),
	"all rows equal":    func(rows [][]float64) [][]float64 { return slices.Repeat(rows[:1], len(rows)) },
	"duplicates": func(rows [][]float64) [][]float64 {
		for i := range rows {
			rows[i] = rows[i%3]
		}
		return rows
	},
	"one extreme value": func(rows [][]float64) [][]float64 { rows[0][0] = 1e100; return rows },
	"all zero":          forEachValue(func(float64) float64 { return 0 }),
	"whole numbers":     forEachValue(math.Round),
	"a huge offset":     forEachValue(func(v float64) float64 { return v + 1e12 }),
	"huge":              forEachValue(func(v float64) float64 { return v * 1e130 }),
	"tiny":              forEachValue(func(v float64) float64 { return v * 1e-130 }),
	"near overflow":     forEachValue(func(v float64) float64 { return v * 1e305 }),
	"subnormal":         forEachValue(func(v float64) float64 { return v * 1e-315 }),
}

func appendColumn(row []float64) []float64 { return append(row, row[0]/2) }

func forEachValue(change func(float64) float64) func([][]float64) [][]float64 {
	return func(rows [][]float64) [][]float64 { return estimatortest.MapValues(rows, change) }
}

func forEachRow(change func([]float64) []float64) func([][]float64) [][]float64 {
	return func(rows [][]float64) [][]float64 {
		for i, row := range rows {
			rows[i] = change(row)
		}
		return rows
	}
}

func (r request) withEdgeCase(edge string, inputs ...estimators.Input) request {
	for _, in := range inputs {
		r = r.with(in.Name+" with "+edge, in.Name,
			newMatrixLike(r.getMatrix(in), edgeCases[edge](copyRows(r.getMatrix(in)))))
	}
	return r
}

func TestEdgeCasesReturnAResultOrAValidationError(t *testing.T) {
	forEachMetric(t, func(t *testing.T, example request) {
		// The last has fewer rows than columns, and is too wide for a tree.
		for _, r := range append(example.resize(24, 3).listVariants(t), example, example.resize(24, 40)) {
			for edge := range edgeCases {
				_ = r.withEdgeCase(edge, r.listInputs()...).assertInvariants(t)
				for i := 0; i < len(r.listInputs()) && len(r.listInputs()) > 1; i++ {
					_ = r.withEdgeCase(edge, r.listInputs()[i]).assertInvariants(t)
				}
			}
		}
	})
}

func TestBadInputsAreRejectedByName(t *testing.T) {
	forEachMetric(t, func(t *testing.T, example request) {
		assertRejected := func(r request, words ...string) {
			t.Helper()
			estimatortest.AssertRejected(t, r.metric, r.args, words...)
		}
		matrices := slices.DeleteFunc(example.listInputs(), func(in estimators.Input) bool {
			return !isSampleInput(in)
		})
		for _, in := range example.listInputs() {
			matrix := example.getMatrix(in)
			assertRejected(example.with("empty", in.Name, dataset.New(0, matrix.Dims(), nil)), in.Name, "empty")
			if in.Required {
				assertRejected(example.with("missing", in.Name, nil), in.Name, "missing")
			}
			if isSampleInput(in) && len(matrices) > 1 {
				assertRejected(example.withEdgeCase("one more column", in), in.Name, "values a row")
			}

			rows := copyRows(matrix)
			rows[len(rows)-1][0] = math.Inf(-1)
			if one := example.with("one -Infinity", in.Name, newMatrixLike(matrix, rows)); in.Role == estimators.Logs {
				_ = one.assertInvariants(t)
				_ = example.with("all -Infinity", in.Name, mapMatrix(matrix, func(float64) float64 {
					return math.Inf(-1)
				})).assertInvariants(t)
			} else {
				assertRejected(one, in.Name, "-Infinity")
			}

			// No matrix can hold these values, so the parser rejects them.
			firstNumber := regexp.MustCompile(`("` + in.Name + `":[\s\[]*)[^,\]]+`)
			for _, bad := range []string{"NaN", "null", "Infinity"} {
				body := firstNumber.ReplaceAllString(example.metric.Example, "${1}"+bad)
				_, err := formats.ReadRequest(t.Context(), strings.NewReader(body), example.metric.HasInput,
					formats.Options{})
				if problem.KindOf(err) != problem.Invalid || !strings.Contains(err.Error(), in.Name) {
					t.Errorf("%s in %s: got %v", bad, in.Name, err)
				}
			}
		}
	})
}

func TestResultsAreIndependentOfCoreCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	forEachMetric(t, func(t *testing.T, example request) {
		for _, r := range append(example.resize(150, 5).listVariants(t), example.resize(700, 3),
			example.resize(700, 48)) {
			runtime.GOMAXPROCS(1)
			first := estimatortest.Run(t, r.metric, r.args)
			for _, cores := range []int{2, 7} {
				runtime.GOMAXPROCS(cores)
				for name, value := range estimatortest.Run(t, r.metric, r.args).Fields {
					if !reflect.DeepEqual(value, first.Fields[name]) {
						t.Errorf("%s: %s on %d cores differs from that on one", r.name, name, cores)
					}
				}
			}
		}
	})
}

// countdownContext cancels itself after a number of calls of Err.
type countdownContext struct {
	context.Context
	cancel    context.CancelFunc
	remaining atomic.Int64
}

func (f *countdownContext) Err() error {
	if f.remaining.Add(-1) < 0 {
		f.cancel()
	}
	return f.Context.Err()
}

func TestCancellationNeverReturnsAPartialResult(t *testing.T) {
	forEachMetric(t, func(t *testing.T, example request) {
		for _, r := range append(example.resize(60, 3).listVariants(t), example.resize(300, 40)) {
			whole := estimatortest.Run(t, r.metric, r.args)
			for checkCount, cancelled := int64(0), true; cancelled; checkCount += 1 + checkCount/2 {
				f := new(countdownContext)
				f.Context, f.cancel = context.WithCancel(t.Context())
				f.remaining.Store(checkCount)
				reply, err := r.tryRun(f)
				f.cancel()
				if cancelled = errors.Is(err, context.Canceled); !cancelled &&
					(err != nil || !reflect.DeepEqual(reply, whole)) {
					t.Errorf("%s, cancelled after %d checks: got a different reply, or the error %v", r.name,
						checkCount, err)
				} else if !cancelled && checkCount == 0 {
					t.Errorf("%s: completed although cancelled from the start", r.name)
				}
			}
		}
	})
}
