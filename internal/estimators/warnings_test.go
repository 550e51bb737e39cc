package estimators_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func bindNamed(t testing.TB, metric string, args et.Args) *estimators.Task {
	t.Helper()
	task, err := find(t, metric).Bind(args.Arguments())
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func find(t testing.TB, metric string) *estimators.Estimator {
	t.Helper()
	e, err := catalog.Registry().Find(metric)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func mapped(rows [][]float64, change func(column int, v float64) float64) [][]float64 {
	for _, row := range rows {
		for j, v := range row {
			row[j] = change(j, v)
		}
	}
	return rows
}

func TestInspectWarnsOfWhatConcernsTheMetrics(t *testing.T) {
	draw := func(seed uint64, rows int) [][]float64 { return et.DrawGaussian(seed, rows, 3, 0) }
	coins := func(seed uint64) [][]float64 {
		return mapped(draw(seed, 200), func(_ int, v float64) float64 { return float64(min(1, max(-1, int(2*v)))) })
	}
	stretched := et.NewMatrix(mapped(draw(1, 200), func(j int, v float64) float64 {
		return v * []float64{1, 30, 1}[j]
	}))
	named := stretched.WithMeta(dataset.Meta{Shape: stretched.Shape, Columns: []string{"age", "income", "height"}})
	wide := et.Args{"real": et.DrawGaussian(1, 120, 150, 0), "generated": et.DrawGaussian(2, 120, 150, 0)}
	leaky := append(draw(3, 199), draw(1, 1)...)
	for name, c := range map[string]struct {
		metrics     string
		args        et.Args
		want, words string
	}{
		"sound": {
			metrics: "precision_recall frechet outliers", args: et.Args{"test": draw(3, 150)}, want: "", words: "",
		},
		"few, once": {
			metrics: "precision_recall frechet outliers", args: et.Args{"real": draw(1, 99), "generated": draw(2, 100)},
			want: "few_samples", words: "real has only 99",
		},
		"wide": {
			metrics: "frechet", args: wide, want: "fewer_rows_than_dims fewer_rows_than_dims", words: "120 rows of 150",
		},
		"wide, no covariance": {metrics: "precision_recall", args: wide, want: "", words: ""},
		"sizes": {metrics: "precision_recall frechet", args: et.Args{"generated": draw(2, 400)},
			want: "sizes_differ", words: "200 rows and generated 400"},
		"sizes do no harm": {
			metrics: "sliced_wasserstein", args: et.Args{"generated": draw(2, 400)}, want: "", words: "",
		},
		"duplicates": {metrics: "vendi", args: et.Args{"generated": append(draw(2, 190), draw(2, 10)...)},
			want: "duplicate_rows", words: "10 of the 200 rows of generated"},
		"dominant": {metrics: "frechet", args: et.Args{"real": stretched, "generated": stretched},
			want: "dominant_column", words: "column 1 "},
		"dominant, named": {
			metrics: "precision_recall", args: et.Args{"real": named, "generated": named, "scaling": "none"},
			want: "dominant_column", words: `"income"`,
		},
		"dominant, scaled": {
			metrics: "precision_recall", args: et.Args{"real": stretched, "generated": stretched}, want: "", words: "",
		},
		"leak": {metrics: "log_likelihood outliers", args: et.Args{"test": leaky}, want: "test_in_real",
			words: "1 of the 200 rows"},
		"leak, real unused": {
			metrics: "log_likelihood", args: et.Args{"test": leaky}, want: "test_in_real", words: "",
		},
		"discrete is no leak": {
			metrics: "outliers", args: et.Args{"real": coins(1), "test": coins(3)},
			want: "duplicate_rows duplicate_rows", words: "",
		},
	} {
		args := et.Args{"real": draw(1, 200), "generated": draw(2, 200)}
		maps.Copy(args, c.args)
		var tasks []*estimators.Task
		for metric := range strings.FieldsSeq(c.metrics) {
			tasks = append(tasks, bindNamed(t, metric, args))
		}
		var codes []string
		warnings := estimators.InspectInputs(estimators.NewWorkspace(nil), args.Arguments().Inputs, false, tasks...)
		for _, warning := range warnings {
			codes = append(codes, warning.Code)
		}
		if !slices.Equal(codes, strings.Fields(c.want)) || codes != nil &&
			!strings.Contains(warnings[0].Message, c.words) {
			t.Errorf("%s: got %v, want %s with %q", name, warnings, c.want, c.words)
		}
	}
}

func TestSizesDifferAdvisesBaselineOnlyWithoutOne(t *testing.T) {
	args := et.Args{"real": et.DrawGaussian(1, 200, 3, 0), "generated": et.DrawGaussian(2, 400, 3, 0)}
	for _, hasBaseline := range []bool{false, true} {
		task := bindNamed(t, "frechet", args)
		warnings := estimators.InspectInputs(estimators.NewWorkspace(nil), args.Arguments().Inputs, hasBaseline, task)
		if len(warnings) != 1 || strings.Contains(warnings[0].Message, "baseline") == hasBaseline {
			t.Errorf("baseline %t: got %v", hasBaseline, warnings)
		}
	}
}

func TestRangeMismatch(t *testing.T) {
	// drawPixels maps pixel intensities from [0, 1] to [low, high].
	drawPixels := func(seed uint64, low, high float64) [][]float64 {
		return mapped(et.DrawGaussian(seed, 200, 48, 0), func(_ int, v float64) float64 {
			return low + (high-low)*min(1, max(0, 0.3+v/3))
		})
	}
	diverged := drawPixels(2, 0, 1)
	diverged[0] = slices.Repeat([]float64{1e9}, 48)
	for name, testCase := range map[string]struct {
		generated [][]float64
		expected  bool
	}{
		"bytes":        {generated: drawPixels(2, 0, 255), expected: true},
		"tanh":         {generated: drawPixels(2, -1, 1), expected: true},
		"z-scores":     {generated: drawPixels(2, -2.1, 2.6), expected: true},
		"same":         {generated: drawPixels(2, 0, 1)},
		"overshoot":    {generated: drawPixels(2, -0.2, 1.2)},
		"shifted":      {generated: drawPixels(2, 50, 51)},
		"collapsed":    {generated: drawPixels(2, 0.3, 0.31)},
		"diverged row": {generated: diverged},
	} {
		reference := drawPixels(1, 0, 1)
		for _, args := range []et.Args{
			{"real": reference, "generated": testCase.generated}, {"real": testCase.generated, "generated": reference},
		} {
			if reply := et.Run(t, find(t, "kid"), args); reply.HasWarning("range_mismatch") != testCase.expected {
				t.Errorf("%s: got %v, expected range_mismatch: %t", name, reply.Warnings, testCase.expected)
			}
		}
	}
}

func TestPermutedRowShapesAreRefused(t *testing.T) {
	drawShaped := func(seed uint64, rowShape ...int) *dataset.Matrix {
		return et.NewMatrix(et.DrawGaussian(seed, 20, 48, 0)).
			WithMeta(dataset.Meta{Shape: append([]int{20}, rowShape...)})
	}
	metric, channelsLast, channelsFirst := find(t, "memorization"), drawShaped(1, 4, 4, 3), drawShaped(2, 3, 4, 4)
	et.AssertRejected(t, metric, et.Args{"real": channelsLast, "generated": channelsFirst}, "generated:", "[3 4 4]",
		"[4 4 3]")
	et.AssertRejected(t, metric, et.Args{"real": drawShaped(3, 48), "generated": channelsFirst, "test": channelsLast},
		"test:")
	et.Run(t, metric, et.Args{"real": channelsLast, "generated": drawShaped(3, 48)})
	// An axis of length 1 does not change the order of the values.
	et.Run(t, metric, et.Args{"real": drawShaped(1, 6, 8, 1), "generated": drawShaped(2, 1, 6, 8)})
}

func BenchmarkInspect(b *testing.B) {
	for name, dims := range map[string]int{"10000x6": 6, "10000x2048": 2048} {
		b.Run(name, func(b *testing.B) {
			args := et.Args{
				"real":      et.NewMatrix(et.DrawGaussian(1, 10000, dims, 0)),
				"generated": et.NewMatrix(et.DrawGaussian(2, 10000, dims, 0)),
			}
			task, matrices := bindNamed(b, "precision_recall", args), args.Arguments().Inputs
			for b.Loop() {
				estimators.InspectInputs(estimators.NewWorkspace(nil), matrices, false, task)
			}
		})
	}
}
