package stats

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMeanStderr(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		values       []float64
		mean, stderr float64
	}{
		{values: []float64{1, 2, 6}, mean: 3, stderr: math.Sqrt(7.0 / 3)},
		{values: []float64{0.1, 0.1, 0.1}, mean: 0.1, stderr: 0},
		{values: []float64{1e308, 1.2e308}, mean: 1.1e308, stderr: 1e307},
		{values: []float64{1e-200, 3e-200}, mean: 2e-200, stderr: 1e-200},
		{values: []float64{4}, mean: 4, stderr: nan},
		{values: []float64{1, -inf}, mean: -inf, stderr: nan},
		{values: nil, mean: nan, stderr: nan},
	} {
		if mean, stderr := MeanStderr(c.values); !isClose(mean, c.mean) || !isClose(stderr, c.stderr) {
			t.Errorf("%v: got %g ± %g, expected %g ± %g", c.values, mean, stderr, c.mean, c.stderr)
		}
	}
}

func isClose(actual, expected float64) bool {
	return actual == expected || math.IsNaN(actual) && math.IsNaN(expected) || math.Abs(actual/expected-1) < 1e-14
}

func TestMomentsMerge(t *testing.T) {
	for _, unit := range []float64{1, 1e-300, 1e307} {
		values := []float64{3 * unit, -9 * unit, 4 * unit, unit, 15 * unit, -2 * unit}
		mean, stderr := MeanStderr(values)
		for cut := 1; cut < len(values); cut++ {
			merged := Moments{}.Merge(ComputeMoments(values[:cut])).Merge(ComputeMoments(values[cut:]))
			if !isClose(merged.Mean/mean, 1) || !isClose(merged.Stderr()/stderr, 1) {
				t.Errorf("cut at %d: got %+v, expected %g ± %g", cut, merged, mean, stderr)
			}
		}
	}
}

func TestPercentile(t *testing.T) {
	values := []float64{7, 1, 3, math.Inf(-1), 4}
	for percent, expected := range map[float64]float64{
		0: math.Inf(-1), 20: math.Inf(-1), 25: 1, 30: 1.4, 50: 3, 95: 6.4, 100: 7,
	} {
		if actual := Percentile(values, percent); !isClose(actual, expected) {
			t.Errorf("percentile %g = %g, expected %g", percent, actual, expected)
		}
	}
}

func TestRanksCountSmallerValues(t *testing.T) {
	value := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, math.Copysign(0, -1), 1, -1, math.Inf(-1)}))
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOf(value).Draw(t, "values")
		expected := make([]float64, len(values))
		for i, v := range values {
			expected[i] = 0.5
			for _, other := range values {
				if other < v {
					expected[i]++
				} else if other == v {
					expected[i] += 0.5
				}
			}
		}
		if actual := Ranks(values); !slices.Equal(actual, expected) {
			t.Fatalf("got %v, expected %v", actual, expected)
		}
	})
}

func TestSortEqualsLibrarySort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for name, draw := range map[string]func() float64{
		"normal":     random.NormFloat64,
		"few values": func() float64 { return float64(random.IntN(5) - 2) },
		"adjacent":   func() float64 { return 1 + float64(random.IntN(3000))*0x1p-52 },
		"extremes": func() float64 {
			return []float64{math.Inf(-1), -1e300, 0, 5e-324, math.Inf(1), random.Float64()}[random.IntN(6)]
		},
	} {
		for _, length := range []int{0, 1, 32, 33, 1000, 20000} {
			values := make([]float64, length)
			for i := range values {
				values[i] = draw()
			}
			expected := slices.Sorted(slices.Values(values))
			if Sort(values); !slices.Equal(values, expected) {
				t.Errorf("%s: %d values are not sorted", name, length)
			}
		}
	}
}

func TestSelectAndPercentileAgreeWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		special := rapid.SampledFrom([]float64{0, 1, math.Inf(-1), math.NaN()})
		element := rapid.SampledFrom([]*rapid.Generator[float64]{rapid.Float64Range(-9, 9), special,
			rapid.OneOf(special, rapid.Float64Range(-9, 9))}).Draw(t, "element")
		count := rapid.IntRange(1, 300).Draw(t, "count")
		values := rapid.SliceOfN(element, count, count).Draw(t, "values")
		sorted, index := slices.Sorted(slices.Values(values)), rapid.IntRange(0, count-1).Draw(t, "index")
		percent := rapid.Float64Range(0, 100).Draw(t, "percent")
		actual, expected := Percentile(values, percent), PercentileOfSorted(sorted, percent)
		if cmp.Compare(actual, expected) != 0 {
			t.Fatalf("the percentile is %v, expected %v", actual, expected)
		}
		if actual := Select(values, index); cmp.Compare(actual, sorted[index]) != 0 {
			t.Fatalf("Select returned %v, expected %v", actual, sorted[index])
		}
	})
}

func TestColumnMeanStderrMergesBlocks(t *testing.T) {
	values := make([]float64, 50_001)
	for i := range values {
		values[i] = 1e6 + float64(i)
	}
	// The variance of 0, 1, …, n − 1 is n(n + 1)/12.
	expectedStderr := math.Sqrt(50_002.0 / 12)
	mean, stderr := ColumnMeanStderr(Slice(values))
	if math.Abs(mean-1_025_000)+math.Abs(stderr-expectedStderr) > 1e-8 {
		t.Errorf("got %v ± %v, expected 1025000 ± %v", mean, stderr, expectedStderr)
	}
	values[30_000] = math.Inf(-1)
	if mean, stderr := ColumnMeanStderr(Slice(values)); !math.IsInf(mean, -1) || !math.IsNaN(stderr) {
		t.Errorf("got %v ± %v, expected -Inf ± NaN", mean, stderr)
	}
}
