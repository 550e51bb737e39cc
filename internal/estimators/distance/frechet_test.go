package distance_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/progress"
)

var (
	thorough        = flag.Bool("thorough", false, "run all the random cases and standard error simulations")
	thoroughRepeats = flag.Int("repeats", 500, "with -thorough: the repeats of each simulation")
)

func mapCells(rows [][]float64, transform func(i, j int, v float64) float64) [][]float64 {
	changed := make([][]float64, len(rows))
	for i, row := range rows {
		for j, v := range row {
			changed[i] = append(changed[i], transform(i, j, v))
		}
	}
	return changed
}

// drawIllConditionedPair draws small sets that combine few rows, low rank, constant and duplicate columns, widely
// different scales, offsets, and nearly equal sets.
func drawIllConditionedPair(seed uint64) (x, y [][]float64) {
	random := rand.New(rand.NewPCG(seed, 1))
	pick := func(values ...float64) float64 { return values[random.IntN(len(values))] }
	dims, span, size, offset := 1+random.IntN(10), pick(0, 0, 3, 6, 10), pick(1, 1, 255, 1e6), pick(0, 0, 1e9)
	units := make([]float64, dims)
	for j := range units {
		units[j] = size * math.Pow(10, -span*random.Float64()) * pick(1, 1, 1, 1, 1, 1, 0)
	}
	draw := func() [][]float64 {
		rows, rank, noiseFloor := 2+random.IntN(11), 1+random.IntN(2*dims), pick(0, 0, 1e-4, 1e-7, 1e-9)
		latent, mix := et.DrawGaussian(random.Uint64(), rows, rank, 0),
			et.DrawGaussian(seed+uint64(pick(0, 0, 1)), rank, dims, 0)
		distinct := int(pick(1, 2, 3, 99, 99, 99, 99, 99))
		return mapCells(et.DrawGaussian(random.Uint64(), rows, dims, 0), func(i, j int, noise float64) float64 {
			sum := noiseFloor * noise
			for k, z := range latent[i%distinct] {
				sum += z * mix[k][j]
			}
			return offset + units[j]*sum
		})
	}
	if x = draw(); random.IntN(2) == 0 {
		return x, draw()
	}
	perturbation, ceiling := pick(0, 1e-3, 1), pick(1, 10, 1e3)
	y = mapCells(x, func(_, j int, v float64) float64 {
		return v + perturbation*min(units[j], ceiling)*random.NormFloat64()
	})
	random.Shuffle(len(y), func(i, j int) { y[i], y[j] = y[j], y[i] })
	return x, y
}

func TestFrechetMatchesHighPrecisionOnIllConditionedSets(t *testing.T) {
	cases := uint64(150)
	if *thorough {
		cases = 5000
	}
	// In the first case, one set has a small variance that the other lacks, next to very large ones.
	for seed := uint64(3089); seed < 3089+cases; seed++ {
		x, y := drawIllConditionedPair(seed)
		mean, covariance := computeReferenceFrechet(x, y)
		reply := et.Run(t, distance.Frechet(), et.Args{"real": x, "generated": y})
		description := fmt.Sprintf("seed %d, %d and %d × %d: ", seed, len(x), len(y), len(x[0]))
		et.AssertClose(t, description+"mean_term", reply.Number("mean_term"), mean, 1e-6)
		et.AssertClose(t, description+"covariance_term", reply.Number("covariance_term"), covariance, 1e-6)
		et.AssertClose(t, description+"distance", reply.Number("distance"), mean+covariance, 1e-6)
		if stderr := reply.Number("distance_stderr"); min(len(x), len(y)) >= 10 != (stderr >= 0 &&
			!math.IsInf(stderr, 0)) {
			t.Errorf("%sdistance_stderr = %g", description, stderr)
		}
	}
}

