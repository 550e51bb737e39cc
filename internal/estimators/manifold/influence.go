package manifold

import (
	"math"

	"github.com/genscore/genscore/internal/estimators"
)

// recordInfluences decomposes the four standard errors by row, for a comparison of two models.
func recordInfluences(
	recorder *estimators.InfluenceRecorder, realBalls, generatedBalls balls, supportRule, densityRule boundaryRule,
) {
	realCount, generatedCount := float64(len(realBalls.ByCenter)), float64(len(realBalls.ByPoint))
	generatedInside, _ := supportRule.findNonzero(realBalls.ByPoint)
	recorder.Fields["precision"] = estimators.FieldInfluences{
		Reference: realBalls.computeSupportJackknife(supportRule).toInfluence(generatedCount),
		Generated: estimators.NewProportionInfluence(generatedInside), Resolution: 1 / generatedCount,
	}
	realInside, _ := supportRule.findNonzero(generatedBalls.ByPoint)
	recorder.Fields["recall"] = estimators.FieldInfluences{
		Reference: estimators.NewProportionInfluence(realInside), Resolution: 1 / realCount,
		Generated: generatedBalls.computeSupportJackknife(supportRule).toInfluence(realCount),
	}
	pairCount := realBalls.k * generatedCount
	recorder.Fields["density"] = estimators.FieldInfluences{
		Reference:  realBalls.computeDensityJackknife(densityRule).toInfluence(pairCount),
		Generated:  estimators.NewInfluence(densityRule.countAll(realBalls.ByPoint), 1/pairCount, 0),
		Resolution: 1 / pairCount,
	}
	centers, points := realBalls.computeCoverageJackknife(densityRule)
	recorder.Fields["coverage"] = estimators.FieldInfluences{
		Reference: centers.toInfluence(realCount), Generated: points.toInfluence(realCount), Resolution: 1 / realCount,
	}
}

// toInfluence converts from a count to the score count/denominator.
func (j countJackknife) toInfluence(denominator float64) estimators.Influence {
	doubleCounted := min(j.doubleCounted, sumSquaredDeviations(j.influences))
	return estimators.NewInfluence(j.influences, math.Sqrt(j.factor)/denominator, j.tailVariance/j.factor-doubleCounted)
}
