package diagnosis

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/serial"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators"
)

// With dependent rows in real, a row's nearest neighbors are its neighbors in order, so the balls and gaps shrink,
// and precision and near_copy_rate may be near 0 for any model. The distance from a generated row to the nearest
// real row does not depend on them, so the diagnosis of dependent rows also tests that.

const nearestDistanceName = "the median distance to the nearest real row"

// minEffectiveRows is the effective sample size of dependent rows below which the verdict cannot be pass.
const minEffectiveRows = 20

// dependentTasks is what the diagnosis adds when some set has dependent rows.
type dependentTasks struct {
	rowScores taskPair
	// fidelity and diversity describe the rows of the plan's tasks of the same names.
	fidelity, diversity splitDependence
}

// inflation is the factor by which serial dependence raises the variance of each side's scores, or 0 without any.
type inflation struct {
	model, baseline float64
	// degreesOfFreedom are those of the factors' estimates, or 0 if they count as known.
	degreesOfFreedom float64
}

func (p *Plan) bindDependent(options map[string]estimators.Value, fidelity, diversity holdoutSplit) *dependentTasks {
	if !fidelity.dependence.found() {
		return nil
	}
	metric := defineRowScoresMetric()
	return &dependentTasks{
		rowScores: p.bind(metric, options, fidelity, nil, nil), fidelity: fidelity.dependence,
		diversity: diversity.dependence,
	}
}

func (d *dependentTasks) getEffectiveRows() float64 {
	factor := max(d.fidelity.model.VarianceInflation(), d.fidelity.heldOut.VarianceInflation())
	return float64(d.rowScores.sizes.Generated) / factor
}

// computeStatistics sets the inflation of fidelity and diversity, and the gaps of e that only dependent rows have.
func (d *dependentTasks) computeStatistics(
	outcomes Outcomes, e *testStatistics, fidelity, diversity *supportComparison,
) error {
	scores, err := getResults[rowScores](outcomes, d.rowScores)
	if err != nil {
		return err
	}
	model, baseline := scores.model, scores.baseline
	// Ranks keep copies and outliers from deciding the test.
	ranks := stats.Ranks(slices.Concat(model.Distances, baseline.Distances))
	modelRanks, baselineRanks := ranks[:len(model.Distances)], ranks[len(model.Distances):]

	modelFactor, modelFreedom := model.estimateInflation(modelRanks, d.fidelity.model)
	baselineFactor, baselineFreedom := baseline.estimateInflation(baselineRanks, d.fidelity.heldOut)
	// The Welch–Satterthwaite equation.
	total := modelFactor + baselineFactor
	degreesOfFreedom := total * total / (modelFactor*modelFactor/modelFreedom +
		baselineFactor*baselineFactor/baselineFreedom)
	fidelity.inflation = inflation{model: modelFactor, baseline: baselineFactor, degreesOfFreedom: degreesOfFreedom}
	// A near copy is closer than consecutive rows are to each other, so such events are far less correlated.
	fidelity.copyInflation = inflation{
		model:    serial.EstimateInflation(model.NearCopies, model.getBatchLength(d.fidelity.model)),
		baseline: serial.EstimateInflation(baseline.NearCopies, baseline.getBatchLength(d.fidelity.heldOut)),
	}
	diversity.inflation = inflation{
		model:    d.diversity.model.VarianceInflation(),
		baseline: d.diversity.heldOut.VarianceInflation(),
	}

	e.hasDependentRows = true
	rowCount := float64(d.rowScores.sizes.Generated)
	modelMean, modelVariance := stat.MeanVariance(modelRanks, nil)
	baselineMean, baselineVariance := stat.MeanVariance(baselineRanks, nil)
	scoredCount := float64(len(modelRanks))
	e.nearestDistance = comparison{
		model: stats.Percentile(model.Distances, 50), baseline: stats.Percentile(baseline.Distances, 50),
		z: fidelity.compareMeans(modelMean, modelVariance/scoredCount, baselineMean, baselineVariance/scoredCount,
			rowCount).z,
	}
	copyDistance := stats.Percentile(baseline.Distances, 5) / 3
	e.distanceCopies = fidelity.compareFractions(model.getFractionBelow(copyDistance), scoredCount,
		baseline.getFractionBelow(copyDistance), scoredCount)
	return nil
}

// estimateInflation takes the largest estimate over the row scores, because rare events alone estimate it poorly.
func (s rowScores) estimateInflation(ranks []float64, dependence serial.Dependence) (factor, degreesOfFreedom float64) {
	rowCount := float64(len(ranks))
	if !dependence.Found() {
		return 1, rowCount
	}
	isInside := make([]float64, len(s.BallCounts))
	for row, count := range s.BallCounts {
		isInside[row] = min(1, count)
	}
	batchLength := s.getBatchLength(dependence)
	for _, values := range [][]float64{ranks, s.BallCounts, isInside} {
		factor = max(factor, serial.EstimateInflation(values, batchLength))
	}
	// Overlapping batches have 1.5 times the degrees of freedom of disjoint ones.
	return factor * float64(s.Stride), 1.5 * max(1, rowCount/float64(batchLength)-1)
}

func (s rowScores) getBatchLength(dependence serial.Dependence) int {
	return 2 * dependence.Thin(s.Stride).Range
}

func (s rowScores) getFractionBelow(limit float64) float64 {
	count := 0
	for _, distance := range s.Distances {
		if distance < limit {
			count++
		}
	}
	return float64(count) / float64(len(s.Distances))
}

// getMinDistanceRatio is the smallest ratio of nearest distances that counts as a fault. Modes differ in spread, so
// it is larger where some are dropped.
func (e testStatistics) getMinDistanceRatio() float64 {
	if e.isRestrictedToSomeModes() {
		return 1.25
	}
	return 1.05
}

func (e testStatistics) isFartherFromReal() bool {
	return e.nearestDistance.isHigher() && e.nearestDistance.model > e.getMinDistanceRatio()*e.nearestDistance.baseline
}

// findSignsOfSmoothingByDistance replaces the test of density, which a few rows decide where the balls are small.
// It excludes the other faults that shorten the distances.
func (e testStatistics) findSignsOfSmoothingByDistance() []string {
	distance := e.nearestDistance
	if !distance.isLower() || distance.model*e.getMinDistanceRatio() >= distance.baseline || e.collapsed ||
		e.findSignsOfCopying() != nil {
		return nil
	}
	return []string{distance.describe(nearestDistanceName)}
}
