package preview_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/preview"
)

type scatter struct {
	Axes []struct {
		Name                    string
		Origin, Unit, Explained float64
	}
	Real, Generated [][]float64
}

func computeScatter(t rapid.TB, reals, generated [][]float64, standardize bool) (s scatter) {
	t.Helper()
	encoded, err := json.Marshal(preview.Scatter(estimatortest.NewMatrix(reals), estimatortest.NewMatrix(generated), 3,
		standardize))
	if err = errors.Join(err, json.Unmarshal(encoded, &s)); err != nil {
		t.Fatal(err)
	}
	for a, axis := range s.Axes {
		for _, side := range [][]float64{s.Real[a], s.Generated[a]} {
			for i := range side {
				side[i] = axis.Origin + axis.Unit*side[i]
			}
		}
	}
	return s
}

// drawAnisotropic has standard deviations of 10 and 4 in two columns, and 1 in the others.
func drawAnisotropic(seed uint64, rows, dims int) [][]float64 {
	drawn := estimatortest.DrawGaussian(seed, rows, dims, 100)
	for _, row := range drawn {
		row[3] *= 10
		row[1] *= 4
	}
	return drawn
}

func getColumn(rows [][]float64, j int) (values []float64) {
	for _, row := range rows {
		values = append(values, row[j])
	}
	return values
}

func TestScatterFindsPrincipalAxesDespiteOutliers(t *testing.T) {
	reals, generated := drawAnisotropic(1, 200, 8), drawAnisotropic(2, 200, 8)
	for i := 190; i < 200; i++ {
		generated[i][5] = 1e12
	}
	s := computeScatter(t, reals, generated, false)
	for a, j := range []int{3, 1} {
		if r := stat.Correlation(s.Real[a], getColumn(reals, j), nil); math.Abs(r) < 0.9 {
			t.Errorf("axis %d correlates %.2f with column %d", a, r, j)
		}
	}
	estimatortest.AssertClose(t, "explained", s.Axes[0].Explained, 100.0/122, 0.08)
	estimatortest.AssertClose(t, "deviation", stat.StdDev(s.Generated[0][:190], nil), 10, 0.15)
}

func TestScatterHasEqualVarianceForEqualDistributions(t *testing.T) {
	s := computeScatter(t, estimatortest.DrawGaussian(1, 800, 256, 0), estimatortest.DrawGaussian(2, 800, 256, 0),
		false)
	estimatortest.AssertClose(t, "ratio of deviations", stat.StdDev(s.Real[0], nil)/stat.StdDev(s.Generated[0], nil), 1,
		0.3)
}

func TestStandardizedScatterIgnoresUnits(t *testing.T) {
	reals, generated := estimatortest.DrawGaussian(1, 100, 4, 0), estimatortest.DrawGaussian(2, 100, 4, 1)
	expected := computeScatter(t, reals, generated, true)
	for _, row := range slices.Concat(reals, generated) {
		row[2] *= 1 << 20
	}
	if got := computeScatter(t, reals, generated, true); !slices.Equal(got.Generated[0], expected.Generated[0]) {
		t.Error("a column's unit moved the points")
	}
}

func TestScatterDoesNotProjectTwoColumns(t *testing.T) {
	reals := estimatortest.DrawGaussian(1, 50, 2, 7)
	s := computeScatter(t, reals, reals[:3], false)
	for i, row := range reals {
		estimatortest.AssertClose(t, "x", s.Real[0][i], row[0], 0.01)
		estimatortest.AssertClose(t, "y", s.Real[1][i], row[1], 0.01)
	}
}

func TestScatterIsBoundedAndSamplesEveryCyclicClass(t *testing.T) {
	rows := make([][]float64, 10_000)
	for i := range rows {
		rows[i] = []float64{float64(i % 10)}
	}
	s := computeScatter(t, rows, rows, false)
	if len(s.Axes) != 1 || len(s.Real[0]) != preview.MaxPoints {
		t.Fatalf("%d axes, %d points", len(s.Axes), len(s.Real[0]))
	}
	estimatortest.AssertClose(t, "deviation", stat.StdDev(s.Real[0], nil), math.Sqrt(8.25), 0.1)
}

var awkward = rapid.OneOf(rapid.Float64Range(-3, 3),
	rapid.SampledFrom([]float64{0, 1, 5e-324, 1e-170, 1e170, math.MaxFloat64, -math.MaxFloat64}))

func TestScatterIsWellFormedOnAnyInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims := rapid.IntRange(1, 9).Draw(t, "dims")
		rows := rapid.SliceOfN(rapid.SliceOfN(awkward, dims, dims), 1, 12)
		reals, generated := rows.Draw(t, "real"), rows.Draw(t, "generated")
		s := computeScatter(t, reals, generated, rapid.Bool().Draw(t, "standardize"))
		if len(s.Axes) != min(2, dims) || len(s.Real[0]) != len(reals) || len(s.Generated[0]) != len(generated) {
			t.Fatalf("points are missing: %+v", s)
		}
	})
}

type histogram struct {
	From, Width float64
	Threshold   *float64
	Series      []struct {
		Counts       []int
		Below, Above int
	}
}

func TestHistogramCountsEveryValueOnItsSideOfTheThreshold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reals := rapid.SliceOfN(rapid.Float64Range(-50, 5), 1, 300).Draw(t, "real")
		generated := rapid.SliceOfN(rapid.OneOf(awkward, rapid.SampledFrom(reals), rapid.Just(math.Inf(-1))), 1, 50).
			Draw(t, "generated")
		threshold := rapid.SampledFrom(reals).Draw(t, "threshold")
		var h histogram
		if err := json.Unmarshal(preview.Histogram(threshold, preview.Series{Name: "real", Values: stats.Slice(reals)},
			preview.Series{Name: "generated", Values: stats.Slice(generated)}), &h); err != nil {
			t.Fatal(err)
		}
		edge := int(math.Round((*h.Threshold - h.From) / h.Width))
		for i, values := range [][]float64{reals, generated} {
			under, all := h.Series[i].Below, h.Series[i].Below+h.Series[i].Above
			for bin, count := range h.Series[i].Counts {
				if all += count; bin < edge {
					under += count
				}
			}
			expected := len(slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v >= threshold }))
			if under != expected || all != len(values) {
				t.Fatalf("series %d: %d of %d under the threshold, expected %d of %d", i, under, all, expected,
					len(values))
			}
		}
	})
}

func TestHistogramResolvesCentralRangeDespiteHeavyTail(t *testing.T) {
	logs := getColumn(estimatortest.DrawGaussian(1, 5000, 1, -20), 0)
	logs[17] = -1e9
	var h histogram
	encoded := preview.Histogram(math.NaN(), preview.Series{Name: "test", Values: stats.Slice(logs)})
	if err := json.Unmarshal(encoded, &h); err != nil {
		t.Fatal(err)
	}
	if h.Threshold != nil || h.Width > 0.3 || h.Series[0].Below == 0 || h.Series[0].Below > 200 {
		t.Fatalf("%+v", h)
	}
	for bin, count := range h.Series[0].Counts {
		from := h.From + float64(bin)*h.Width
		if expected := len(slices.DeleteFunc(slices.Clone(logs), func(v float64) bool {
			return v < from || v >= from+h.Width
		})); count != expected {
			t.Errorf("bin %d holds %d, expected %d", bin, count, expected)
		}
	}
	if preview.Histogram(math.NaN(), preview.Series{Name: "test", Values: stats.Slice{math.Inf(-1)}}) != nil {
		t.Error("bins were placed without a finite value")
	}
}

func BenchmarkScatter(b *testing.B) {
	for _, size := range [][2]int{{200, 8}, {1000, 64}, {10_000, 6}, {200, 2048}, {1000, 2048}, {10_000, 2048}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			reals, generated := estimatortest.NewMatrix(drawAnisotropic(1, size[0], size[1])),
				estimatortest.NewMatrix(drawAnisotropic(2, size[0], size[1]))
			for b.Loop() {
				preview.Scatter(reals, generated, 1, false)
			}
		})
	}
}

func BenchmarkHistogram(b *testing.B) {
	for _, rows := range []int{200, 10_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			logs := getColumn(estimatortest.DrawGaussian(1, rows, 1, 0), 0)
			for b.Loop() {
				preview.Histogram(-1.6, preview.Series{Name: "real", Values: stats.Slice(logs)},
					preview.Series{Name: "generated", Values: stats.Slice(logs)})
			}
		})
	}
}
