package diagnosis_test

import (
	"math"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func getNumber(fields estimators.Fields, name string) float64 {
	return gjson.Get(fields.String(), name).Float()
}

func TestPerfectModelScoresAsItsBaseline(t *testing.T) {
	const draws = 30
	for _, n := range []sizes{{real: 240, generated: 240, test: 0}, {real: 240, generated: 200, test: 160}} {
		gaps := map[string][]float64{}
		for seed := range uint64(draws) {
			j := buildReport(t, clusters(5).trial(seed, n, perfect), standardReport...)
			for _, metric := range standardReport {
				if j.Baseline[metric] == nil {
					t.Fatalf("%v: %s has no baseline: %v", n, metric, j.warnings)
				}
				for name, value := range gjson.Parse(j.Baseline[metric].String()).ForEach {
					key := metric + "." + name.Str
					gaps[key] = append(gaps[key], getNumber(j.Matched[metric], name.Str)-value.Float())
				}
			}
		}
		for name, values := range gaps {
			if mean, stderr := stats.MeanStderr(values); math.Abs(mean) > 4*stderr {
				t.Errorf("%v: %s is off its baseline by %.3g ± %.3g", n, name, mean, stderr)
			}
		}
	}
}

func TestSplitsAreDisjoint(t *testing.T) {
	draw := func(seed uint64, rows int) [][]float64 { return et.DrawGaussian(seed, rows, 3, 0) }
	type byMetric = map[string]diagnosis.Sizes
	split := diagnosis.Sizes{Source: "real", Real: 250, Generated: 250}
	withTest := byMetric{
		"frechet":        {Source: "test", Real: 500, Generated: 200},
		"log_likelihood": {Source: "real", Generated: 300, Test: 200},
		"memorization":   {Source: "test", Real: 500, Generated: 100, Test: 100},
	}
	for name, c := range map[string]struct {
		test [][]float64
		want byMetric
	}{
		"no test":    {test: nil, want: byMetric{"frechet": split, "log_likelihood": split, "memorization": split}},
		"test":       {test: draw(3, 200), want: withTest},
		"leaky test": {test: append(draw(3, 200), draw(1, 50)...), want: withTest},
		"test is real": {
			test: draw(1, 500), want: byMetric{"frechet": split, "log_likelihood": split, "memorization": split},
		},
	} {
		args := et.Args{"real": draw(1, 500), "generated": draw(2, 300)}
		if c.test != nil {
			args["test"] = c.test
		}
		j := buildReport(t, args, standardReport...)
		for metric, expected := range c.want {
			if j.Sizes[metric] != expected {
				t.Errorf("%s: %s was scored on %+v, want %+v", name, metric, j.Sizes[metric], expected)
			}
		}
		for _, task := range j.plan.Tasks {
			for part, matrix := range task.Inputs() {
				for otherPart, other := range task.Inputs() {
					if part < otherPart &&
						estimators.IntersectRows(estimators.NewWorkspace(nil), matrix, other).CommonCount > 0 {
						t.Errorf("%s: %s has the same row in %s and %s", name, task.Estimator.Name, part, otherPart)
					}
				}
			}
		}
	}
}
