package diagnosis_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/engine/diagnosis"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// conditionalCase draws Gaussian classes around centers of unit variance.
type conditionalCase struct {
	classCount, rowCount int
	// spread is the standard deviation within a class.
	spread float64
	// relabel, unless nil, returns the label that a generated row of a class is sent with.
	relabel func(random *rand.Rand, class int) int
	// skewed makes low classes more frequent in generated; sorted orders every set by class.
	skewed, sorted bool
	// extraInputs may hold test and test_labels.
	extraInputs []string
}

func (c conditionalCase) drawArguments(seed uint64) et.Args {
	random, centers, args := rand.New(rand.NewPCG(seed, 2)), et.DrawGaussian(7, c.classCount, 8, 0), et.Args{}
	for _, name := range []string{"real", "generated", "test"} {
		classes := make([]int, c.rowCount)
		for row := range classes {
			if classes[row] = random.IntN(c.classCount); c.skewed && name == "generated" {
				classes[row] = random.IntN(1 + classes[row])
			}
		}
		if c.sorted {
			slices.Sort(classes)
		}
		var rows [][]float64
		var labels []float64
		for _, class := range classes {
			rows = append(rows, addNoise(random, centers[class:class+1], c.spread)...)
			if name == "generated" && c.relabel != nil {
				class = c.relabel(random, class)
			}
			labels = append(labels, float64(class))
		}
		args[name], args[name+"_labels"] = rows, labels
	}
	for _, name := range []string{"test", "test_labels"} {
		if !slices.Contains(c.extraInputs, name) {
			delete(args, name)
		}
	}
	return args
}

func (c conditionalCase) findCondition(t *testing.T, seed uint64) (finding diagnosis.Finding) {
	t.Helper()
	for _, each := range buildReport(t, c.drawArguments(seed), "memorization").Diagnosis {
		if each.Code == diagnosis.ConditionIgnored {
			finding = each
		}
	}
	return finding
}

func shuffleFraction(fraction float64, classCount int) func(*rand.Rand, int) int {
	return func(random *rand.Rand, class int) int {
		if random.Float64() < fraction {
			return random.IntN(classCount)
		}
		return class
	}
}

func TestIgnoredConditionsAreDiagnosed(t *testing.T) {
	shift := func(_ *rand.Rand, class int) int { return (class + 1) % 10 }
	for name, c := range map[string]conditionalCase{
		"shuffled":            {classCount: 10, rowCount: 600, spread: 0.5, relabel: shuffleFraction(1, 10)},
		"overlapping classes": {classCount: 2, rowCount: 1000, spread: 1.5, relabel: shuffleFraction(1, 2)},
		"a fifth shuffled":    {classCount: 10, rowCount: 600, spread: 0.3, relabel: shuffleFraction(0.2, 10)},
		"cyclic shift":        {classCount: 10, rowCount: 600, spread: 0.5, relabel: shift},
		"sorted by class":     {classCount: 10, rowCount: 600, spread: 0.5, relabel: shift, sorted: true},
		"many small classes":  {classCount: 150, rowCount: 600, spread: 0.2, relabel: shuffleFraction(0.5, 150)},
		"unlabelled test": {
			classCount: 10, rowCount: 600, spread: 0.5, relabel: shift, extraInputs: []string{"test"},
		},
		"labelled test": {
			classCount: 10, rowCount: 600, spread: 0.5, relabel: shift, extraInputs: []string{"test", "test_labels"},
		},
	} {
		if classes := c.findCondition(t, 1).Classes; len(classes) == 0 || len(classes) > 10 {
			t.Errorf("%s: got the classes %q, expected 1 to 10", name, classes)
		}
	}
}

func TestSwappedClassesAreListed(t *testing.T) {
	swap := func(_ *rand.Rand, class int) int {
		if class == 3 || class == 12 {
			return 15 - class
		}
		return class
	}
	finding := conditionalCase{classCount: 40, rowCount: 1200, spread: 0.3, relabel: swap}.findCondition(t, 1)
	t.Log(finding.Message)
	if slices.Sort(finding.Classes); !slices.Equal(finding.Classes, []string{"12", "3"}) {
		t.Errorf("got %+v", finding)
	}
}

func TestCorrectLabelsAreNotDiagnosed(t *testing.T) {
	for name, c := range map[string]conditionalCase{
		"correct":               {classCount: 10, rowCount: 400, spread: 0.8},
		"uninformative":         {classCount: 5, rowCount: 400, spread: 100, relabel: shuffleFraction(1, 5)},
		"different frequencies": {classCount: 10, rowCount: 400, spread: 1, skewed: true},
		"sorted by class":       {classCount: 10, rowCount: 400, spread: 0.8, sorted: true},
		"many small classes":    {classCount: 100, rowCount: 400, spread: 0.5},
		"labelled test": {
			classCount: 10, rowCount: 400, spread: 0.8, extraInputs: []string{"test", "test_labels"},
		},
	} {
		for seed := range uint64(5) {
			if finding := c.findCondition(t, seed); finding.Code != "" {
				t.Errorf("%s, seed %d: %s", name, seed, finding.Message)
			}
		}
	}
}

func TestClassFrequenciesAreNoFaultWithLabels(t *testing.T) {
	args := conditionalCase{classCount: 4, rowCount: 1600, spread: 0.3, skewed: true}.drawArguments(1)
	if codes := buildReport(t, args, "memorization").codes(); codes != nil {
		t.Errorf("with labels: got %v", codes)
	}
	noisyArgs := maps.Clone(args)
	noisyArgs["generated"] = addNoise(rand.New(rand.NewPCG(1, 1)), args["generated"].([][]float64), 0.3)
	if codes := buildReport(t, noisyArgs, "memorization").codes(); !slices.Contains(codes, diagnosis.LowFidelity) {
		t.Errorf("with labels and noise: got %v", codes)
	}
	delete(args, "real_labels")
	delete(args, "generated_labels")
	if codes := buildReport(t, args, "memorization").codes(); !slices.Contains(codes, diagnosis.ModeDropping) {
		t.Errorf("without labels: got %v", codes)
	}
}
