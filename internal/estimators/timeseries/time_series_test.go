package timeseries_test

import (
	"flag"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/timeseries"
)

// getSignals returns one channel of every series, standardized, or the standardized absolute values of that.
func getSignals(matrix *dataset.Matrix, channel int, isAbsolute bool) [][]float64 {
	var values []float64
	for step := range slices.Chunk(matrix.Values(), matrix.Shape[2]) {
		values = append(values, step[channel])
	}
	standardize := func() {
		mean, stdDev := stat.PopMeanStdDev(values, nil)
		floats.AddConst(-mean, values)
		floats.Scale(1/stdDev, values)
	}
	if standardize(); isAbsolute {
		values = et.MapValues([][]float64{values}, math.Abs)[0]
		standardize()
	}
	return slices.Collect(slices.Chunk(values, matrix.Shape[1]))
}

func computeCorrelation(matrix *dataset.Matrix, first, second, lag int, isAbsolute bool) float64 {
	var products []float64
	following := getSignals(matrix, second, isAbsolute)
	for row, series := range getSignals(matrix, first, isAbsolute) {
		for t := range len(series) - lag {
			products = append(products, series[t]*following[row][t+lag])
		}
	}
	return stat.Mean(products, nil)
}

func computeSpectrum(matrix *dataset.Matrix, channel, length int) []float64 {
	spectrum := make([]float64, length)
	for _, series := range getSignals(matrix, channel, false) {
		for frequency := range spectrum {
			var sum complex128
			for t, value := range series {
				sum += cmplx.Rect(value, -2*math.Pi*float64(frequency*t)/float64(length))
			}
			spectrum[frequency] += math.Pow(cmplx.Abs(sum), 2)
		}
	}
	return floats.ScaleTo(spectrum, 1/floats.Sum(spectrum), spectrum)
}

func TestDistancesMatchBruteForce(t *testing.T) {
	const steps, lags = 27, 13
	random := rand.New(rand.NewPCG(1, 2))
	// The rows of real fill several blocks per batch.
	a, b := et.Autoregressive(0.8, 0.5).Draw(random, 1700, steps), et.Autoregressive(-0.3, 0).Draw(random, 9, steps)
	difference := func(first, second, lag int, isAbsolute bool) float64 {
		return math.Abs(computeCorrelation(a, first, second, lag, isAbsolute) -
			computeCorrelation(b, first, second, lag, isAbsolute))
	}
	expected := map[string]float64{"cross_correlation_distance": difference(0, 1, 0, false) / 11}
	for c := range 2 {
		expected["spectrum_distance"] += floats.Distance(computeSpectrum(a, c, 32), computeSpectrum(b, c, 32), 1) / 4
		for lag := 1; lag <= lags; lag++ {
			expected["autocorrelation_distance"] += difference(c, c, lag, false) / (2 * lags)
			expected["volatility_distance"] += difference(c, c, lag, true) / (2 * lags)
			if lag <= 5 {
				expected["cross_correlation_distance"] += difference(c, 1-c, lag, false) / 11
			}
		}
	}
	rescaled := b.Values()
	for i := range rescaled {
		rescaled[i] = 1e3*rescaled[i] + 1e7
	}
	// The shape of one set suffices, and units do not matter.
	reply := et.Run(t, timeseries.Dynamics(), et.Args{"real": a, "generated": dataset.New(9, 2*steps, rescaled)})
	for field, value := range expected {
		et.AssertClose(t, field, reply.Number(field), value, 1e-10)
	}
}

// drawGARCH returns uncorrelated, heavy-tailed returns with volatility clustering.
func drawGARCH(random *rand.Rand, steps int) (values []float64) {
	variance := 1.0
	for range 50 + steps {
		value := math.Sqrt(variance) * random.NormFloat64()
		values, variance = append(values, value), 0.05+0.15*value*value+0.8*variance
	}
	return values[50:]
}

func listMismatches(t *testing.T, reference, generated any) (statistics []string) {
	t.Helper()
	reply := et.Run(t, timeseries.Dynamics(), et.Args{"real": reference, "generated": generated})
	for _, mismatch := range reply.Get("mismatches").([]any) {
		statistics = append(statistics, mismatch.(map[string]any)["statistic"].(string))
	}
	return statistics
}

func TestMismatchesNameTheWrongStatistic(t *testing.T) {
	independentReturns := func(random *rand.Rand, steps int) (values []float64) {
		for range steps {
			values = append(values, drawGARCH(random, 1)[0])
		}
		return values
	}
	for statistic, processes := range map[string][2]et.Process{
		"autocorrelation":   {et.Autoregressive(0.2, 0), et.Autoregressive(0, 0)},
		"cross_correlation": {et.Autoregressive(0.7, 0.3), et.Autoregressive(0.7, 0)},
		"volatility":        {drawGARCH, independentReturns},
	} {
		random := rand.New(rand.NewPCG(3, 4))
		actual := listMismatches(t, processes[0].Draw(random, 1000, 40), processes[1].Draw(random, 1000, 40))
		if !slices.Equal(actual, []string{statistic}) {
			t.Errorf("got %v, expected only %s", actual, statistic)
		}
	}
}

func TestEqualProcessesRarelyMismatch(t *testing.T) {
	random, alarmCount := rand.New(rand.NewPCG(5, 6)), 0
	for range *trialCount {
		for _, process := range []et.Process{et.Autoregressive(0.95, 0.5), et.Autoregressive(0, 0), drawGARCH} {
			for _, rowCounts := range [][2]int{{6, 6}, {300, 20}, {200, 200}} {
				alarmCount += min(1,
					len(listMismatches(t, process.Draw(random, rowCounts[0], 24),
						process.Draw(random, rowCounts[1], 24))))
			}
		}
		// Overlapping windows are not independent rows.
		alarmCount += min(1,
			len(listMismatches(t, et.DrawWindows(random, 1500, 24, 1, 0.9), et.DrawWindows(random, 1500, 24, 1, 0.9))))
	}
	if t.Logf("%d false alarms in %d tests", alarmCount, 10**trialCount); alarmCount > *trialCount/10 {
		t.Error("over 1% of the tests are false alarms")
	}
}

var trialCount = flag.Int("trials", 10, "the number of simulations of each kind")

func TestInvalidSeriesAreRejected(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	series, flat := et.Autoregressive(0, 0).Draw(random, 5, 6), et.DrawGaussian(1, 5, 12, 0)
	regrouped := series.WithMeta(dataset.Meta{Shape: []int{5, 4, 3}})
	et.AssertRejected(t, timeseries.Dynamics(), et.Args{"real": series, "generated": series, "lags": 6}, "lags",
		"6 steps", "at most 5")
	et.AssertRejected(t, timeseries.Dynamics(), et.Args{"real": []float64{1, 2}, "generated": []float64{1, 2}}, "real",
		"1 step")
	et.AssertRejected(t, timeseries.Dynamics(), et.Args{"real": series, "generated": regrouped}, "generated",
		"3 channels")
	et.AssertRejected(t, timeseries.Dynamics(), et.Args{"real": flat, "generated": flat, "channels": 5}, "channels",
		"divide")
}
