package montecarlo

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
)

// parameterDiagnostics holds the convergence diagnostics of one parameter.
type parameterDiagnostics struct {
	rhat, essBulk, essTail, mcse float64
	// isStuck reports that one chain is constant although the parameter is not.
	isStuck bool
	// isNonFinite reports that a draw is NaN or infinite, so that every statistic is NaN.
	isNonFinite bool
}

// splitLength returns the length of a split chain. A chain of odd length loses its middle draw.
func (l layout) splitLength() int { return l.draws / 2 }
func (l layout) splitSize() int   { return 2 * l.chains * l.splitLength() }

// computeNormalScores returns Φ⁻¹((rank − 3/8)/(n + 1/4)), indexed by 2 × rank because ties have half-integer ranks.
func computeNormalScores(ctx context.Context, n int) ([]float64, error) {
	scores := make([]float64, 2*n+1)
	return scores, parallel.ForRanges(ctx, n+1, blockValues, func(from, to int) error {
		for doubledRank := max(from, 2); doubledRank < to; doubledRank++ {
			scores[doubledRank] = mathext.NormalQuantile((float64(doubledRank)/2 - 0.375) / (float64(n) + 0.25))
			scores[2*n+2-doubledRank] = -scores[doubledRank]
		}
		return nil
	})
}

// parameterDraws holds the draws of one parameter, and scratch buffers for its diagnostics.
type parameterDraws struct {
	layout
	scores []float64
	// values holds the concatenated split chains, followed by the middle draws.
	values, sorted, folded []float64
	foldedOrder            []int
	sorter                 stats.Sorter
	series                 *series
}

func newParameterDraws(shape layout, scores []float64) *parameterDraws {
	all, split := shape.chains*shape.draws, shape.splitSize()
	return &parameterDraws{
		layout: shape, scores: scores,
		values: make([]float64, all), sorted: make([]float64, all), folded: make([]float64, split),
		foldedOrder: make([]int, split), series: newSeries(2*shape.chains, shape.splitLength()),
	}
}

func (c *parameterDraws) load(view *chainView, column int) {
	for chain := range c.chains {
		draws := c.sorted[:c.draws]
		view.copyChain(draws, chain, column)
		copy(c.values[2*chain*c.splitLength():], draws[:c.splitLength()])
		copy(c.values[(2*chain+1)*c.splitLength():], draws[c.draws-c.splitLength():])
		if c.draws%2 == 1 {
			c.values[c.splitSize()+chain] = draws[c.splitLength()]
		}
	}
}

func (c *parameterDraws) diagnose(ctx context.Context) (parameterDiagnostics, error) {
	if slices.Contains(c.values, math.Inf(-1)) {
		nan := math.NaN()
		return parameterDiagnostics{rhat: nan, essBulk: nan, essTail: nan, mcse: nan, isNonFinite: true}, ctx.Err()
	}
	split, order := c.values[:c.splitSize()], c.sorter.Order(c.values)
	for i, index := range order {
		c.sorted[i] = c.values[index]
	}
	order = slices.DeleteFunc(order, func(index int) bool { return index >= len(split) })
	d := parameterDiagnostics{
		essTail: math.Inf(1), isStuck: c.sorted[0] != c.sorted[len(c.sorted)-1] && c.hasConstantChain(),
	}

	c.rankNormalize(split, order)
	d.rhat, d.essBulk = c.series.rhat(), c.series.ess(ctx)
	c.fold(split, order)
	c.rankNormalize(c.folded, c.foldedOrder)
	// Two values symmetric around the median fold into a constant, whose R-hat is NaN.
	if tail := c.series.rhat(); tail > d.rhat {
		d.rhat = tail
	}

	for _, percent := range []float64{5, 95} {
		quantile := stats.PercentileOfSorted(c.sorted, percent)
		c.series.fill(func(i int) float64 {
			if split[i] <= quantile {
				return 1
			}
			return 0
		})
		d.essTail = min(d.essTail, c.series.ess(ctx))
	}

	if mean, deviation := stats.MeanStdDev(c.values); deviation > 0 {
		c.series.fill(func(i int) float64 { return (split[i] - mean) / deviation })
		d.mcse = deviation / math.Sqrt(c.series.ess(ctx))
	}
	return d, ctx.Err()
}

func (c *parameterDraws) hasConstantChain() bool {
	for chain := range slices.Chunk(c.values[:c.splitSize()], 2*c.splitLength()) {
		if floats.Min(chain) == floats.Max(chain) {
			return true
		}
	}
	return false
}

// rankNormalize fills the series with the normal scores of the ranks of values.
func (c *parameterDraws) rankNormalize(values []float64, order []int) {
	ranks := stats.RanksInOrder(c.series.values, values, order)
	c.series.fill(func(i int) float64 { return c.scores[int(2*ranks[i])] })
}

// fold computes the absolute deviations from the median, and orders them by merging both sides without a second sort.
func (c *parameterDraws) fold(values []float64, order []int) {
	below, above := len(order)/2-1, len(order)/2
	median := values[order[below]]/2 + values[order[above]]/2
	for i, v := range values {
		c.folded[i] = math.Abs(v - median)
	}
	for i := range c.foldedOrder {
		if above == len(order) || below >= 0 && c.folded[order[below]] < c.folded[order[above]] {
			c.foldedOrder[i] = order[below]
			below--
		} else {
			c.foldedOrder[i] = order[above]
			above++
		}
	}
}
