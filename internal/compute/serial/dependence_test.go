package serial_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/serial"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

type generator = func(random *rand.Rand, rowCount int) [][]float64

func drawNormal(columnCount int) generator {
	return func(random *rand.Rand, rowCount int) [][]float64 {
		return et.DrawFrames(random, rowCount, columnCount, 0)
	}
}

func drawClasses(classCount, columnCount int, deviation float64) generator {
	return func(random *rand.Rand, rowCount int) [][]float64 {
		return et.DrawGroups(random, rowCount, columnCount, (rowCount+classCount-1)/classCount, deviation)
	}
}

func drawWindows(width, stride int, correlation float64) generator {
	return func(random *rand.Rand, rowCount int) [][]float64 {
		return et.DrawWindows(random, rowCount, width, stride, correlation)
	}
}

func mapRows(draw generator, transform func(row []float64) []float64) generator {
	return func(random *rand.Rand, rowCount int) [][]float64 {
		rows := draw(random, rowCount)
		for i, row := range rows {
			rows[i] = transform(row)
		}
		return rows
	}
}

func sortRows(draw generator, compare func(a, b []float64) int) generator {
	return func(random *rand.Rand, rowCount int) [][]float64 {
		return slices.SortedStableFunc(slices.Values(draw(random, rowCount)), compare)
	}
}

func compareFirstColumn(a, b []float64) int { return cmp.Compare(a[0], b[0]) }

func roundRow(row []float64) []float64 { return et.MapValues([][]float64{row}, math.Round)[0] }

func TestIndependentAndSortedRowsAreNotDependent(t *testing.T) {
	for name, draw := range map[string]generator{
		"one column": drawNormal(1),
		"wide":       drawNormal(100),
		"discrete":   mapRows(drawNormal(3), roundRow),
		"heavy tails": mapRows(drawNormal(3),
			func(row []float64) []float64 { return []float64{row[0] / row[1], row[2]} }),
		"one-hot": mapRows(drawNormal(1), func(row []float64) []float64 {
			return []float64{math.Copysign(1, row[0]), math.Copysign(1, -row[0])}
		}),
		"one sorted column":    sortRows(drawNormal(1), compareFirstColumn),
		"sorted by one column": sortRows(drawNormal(3), compareFirstColumn),
		"sorted by row sum": sortRows(drawNormal(4),
			func(a, b []float64) int { return cmp.Compare(floats.Sum(a), floats.Sum(b)) }),
		"functions of the key": sortRows(mapRows(drawNormal(1),
			func(row []float64) []float64 { return append(row, math.Cos(2*row[0])) }), compareFirstColumn),
		"sorted by all columns": sortRows(mapRows(drawNormal(6), roundRow), slices.Compare),
		"sorted by two keys": sortRows(mapRows(drawNormal(3), func(row []float64) []float64 {
			return []float64{row[2], math.Round(row[0]), row[1]}
		}), func(a, b []float64) int { return slices.Compare(a[1:], b[1:]) }),
		"2 sorted classes":        drawClasses(2, 8, 0.1),
		"10 tight sorted classes": drawClasses(10, 12, 0.05),
		"10 sorted classes":       drawClasses(10, 12, 1),
		"adjacent exact duplicates": func(random *rand.Rand, rowCount int) [][]float64 {
			return et.DrawGroups(random, rowCount, 4, 3, 0)
		},
	} {
		for _, rowCount := range []int{60, 150, 400, 3000} {
			for seed := range uint64(10) {
				if actual := serial.Detect(
					et.NewMatrix(draw(rand.New(rand.NewPCG(seed, 1)), rowCount))); actual.Found() {
					t.Errorf("%s, %d rows, seed %d: got %+v", name, rowCount, seed, actual)
				}
			}
		}
	}
}

func TestManySortedClassesAreNotDependent(t *testing.T) {
	for _, c := range []struct {
		classCount, classSize int
		deviation             float64
	}{
		{classCount: 1000, classSize: 50, deviation: 1},
		{classCount: 100, classSize: 500, deviation: 0.1},
		{classCount: 25, classSize: 40, deviation: 0.02},
	} {
		rows := et.DrawGroups(rand.New(rand.NewPCG(1, 1)), c.classCount*c.classSize, 8, c.classSize, c.deviation)
		if actual := serial.Detect(et.NewMatrix(rows)); actual.Found() {
			t.Errorf("%+v: got %+v", c, actual)
		}
	}
}

// The expected autocorrelation time is (1 + ρ)/(1 − ρ) for AR(1) rows, else the count of rows sharing a value.
func TestAutocorrelationTimeMatchesTheory(t *testing.T) {
	drawGroups := func(groupSize int, deviation float64) generator {
		return func(random *rand.Rand, rowCount int) [][]float64 {
			return et.DrawGroups(random, rowCount, 12, groupSize, deviation)
		}
	}
	drawFrames := func(random *rand.Rand, rowCount int) [][]float64 { return et.DrawFrames(random, rowCount, 12, 0.9) }
	for name, c := range map[string]struct {
		draw     generator
		expected float64
	}{
		"windows":                {draw: drawWindows(12, 1, 0.9), expected: 19},
		"windows with stride 6":  {draw: drawWindows(12, 6, 0.9), expected: 3.3},
		"windows of white noise": {draw: drawWindows(24, 1, 0), expected: 24},
		"half-overlap windows":   {draw: drawWindows(200, 100, 0), expected: 2},
		"frames":                 {draw: drawFrames, expected: 19},
		"frames with a timestamp": {expected: 19, draw: func(random *rand.Rand, rowCount int) [][]float64 {
			rows := drawFrames(random, rowCount)
			for i, row := range rows {
				row[0] = float64(i)
			}
			return rows
		}},
		"pairs":         {draw: drawGroups(2, 0.3), expected: 2},
		"augmentations": {draw: drawGroups(8, 0.3), expected: 7.4},
		"static clips":  {draw: drawGroups(30, 0.1), expected: 30},
	} {
		for seed := range uint64(10) {
			actual := serial.Detect(et.NewMatrix(c.draw(rand.New(rand.NewPCG(seed, 1)), 2000)))
			if ratio := actual.AutocorrelationTime / c.expected; ratio < 0.6 || ratio > 1.4 {
				t.Errorf("%s, seed %d: got %+v, expected an autocorrelation time of %g", name, seed, actual, c.expected)
			}
		}
	}
}

func TestEstimateInflationMatchesTheory(t *testing.T) {
	for _, correlation := range []float64{0, 0.5, 0.8} {
		series := et.DrawWindows(rand.New(rand.NewPCG(1, 1)), 1, 50_000, 1, correlation)[0]
		actual, expected := serial.EstimateInflation(series, 100), (1+correlation)/(1-correlation)
		if math.Abs(actual/expected-1) > 0.15 {
			t.Errorf("correlation %g: got %g, expected %g", correlation, actual, expected)
		}
	}
}

func BenchmarkDetect(b *testing.B) {
	matrix := et.NewMatrix(et.DrawGaussian(1, 10_000, 512, 0))
	for b.Loop() {
		serial.Detect(matrix)
	}
}
