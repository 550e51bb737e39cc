package diagnosis_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/engine/diagnosis"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

var drawCount = flag.Int("draws", 20, "draws per simulation of the false alarm rate; over 20 adds more simulations")

// process draws rows that depend on their neighbors, and independent rows of the same distribution.
type process struct {
	name     string
	drawRows func(random *rand.Rand, rowCount int) [][]float64
}

func (p process) drawIndependent(random *rand.Rand, rowCount int) (rows [][]float64) {
	for range rowCount {
		rows = append(rows, p.drawRows(random, 1)...)
	}
	return rows
}

func makeWindows(correlation float64, stride int) process {
	return process{name: fmt.Sprintf("windows,correlation=%g,stride=%d", correlation, stride),
		drawRows: func(random *rand.Rand, rowCount int) [][]float64 {
			return et.DrawWindows(random, rowCount, 24, stride, correlation)
		}}
}

func makeGroups(groupSize int) process {
	return process{name: fmt.Sprint("groups,size=", groupSize),
		drawRows: func(random *rand.Rand, rowCount int) [][]float64 {
			return et.DrawGroups(random, rowCount, 12, groupSize, 0.1)
		}}
}

var frames = process{name: "frames", drawRows: func(random *rand.Rand, rowCount int) [][]float64 {
	return et.DrawFrames(random, rowCount, 12, 0.95)
}}

// checkFalseAlarmRate requires a diagnosis in at most 1 of 20 draws.
func checkFalseAlarmRate(t *testing.T, drawArguments func(random *rand.Rand) et.Args) {
	t.Helper()
	var alarms []diagnosis.Finding
	alarmCount := 0
	for seed := range uint64(*drawCount) {
		if findings := buildReport(t, drawArguments(rand.New(rand.NewPCG(seed, 7))),
			"outliers").Diagnosis; len(findings) > 0 {
			alarms, alarmCount = append(alarms, findings...), alarmCount+1
		}
	}
	t.Logf("%d false alarms in %d draws", alarmCount, *drawCount)
	if 20*alarmCount > *drawCount {
		t.Errorf("false alarms: %v", alarms)
	}
}

func TestFalseAlarmRateOnDependentRows(t *testing.T) {
	type simulation struct {
		process       process
		dependentSets string
		hasTest       bool
	}
	windows := makeWindows(0.9, 1)
	simulations := []simulation{
		{process: windows, dependentSets: "real"},
		{process: windows, dependentSets: "real,generated,test", hasTest: true},
		{process: frames, dependentSets: "generated"},
		{process: makeGroups(4), dependentSets: "real"},
	}
	if *drawCount > 20 {
		simulations = nil
		for _, p := range []process{windows, makeWindows(0.9, 6), makeWindows(0, 1), frames, makeGroups(4),
			makeGroups(20)} {
			for _, sets := range []string{"real", "real,generated", "generated", "real,test"} {
				simulations = append(simulations,
					simulation{process: p, dependentSets: sets, hasTest: sets == "real,test"})
			}
		}
	}
	for _, s := range simulations {
		t.Run(s.process.name+","+s.dependentSets, func(t *testing.T) {
			checkFalseAlarmRate(t, func(random *rand.Rand) et.Args {
				args := et.Args{}
				for _, name := range []string{"real", "generated", "test"} {
					if strings.Contains(s.dependentSets, name) {
						args[name] = s.process.drawRows(random, 800)
					} else if name != "test" || s.hasTest {
						args[name] = s.process.drawIndependent(random, 800)
					}
				}
				return args
			})
		})
	}
}

