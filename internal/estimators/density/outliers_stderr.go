package density

import (
	"math"
	"slices"
	"sort"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators"
)

// refitVarianceWeight scales the variance due to refitting the density. It is calibrated by simulation.
const refitVarianceWeight = 0.7

// computeRateStderr adds three variance components. The first is the binomial variance of the generated rows. The
// second is that of the calibration quantile, multiplied by a locally estimated slope (Woodruff's method). The third is
// due to refitting, which moves both samples across the threshold and cancels only where the slope is 1.
// referenceInfluence holds the last two. Two models share the quantile, but a refit moves them alike only if their rows
// lie in the same regions.
func computeRateStderr(
	calibration, generated []float64, fittedRows int, percentile, rate float64,
) (stderr float64, referenceInfluence estimators.Influence) {
	calibration, generated = slices.Sorted(slices.Values(calibration)), slices.Sorted(slices.Values(generated))
	n, m, p := float64(len(calibration)), float64(len(generated)), percentile/100
	rateAt := func(fraction float64) float64 {
		return float64(sort.SearchFloat64s(generated, stats.PercentileOfSorted(calibration, 100*fraction))) / m
	}
	// A pseudo-count keeps the variance positive at a fraction of 0 or 1.
	binomialVariance := func(fraction, rows float64) float64 { return (rows*fraction*(1-fraction) + 1) / (rows * rows) }
	halfWidth := 2 * math.Sqrt(binomialVariance(p, n))
	low, high := max(0, p-halfWidth), min(1, p+halfWidth)
	slope := (rateAt(high) - rateAt(low)) / (high - low)
	quantileVariance := slope * slope * binomialVariance(p, n)
	refitVariance := refitVarianceWeight * max(0, slope*slope-1) * binomialVariance(p, float64(fittedRows))
	referenceInfluence.Values = []float64{math.Sqrt(quantileVariance)}
	if refitVariance > 0 {
		referenceInfluence.Correction = refitVariance / quantileVariance
	}
	return math.Sqrt(binomialVariance(rate, m) + quantileVariance + refitVariance), referenceInfluence
}
