package diagnosis

import "testing"

// Half of the classes may hold all of the outliers, and so twice their share.
func TestDroppedModesExplainTwiceTheDueOutliers(t *testing.T) {
	for rate, hasLowFidelity := range map[float64]bool{0.08: false, 0.12: true} {
		e := testStatistics{
			coverage:        comparison{model: 0.68, baseline: 0.96, z: -30},
			nearestCoverage: comparison{model: 0.3, baseline: 0.5, z: -20},
			outliers:        testProportions(rate, 2000, 0.034, 2000), nominalOutlierRate: 0.05,
		}
		if signs := e.findSignsOfLowFidelity(); (signs != nil) != hasLowFidelity {
			t.Errorf("outlier_rate %g: got %v", rate, signs)
		}
	}
}
