package distance_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// computeReferenceWasserstein repeats each value until both sets have the same size.
func computeReferenceWasserstein(x, y []float64) float64 {
	xs, ys := slices.Sorted(slices.Values(x)), slices.Sorted(slices.Values(y))
	sum := 0.0
	for k := range len(x) * len(y) {
		difference := xs[k/len(y)] - ys[k/len(x)]
		sum += difference * difference
	}
	return math.Sqrt(sum / float64(len(x)*len(y)))
}

func TestSlicedWassersteinIsExactInOneDimension(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"normal": random.NormFloat64,
		"ties":   func() float64 { return float64(random.IntN(4)) },
		"cauchy": func() float64 { return random.NormFloat64() / random.NormFloat64() },
		"scales": func() float64 { return math.Exp(-700 * random.Float64()) },
	} {
		for _, sizes := range [][2]int{{1, 1}, {1, 7}, {40, 40}, {600, 35}, {333, 1000}, {300_000, 3}} {
			x, y := make([]float64, sizes[0]), make([]float64, sizes[1])
			for _, values := range [][]float64{x, y} {
				for i := range values {
					values[i] = draw()
				}
				values[0] = 1
			}
			actual := et.Run(t, distance.SlicedWasserstein(), et.Args{"real": x, "generated": y}).Number("distance")
			et.AssertClose(t, fmt.Sprint(name, sizes), actual, computeReferenceWasserstein(x, y), 1e-11)
		}
	}
}

// A shift by v moves every slice by θ·v, whose mean square is ‖v‖²/d.
func TestSlicedWassersteinOfAShift(t *testing.T) {
	for _, dims := range []int{2, 30, 129, 700, 1024} {
		x := et.DrawGaussian(1, 37, dims, 1e9)
		for name, shift := range map[string]func(j int) float64{
			"one column":  func(j int) float64 { return float64(min(1, j)-1) * math.Sqrt(float64(dims)) },
			"all columns": func(int) float64 { return 1 },
		} {
			y := mapCells(slices.Concat(x, x), func(_, j int, v float64) float64 { return v + shift(j) })
			actual := et.Run(t, distance.SlicedWasserstein(), et.Args{"real": x, "generated": y, "projections": 4000}).
				Number("distance")
			et.AssertClose(t, fmt.Sprint(name, dims), actual, 1, 0.04)
		}
		if same := et.Run(t, distance.SlicedWasserstein(), et.Args{"real": x, "generated": x}).
			Number("distance"); same != 0 {
			t.Errorf("%d dimensions: a set against itself scores %g", dims, same)
		}
	}
}

func TestSlicedWassersteinMatchesPlainProjections(t *testing.T) {
	const dims, count = 650, 2000
	x := et.DrawGaussian(1, 20, dims, 0)
	y := mapCells(et.DrawGaussian(2, 30, dims, 0), func(_, j int, v float64) float64 { return v * 20 / float64(j+1) })
	expected := 0.0
	for _, direction := range et.DrawGaussian(3, count, dims, 0) {
		project := func(rows [][]float64) (line []float64) {
			for _, row := range rows {
				line = append(line, floats.Dot(row, direction)/floats.Norm(direction, 2))
			}
			return line
		}
		expected += math.Pow(computeReferenceWasserstein(project(x), project(y)), 2) / count
	}
	score := func(seed int) float64 {
		return et.Run(t, distance.SlicedWasserstein(),
			et.Args{"real": x, "generated": y, "projections": count, "seed": seed}).Number("distance")
	}
	first, again, other := score(0), score(0), score(1)
	if et.AssertClose(t, "distance", first, math.Sqrt(expected), 0.04); first != again || first == other {
		t.Errorf("seed 0 gives %g and %g, seed 1 %g", first, again, other)
	}
}
