package diagnosis

import (
	"cmp"
	"slices"

	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/manifold"
)

// supportScores are the results of precision_recall and of the variance metric on the same rows.
type supportScores struct {
	manifold.Result
	samplingVariance
}

// testStatistics compares the model with the baseline. Both are scored against the same real rows, so the tests are
// conditional on real.
type testStatistics struct {
	precision, density, coverage, nearestCoverage comparison
	// outliers is zero unless the call asked for that metric.
	outliers comparison
	// nominalOutlierRate is the rate that the threshold was calibrated for.
	nominalOutlierRate float64
	// inexactCopies is nearCopies among the rows that equal no real row, which
	// shows noisy copies where real data has many exact ones.
	nearCopies, inexactCopies, closeCopies comparison
	// nearCopyRate is the model's against all of real. A split of real hides some copies from nearCopies.
	nearCopyRate float64
	// nearestDistance and distanceCopies are zero unless hasDependentRows.
	hasDependentRows                bool
	nearestDistance, distanceCopies comparison
	// collapsed means that the effective sample size of the model's rows is under 5.
	collapsed bool
	k         float64
	// sizes are those of the fidelity tests, and coverageSizes those of the coverage test.
	sizes, coverageSizes Sizes
}

// supportComparison holds the scores of the model and of the baseline against the same real rows.
type supportComparison struct {
	model, baseline supportScores
	// copyInflation applies to the rates of near copies, and inflation to all other scores.
	inflation, copyInflation inflation
}

func readSupportComparison(outcomes Outcomes, w supportTasks) (supportComparison, error) {
	scores, scoresErr := getResults[manifold.Result](outcomes, w.scores)
	variances, layoutErr := getResults[samplingVariance](outcomes, w.variance)
	return supportComparison{
		model:    supportScores{Result: scores.model, samplingVariance: variances.model},
		baseline: supportScores{Result: scores.baseline, samplingVariance: variances.baseline},
	}, cmp.Or(scoresErr, layoutErr)
}

// getModelInflation is the model's row count over its effective sample size, given that its rows repeat, depend on
// each other, or concentrate around the same real rows more than the held-out rows do.
func (s *supportComparison) getModelInflation(rowCount float64) float64 {
	return max(s.model.MeanMultiplicity, s.inflation.model,
		1+(rowCount-1)*(s.model.CollisionProbability-s.baseline.CollisionProbability))
}

func (s *supportComparison) getBaselineInflation() float64 {
	return max(s.baseline.MeanMultiplicity, s.inflation.baseline)
}

func (s *supportComparison) compareFractions(model, modelRows, baseline, baselineRows float64) comparison {
	modelRows, baselineRows = modelRows/s.getModelInflation(modelRows), baselineRows/s.getBaselineInflation()
	return testProportions(model, modelRows, baseline, baselineRows).studentize(s.inflation.degreesOfFreedom)
}

// compareMeans takes the variances that the means would have if all rows were independent.
func (s *supportComparison) compareMeans(
	model, modelVariance, baseline, baselineVariance, rowCount float64,
) comparison {
	variance := max(modelVariance, baselineVariance)*s.getModelInflation(rowCount) +
		baselineVariance*s.getBaselineInflation()
	return testMeans(model, baseline, variance).studentize(s.inflation.degreesOfFreedom)
}

func (p *Plan) computeStatistics(outcomes Outcomes) (testStatistics, error) {
	s, fidelityErr := readSupportComparison(outcomes, p.fidelity)
	balanced, diversityErr := readSupportComparison(outcomes, p.diversity)
	if err := cmp.Or(fidelityErr, diversityErr); err != nil {
		return testStatistics{}, err
	}
	e := testStatistics{k: float64(s.model.K), sizes: p.fidelity.scores.sizes, coverageSizes: p.diversity.scores.sizes}
	if p.dependent != nil {
		if err := p.dependent.computeStatistics(outcomes, &e, &s, &balanced); err != nil {
			return testStatistics{}, err
		}
	}
	if err := p.computeCopyStatistics(outcomes, &e, s); err != nil {
		return testStatistics{}, err
	}
	model, baseline, rows := &s.model, &s.baseline, float64(e.sizes.Generated)
	e.precision = s.compareFractions(model.Precision, rows, baseline.Precision, rows)
	e.density = s.compareMeans(model.Density, model.DensityVariance, baseline.Density, baseline.DensityVariance, rows)
	e.collapsed = rows/s.getModelInflation(rows) < 5
	if i := slices.IndexFunc(p.compared, func(p taskPair) bool {
		return p.metric == "outliers"
	}); i >= 0 && !p.isStratified {
		if outliers, err := getResults[density.OutliersResult](outcomes, p.compared[i]); err == nil {
			rows := float64(p.compared[i].sizes.Generated)
			e.outliers = s.compareFractions(outliers.model.OutlierRate, rows, outliers.baseline.OutlierRate, rows)
			e.nominalOutlierRate = outliers.baseline.RealOutlierRate
		}
	}

	// Concentration is the fault that these two tests detect, so it does not inflate their variance.
	model, baseline = &balanced.model, &balanced.baseline
	compare := func(model, modelVariance, baseline, baselineVariance float64) comparison {
		modelInflation := max(balanced.baseline.MeanMultiplicity, balanced.inflation.model)
		return testMeans(model, baseline, modelVariance*modelInflation+baselineVariance*balanced.getBaselineInflation())
	}
	e.coverage = compare(model.Coverage, model.CoverageVariance, baseline.Coverage, baseline.CoverageVariance)
	e.nearestCoverage = compare(model.NearestCoverage, model.NearestCoverageVariance, baseline.NearestCoverage,
		baseline.NearestCoverageVariance)
	return e, nil
}
