package montecarlo

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawAutoregressive returns AR(1) chains with a unit-variance parameter for each coefficient.
func drawAutoregressive(chains, draws int, coefficients []float64) *dataset.Matrix {
	random, width := rand.New(rand.NewPCG(3, 4)), len(coefficients)
	values := make([]float64, chains*draws*width)
	for i := range values {
		values[i] = random.NormFloat64()
		if phi := coefficients[i%width]; i/width%draws > 0 {
			values[i] = phi*values[i-width] + math.Sqrt(1-phi*phi)*values[i]
		}
	}
	return dataset.New(chains, draws*width, values).WithMeta(dataset.Meta{Shape: []int{chains, draws, width}})
}

func TestAutoregressiveChainHasItsTheoreticalESS(t *testing.T) {
	coefficients := []float64{0, 0.5, 0.95, -0.5}
	reply := et.Run(t, MCMC(), et.Args{"draws": drawAutoregressive(4, 50_000, coefficients)})
	for p, phi := range coefficients {
		expected := 200_000 * (1 - phi) / (1 + phi)
		et.AssertClose(t, "ess_bulk", reply.Numbers("ess_bulk")[p], expected, 0.08)
		et.AssertClose(t, "mcse × √ess", reply.Numbers("mcse")[p]*math.Sqrt(expected), 1, 0.05)
	}
	if len(reply.Warnings) > 0 {
		t.Errorf("warnings for mixed chains: %v", reply.Warnings)
	}
}

func TestAutocorrelationMatchesDirectSumsAtEveryLag(t *testing.T) {
	const length = 2*directLags + 1
	values, s := drawAutoregressive(3, length, []float64{0.999}).Values(), newSeries(3, length)
	s.fill(func(i int) float64 { return values[i] })
	for lag := range length {
		var products float64
		for i, v := range s.values {
			if i%length >= lag {
				products += v * s.values[i-lag]
			}
		}
		et.AssertClose(t, "autocorrelation", s.autocorrelation(t.Context(), lag),
			1-(s.within-products/(3*length))/s.pooled, 1e-12)
	}
}

func TestChainWarnings(t *testing.T) {
	for _, c := range []struct {
		draws           any
		expected, never string
	}{
		{draws: [][]float64{{0, 0, 0, 0, 0, 0}, {1, -1, 2, -2, 1, -1}}, expected: "not_converged",
			never: "constant_parameter"},
		{draws: [][]float64{{1, 1, 1, 1}, {2, 2, 2, 2}}, expected: "not_converged", never: "constant_parameter"},
		{draws: [][]float64{{0.1, 0.1, 0.1, 0.1, 0.1, 0.1}, {0.1, 0.1, 0.1, 0.1, 0.1, 0.1}},
			expected: "constant_parameter", never: "not_converged"},
		{draws: []float64{3, 1, 4, 1, 5, 9}, expected: "single_chain", never: "not_converged"},
		{draws: []float64{1, 2, 3, 4, 5, 6, 7, 8}, expected: "drifting_chain", never: "not_converged"},
	} {
		if reply := et.Run(t, MCMC(), et.Args{"draws": c.draws}); !reply.HasWarning(c.expected) ||
			reply.HasWarning(c.never) {
			t.Errorf("%v: got %v, expected %s and no %s", c.draws, reply.Warnings, c.expected, c.never)
		}
	}
	et.AssertRejected(t, MCMC(), et.Args{"draws": [][]float64{{1, 2, 3}, {4, 5, 6}}}, "draws", "at least 4")
}

func TestDiagnosticsAreScaleInvariant(t *testing.T) {
	draws := et.DrawGaussian(1, 3, 50, 0)
	expected := et.Run(t, MCMC(), et.Args{"draws": draws})
	for _, unit := range []float64{0x1p-700, 0x1p700} {
		scaled := et.NewMatrix(draws).Values()
		for i := range scaled {
			scaled[i] *= unit
		}
		actual := et.Run(t, MCMC(), et.Args{"draws": dataset.New(3, 50, scaled)})
		et.AssertClose(t, "rhat", actual.Number("max_rhat"), expected.Number("max_rhat"), 1e-12)
		et.AssertClose(t, "mcse", actual.Numbers("mcse")[0]/unit, expected.Numbers("mcse")[0], 1e-12)
	}
}

func BenchmarkMCMC(b *testing.B) {
	coefficients := make([]float64, 1000)
	for p := range coefficients {
		coefficients[p] = float64(p) / 1000
	}
	draws := drawAutoregressive(4, 1000, coefficients)
	for b.Loop() {
		et.Run(b, MCMC(), et.Args{"draws": draws})
	}
}
