package montecarlo

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

// minTailLength is the minimum number of weights for a tail fit.
const minTailLength = 5

func tailLength(draws int) int { return min(draws/5, int(3*math.Sqrt(float64(draws)))) }

// estimateParetoK returns the shape of a generalized Pareto distribution fitted to the largest min(n/5, 3√n) weights,
// or NaN if they are too few or all equal.
func estimateParetoK(logWeights *dataset.Matrix) float64 {
	sorted := findTopValues(logWeights, tailLength(logWeights.Rows())+1)
	maxLog, cutoff := sorted[len(sorted)-1], sorted[0]
	first, _ := slices.BinarySearch(sorted, math.Nextafter(cutoff, math.Inf(1)))
	tail := sorted[first:]
	if len(tail) < minTailLength || tail[0] == maxLog {
		return math.NaN()
	}
	for i, logWeight := range tail {
		tail[i] = -math.Exp(logWeight-maxLog) * math.Expm1(cutoff-logWeight)
	}
	return fitParetoShape(tail)
}

// findTopValues returns the count largest values of column, in ascending order, without a copy of the others.
func findTopValues(column *dataset.Matrix, count int) []float64 {
	candidates, buffer := slices.Repeat([]float64{math.Inf(-1)}, count), make([]float64, 128)
	trim := func() {
		stats.Select(candidates, len(candidates)-count)
		candidates = slices.Delete(candidates, 0, len(candidates)-count)
	}
	for start := 0; start < column.Rows(); start += len(buffer) {
		threshold, values := candidates[0], column.CopyValues(buffer[:min(len(buffer), column.Rows()-start)], start)
		for _, v := range values {
			if v > threshold {
				candidates = append(candidates, v)
			}
		}
		if len(candidates) >= 2*count {
			trim()
		}
	}
	trim()
	slices.Sort(candidates)
	return candidates
}

// fitParetoShape returns Zhang and Stephens' estimate from sorted exceedances. θ = −k/σ is averaged over a grid,
// weighted by its profile likelihood. Then k = mean log(1 − θx) is shrunk towards 0.5 with the weight of ten draws.
func fitParetoShape(excess []float64) float64 {
	n := float64(len(excess))
	maxExcess, quartile := excess[len(excess)-1], excess[int(n/4+0.5)-1]
	if quartile < 1e-300*maxExcess {
		return math.Inf(1)
	}
	terms := make([]float64, len(excess))
	shape := func(theta float64) float64 {
		for i, x := range excess {
			terms[i] = math.Log1p(-theta * x)
		}
		return stats.Mean(terms)
	}
	size := 30 + int(math.Sqrt(n))
	grid, logLikelihoods := make([]float64, size), make([]float64, size)
	for j := range grid {
		grid[j] = 1/maxExcess + (1-math.Sqrt(float64(size)/(float64(j)+0.5)))/(3*quartile)
		k := shape(grid[j])
		rate := -grid[j] / k
		if k == 0 { // The limit is the exponential distribution.
			rate = 1 / stats.Mean(excess)
		}
		logLikelihoods[j] = n * (math.Log(rate) - k - 1)
	}
	theta, total := 0.0, floats.LogSumExp(logLikelihoods)
	for j, logLikelihood := range logLikelihoods {
		theta += grid[j] * math.Exp(logLikelihood-total)
	}
	return (n*shape(theta) + 10*0.5) / (n + 10)
}
