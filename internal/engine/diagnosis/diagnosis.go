package diagnosis

import (
	"fmt"
	"strings"
)

// Finding is a fault of the model. Codes are stable; messages are not.
type Finding struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Classes are the worst classes, for ConditionIgnored only.
	Classes []string `json:"classes,omitzero"`
	// Columns are the affected columns of a table, the worst first.
	Columns []string `json:"columns,omitzero"`
}

// The codes of findings.
const (
	LowFidelity  = "low_fidelity"
	ModeDropping = "mode_dropping"
	OverSmoothed = "over_smoothed"
	Memorization = "memorization"
)

// diagnose reports each fault whose test is significant. One fault affects several scores, so a difference that another
// fault would explain must be larger.
func (e testStatistics) diagnose() []Finding {
	findings := []Finding{}
	add := func(code string, signs []string, format string) {
		if signs != nil {
			findings = append(findings, Finding{Code: code, Message: fmt.Sprintf(format, strings.Join(signs, "; "))})
		}
	}
	hasLowFidelity, smoothed := e.findSignsOfLowFidelity(), e.findSignsOfSmoothing()
	add(LowFidelity, hasLowFidelity, "Many generated samples lie where real data does not: %s. "+
		"Look at the worst outliers (generated_inside is false with per_sample: true), and check that both sets were "+
		"preprocessed alike.")
	add(ModeDropping, e.findSignsOfModeDropping(hasLowFidelity != nil, smoothed != nil),
		"Parts of the real data have no generated samples near them: %s. "+
			"Look at the uncovered real samples (real_covered is false with per_sample: true), or score modes or "+
			"per_class to see which groups are missing.")
	add(OverSmoothed, smoothed,
		"The generated samples are more typical than real data, as blurred or truncated samples are: %s. "+
			"Better than real is a fault here. Look at the samples for lost detail, and score images on deep "+
			"features, since pixels reward blur.")
	add(Memorization, e.findSignsOfCopying(), "Generated samples are near copies of training rows: %s. "+
		"Look at the pairs that the metric memorization lists as suspects.")
	return findings
}

// isRestrictedToSomeModes reports whether the model covers only part of the distribution. Modes differ in density, so
// that alone shifts the per-row scores.
func (e testStatistics) isRestrictedToSomeModes() bool {
	return e.coverage.isLower() && e.nearestCoverage.z < -2
}

func (e testStatistics) findSignsOfLowFidelity() (signs []string) {
	misses, densityFraction := 1.0, 0.95
	if e.isRestrictedToSomeModes() {
		misses, densityFraction = 2, 0.8
	}
	if e.precision.isLower() && 1-e.precision.model > misses*(1-e.precision.baseline) {
		signs = append(signs, e.precision.describe("precision"))
	}
	if e.density.isLower() && e.density.model < densityFraction*e.density.baseline {
		signs = append(signs, e.density.describe("density"))
	}
	if e.outliers.isHigher() && e.outliers.model > misses*max(e.outliers.baseline, e.nominalOutlierRate) {
		signs = append(signs, e.outliers.describe("outlier_rate"))
	}
	if e.isFartherFromReal() {
		signs = append(signs, e.nearestDistance.describe(nearestDistanceName))
	}
	return signs
}

// findSignsOfModeDropping tests coverage, because a few outliers with large radii give a collapsed model full recall.
func (e testStatistics) findSignsOfModeDropping(hasLowFidelity, smoothed bool) []string {
	fraction := 0.98
	if smoothed {
		fraction = 0.9
	}
	// Noisy rows have low coverage, but are still nearest to as many distinct real rows.
	displaced := hasLowFidelity && !e.isRestrictedToSomeModes()
	if !e.coverage.isLower() || e.coverage.model >= fraction*e.coverage.baseline || displaced {
		return nil
	}
	signs := []string{
		fmt.Sprintf("%s, on %d rows each against %d of real", e.coverage.describe("coverage"),
			e.coverageSizes.Generated, e.coverageSizes.Real),
	}
	if hasLowFidelity || smoothed {
		signs = append(signs, "the other fault named here may cause some of that")
	}
	return signs
}

// findSignsOfSmoothing tests density, which is near 1 for any subset of the modes.
func (e testStatistics) findSignsOfSmoothing() []string {
	if e.hasDependentRows {
		return e.findSignsOfSmoothingByDistance()
	}
	factor := 1.05
	if e.isRestrictedToSomeModes() && !e.outliers.isLower() {
		factor = 1.2
	}
	// A copy lies in its original's ball besides the usual k.
	factor += 1.5 * max(0, e.nearCopies.model-e.nearCopies.baseline) / e.k
	if !e.density.isHigher() || e.density.model <= factor*e.density.baseline ||
		e.precision.model <= e.precision.baseline || e.collapsed {
		return nil
	}
	return []string{e.density.describe("density"), e.precision.describe("precision")}
}

// findSignsOfCopying ignores copy_z, which blur and dropped modes also make negative.
func (e testStatistics) findSignsOfCopying() []string {
	rate := comparison{model: e.nearCopyRate, baseline: e.nearCopies.baseline}.describe("near_copy_rate")
	switch {
	case e.nearCopies.isHigher():
		return []string{rate}
	case e.inexactCopies.isHigher():
		return []string{rate, e.inexactCopies.describe("among the rows that are no exact copies it")}
	case e.closeCopies.isHigher():
		return []string{rate, e.closeCopies.describe("the fraction within a tenth of real's neighbor distance")}
	case e.distanceCopies.isHigher():
		return []string{
			e.distanceCopies.describe("the fraction of rows three times closer to real than 95% of held-out rows"),
		}
	default:
		return nil
	}
}

func (g comparison) describe(score string) string {
	return fmt.Sprintf("%s is %.3g where held-out real data has %.3g", score, g.model, g.baseline)
}