// A set against a multiple of itself is at (1 − factor)² × its second moment.
func TestFrechetOfAScaledSet(t *testing.T) {
	for _, shape := range [][2]int{{1500, 150}, {60, 400}} {
		for _, factor := range []float64{1, 1 + 1e-6, 2} {
			x := mapCells(et.DrawGaussian(1, shape[0], shape[1], 0), func(_, j int, v float64) float64 {
				return v * math.Pow(10, float64(j%9-2))
			})
			y := mapCells(x, func(_, _ int, v float64) float64 { return factor * v })
			slices.Reverse(y)
			expected := (1 - factor) * (1 - factor) * mat.Trace(computeCovariance(x))
			actual := et.Run(t, distance.Frechet(), et.Args{"real": x, "generated": y}).Number("covariance_term")
			et.AssertClose(t, fmt.Sprint(shape, factor), actual, expected, 1e-6)
		}
	}
}

// As in images, the border columns have low variance, and some are constant in only one of the sets.
func TestFrechetOfLowVarianceAndConstantColumns(t *testing.T) {
	const dims = 36
	for seed := range uint64(2) {
		draw := func(side uint64) [][]float64 {
			rows := et.DrawGaussian(2*seed+side, 40, dims, 0)
			return mapCells(rows, func(i, j int, v float64) float64 {
				if seed%2 == 1 && j > 30 && j%2 == int(side) {
					return 0
				}
				return (v + rows[i][0]) * math.Pow(10, 3-5*float64(j)/dims)
			})
		}
		x, y := draw(0), draw(1)
		for i := range y {
			copy(y[i][:dims/3], x[i]) // The distance is then small beside the variances.
		}
		_, expected := computeReferenceFrechet(x, y)
		et.AssertClose(t, fmt.Sprint("seed ", seed), et.Run(t, distance.Frechet(), et.Args{"real": x, "generated": y}).
			Number("covariance_term"), expected, 1e-6)
	}
}

func TestFrechetAtExtremeMagnitudes(t *testing.T) {
	x, y := et.DrawGaussian(1, 30, 4, 0), et.DrawGaussian(2, 20, 4, 1)
	plain := et.Run(t, distance.Frechet(), et.Args{"real": x, "generated": y})
	for _, factor := range []float64{1e-138, 1e138} {
		scale := func(_, _ int, v float64) float64 { return factor * v }
		reply := et.Run(t, distance.Frechet(), et.Args{"real": mapCells(x, scale), "generated": mapCells(y, scale)})
		for _, field := range []string{"distance", "distance_stderr"} {
			et.AssertClose(t, field, reply.Number(field)/factor/factor, plain.Number(field), 1e-9)
		}
		if same := et.Run(t, distance.Frechet(),
			et.Args{"real": mapCells(x, scale), "generated": mapCells(x, scale)}); same.Number("distance") != 0 {
			t.Errorf("a set against itself scores %g", same.Number("distance"))
		}
	}
}

func computeCovariance(rows [][]float64) *mat.Dense {
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...)), nil)
	return mat.DenseCopyOf(&covariance)
}

func newStatistics(meanAboveSigma ...[]float64) *dataset.Matrix {
	matrix := et.NewMatrix(meanAboveSigma)
	return matrix.WithMeta(dataset.Meta{Shape: matrix.Shape, Statistics: true})
}

// computeMoments returns the mean in row 0, followed by the covariance.
func computeMoments(rows [][]float64) [][]float64 {
	moments, covariance := [][]float64{make([]float64, len(rows[0]))}, computeCovariance(rows)
	for j := range rows[0] {
		for _, row := range rows {
			moments[0][j] += row[j] / float64(len(rows))
		}
		moments = append(moments, covariance.RawRowView(j))
	}
	return moments
}

func TestFrechetFromStatisticsEqualsFromSamples(t *testing.T) {
	units := func(_, j int, v float64) float64 { return v * float64(1+j*j) }
	x, y := mapCells(et.DrawGaussian(1, 90, 7, 3), units), mapCells(et.DrawGaussian(2, 5, 7, 4), units)
	for _, method := range []string{"none", "standardize", "whiten"} {
		expected := et.Run(t, distance.Frechet(), et.Args{"real": x, "generated": y, "scaling": method}).
			Number("distance")
		for _, real := range []any{x, newStatistics(computeMoments(x)...)} {
			reply := et.Run(t, distance.Frechet(),
				et.Args{"real": real, "generated": newStatistics(computeMoments(y)...), "scaling": method})
			et.AssertClose(t, method, reply.Number("distance"), expected, 1e-6)
			if _, isStatistics := real.(*dataset.Matrix); isStatistics == (reply.Fields["distance_stderr"] != nil) {
				t.Errorf("distance_stderr = %v", reply.Fields["distance_stderr"])
			}
		}
	}
}

