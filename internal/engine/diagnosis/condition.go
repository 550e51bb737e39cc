package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/genscore/genscore/internal/estimators"
)

// ConditionIgnored is the code of the finding that generated rows do not resemble the real rows of their class.
const ConditionIgnored = "condition_ignored"

const (
	// classAlpha is the family-wise false-alarm rate of the per-class tests.
	classAlpha = 0.001
	// maxListedClasses bounds Finding.Classes.
	maxListedClasses = 10
)

// minLosses are the smallest reported losses, as fractions of the held-out match rate above chance.
type minLosses struct{ pooled, perClass float64 }

// stratum compares the match rates of one class. Conditioning on the class makes its frequency irrelevant.
type stratum struct {
	model, heldOut classAgreement
	table          contingencyTable
	pValue         float64
}

// diagnose returns at most one finding. others are the findings about the samples as a whole.
func (c *conditionTasks) diagnose(outcomes Outcomes, others []Finding) ([]Finding, []estimators.Warning) {
	strata, untested, err := c.readStrata(outcomes)
	if err != nil {
		return nil, []estimators.Warning{
			{Code: "no_diagnosis", Message: fmt.Sprintf("the labels could not be checked: %v", err)},
		}
	}
	var warnings []estimators.Warning
	if untested != nil {
		warnings = append(warnings, estimators.Warning{Code: "class_left_out", Message: fmt.Sprintf(
			"%s is not tested for %s, for lack of real or held-out rows; send more rows of each class",
			ConditionIgnored, estimators.DescribeClasses(untested))})
	}
	// Noisy, blurred or collapsed rows are also harder to classify.
	limits, caveat := minLosses{pooled: 0.05, perClass: 0.2}, ""
	if slices.ContainsFunc(others, func(finding Finding) bool { return finding.Code != Memorization }) {
		limits, caveat = minLosses{pooled: 0.25, perClass: 0.75}, " The other faults named here may cause some of that."
	}
	worst := findWorstClasses(strata, limits)
	if len(worst) == 0 {
		return nil, warnings
	}
	classes := make([]string, len(worst))
	for i, s := range worst {
		classes[i] = s.model.Class
	}
	all, first := poolRates(strata), poolRates(worst[:1])
	message := fmt.Sprintf(
		"Generated samples do not resemble the real rows of their own class: the nearest real row has the same "+
			"class for %.3g of them, and for %.3g of held-out real rows. In %s these rates are %.3g and %.3g, and the "+
			"most frequent "+
			"mismatch is %s.%s Check that the model receives its condition, and that generated_labels are in "+
			"the order of the rows.",
		all.model, all.heldOut, estimators.DescribeClasses(classes[:1]), first.model, first.heldOut,
		estimators.DescribeClasses([]string{worst[0].model.ConfusedWith}), caveat)
	return []Finding{{Code: ConditionIgnored, Message: message, Classes: classes}}, warnings
}

// readStrata also returns the generated classes that lack reference or held-out rows.
func (c *conditionTasks) readStrata(outcomes Outcomes) (strata []stratum, untested []string, err error) {
	results, err := getResults[agreementResult](outcomes, c.tasks)
	if err != nil {
		return nil, nil, err
	}
	model, heldOut := results.model, results.baseline
	heldOutByClass := map[string]classAgreement{}
	for _, class := range heldOut.Classes {
		heldOutByClass[class.Class] = class
	}
	for _, class := range model.Classes {
		s := stratum{model: class, heldOut: heldOutByClass[class.Class]}
		if s.heldOut.RowCount == 0 || class.Chance == 0 {
			untested = append(untested, class.Class)
			continue
		}
		s.table.modelRows, s.table.modelMatches = s.model.deflateCounts(max(model.MeanCopies, c.modelInflation))
		s.table.heldOutRows,
			s.table.heldOutMatches = s.heldOut.deflateCounts(max(heldOut.MeanCopies, c.heldOutInflation))
		s.pValue = s.table.computeFisherPValue()
		strata = append(strata, s)
	}
	return strata, untested, nil
}

