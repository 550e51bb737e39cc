package simd

import (
	"math"
	"math/bits"
)

// GaussianSum is a running sum of weight × exp(−rate × d²), kept as Sum × exp(−rate × Shift) so that it cannot
// underflow.
type GaussianSum struct{ Shift, Sum float64 }

// EmptyGaussianSum returns a sum without terms.
func EmptyGaussianSum() GaussianSum { return GaussianSum{Shift: math.Inf(1), Sum: 0} }

// Add adds other to g.
func (g *GaussianSum) Add(other GaussianSum, rate float64) {
	if other.Shift < g.Shift {
		*g, other = other, *g
	}
	if other.Sum > 0 {
		g.Sum += other.Sum * math.Exp(rate*(g.Shift-other.Shift))
	}
}

// Log returns the logarithm of the sum.
func (g GaussianSum) Log(rate float64) float64 { return math.Log(g.Sum) - rate*g.Shift }

// AddDistances adds a term to g for each of squaredDistances, which it overwrites. Nil weights mean 1.
func (s *Implementation) AddDistances(g *GaussianSum, squaredDistances, weights []float64, rate float64) {
	terms := GaussianSum{Shift: min(g.Shift, s.Min(squaredDistances))}
	if math.IsInf(terms.Shift, 1) {
		return
	}
	if terms.Sum = s.ExpSumInPlace(squaredDistances, terms.Shift, rate); weights != nil {
		terms.Sum = s.Dot(squaredDistances, weights)
	}
	if terms.Shift == g.Shift {
		g.Sum += terms.Sum
	} else {
		g.Add(terms, rate)
	}
}

// GaussianRelativeError bounds the relative error of a term of AddPanelGaussians.
const GaussianRelativeError = 8e-8

// maxExponent2 is the largest base-2 exponent, relative to the shift, that AddPanelGaussians accepts.
const maxExponent2 = 64

// exp2Table holds the minimum exponent (smaller terms would be subnormal and slow), the maximum exponent, a rounding
// constant, and a minimax polynomial for 2^x on [0, 1].
var exp2Table = broadcastConstants(-1000, maxExponent2, 0x1.8p52+1023,
	0.999999925074, 0.693153073025, 0.240153617774, 0.0558263170721, 0.00898934030421, 0.00187757689894)

// PartialSums are added up by the caller, which saves a horizontal sum for each panel.
type PartialSums [8]float64

// AddPanelGaussians adds weights[j] × exp(rate × (shifts[i] − d²)) to sums[i], where d is the distance between row i
// and the panel's point j, for each bit i of selected. It returns the rows that it has skipped: those with a term that
// could overflow, or all without assembly. The layout is that of SquaredDistances.
func (s *Implementation) AddPanelGaussians(
	sums *[Lanes]PartialSums, shifts *[Lanes]float64, selected uint32, rows, panel []float64, weights *[Lanes]float64,
	rate float64,
) (skipped uint32) {
	if s.addPanelGaussians == nil {
		return selected
	}
	depth := len(panel) / Lanes
	return s.addPanelGaussians(&sums[0][0], shifts, selected, checkedPointer(rows, bits.Len32(selected)*depth),
		&panel[0], depth, weights, -rate*math.Log2E, &exp2Table[0])
}
