package diagnosis_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

var standardReport = strings.Fields("precision_recall frechet kid c2st log_likelihood outliers memorization")

// reportFixture is a report, with what led to it.
type reportFixture struct {
	diagnosis.Report
	warnings []estimators.Warning
	plan     *diagnosis.Plan
}

func (j reportFixture) codes() (codes []string) {
	for _, finding := range j.Diagnosis {
		codes = append(codes, finding.Code)
	}
	return codes
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildReport does what a server does for baseline: true, without a cache.
func buildReport(t *testing.T, args et.Args, metrics ...string) reportFixture {
	t.Helper()
	sent := args.Arguments()
	sets, err := estimators.AlignInputs(sent.Inputs, nil, true, nil)
	must(t, err)
	request := diagnosis.Request{
		Inputs: sets, Workspace: estimators.NewWorkspace(nil), Reserve: func(int64) error { return nil },
		Options: func(string) map[string]estimators.Value { return maps.Clone(sent.Options) },
	}
	for _, name := range metrics {
		metric, err := catalog.Registry().Find(name)
		must(t, err)
		task, err := metric.Bind(sent)
		must(t, err)
		request.Tasks = append(request.Tasks, task)
	}
	plan, err := diagnosis.NewPlan(request)
	must(t, err)
	tasks, outcomes := slices.Concat(request.Tasks, plan.Tasks), diagnosis.Outcomes{}
	for _, task := range tasks {
		task.Plan(request.Workspace)
	}
	for _, task := range tasks {
		outcome, err := task.Run(t.Context(), request.Workspace)
		if !diagnosis.IsSkippableError(err) {
			must(t, err)
		}
		outcomes[task.Key()] = diagnosis.Outcome{Outcome: outcome, Err: err}
	}
	j := reportFixture{plan: plan}
	j.Report, j.warnings = plan.BuildReport(outcomes)
	return j
}

// distribution draws independent rows of some data, from the first so many of its ten classes.
type distribution struct {
	draw func(random *rand.Rand, rows, classes int) [][]float64
	// noise is a standard deviation that plainly damages a row.
	noise float64
	// smooth takes the detail out of a row.
	smooth func(row []float64) []float64
}

func mapRows(rows [][]float64, change func([]float64) []float64) [][]float64 {
	changed := make([][]float64, len(rows))
	for i, row := range rows {
		changed[i] = change(row)
	}
	return changed
}

func addNoise(random *rand.Rand, rows [][]float64, deviation float64) [][]float64 {
	return mapRows(rows, func(row []float64) []float64 {
		row = slices.Clone(row)
		for j := range row {
			row[j] += deviation * random.NormFloat64()
		}
		return row
	})
}

// fault is a model, and the code that it must get.
type fault struct {
	name, code string
	generate   func(w distribution, random *rand.Rand, training [][]float64, rows int) [][]float64
}

var perfect = fault{name: "fresh rows", code: "",
	generate: func(w distribution, random *rand.Rand, _ [][]float64, rows int) [][]float64 {
		return w.draw(random, rows, 10)
	}}

var faults = []fault{
	{name: "half the classes", code: diagnosis.ModeDropping,
		generate: func(w distribution, random *rand.Rand, _ [][]float64, rows int) [][]float64 {
			return w.draw(random, rows, 5)
		}},
	{name: "one row repeated", code: diagnosis.ModeDropping,
		generate: func(w distribution, random *rand.Rand, _ [][]float64, rows int) [][]float64 {
			return slices.Repeat(w.draw(random, 1, 10), rows)
		}},
	{name: "a collapse with strays", code: diagnosis.ModeDropping,
		generate: func(w distribution, random *rand.Rand, _ [][]float64, rows int) [][]float64 {
			return append(addNoise(random, slices.Repeat(w.draw(random, 1, 10), rows-4), w.noise/100),
				addNoise(random, w.draw(random, 4, 10), 10*w.noise)...)
		}},
	{name: "noise", code: diagnosis.LowFidelity,
		generate: func(w distribution, random *rand.Rand, _ [][]float64, rows int) [][]float64 {
			return addNoise(random, w.draw(random, rows, 10), w.noise)
		}},
	{name: "blur", code: diagnosis.OverSmoothed,
		generate: func(w distribution, random *rand.Rand, _ [][]float64, rows int) [][]float64 {
			return mapRows(w.draw(random, rows, 10), w.smooth)
		}},
	{name: "a tenth copied", code: diagnosis.Memorization,
		generate: func(w distribution, random *rand.Rand, training [][]float64, rows int) [][]float64 {
			copied := min(rows/10, len(training))
			return append(w.draw(random, rows-copied, 10), addNoise(random, training[:copied], w.noise/25)...)
		}},
}

// sizes are those of real, generated and test, which may be 0.
type sizes struct{ real, generated, test int }

func (w distribution) trial(seed uint64, n sizes, model fault) et.Args {
	random := rand.New(rand.NewPCG(seed, 1))
	training := w.draw(random, n.real, 10)
	args := et.Args{"real": training, "generated": model.generate(w, random, training, n.generated)}
	if n.test > 0 {
		args["test"] = w.draw(random, n.test, 10)
	}
	return args
}

// clusters is ten Gaussians of unlike widths.
func clusters(dims int) distribution {
	centres := et.DrawGaussian(99, 10, dims, 0)
	return distribution{
		noise: 0.25,
		draw: func(random *rand.Rand, rows, classes int) (drawn [][]float64) {
			for range rows {
				class := random.IntN(classes)
				drawn = append(drawn, addNoise(random, centres[class:class+1], 0.2+0.01*float64(class*3%10))...)
			}
			return drawn
		},
		smooth: func(row []float64) []float64 {
			centre := slices.MinFunc(centres, func(a, b []float64) int {
				return cmp.Compare(floats.Distance(a, row, 2), floats.Distance(b, row, 2))
			})
			return floats.AddScaledTo(make([]float64, dims), centre, 0.7,
				floats.SubTo(make([]float64, dims), row, centre))
		},
	}
}
