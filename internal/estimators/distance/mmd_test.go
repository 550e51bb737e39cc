package distance_test

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func newGaussianKernel(h float64) func(a, b []float64) float64 {
	return func(a, b []float64) float64 { return math.Exp(-et.SquaredDistance(a, b) / (2 * h * h)) }
}

func computeBruteForceMedian(x [][]float64) float64 {
	var distances []float64
	for i, a := range x {
		for _, b := range x[:i] {
			distances = append(distances, math.Sqrt(et.SquaredDistance(a, b)))
		}
	}
	slices.Sort(distances)
	return (distances[(len(distances)-1)/2] + distances[len(distances)/2]) / 2
}

func TestMMDAndCMMDMatchBruteForce(t *testing.T) {
	for name, transform := range illConditionedTransforms {
		for i, shape := range testShapes {
			x, y := mapCells(et.DrawGaussian(1, shape[0], shape[2], 0), transform),
				mapCells(et.DrawGaussian(2, shape[1], shape[2], 0.2), transform)
			description, biased := fmt.Sprint(name, shape), i%2 == 0
			cmmd := et.Run(t, distance.CMMD(), et.Args{"real": x, "generated": y})
			et.AssertClose(t, "cmmd of "+description, cmmd.Number("distance"),
				1000*computeBruteForceMMD(x, y, true, newGaussianKernel(10)), 1e-6)
			if h := computeBruteForceMedian(x); h > 0 {
				reply := et.Run(t, distance.MMD(),
					et.Args{"real": x, "generated": y, "biased": biased, "scaling": "none"})
				et.AssertClose(t, "bandwidth of "+description, reply.Number("bandwidth")/h, 1, 1e-8)
				et.AssertClose(t, description, reply.Number("distance"),
					computeBruteForceMMD(x, y, biased, newGaussianKernel(h)), 1e-6)
			}
		}
	}
}

func TestMMDOfNearCopiesUnderANarrowKernel(t *testing.T) {
	for _, dims := range []int{2, 40} {
		x, noise := et.DrawGaussian(1, 300, dims, 0), et.DrawGaussian(2, 300, dims, 0)
		y := mapCells(noise, func(i, j int, v float64) float64 { return x[i/2][j] + 1e-9*v })
		for _, h := range []float64{1e-150, 1e-8, 1e-3, 1e150} {
			reply := et.Run(t, distance.MMD(), et.Args{"real": x, "generated": y, "bandwidth": h})
			et.AssertClose(t, fmt.Sprint(dims, h), reply.Number("distance"),
				computeBruteForceMMD(x, y, false, newGaussianKernel(h)), 1e-10)
		}
	}
}

// At these sizes a Taylor series computes the sum, except for outlying rows.
func TestMMDInLowDimensionsMatchesBruteForce(t *testing.T) {
	for dims := 1; dims <= 4; dims++ {
		for name, shape := range map[string]func(v float64) float64{
			"normal": func(v float64) float64 { return v + 1e6 },
			"heavy":  func(v float64) float64 { return v * math.Exp(v*v/2) },
			"copies": func(v float64) float64 { return math.Round(v * []float64{200, 7, 2, 1}[dims-1]) },
		} {
			transform := func(_, _ int, v float64) float64 { return shape(v) }
			x, y := mapCells(et.DrawGaussian(1, 1400, dims, 0), transform),
				mapCells(et.DrawGaussian(2, 800, dims, 0.2), transform)
			h, biased := []float64{1, 4, 10, 30}[dims-1]*(shape(1)-shape(0)), dims%2 == 0
			reply := et.Run(t, distance.MMD(), et.Args{"real": x, "generated": y, "bandwidth": h, "biased": biased})
			et.AssertClose(t, fmt.Sprint(name, dims), reply.Number("distance"),
				computeBruteForceMMD(x, y, biased, newGaussianKernel(h)), 3e-10)
		}
	}
}

