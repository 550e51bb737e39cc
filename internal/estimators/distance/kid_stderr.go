package distance

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// By Hoeffding's decomposition, the variance of the U-statistic has two parts. The first-order part comes from single
// rows, decays as 1/n, and vanishes when the distributions are equal. The second-order part comes from pairs and decays
// as 1/n². Both follow from the kernel's row sums and sum of squares, so they need no extra pass.

// varianceComponents holds unbiased estimates of the first-order and second-order variances.
type varianceComponents struct {
	// firstOrder is indexed by real and generated; secondOrder by real, generated and cross pairs.
	firstOrder  [2]float64
	secondOrder [3]float64
	// degreesOfFreedom is Satterthwaite's value for the second-order part, which is a weighted sum of χ² variables.
	degreesOfFreedom float64
	// concentration is the reciprocal of the effective number of rows in the first-order part.
	concentration float64
}

// varianceWeights are the coefficients of the components in the variance of an estimate.
type varianceWeights struct {
	firstOrder  [2]float64
	secondOrder [3]float64
}

func (d varianceWeights) computeSecondOrderVariance(s varianceComponents) float64 {
	return floats.Dot(d.secondOrder[:], s.secondOrder[:])
}

// newVarianceWeights returns the weights for all pairs among n real and m generated rows.
func newVarianceWeights(n, m float64) varianceWeights {
	return varianceWeights{
		firstOrder:  [2]float64{4 / n, 4 / m},
		secondOrder: [3]float64{2 / (n * (n - 1)), 2 / (m * (m - 1)), 4 / (n * m)},
	}
}

// computeProjections returns the first-order term of each row of one side, up to a constant.
func (m kernelSums) computeProjections(side int) []float64 {
	crossSums := [2][]float64{m.cross.ByRow, m.cross.ByCol}
	n, otherCount := float64(len(crossSums[side])), float64(len(crossSums[1-side]))
	projections := make([]float64, len(crossSums[side]))
	for i, sum := range m.within[side].ByRow {
		projections[i] = sum/(n-2) - crossSums[side][i]/otherCount
	}
	return projections
}

func (m kernelSums) estimateVarianceComponents() (s varianceComponents) {
	sizes := [2]float64{m.cross.Rows, m.cross.Cols}
	if min(sizes[0], sizes[1]) < 4 {
		return s
	}
	s.secondOrder = [3]float64{m.within[0].ResidualVariance, m.within[1].ResidualVariance, m.cross.ResidualVariance}
	var trace float64
	var contributions []float64
	for side, own := range m.within {
		n, otherCount := sizes[side], sizes[1-side]
		mean := own.Total / (n * (n - 1))

		trace += (own.Trace/n - mean) / n
		influences := m.computeProjections(side)
		center, variance := stat.MeanVariance(influences, nil)
		s.firstOrder[side] = variance - s.secondOrder[side]/(n-2) - s.secondOrder[2]/otherCount
		for _, influence := range influences {
			contributions = append(contributions, (influence-center)/n)
		}
	}
	if s.degreesOfFreedom = 1; trace > 0 {
		s.degreesOfFreedom = min(1e9,
			max(1, 2*trace/newVarianceWeights(sizes[0], sizes[1]).computeSecondOrderVariance(s)*trace))
	}
	if length := floats.Norm(contributions, 2); length > 0 {
		for _, contribution := range contributions {
			square := (contribution / length) * (contribution / length)
			s.concentration += square * square
		}
	}
	return s
}

func averageComponents(results []blockResult) (mean varianceComponents) {
	fraction := 1 / float64(len(results))
	for _, r := range results {
		floats.AddScaled(mean.firstOrder[:], fraction, r.variance.firstOrder[:])
		floats.AddScaled(mean.secondOrder[:], fraction, r.variance.secondOrder[:])
		mean.degreesOfFreedom += fraction * r.variance.degreesOfFreedom
		mean.concentration += fraction * r.variance.concentration
	}
	return mean
}

// hasCancellation reports whether the jackknife variance is under an eighth of its expectation for equal
// distributions, as when one set copies the other. The error of sampled row sums would then dominate it.
func (s varianceComponents) hasCancellation(d varianceWeights) bool {
	return s.computeJackknifeVariance(d) < d.computeSecondOrderVariance(s)/4
}

func (s varianceComponents) computeJackknifeVariance(d varianceWeights) float64 {
	return floats.Dot(d.firstOrder[:], s.firstOrder[:]) + 2*d.computeSecondOrderVariance(s)
}

// computeStderr starts from the jackknife variance, which counts the second-order part twice. With few degrees of
// freedom the distance is skewed, so a low estimate gets too small a standard error; so does a sample that lacks the
// rare extreme rows. The two corrections were fitted by simulation; TestKIDStderrCoversTheMean checks them.
func (s varianceComponents) computeStderr(d varianceWeights) float64 {
	const tailCorrection, skewCorrection = 13, 5
	secondOrderVariance, jackknife := d.computeSecondOrderVariance(s), s.computeJackknifeVariance(d)
	if jackknife <= 0 {
		return 0
	}
	fraction := secondOrderVariance / jackknife
	return math.Sqrt(jackknife * ((1-min(fraction, 0.5))*(1+tailCorrection*s.concentration) +
		skewCorrection*min(math.Sqrt(fraction), 0.5)/s.degreesOfFreedom))
}

// computeStderr returns the standard error of the mean over the request's blocks or subsets.
func (q *kidRequest) computeStderr(results []blockResult) float64 {
	s, count := averageComponents(results), float64(len(results))
	n, m := float64(q.Real.Rows()), float64(q.Generated.Rows())
	partN, partM := float64(q.getBlockRows(q.Real)), float64(q.getBlockRows(q.Generated))
	d, part := newVarianceWeights(n, m), newVarianceWeights(partN, partM)
	// The ratio of the distinct rows in all blocks to those in one.
	rowRatio := min(count, n/partN, m/partM)
	s.concentration /= rowRatio
	if q.Subsets != nil {
		// Subsampling adds variance around the full-sample distance, which averaging divides by the subset count.
		for i := range d.firstOrder {
			d.firstOrder[i] += (part.firstOrder[i] - d.firstOrder[i]) / count
		}
		for i := range d.secondOrder {
			d.secondOrder[i] += (part.secondOrder[i] - d.secondOrder[i]) / count
		}
		return s.computeStderr(d)
	}
	// Blocks use every row, but only some of the pairs.
	for side, matrix := range q.listMatrices() {
		if matrix.Rows() > kidBlockRows {
			d.secondOrder[side] = part.secondOrder[side] / count
		}
	}
	d.secondOrder[2] = part.secondOrder[2] / count
	s.degreesOfFreedom *= rowRatio
	return s.computeStderr(d)
}