func TestFaultsAgainstDependentRowsAreDiagnosed(t *testing.T) {
	const rowCount = 1500
	type generator = func(p process, random *rand.Rand, reference [][]float64) [][]float64
	for _, c := range []struct {
		name, expected string
		generate       generator
	}{
		{name: "noise", expected: diagnosis.LowFidelity,
			generate: func(p process, random *rand.Rand, _ [][]float64) [][]float64 {
				return addNoise(random, p.drawIndependent(random, rowCount), 0.7)
			}},
		{name: "a tenth copied", expected: diagnosis.Memorization,
			generate: func(p process, random *rand.Rand, reference [][]float64) [][]float64 {
				return append(p.drawIndependent(random, rowCount*9/10),
					addNoise(random, reference[:rowCount/10], 0.01)...)
			}},
		{name: "replay", expected: diagnosis.Memorization,
			generate: func(_ process, _ *rand.Rand, reference [][]float64) [][]float64 {
				return reference
			}},
		{name: "noisy replay", expected: diagnosis.Memorization,
			generate: func(_ process, random *rand.Rand, reference [][]float64) [][]float64 {
				return addNoise(random, reference, 0.1)
			}},
		{name: "collapse", expected: diagnosis.ModeDropping,
			generate: func(p process, random *rand.Rand, _ [][]float64) [][]float64 {
				return addNoise(random, slices.Repeat(p.drawIndependent(random, 2), rowCount/2), 0.01)
			}},
		{name: "shrinkage", expected: diagnosis.OverSmoothed,
			generate: func(p process, random *rand.Rand, _ [][]float64) [][]float64 {
				return et.MapValues(p.drawIndependent(random, rowCount),
					func(value float64) float64 { return 0.6 * value })
			}},
	} {
		for _, p := range []process{makeWindows(0.9, 1), makeGroups(8)} {
			for _, hasTest := range []bool{false, true} {
				random := rand.New(rand.NewPCG(1, 2))
				reference := p.drawRows(random, rowCount)
				args := et.Args{"real": reference, "generated": c.generate(p, random, reference)}
				if hasTest {
					args["test"] = p.drawRows(random, rowCount)
				}
				// The two rows of a collapsed model may also be atypical ones.
				codes := buildReport(t, args, "memorization").codes()
				if !slices.Contains(codes, c.expected) || len(codes) > 1 && c.expected != diagnosis.ModeDropping {
					t.Errorf("%s against %s, test %t: got %v, expected %s", c.name, p.name, hasTest, codes, c.expected)
				}
			}
		}
	}
}

func TestWrongDynamicsAreDiagnosed(t *testing.T) {
	for correlation, expected := range map[float64][]string{0.8: {diagnosis.LowFidelity}, 0.9: nil,
		0.96: {diagnosis.OverSmoothed}} {
		random := rand.New(rand.NewPCG(1, 3))
		result := buildReport(t, et.Args{
			"real":      makeWindows(0.9, 1).drawRows(random, 1500),
			"generated": makeWindows(correlation, 1).drawIndependent(random, 1500),
		}, "frechet")
		if !slices.Equal(result.codes(), expected) || len(result.warnings) > 0 {
			t.Errorf("correlation %g: got %v and %v, expected %v", correlation, result.Diagnosis, result.warnings,
				expected)
		}
	}
}

func TestFewEffectiveRowsGiveWeakDiagnosis(t *testing.T) {
	random, p := rand.New(rand.NewPCG(1, 4)), makeWindows(0.995, 1)
	result := buildReport(t, et.Args{"real": p.drawRows(random, 1000), "generated": p.drawIndependent(random, 1000)},
		"frechet")
	if verdict := diagnosis.DecideVerdict(result.Diagnosis, result.warnings); verdict != diagnosis.Inconclusive {
		t.Errorf("got %s with %v and %v", verdict, result.Diagnosis, result.warnings)
	}
}

func TestBlockSplitSharesNoValueBetweenParts(t *testing.T) {
	random, p := rand.New(rand.NewPCG(1, 5)), makeWindows(0, 1)
	reference := p.drawRows(random, 1000)
	result := buildReport(t, et.Args{"real": reference, "generated": p.drawIndependent(random, 1000)}, "frechet")
	inputs := result.plan.Tasks[0].Inputs()
	heldOutValues := inputs["generated"].Values()
	isShared := func(value float64) bool { return slices.Contains(heldOutValues, value) }
	if !slices.ContainsFunc(slices.Concat(reference...), isShared) ||
		slices.ContainsFunc(inputs["real"].Values(), isShared) {
		t.Error("the held-out rows must come from real and share no value with the rest")
	}
	if sizes := result.Sizes["frechet"]; min(sizes.Real, sizes.Generated) < 400 {
		t.Errorf("the gaps drop over a fifth of the rows: %+v", sizes)
	}
}