func TestFrechetAcceptsARoundedSingularSigma(t *testing.T) {
	for _, rows := range []int{3, 40, 119, 500} {
		x, y := et.DrawGaussian(1, rows, 120, 0), et.DrawGaussian(2, 300, 120, 0)
		isQuantized := mapCells(computeMoments(x), func(i, j int, v float64) float64 {
			return float64(float32(v * (1 + 1e-7*float64((i+2*j)%3))))
		})
		expected := et.Run(t, distance.Frechet(), et.Args{"real": x, "generated": y}).Number("distance")
		actual := et.Run(t, distance.Frechet(), et.Args{"real": newStatistics(isQuantized...), "generated": y}).
			Number("distance")
		et.AssertClose(t, fmt.Sprint(rows, " rows"), actual, expected, 2e-4)
	}
}

func TestFrechetRejectsInvalidInput(t *testing.T) {
	rows, origin := [][]float64{{0, 1}, {1, 0}, {2, 2}}, []float64{0, 0}
	for cause, sigma := range map[string][2][]float64{
		"semidefinite": {{1, 5}, {5, 1}}, "column": {{0, 1e-3}, {1e-3, 0}}, "covaries": {{1e12, 1.001e6}, {1.001e6, 1}},
		"negative": {{1e12, 0}, {0, -1}}, "symmetric": {{1, 0.5}, {0, 1}},
	} {
		for _, method := range []string{"none", "whiten"} {
			et.AssertRejected(t, distance.Frechet(), et.Args{
				"real": rows, "generated": newStatistics(origin, sigma[0], sigma[1]), "scaling": method,
			}, "generated", "sigma", cause)
		}
	}
	et.AssertRejected(t, distance.Frechet(), et.Args{"real": rows, "generated": rows[:1]}, "generated", "at least 2")
}

func TestFrechetExtrapolationRemovesTheBias(t *testing.T) {
	const dims, shift, repeats = 30, 0.1, 8
	var plain, limit float64
	for seed := range uint64(repeats) {
		reply := et.Run(t, distance.Frechet(), et.Args{
			"real": et.DrawGaussian(seed, 600, dims, 0), "generated": et.DrawGaussian(seed+100, 400, dims, shift),
			"extrapolate": true,
		})
		plain, limit = plain+reply.Number("distance")/repeats, limit+reply.Number("distance_infinity")/repeats
	}
	if truth := dims * shift * shift; plain < truth+1 || math.Abs(limit-truth) > 0.15 {
		t.Errorf("distance %g and distance_infinity %g, for a truth of %g", plain, limit, truth)
	}
	subsample := et.Run(t, distance.Frechet(),
		et.Args{"real": []float64{0, 1, 2}, "generated": []float64{1, 5}, "extrapolate": true})
	if !math.IsNaN(subsample.Number("distance_infinity")) || !subsample.HasWarning("no_extrapolation") ||
		!subsample.HasWarning("no_stderr") {
		t.Errorf("got %v", subsample)
	}
}

func TestFrechetIsIndependentOfCoreCountAndCancellable(t *testing.T) {
	args := et.Args{"real": et.DrawGaussian(1, 900, 800, 0), "generated": et.DrawGaussian(2, 790, 800, 0)}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := et.Run(t, distance.Frechet(), args)
	runtime.GOMAXPROCS(3)
	if three := et.Run(t, distance.Frechet(), args); fmt.Sprint(one) != fmt.Sprint(three) {
		t.Errorf("%v on one core, %v on three", one, three)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := et.TryRun(progress.Listen(ctx, func(float64) {
		cancel()
	}), distance.Frechet(), args); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
