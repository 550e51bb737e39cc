package tables

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
)

// familyErrorRate is the false-alarm rate of each diagnosis code. Bonferroni's correction divides it among the tests.
const familyErrorRate = 0.002

// proportion is count rows out of total.
type proportion struct{ count, total int }

func (p proportion) rate() float64 { return divide(p.count, max(1, p.total)) }

// computeExcessPValue is Fisher's exact test of the alternative that a's rate is higher than b's. It
// returns 1 if it is not.
func computeExcessPValue(a, b proportion) (pValue float64) {
	if a.total == 0 || b.total == 0 || a.rate() <= b.rate() {
		return 1
	}
	successCount := a.count + b.count
	logChoose := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	term := math.Exp(logChoose(a.total, a.count) + logChoose(b.total, b.count) -
		logChoose(a.total+b.total, successCount))
	for k := a.count; term > 1e-9*pValue; k++ {
		pValue += term
		term *= divide(a.total-k, k+1) * divide(successCount-k, b.total-successCount+k+1)
	}
	return min(1, pValue)
}

// computeTwoSidedPValue doubles the smaller one-sided p-value.
func computeTwoSidedPValue(a, b proportion) float64 {
	return min(1, 2*min(computeExcessPValue(a, b), computeExcessPValue(b, a)))
}

// isMaterial reports whether two rates differ enough to matter. Large tables make any difference significant.
func isMaterial(a, b proportion) bool {
	low, high := min(a.rate(), b.rate()), max(a.rate(), b.rate())
	return high-low >= 0.02 || high-low >= 0.002 && high >= 2*low
}
