package comparison

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/estimators"
)

// Design describes how the two models' inputs were sampled.
type Design struct {
	// Paired means that row i of both generated sets comes from one latent or prompt.
	Paired bool
	// RowCorrelation is the mean over columns of the correlation between paired rows.
	RowCorrelation float64
	// ReferenceInflation and GeneratedInflation are the factors on variances from serial dependence, at least 1.
	ReferenceInflation, GeneratedInflation float64
	// DegreesOfFreedom is one less than the smallest effective sample size.
	DegreesOfFreedom float64
}

// pairMoments are sums of squares of two models' influences on one input.
type pairMoments struct {
	// separate is Σa² + Σb², differenced is Σ(a − b)², and correction is the sum of both corrections.
	separate, differenced, correction float64
}

// computeMoments divides by unit, which keeps the squares within the range of float64.
func computeMoments(a, b estimators.Influence, unit float64) pairMoments {
	square := func(norm float64) float64 { return (norm / unit) * (norm / unit) }
	squareA, squareB := square(floats.Norm(a.Values, 2)), square(floats.Norm(b.Values, 2))
	return pairMoments{
		separate: squareA + squareB, differenced: square(floats.Distance(a.Values, b.Values, 2)),
		correction: a.Correction*squareA + b.Correction*squareB,
	}
}

// computeStderr returns the jackknife standard error of a minus b. A reference row is left out of both scores at
// once, and so is a pair of generated rows.
func (d Design) computeStderr(a, b Score) float64 {
	unit := math.Hypot(a.Stderr, b.Stderr)
	if a.Influences == nil || b.Influences == nil || !(unit > 0) {
		return unit
	}
	reference := computeMoments(a.Influences.Reference, b.Influences.Reference, unit)
	generated := computeMoments(a.Influences.Generated, b.Influences.Generated, unit)
	// independence is 1 minus the correlation of the generated rows' influences.
	generatedVariance, independence := generated.separate, 1.0
	switch {
	case d.Paired && a.Influences.Generated.IsBound:
		independence = 1 - max(0, d.RowCorrelation)
		generatedVariance = independence*generated.separate + (1-independence)*generated.differenced
	case d.Paired && generated.separate > 0:
		generatedVariance, independence = generated.differenced, min(1, generated.differenced/generated.separate)
	case d.Paired:
		independence = 0
	}
	// Pairing cancels the corrected terms too. Their correlation is unknown, so the weights err on the large side.
	correct := func(variance, correction float64) float64 {
		if correction < 0 {
			correction *= independence
		}
		return max(0, variance+independence*correction)
	}
	variance := d.ReferenceInflation*correct(reference.differenced, reference.correction) +
		d.GeneratedInflation*correct(generatedVariance, generated.correction)
	// The jackknife counts the terms of two rows twice, so no correction can remove more than half.
	variance = max(variance, (d.ReferenceInflation*reference.differenced+d.GeneratedInflation*generatedVariance)/2)
	return math.Hypot(unit*math.Sqrt(variance), a.Influences.Resolution)
}
