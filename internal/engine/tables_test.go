package engine_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/tabular/tabulartest"
)

func makeOrderInputs(reference, generated [][]string) map[string]engine.Input {
	return map[string]engine.Input{
		"real":      {Data: tabulartest.NewTable(tabulartest.OrderNames, reference)},
		"generated": {Data: tabulartest.NewTable(tabulartest.OrderNames, generated)},
	}
}

func TestStandardReportOfFreshTablePasses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	inputs := makeOrderInputs(tabulartest.DrawOrders(random, 600), tabulartest.DrawOrders(random, 600))
	result := mustScore(t, withBaseline, inputs, engine.Resources{})
	expected := append(engine.StandardReport(), "column_shapes", "column_pairs", "validity", "dcr", "detection")
	slices.Sort(expected)
	if actual := slices.Sorted(maps.Keys(result.Baseline)); !slices.Equal(actual, expected) ||
		result.Verdict != diagnosis.Pass {
		t.Errorf("got baselines for %v, verdict %s, %v, %v", actual, result.Verdict, result.Diagnosis, result.Warnings)
	}
	expectedTypes := map[string]dataset.ColumnType{
		"order_id": "id", "city": "categorical", "country": "categorical", "sex": "categorical", "age": "numeric",
		"income": "numeric", "amount": "numeric", "ordered": "datetime", "delivered": "datetime",
	}
	if !maps.Equal(result.ColumnTypes, expectedTypes) {
		t.Errorf("got %v, expected %v", result.ColumnTypes, expectedTypes)
	}
}

func TestCopiesWithNewKeysAreDiagnosedWithoutEchoingKeys(t *testing.T) {
	reference := tabulartest.DrawOrders(rand.New(rand.NewPCG(2, 0)), 500)
	var copies [][]string
	for i, row := range reference {
		copies = append(copies, append([]string{"secret-" + strconv.Itoa(i)}, row[1:]...))
	}
	result := mustScore(t, withBaseline, makeOrderInputs(reference, copies), engine.Resources{})
	if !slices.ContainsFunc(result.Diagnosis, func(f diagnosis.Finding) bool {
		return f.Code == diagnosis.Memorization
	}) ||
		result.Metrics["memorization"].Get("exact_copies") != 500 {
		t.Errorf("got %v and %s", result.Diagnosis, result.Metrics["memorization"])
	}
	if encoded, err := estimators.Marshal([]any{result, result.BuildPreview()}); err != nil ||
		strings.Contains(string(encoded), "secret") {
		t.Errorf("the response echoes a key, or has the error %v", err)
	}
}

func TestCopyCheckFindsRowsWithRedrawnColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	reference, generated := tabulartest.DrawOrders(random, 500), tabulartest.DrawOrders(random, 500)
	scorer := engine.Engine{Registry: catalog.Registry()}
	request := engine.Request{Metrics: map[string]engine.Options{"frechet": nil}}
	for expectedCount := range 2 {
		call, err := scorer.Prepare(t.Context(), request, makeOrderInputs(reference, generated), engine.Resources{})
		if err != nil {
			t.Fatal(err)
		}
		if findings, err := call.CheckForCopies(t.Context(), engine.Resources{}); err != nil ||
			len(findings) != expectedCount {
			t.Errorf("got %v, %v; expected %d findings", findings, err, expectedCount)
		}
		for i, row := range generated {
			copy(row[tabulartest.IncomeColumn:], reference[i][tabulartest.IncomeColumn:])
		}
	}
}

func TestKeyColumnDoesNotChangeNumericScores(t *testing.T) {
	plain, keyed := map[string]engine.Input{}, map[string]engine.Input{}
	for seed, name := range []string{"real", "generated"} {
		rows := et.DrawGaussian(uint64(seed), 100, 2, 0)
		plain[name] = engine.Input{Data: et.NewMatrix(rows)}
		for i, key := range rand.New(rand.NewPCG(3, 0)).Perm(len(rows)) {
			rows[i] = append(rows[i], float64(1000*seed+key))
		}
		keyed[name] = engine.Input{
			Data: et.NewMatrix(rows).WithMeta(dataset.Meta{Shape: []int{100, 3}, Columns: []string{"a", "b", "c"}}),
		}
	}
	expected := mustScore(t, engine.Request{}, plain, engine.Resources{})
	actual := mustScore(t, engine.Request{}, keyed, engine.Resources{})
	for name, fields := range expected.Metrics {
		if actual.Metrics[name].String() != fields.String() || actual.ColumnTypes["c"] != dataset.Identifier {
			t.Errorf("%s: got %s with the types %v, expected %s", name, actual.Metrics[name], actual.ColumnTypes,
				fields)
		}
	}
}