func TestDroppedModesAreFoundInSortedClasses(t *testing.T) {
	const rowCount = 1000
	for _, classCount := range []int{10, 50} {
		drawSorted := func(random *rand.Rand, keptCount int) (rows [][]float64) {
			for _, center := range et.DrawGaussian(1, classCount, 12, 0)[:keptCount] {
				rows = append(rows, addNoise(random, slices.Repeat([][]float64{center}, rowCount/keptCount), 0.2)...)
			}
			return rows
		}
		for keptCount, expected := range map[int][]string{
			classCount: nil, classCount * 4 / 5: {diagnosis.ModeDropping},
		} {
			random := rand.New(rand.NewPCG(1, 6))
			result := buildReport(t, et.Args{"real": drawSorted(random, classCount),
				"generated": drawSorted(random, keptCount)}, "frechet")
			if !slices.Equal(result.codes(), expected) || result.Sizes["frechet"].Real != rowCount/2 {
				t.Errorf("%d of %d classes: got %v at sizes %+v", keptCount, classCount, result.Diagnosis, result.Sizes)
			}
		}
	}
}

// A model that emits new frames of the training clips looks like a model of sorted classes, until test has other clips.
func TestTestSetTellsMemorizedGroupsFromClasses(t *testing.T) {
	random, clips := rand.New(rand.NewPCG(1, 7)), makeGroups(20)
	var reference, generated [][]float64
	for clip := range slices.Chunk(makeGroups(40).drawRows(random, 2400), 40) {
		reference, generated = append(reference, clip[:20]...), append(generated, clip[20:]...)
	}
	result := buildReport(t, et.Args{"real": reference, "generated": generated, "test": clips.drawRows(random, 1200)},
		"frechet")
	if !slices.Equal(result.codes(), []string{diagnosis.Memorization}) {
		t.Errorf("got %v", result.Diagnosis)
	}
}

func TestDiagnosisQuotesCopyRateAgainstAllOfReal(t *testing.T) {
	reference := et.DrawGaussian(1, 1000, 12, 0)
	result := buildReport(t, et.Args{
		"real": reference, "generated": append(et.DrawGaussian(2, 900, 12, 0), reference[:100]...),
	},
		"frechet")
	if len(result.Diagnosis) != 1 || !strings.Contains(result.Diagnosis[0].Message, "near_copy_rate is 0.1 ") {
		t.Errorf("got %v", result.Diagnosis)
	}
}

func TestFalseAlarmRateOnIndependentRows(t *testing.T) {
	drawTable := func(random *rand.Rand, rowCount int) (rows [][]float64) {
		for range rowCount {
			age := math.Round(18 + 50*random.Float64())
			rows = append(rows, []float64{
				age, 900 * age * math.Exp(random.NormFloat64()/2), 1.7 + random.NormFloat64()/10,
				float64(random.IntN(2)), math.Floor(random.ExpFloat64()), max(0, 5000*(random.NormFloat64()-1)),
			})
		}
		return rows
	}
	weights := et.DrawGaussian(1, 64, 8, 0)
	drawFeatures := func(random *rand.Rand, rowCount int) [][]float64 {
		return mapRows(clusters(8).draw(random, rowCount, 10), func(latent []float64) (features []float64) {
			for _, weight := range weights {
				features = append(features, max(0, floats.Dot(weight, latent)))
			}
			return features
		})
	}
	for _, p := range []process{{name: "table", drawRows: drawTable}, {name: "features", drawRows: drawFeatures}} {
		for _, names := range [][]string{{"real", "generated"}, {"real", "generated", "test"}} {
			t.Run(p.name+","+strings.Join(names, ","), func(t *testing.T) {
				checkFalseAlarmRate(t, func(random *rand.Rand) et.Args {
					args := et.Args{}
					for _, name := range names {
						args[name] = p.drawRows(random, 500)
					}
					return args
				})
			})
		}
	}
}
