package engine_test

import (
	"encoding/json/v2"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/engine/comparison"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/problem"
)

var (
	comparisonEngine = &engine.Engine{Registry: catalog.Registry()}
	pairedRequest    = engine.Request{Options: engine.Options{"paired": {Text: "true"}}}
)

func makeComparisonInputs(reference, generated, other [][]float64) map[string]engine.Input {
	return map[string]engine.Input{
		"real": {Data: et.NewMatrix(reference)}, "generated": {Data: et.NewMatrix(generated)},
		"other_generated": {Data: et.NewMatrix(other)},
	}
}

func mustCompare(t *testing.T, request engine.Request, inputs map[string]engine.Input) *engine.Comparison {
	t.Helper()
	result, err := comparisonEngine.Compare(t.Context(), request, inputs, engine.Resources{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func getNumber(t *testing.T, fields estimators.Fields, name string) float64 {
	t.Helper()
	var members map[string]any
	if err := json.Unmarshal([]byte(fields.String()), &members); err != nil {
		t.Fatal(err)
	}
	return members[name].(float64)
}

func hasWarning(result *engine.Comparison, code, substring string) bool {
	return slices.ContainsFunc(result.Warnings, func(warning estimators.Warning) bool {
		return warning.Code == code && strings.Contains(warning.Message, substring)
	})
}

func TestComparisonHasEachModelsScoresAndIsAntisymmetric(t *testing.T) {
	reference, good, bad := et.DrawGaussian(1, 400, 4, 0), et.DrawGaussian(2, 300, 4, 0),
		et.DrawGaussian(3, 300, 4, 1.2)
	for _, request := range []engine.Request{{}, pairedRequest} {
		forward := mustCompare(t, request, makeComparisonInputs(reference, good, bad))
		backward := mustCompare(t, request, makeComparisonInputs(reference, bad, good))
		if forward.Better != comparison.Generated || backward.Better != comparison.OtherGenerated {
			t.Errorf("got %q and, with the models swapped, %q", forward.Summary, backward.Summary)
		}
		inputs := map[string]engine.Input{
			"real": {Data: et.NewMatrix(reference)}, "generated": {Data: et.NewMatrix(bad)},
		}
		scored, testedCount := mustScore(t, engine.Request{}, inputs, engine.Resources{}), 0
		for metric, fields := range forward.Differences {
			for field, difference := range fields {
				swapped := backward.Differences[metric][field]
				et.AssertClose(t, field, difference.OtherGenerated, getNumber(t, scored.Metrics[metric], field), 1e-6)
				et.AssertClose(t, field+" difference", difference.Difference, -swapped.Difference, 1e-6)
				et.AssertClose(t, field+" stderr", difference.Stderr/swapped.Stderr, 1, 1e-6)
				testedCount++
			}
		}
		if testedCount != 9 {
			t.Errorf("%d fields were tested, expected 9", testedCount)
		}
	}
}

// The reference leaves out each row in turn and scores again.
func TestPairedStderrMatchesExplicitJackknife(t *testing.T) {
	const rowCount = 60
	reference, generated := et.DrawGaussian(1, rowCount, 3, 0), et.DrawGaussian(2, rowCount, 3, 0.5)
	other := et.MapValues(et.DrawGaussian(2, rowCount, 3, 0.5), func(value float64) float64 { return 1.01 * value })
	request := engine.Request{
		Metrics: map[string]engine.Options{"frechet": nil, "kid": nil}, Options: pairedRequest.Options,
	}
	for metric := range request.Metrics {
		estimator, _ := catalog.Registry().Find(metric)
		var variance float64
		for _, omitsReal := range []bool{true, false} {
			var sum, sumSquares float64
			for i := range rowCount {
				score := func(model [][]float64) float64 {
					args := et.Args{"real": reference, "generated": slices.Delete(slices.Clone(model), i, i+1)}
					if omitsReal {
						args = et.Args{"real": slices.Delete(slices.Clone(reference), i, i+1), "generated": model}
					}
					return et.Run(t, estimator, args).Number("distance")
				}
				difference := score(generated) - score(other)
				sum, sumSquares = sum+difference, sumSquares+difference*difference
			}
			variance += (sumSquares - sum*sum/rowCount) * (rowCount - 1) / rowCount
		}
		actual := mustCompare(t, request, makeComparisonInputs(reference, generated, other)).
			Differences[metric]["distance"]
		et.AssertClose(t, metric, actual.Stderr/math.Sqrt(variance), 1, 0.05)
	}
}

func TestPairedCosineIsAPairedTTest(t *testing.T) {
	inputs := makeComparisonInputs(nil, [][]float64{{1, 0}, {3, 4}, {0, 1}}, [][]float64{{4, 3}, {0, 1}, {-3, 4}})
	delete(inputs, "real")
	inputs["conditions"] = engine.Input{Data: et.NewMatrix([][]float64{{1, 0}, {1, 0}, {1, 0}})}
	result := mustCompare(t, engine.Request{Metrics: map[string]engine.Options{"paired_cosine": nil}}, inputs)
	// The cosines differ by 0.2, 0.6 and 0.6, so t = 3.5 with 2 degrees of freedom.
	et.AssertClose(t, "p_value", result.Differences["paired_cosine"]["mean"].PValue, 1-3.5/math.Sqrt(2+3.5*3.5), 1e-9)
}

func TestIdenticalModelsHaveNoDifference(t *testing.T) {
	reference, generated := et.DrawGaussian(1, 300, 20, 0), et.DrawGaussian(2, 300, 20, 0.2)
	result := mustCompare(t, pairedRequest, makeComparisonInputs(reference, generated, generated))
	for metric, fields := range result.Differences {
		for field, difference := range fields {
			if difference.Difference != 0 || difference.PValue != 1 || difference.Better != "" {
				t.Errorf("%s.%s: got %+v", metric, field, difference)
			}
		}
	}
}

func TestLargerSetIsSubsampled(t *testing.T) {
	// At their own sizes, the Fréchet distance's bias would make the larger set win.
	inputs := makeComparisonInputs(et.DrawGaussian(1, 600, 30, 0), et.DrawGaussian(2, 100, 30, 0),
		et.DrawGaussian(3, 1500, 30, 0))
	result := mustCompare(t, engine.Request{}, inputs)
	if result.ComparedRows != 100 || result.Better != "" ||
		!hasWarning(result, "subsampled", "1500 rows of other_generated") {
		t.Errorf("compared %d rows: %s %v", result.ComparedRows, result.Summary, result.Warnings)
	}
}

func TestModelThatCopiesDoesNotWin(t *testing.T) {
	reference, honest := et.DrawGaussian(1, 500, 16, 0), et.DrawGaussian(2, 500, 16, 0.1)
	copies := et.MapValues(et.DrawGaussian(1, 500, 16, 0), func(value float64) float64 { return value + 1e-3 })
	result := mustCompare(t, engine.Request{}, makeComparisonInputs(reference, honest, copies))
	frechet := result.Differences["frechet"]["distance"]
	if frechet.Difference <= 0 || frechet.AdjustedPValue > 0.05 || frechet.Better != "" ||
		frechet.Disqualified != comparison.OtherGenerated ||
		result.Better == comparison.OtherGenerated || len(result.Diagnosis[comparison.OtherGenerated]) != 1 {
		t.Errorf("got %+v and the diagnosis %v: %s", frechet, result.Diagnosis, result.Summary)
	}
}

// missingCache has no hits, so that a value is reused only through the workspace.
type missingCache struct{ et.Cache }

func (*missingCache) Get(string) (any, bool) { return nil, false }

func TestReferenceValuesAreComputedOnce(t *testing.T) {
	inputs := makeComparisonInputs(nil, et.DrawGaussian(2, 300, 20, 0), et.DrawGaussian(3, 300, 20, 0))
	reference, cache := et.NewMatrix(et.DrawGaussian(1, 300, 20, 0)), new(missingCache)
	reference.Stored, inputs["real"] = true, engine.Input{Data: reference}
	_, err := comparisonEngine.Compare(t.Context(), engine.Request{}, inputs, engine.Resources{Cache: cache})
	keys := slices.Sorted(slices.Values(cache.InsertedKeys))
	if err != nil || len(keys) < 3 || len(slices.Compact(slices.Clone(keys))) < len(keys) {
		t.Fatalf("expected at least 3 values derived from real, each once; got %q: %v", keys, err)
	}
}

func TestUntestableMetricsAndStatisticsAreReported(t *testing.T) {
	inputs := makeComparisonInputs(et.DrawGaussian(1, 200, 2, 0), et.DrawGaussian(2, 200, 2, 0),
		et.DrawGaussian(3, 200, 2, 1))
	result := mustCompare(t, engine.Request{Metrics: map[string]engine.Options{"mmd": nil}}, inputs)
	if len(result.Differences) > 0 || result.Metrics[comparison.OtherGenerated]["mmd"] == nil ||
		!hasWarning(result, "not_tested", "mmd") {
		t.Errorf("got %+v", result)
	}
	inputs["real"] = engine.Input{Data: makeStatistics()}
	result = mustCompare(t, pairedRequest, inputs)
	if result.Better != comparison.Generated || !hasWarning(result, "copies_not_checked", "generated") {
		t.Errorf("against statistics: %s %v", result.Summary, result.Warnings)
	}
}

func makeStatistics() *dataset.Matrix {
	matrix := et.NewMatrix([][]float64{{0, 0}, {1, 0}, {0, 1}})
	return matrix.WithMeta(dataset.Meta{Shape: matrix.Shape, Statistics: true})
}

func TestInvalidComparisonsNameTheField(t *testing.T) {
	withMetric := func(name string) engine.Request {
		return engine.Request{Metrics: map[string]engine.Options{name: nil}}
	}
	for _, c := range []struct {
		field, substring string
		request          engine.Request
		// input is replaced by matrix, or removed if that is nil.
		input  string
		matrix *dataset.Matrix
	}{
		{field: "other_generated", substring: "missing", input: "other_generated"},
		{field: "real", substring: "missing", input: "real"},
		{field: "paired", substring: "49", request: pairedRequest, input: "generated",
			matrix: et.NewMatrix(et.DrawGaussian(4, 49, 2, 0))},
		{field: "paired", substring: "true or false",
			request: engine.Request{Options: engine.Options{"paired": {Text: "maybe"}}}},
		{field: "other_generated", substring: "3 values a row", input: "other_generated",
			matrix: et.NewMatrix(et.DrawGaussian(4, 50, 3, 0))},
		{field: "other_generated", substring: "samples", input: "other_generated", matrix: makeStatistics()},
		{field: "other_generated", substring: "k = 5", request: withMetric("precision_recall"),
			input: "other_generated", matrix: et.NewMatrix(et.DrawGaussian(4, 3, 2, 0))},
		{field: "real_labels", substring: "remove", input: "real_labels",
			matrix: et.NewMatrix(et.DrawGaussian(4, 50, 1, 0))},
		{field: "baseline", substring: "remove", request: withBaseline},
		{field: "metrics", substring: "mcmc", request: withMetric("mcmc")},
	} {
		inputs := makeComparisonInputs(et.DrawGaussian(1, 50, 2, 0), et.DrawGaussian(2, 50, 2, 0),
			et.DrawGaussian(3, 50, 2, 0))
		if inputs[c.input] = (engine.Input{Data: c.matrix}); c.matrix == nil {
			delete(inputs, c.input)
		}
		_, err := comparisonEngine.Compare(t.Context(), c.request, inputs, engine.Resources{})
		cause, ok := errors.AsType[*problem.Error](err)
		if !ok || cause.Kind.Status() != 422 || cause.Field != c.field ||
			!strings.Contains(cause.Message, c.substring) {
			t.Errorf("expected an error of %s with %q, got %v", c.field, c.substring, err)
		}
	}
}
