package timeseries

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/genscore/genscore/internal/compute/serial"
)

const (
	// maxBatchCount contiguous batches of rows estimate the variance of each correlation.
	maxBatchCount = 32
	// minConclusiveBatches is the number below which the test has little power.
	minConclusiveBatches = 8
	// rangesPerBatch is the length of a batch in units of the range of dependence between rows.
	rangesPerBatch = 3
	// falseAlarmRate is the family-wise error rate over all correlations.
	falseAlarmRate = 0.001
	// minEffectSize is the smallest difference that counts, after Fisher's transformation. With enough rows, any
	// difference is significant.
	minEffectSize = 0.05
)

var kindNames = [kindCount]string{"autocorrelation", "cross_correlation", "volatility"}

// Mismatch is a correlation that differs significantly between the sets.
type Mismatch struct {
	Statistic string  `json:"statistic" doc:"autocorrelation, cross_correlation or volatility."`
	Channels  []int   `json:"channels" doc:"The channel, counted from 0, or the leading and the following channel of a cross_correlation."`
	Lag       int     `json:"lag" doc:"The lag in steps."`
	Real      float64 `json:"real" doc:"The correlation in real."`
	Generated float64 `json:"generated" doc:"The correlation in generated."`
}

// Describe returns the mismatch as a clause.
func (m Mismatch) Describe() string {
	subject := fmt.Sprintf("the autocorrelation of channel %d", m.Channels[0])
	switch m.Statistic {
	case kindNames[crossCorrelation]:
		subject = fmt.Sprintf("the correlation of channel %d with channel %d", m.Channels[0], m.Channels[1])
	case kindNames[volatility]:
		subject = fmt.Sprintf("the autocorrelation of the absolute deviations of channel %d", m.Channels[0])
	}
	return fmt.Sprintf("%s at lag %d is %.3g where real data has %.3g", subject, m.Lag, m.Generated, m.Real)
}

// countBatches returns a number of contiguous batches that are nearly independent, also for overlapping windows.
func countBatches(rowCount int, dependence serial.Dependence) int {
	if dependence.Found() {
		rowCount /= rangesPerBatch * dependence.Range
	}
	return max(1, min(maxBatchCount, rowCount))
}

// findMismatches returns the largest effect of each kind that passes a t-test with Bonferroni's correction.
func findMismatches(correlations []correlation, reference, generated *profile) []Mismatch {
	mismatches := []Mismatch{}
	degreesOfFreedom := float64(min(reference.batchCount, generated.batchCount) - 1)
	if degreesOfFreedom < 1 {
		return mismatches
	}
	tail := falseAlarmRate / 2 / float64(len(correlations))
	criticalValue := -distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Quantile(tail)
	for kind := range kindCount {
		worst, maxEffect := -1, minEffectSize
		for i, c := range correlations {
			a, b := reference.correlations[i], generated.correlations[i]
			isSignificant := math.Abs(a-b) > criticalValue*math.Sqrt(reference.variances[i]+generated.variances[i])
			if effect := math.Abs(transformFisher(a) - transformFisher(b)); c.kind == kind && isSignificant &&
				effect > maxEffect {
				worst, maxEffect = i, effect
			}
		}
		if worst >= 0 {
			mismatches = append(mismatches, Mismatch{
				Statistic: kindNames[kind], Channels: correlations[worst].listChannels(), Lag: correlations[worst].lag,
				Real: reference.correlations[worst], Generated: generated.correlations[worst],
			})
		}
	}
	return mismatches
}

// transformFisher magnifies differences near ±1, where they change a series most. A pooled correlation can exceed 1.
func transformFisher(correlation float64) float64 {
	const limit = 0.9999
	return math.Atanh(max(-limit, min(limit, correlation)))
}
