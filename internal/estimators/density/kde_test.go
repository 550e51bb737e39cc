package density_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func squaredDistancesTo(x []float64, fitted [][]float64, skipDuplicates bool) (distances []float64) {
	for _, y := range fitted {
		sum := 0.0
		for k := range x {
			sum += (x[k] - y[k]) * (x[k] - y[k])
		}
		if sum > 0 || !skipDuplicates {
			distances = append(distances, sum)
		}
	}
	slices.Sort(distances)
	return distances
}

func logKernelMean(sorted []float64, dims int, h float64) float64 {
	sum := 0.0
	for _, distance := range sorted {
		sum += math.Exp((sorted[0] - distance) / (2 * h * h))
	}
	return math.Log(sum/float64(len(sorted))) - sorted[0]/(2*h*h) - float64(dims)*math.Log(h*math.Sqrt(2*math.Pi))
}

func bruteForceKDE(rows, fitted [][]float64, h float64, skipDuplicates bool) (logs []float64) {
	for _, x := range rows {
		logs = append(logs, logKernelMean(squaredDistancesTo(x, fitted, skipDuplicates), len(x), h))
	}
	return logs
}

func average(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func expectAllClose(t *testing.T, name string, actual, expected []float64) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%s: %d values, expected %d", name, len(actual), len(expected))
	}
	for i := range expected {
		estimatortest.AssertClose(t, fmt.Sprint(name, "[", i, "]"), actual[i], expected[i], 1e-6)
	}
}

func TestKDEAgainstBruteForce(t *testing.T) {
	for _, dims := range []int{1, 5, 40, 300} {
		for _, h := range []float64{0.01, 0.4, 30} {
			fitted, scored := estimatortest.DrawGaussian(1, 150, dims, 1e4),
				estimatortest.DrawGaussian(2, 61, dims, 1e4)
			fitted = append(fitted, fitted[:20]...)
			scored[7][0] = 1e9
			reply := estimatortest.Run(t, density.LogLikelihood(),
				estimatortest.Args{"generated": fitted, "test": scored, "bandwidth": h, "per_sample": true})
			expected := bruteForceKDE(scored, fitted, h, false)
			expectAllClose(t, "log_density", reply.Numbers("per_sample.log_density"), expected)
			estimatortest.AssertClose(t, "mean", reply.Number("mean"), average(expected), 1e-6)
			estimatortest.AssertClose(t, "bits_per_dim", reply.Number("bits_per_dim"),
				-average(expected)/math.Ln2/float64(dims), 1e-6)
			estimatortest.AssertClose(t, "fit_mean", reply.Number("fit_mean"),
				average(bruteForceKDE(fitted, fitted, h, false)), 1e-6)
		}
	}
}

func TestAutoBandwidthIsNearOptimal(t *testing.T) {
	transform := func(rows [][]float64, cell func(i int, v float64) float64) [][]float64 {
		for i, row := range rows {
			for k := range row {
				row[k] = cell(i, row[k])
			}
		}
		return rows
	}
	for name, rows := range map[string][][]float64{
		"one column":   estimatortest.DrawGaussian(1, 200, 1, 0),
		"two rows":     estimatortest.DrawGaussian(1, 2, 3, 0),
		"many columns": estimatortest.DrawGaussian(2, 200, 50, 0),
		"heavy tails": transform(estimatortest.DrawGaussian(3, 200, 2, 0), func(_ int, v float64) float64 {
			return 1 / v
		}),
		"one outlier": append(estimatortest.DrawGaussian(4, 200, 30, 0), estimatortest.DrawGaussian(5, 1, 30, 500)...),
		"a lattice": transform(estimatortest.DrawGaussian(6, 200, 2, 0), func(_ int, v float64) float64 {
			return math.Round(2 * v)
		}),
		"tight groups": transform(estimatortest.DrawGaussian(7, 200, 1, 0), func(i int, v float64) float64 {
			return float64(i/4) + 0.2*v
		}),
		"two scales": transform(estimatortest.DrawGaussian(8, 200, 24, 0), func(i int, v float64) float64 {
			return v * math.Pow(1e-4, float64(i%2))
		}),
	} {
		dims := len(rows[0])
		var distances [][]float64
		for _, x := range rows {
			distances = append(distances, squaredDistancesTo(x, rows, true))
		}
		likelihood := func(h float64) (sum float64) {
			for _, rowDistances := range distances {
				sum += logKernelMean(rowDistances, dims, h)
			}
			return sum / float64(len(rows)*dims)
		}
		chosen := estimatortest.Run(t, density.LogLikelihood(),
			estimatortest.Args{"generated": rows, "real": rows[:1]}).Number("bandwidth")
		best := math.Inf(-1)
		for h := chosen / 50; h < chosen*50; h *= 1.09 {
			best = max(best, likelihood(h))
		}
		if loss := best - likelihood(chosen); loss > 0.002 {
			t.Errorf("%s: bandwidth %g loses %g nats a dimension", name, chosen, loss)
		}
	}
}

func TestScaledDensitiesAreInInputUnits(t *testing.T) {
	draw := func(seed uint64, unit float64) [][]float64 {
		rows := estimatortest.DrawGaussian(seed, 120, 3, 0)
		for _, row := range rows {
			row[1] *= unit
		}
		return rows
	}
	for _, scaling := range []string{"standardize", "whiten"} {
		mean := func(unit float64) float64 {
			return estimatortest.Run(t, density.LogLikelihood(),
				estimatortest.Args{
					"generated": draw(1, unit), "test": draw(2, unit), "scaling": scaling, "bandwidth": "scott",
				}).Number("mean")
		}
		estimatortest.AssertClose(t, scaling, mean(1000), mean(1)-math.Log(1000), 1e-6)
	}
}

func TestFitMeanOfALargeSetIsOnRequest(t *testing.T) {
	args := estimatortest.Args{
		"generated": estimatortest.DrawGaussian(1, 2001, 1, 0), "test": []float64{0}, "bandwidth": 0.3,
	}
	if _, isPresent := estimatortest.Run(t, density.LogLikelihood(), args).Fields["fit_mean"]; isPresent {
		t.Error("got fit_mean without score_fit")
	}
	args["score_fit"] = true
	estimatortest.AssertClose(t, "fit_mean", estimatortest.Run(t, density.LogLikelihood(), args).Number("fit_mean"),
		-1.42, 0.03)
}
