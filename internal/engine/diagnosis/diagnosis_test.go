package diagnosis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/engine/diagnosis"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func (w distribution) assertFaultsDiagnosed(t *testing.T, n sizes, metrics ...string) {
	t.Helper()
	for _, fault := range faults {
		codes := buildReport(t, w.trial(1, n, fault), metrics...).codes()
		t.Logf("%s: %v", fault.name, codes)
		if !slices.Equal(codes, []string{fault.code}) {
			t.Errorf("%s: got %v, want %s alone", fault.name, codes, fault.code)
		}
	}
}

func (w distribution) assertNoFalseAlarms(t *testing.T, n sizes, metrics ...string) {
	t.Helper()
	var alarms []diagnosis.Finding
	silent := 0
	for seed := range uint64(20) {
		found := buildReport(t, w.trial(100+seed, n, perfect), metrics...).Diagnosis
		if alarms = append(alarms, found...); len(found) == 0 {
			silent++
		}
	}
	t.Logf("fresh rows get no diagnosis in %d of 20 draws", silent)
	if silent < 19 {
		t.Errorf("false alarms: %v", alarms)
	}
}

func TestPlantedFaultsAreNamed(t *testing.T) {
	for _, n := range []sizes{{real: 600, generated: 600, test: 0}, {real: 600, generated: 600, test: 600},
		{real: 4000, generated: 400, test: 0}, {real: 500, generated: 2000, test: 700}} {
		t.Run(fmt.Sprint(n), func(t *testing.T) { clusters(12).assertFaultsDiagnosed(t, n, "frechet") })
	}
}

// changed is the world with every draw passed through change.
func (w distribution) changed(change func([][]float64) [][]float64) distribution {
	draw := w.draw
	w.draw = func(random *rand.Rand, rows, classes int) [][]float64 { return change(draw(random, rows, classes)) }
	return w
}

func twice(rows [][]float64) [][]float64 { return slices.Repeat(rows[:(len(rows)+1)/2], 2)[:len(rows)] }

func onGrid(rows [][]float64) [][]float64 {
	return mapRows(rows, func(row []float64) []float64 {
		for j, v := range row {
			row[j] = math.Round(2 * v)
		}
		return row
	})
}

func TestFreshRowsGetNoDiagnosis(t *testing.T) {
	for name, w := range map[string]distribution{
		"one column": clusters(1), "wide": clusters(40), "discrete": clusters(4).changed(onGrid),
		"every row twice": clusters(8).changed(twice),
	} {
		t.Run(name, func(t *testing.T) {
			w.assertNoFalseAlarms(t, sizes{real: 400, generated: 400, test: 0}, "outliers")
			w.assertNoFalseAlarms(t, sizes{real: 400, generated: 300, test: 200}, "outliers")
		})
	}
}

func TestRepeatsInRealNeitherBlameNorExcuseTheModel(t *testing.T) {
	for _, model := range []fault{perfect, faults[len(faults)-1]} {
		args := clusters(12).trial(1, sizes{real: 1200, generated: 1200, test: 0}, model)
		args["real"] = twice(args["real"].([][]float64))
		j := buildReport(t, args, "memorization")
		if codes := j.codes(); fmt.Sprint(codes) != "["+model.code+"]" ||
			getNumber(j.Baseline["memorization"], "exact_copies") != 0 {
			t.Errorf("%s: got %v against %s", model.name, codes, j.Baseline["memorization"])
		}
	}
}

func TestRowsFarOffTheDataAreLowFidelity(t *testing.T) {
	for _, moved := range []int{120, 300, 600} {
		args := clusters(12).trial(1, sizes{real: 600, generated: 600, test: 0}, perfect)
		for _, row := range args["generated"].([][]float64)[:moved] {
			floats.AddConst(255, row)
		}
		if codes := buildReport(t, args, "frechet").codes(); !slices.Contains(codes, diagnosis.LowFidelity) {
			t.Errorf("%d rows moved: got %v", moved, codes)
		}
	}
}

func TestCopiesShowInTwoDimensions(t *testing.T) {
	training := et.DrawGaussian(1, 1000, 2, 0)
	generated := append(et.DrawGaussian(2, 900, 2, 0), addNoise(rand.New(rand.NewPCG(1, 1)), training[:100], 1e-4)...)
	if codes := buildReport(t, et.Args{"real": training, "generated": generated}, "frechet").
		codes(); !slices.Equal(codes, []string{diagnosis.Memorization}) {
		t.Errorf("got %v", codes)
	}
}
