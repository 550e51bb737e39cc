package tables

import (
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/tabular"
	"github.com/genscore/genscore/internal/tabular/tabulartest"
)

// encodeInputs prepares real, generated and optionally test, as the engine does.
func encodeInputs(t testing.TB, names []string, tables ...[][]string) map[string]*dataset.Matrix {
	t.Helper()
	var inputs []tabular.Input
	for i, rows := range tables {
		table := tabulartest.NewTable(names, rows)
		inputs = append(inputs,
			tabular.Input{Name: []string{estimators.Real, estimators.Generated, estimators.Test}[i], Table: table})
	}
	aligned, err := tabular.Align(t.Context(), inputs, tabular.Options{})
	if err != nil {
		t.Fatal(err)
	}
	encoder, err := tabular.FitEncoder(t.Context(), aligned[0])
	if err != nil {
		t.Fatal(err)
	}
	matrices := map[string]*dataset.Matrix{}
	for i, table := range aligned {
		reserve := func(int64) error { return nil }
		if matrices[inputs[i].Name], err = encoder.Encode(table).Materialize(t.Context(), reserve); err != nil {
			t.Fatal(err)
		}
	}
	return matrices
}

func diagnose(t testing.TB, names []string, tables ...[][]string) map[string]Finding {
	t.Helper()
	inputs := encodeInputs(t, names, tables...)
	request := diagnosisRequest{Test: inputs[estimators.Test]}
	request.Real, request.Generated = inputs[estimators.Real], inputs[estimators.Generated]
	result, err := request.Estimate(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	findings := map[string]Finding{}
	for _, finding := range result.Findings {
		findings[finding.Code] = finding
	}
	return findings
}