// deflateCounts converts the counts to an effective sample size of at least one row.
func (a classAgreement) deflateCounts(inflation float64) (rows, matches float64) {
	rows = max(1, math.Round(float64(a.RowCount)/inflation))
	return rows, math.Round(rows * float64(a.MatchCount) / float64(a.RowCount))
}

// findWorstClasses returns the classes that fail their own test. If only the pooled test fails, as with many small
// classes, it returns those with the smallest p-values.
func findWorstClasses(strata []stratum, limits minLosses) []stratum {
	if !areLabelsInformative(strata) {
		return nil
	}
	var failed, lower []stratum
	for i, s := range strata {
		rates := poolRates(strata[i : i+1])
		if rates.model < rates.heldOut {
			lower = append(lower, s)
		}
		if s.pValue < classAlpha/float64(len(strata)) && rates.losesAtLeast(limits.perClass) {
			failed = append(failed, s)
		}
	}
	if failed == nil && computeMantelHaenszelZ(strata) < -criticalZ && poolRates(strata).losesAtLeast(limits.pooled) {
		failed = lower
	}
	slices.SortStableFunc(failed, func(a, b stratum) int { return cmp.Compare(a.pValue, b.pValue) })
	return failed[:min(len(failed), maxListedClasses)]
}

// areLabelsInformative tests that held-out rows match more often than by chance. If they do not, the features do not
// show the class, and there is no condition to ignore.
func areLabelsInformative(strata []stratum) bool {
	var excess, variance float64
	for _, s := range strata {
		excess += s.table.heldOutMatches - s.table.heldOutRows*s.heldOut.Chance
		variance += s.table.heldOutRows * s.heldOut.Chance * (1 - s.heldOut.Chance)
	}
	return excess > criticalZ*math.Sqrt(variance)
}

// matchRates are averages over classes, weighted by their generated row counts.
type matchRates struct{ model, heldOut, chance float64 }

func poolRates(strata []stratum) matchRates {
	var sums matchRates
	var rowCount float64
	for _, s := range strata {
		weight := float64(s.model.RowCount)
		rowCount += weight
		sums.model += float64(s.model.MatchCount)
		sums.heldOut += weight * float64(s.heldOut.MatchCount) / float64(s.heldOut.RowCount)
		sums.chance += weight * s.model.Chance
	}
	return matchRates{model: sums.model / rowCount, heldOut: sums.heldOut / rowCount, chance: sums.chance / rowCount}
}

func (r matchRates) losesAtLeast(fraction float64) bool {
	return r.heldOut > r.chance && r.heldOut-r.model >= fraction*(r.heldOut-r.chance)
}

// contingencyTable holds whole numbers. Under the null hypothesis, modelMatches is hypergeometric given the margins.
type contingencyTable struct{ modelRows, modelMatches, heldOutRows, heldOutMatches float64 }

// computeFisherPValue is Fisher's exact test, one-sided: the probability of at most modelMatches.
func (t contingencyTable) computeFisherPValue() (p float64) {
	matches := t.modelMatches + t.heldOutMatches
	logTotal := combin.LogGeneralizedBinomial(t.modelRows+t.heldOutRows, matches)
	for k := max(0, matches-t.heldOutRows); k <= t.modelMatches; k++ {
		p += math.Exp(combin.LogGeneralizedBinomial(t.modelRows, k) +
			combin.LogGeneralizedBinomial(t.heldOutRows, matches-k) - logTotal)
	}
	return p
}

// computeMantelHaenszelZ is the signed Cochran–Mantel–Haenszel statistic, continuity-corrected for the lower tail.
func computeMantelHaenszelZ(strata []stratum) float64 {
	var excess, variance float64
	for _, s := range strata {
		rows := s.table.modelRows + s.table.heldOutRows
		rate := (s.table.modelMatches + s.table.heldOutMatches) / rows
		excess += s.table.modelMatches - s.table.modelRows*rate
		variance += s.table.modelRows * s.table.heldOutRows * rate * (1 - rate) / (rows - 1)
	}
	if variance == 0 {
		return 0
	}
	return (excess + 0.5) / math.Sqrt(variance)
}