func TestArrayInMixedUnitsIsDiagnosedAsATable(t *testing.T) {
	draw := func(seed uint64) [][]float64 {
		rows := et.DrawGaussian(seed, 500, 8, 0)
		for _, row := range rows {
			row[0], row[1], row[2] = 6e4+4e4*row[0], math.Round(40+12*row[1]), 1.7+0.1*row[2]
		}
		return rows
	}
	reference, generated := draw(1), draw(2)
	for _, expected := range []diagnosis.Verdict{diagnosis.Pass, diagnosis.Fail} {
		inputs := map[string]engine.Input{
			"real": {Data: et.NewMatrix(reference)}, "generated": {Data: et.NewMatrix(generated)},
		}
		result := mustScore(t, withBaseline, inputs, engine.Resources{})
		if result.Verdict != expected || len(result.Warnings) > 0 ||
			len(result.Metrics) != len(engine.StandardReport()) {
			t.Errorf("got %s with %v and %v, expected %s", result.Verdict, result.Diagnosis, result.Warnings, expected)
		}
		for i, row := range generated {
			copy(row[:5], reference[i])
		}
	}
}

func TestEveryTwoSetMetricAcceptsTables(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	inputs := makeOrderInputs(tabulartest.DrawOrders(random, 200), tabulartest.DrawOrders(random, 200))
	test := engine.Input{Data: tabulartest.NewTable(tabulartest.OrderNames, tabulartest.DrawOrders(random, 200))}
	for _, metric := range catalog.Registry().All() {
		if !metric.ComparesSets() || metric.Name == "time_series" {
			continue
		}
		options, sent := engine.Options{}, maps.Clone(inputs)
		if metric.HasOption("target") {
			options["target"] = estimators.Value{Text: "country"}
		}
		if metric.HasInput("test") {
			sent["test"] = test
		}
		result := mustScore(t, engine.Request{Metrics: map[string]engine.Options{metric.Name: options}}, sent,
			engine.Resources{})
		if first := result.Metrics[metric.Name][:1].String(); strings.Contains(first, "null") {
			t.Errorf("%s: got %s", metric.Name, first)
		}
	}
}

// A request for column metrics alone does not materialize the encoding, and must not differ from one that does.
func TestColumnMetricsDoNotDependOnOtherMetrics(t *testing.T) {
	// The warnings read a small table whole, and a sample of a large one.
	for _, rowCount := range []int{30, 200} {
		compareWithMaterializedInputs(t, rowCount)
	}
}

func compareWithMaterializedInputs(t *testing.T, rowCount int) {
	random := rand.New(rand.NewPCG(3, 0))
	reference := tabulartest.DrawOrders(random, rowCount)
	duplicates := slices.Repeat(reference[:1], 4)
	inputs := makeOrderInputs(reference, append(tabulartest.DrawOrders(random, rowCount-4), duplicates...))
	metrics := map[string]engine.Options{"column_shapes": nil, "column_pairs": nil, "dcr": nil, "detection": nil}
	call, err := (&engine.Engine{Registry: catalog.Registry()}).
		Prepare(t.Context(), engine.Request{Metrics: maps.Clone(metrics)}, inputs, engine.Resources{})
	if err != nil || !call.Tasks[0].Inputs()["real"].IsDeferred() {
		t.Fatalf("the inputs are not deferred: %v", err)
	}
	alone, err := call.Run(t.Context(), engine.Resources{})
	if err != nil || alone.BuildPreview().ClosestRecords == nil {
		t.Fatalf("there is no plot of the closest records: %v", err)
	}
	if _, err := call.CheckForCopies(t.Context(), engine.Resources{}); err != nil {
		t.Fatal(err)
	}
	metrics["kid"] = nil
	together := mustScore(t, engine.Request{Metrics: metrics}, inputs, engine.Resources{})
	for i, own := range alone.MetricTasks {
		if other := together.MetricTasks[i+1]; own.Task.Key() != other.Task.Key() ||
			!reflect.DeepEqual(own.Fields, other.Fields) {
			t.Errorf("got %v alone, and %v beside kid", own.Fields, other.Fields)
		}
	}
	if len(alone.Warnings) == 0 || !slices.Equal(alone.Warnings, together.Warnings) {
		t.Errorf("got the warnings %v alone, and %v beside kid", alone.Warnings, together.Warnings)
	}
}

func TestBaselineWarningsNameThePartOfReal(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	inputs := makeOrderInputs(tabulartest.DrawOrders(random, 6), tabulartest.DrawOrders(random, 6))
	warnings := fmt.Sprint(mustScore(t, withBaseline, inputs, engine.Resources{}).Warnings)
	if strings.Contains(warnings, "real: has 3 rows") ||
		!strings.Contains(warnings, "the part of real that is not held out has 3 rows") {
		t.Errorf("got %s", warnings)
	}
}