func TestCMMDOfUnitRows(t *testing.T) {
	x, y := et.DrawGaussian(1, 400, 96, 0.5), et.DrawGaussian(2, 300, 96, 0.9)
	for _, row := range slices.Concat(x, y) {
		floats.Scale(1/floats.Norm(row, 2), row)
	}
	reply := et.Run(t, distance.CMMD(), et.Args{"real": x, "generated": y})
	et.AssertClose(t, "distance", reply.Number("distance"),
		1000*computeBruteForceMMD(x, y, true, newGaussianKernel(10)), 1e-6)
}

func TestMMDReportsTheMedianSubsampleSize(t *testing.T) {
	x := et.DrawGaussian(1, 2500, 2, 0)
	reply := et.Run(t, distance.MMD(), et.Args{"real": x, "generated": x[:5]})
	et.AssertClose(t, "bandwidth_rows", reply.Number("bandwidth_rows"), 2000, 0)
	et.AssertClose(t, "bandwidth", reply.Number("bandwidth"), 2*math.Sqrt(math.Ln2), 0.04)
}

// computeExactPValue enumerates every labeling of the pooled rows.
func computeExactPValue(x, y [][]float64, biased bool, h float64) float64 {
	pool, observed := slices.Concat(x, y), computeBruteForceMMD(x, y, biased, newGaussianKernel(h))
	var atLeast, all float64
	for mask := range uint(1) << len(pool) {
		if bits.OnesCount(mask) != len(x) {
			continue
		}
		var sides [2][][]float64
		for i, row := range pool {
			sides[mask>>i&1] = append(sides[mask>>i&1], row)
		}
		if all++; computeBruteForceMMD(sides[1], sides[0], biased, newGaussianKernel(h)) >= observed-1e-13 {
			atLeast++
		}
	}
	return atLeast / all
}

func TestMMDPValueMatchesFullEnumeration(t *testing.T) {
	for seed := range uint64(24) {
		x, y := et.DrawGaussian(seed, 3+int(seed%5), 2, 0), et.DrawGaussian(100+seed, 4, 2, 0.7)
		if seed%3 == 0 {
			// Duplicates make many labelings tie.
			x, y = mapCells(x, illConditionedTransforms["binary"]), mapCells(y, illConditionedTransforms["binary"])
		}
		biased, h := seed%2 == 0, []float64{0.5, 1, 300, 2}[seed/6]
		reply := et.Run(t, distance.MMD(),
			et.Args{"real": x, "generated": y, "bandwidth": h, "biased": biased, "permutations": 10_000})
		et.AssertClose(t, fmt.Sprint("p_value ", seed), reply.Number("p_value"), computeExactPValue(x, y, biased, h),
			0.02)
	}
}

func TestMMDPValueIsUniformForEqualDistributionsAndMinimalOtherwise(t *testing.T) {
	const repeats = 100
	var ps []float64
	for seed := range uint64(repeats) {
		args := et.Args{"real": et.DrawGaussian(seed, 400, 16, 0), "generated": et.DrawGaussian(1000+seed, 150, 16, 0),
			"bandwidth": 4, "permutations": 99, "seed": seed}
		ps = append(ps, et.Run(t, distance.MMD(), args).Number("p_value"))
	}
	slices.Sort(ps)
	for i, p := range ps {
		et.AssertClose(t, "a quantile", p, float64(i+1)/repeats, 0.16)
	}
	args := et.Args{
		"real": et.DrawGaussian(1, 400, 16, 0), "generated": et.DrawGaussian(2, 150, 16, 0.2), "permutations": 199,
	}
	et.AssertClose(t, "p_value", et.Run(t, distance.MMD(), args).Number("p_value"), 0.005, 0)
}

func TestMMDRejectsInvalidInput(t *testing.T) {
	x := []float64{0, 1, 2}
	et.AssertRejected(t, distance.MMD(), et.Args{"real": []float64{1, 1, 1, 1, 1, 2}, "generated": x}, "bandwidth",
		"duplicates")
	et.AssertRejected(t, distance.MMD(), et.Args{"real": x, "generated": x, "bandwidth": 0}, "bandwidth", "positive")
	et.AssertRejected(t, distance.MMD(), et.Args{"real": x, "generated": x, "permutations": 10_001}, "permutations",
		"at most")
	et.AssertRejected(t, distance.MMD(), et.Args{"real": x[:1], "generated": x, "biased": true}, "real", "median")
}
