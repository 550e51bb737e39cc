package diagnosis

import "math"

// criticalZ is a one-sided significance level of 1/740. A diagnosis makes eight tests.
const criticalZ = 3

// comparison is a test of the model's score against the baseline's.
type comparison struct {
	model, baseline float64
	// z is model − baseline in standard errors.
	z float64
}

func (g comparison) isHigher() bool { return g.z > criticalZ }
func (g comparison) isLower() bool  { return g.z < -criticalZ }

// studentize converts a t statistic whose variance was estimated with few degrees of freedom to the normal score of
// the same tail probability (Wallace 1959). Zero degreesOfFreedom means that the variance is known.
func (g comparison) studentize(degreesOfFreedom float64) comparison {
	if degreesOfFreedom > 0 {
		g.z = math.Copysign(math.Sqrt((degreesOfFreedom-0.5)*math.Log1p(g.z*g.z/degreesOfFreedom)), g.z)
	}
	return g
}

func testMeans(model, baseline, variance float64) comparison {
	if variance <= 0 {
		return comparison{model: model, baseline: baseline, z: 0}
	}
	return comparison{model: model, baseline: baseline, z: (model - baseline) / math.Sqrt(variance)}
}

// testProportions compares two proportions of independent rows by the signed root of the likelihood ratio, which unlike
// Wald's z is valid for counts near zero.
func testProportions(model, modelRows, baseline, baselineRows float64) comparison {
	g := comparison{model: model, baseline: baseline}
	if modelRows <= 0 || baselineRows <= 0 {
		return g
	}
	pooled := (model*modelRows + baseline*baselineRows) / (modelRows + baselineRows)
	// This is a continuity correction of a quarter of a row.
	excess := (model - pooled) * modelRows
	excess = math.Copysign(max(0, math.Abs(excess)-0.25), excess)
	var deviance float64
	for _, cell := range [][2]float64{
		{pooled * modelRows, excess}, {(1 - pooled) * modelRows, -excess},
		{pooled * baselineRows, -excess}, {(1 - pooled) * baselineRows, excess},
	} {
		if expected, seen := cell[0], cell[0]+cell[1]; seen > 0 {
			deviance += 2 * seen * math.Log(seen/expected)
		}
	}
	g.z = math.Copysign(math.Sqrt(max(0, deviance)), excess)
	return g
}
