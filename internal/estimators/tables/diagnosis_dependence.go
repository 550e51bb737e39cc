package tables

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/tabular"
)

const (
	quantileBinCount = 4
	// maxCategoryBinCount bounds the categories that the dependence test keeps apart.
	maxCategoryBinCount = 30
	// minLostFraction of a pair's dependence must be lost for a fault, since large tables make any loss significant.
	minLostFraction = 0.15
	// tailAllowance widens the normal approximation, whose far tail is too thin when cells are sparse.
	tailAllowance = 1.15
)

// testDependence returns one fault for each pair of columns.
func testDependence(ctx context.Context, reference, generated []dataset.Column) ([]fault, error) {
	coded := make([]codedColumn, len(reference))
	if err := parallel.For(ctx, len(coded), func(j int) error {
		coded[j] = binByFrequency(reference[j], generated[j])
		return nil
	}); err != nil {
		return nil, err
	}
	scorer, err := newPairScorer(ctx, reference, generated)
	if err != nil {
		return nil, err
	}
	return mapPairs(ctx, len(coded), func(a, b int) fault {
		table := crossTabulate(coded[a], coded[b], len(reference[0].Values))
		z, lostFraction := table.compareDependence()
		if !(z > 0 && lostFraction >= minLostFraction) {
			return fault{pValue: 1}
		}
		f := fault{
			columns: []string{reference[a].Name, reference[b].Name},
			pValue:  distuv.UnitNormal.Survival(z / tailAllowance), severity: z,
		}
		if f.pValue < familyErrorRate {
			f.description = describeLostDependence(scorer, a, b, lostFraction)
		}
		return f
	})
}

// describeLostDependence quotes the association that column_pairs reports, unless that misses the loss, as Pearson's r
// does for a nonlinear relation.
func describeLostDependence(scorer pairScorer, a, b int, lostFraction float64) string {
	const minVisibleDifference = 0.05
	pair := scorer.scorePair(a, b)
	measure, loss := "Cramér's V", pair.RealAssociation-pair.GeneratedAssociation
	if scorer.usesCorrelation(a, b) {
		measure, loss = "correlation", loss*math.Copysign(1, pair.RealAssociation)
	}
	if loss < minVisibleDifference {
		return fmt.Sprintf("`%.60s` and `%.60s` lose %s of their dependence",
			pair.Columns[0], pair.Columns[1], formatPercent(min(1, lostFraction)))
	}
	return fmt.Sprintf("`%.60s` and `%.60s` have a %s of %.2f in generated and %.2f in real",
		pair.Columns[0], pair.Columns[1], measure, pair.GeneratedAssociation, pair.RealAssociation)
}

// binByFrequency cuts a continuous column at the quartiles of real, and merges the rare categories of any other.
func binByFrequency(reference, generated dataset.Column) codedColumn {
	if reference.IsContinuous() {
		var edges []float64
		sorted := tabular.SortPresent(reference.Values)
		for i := 1; i < quantileBinCount && len(sorted) > 0; i++ {
			// A value that spans a quartile gets a bin of its own, as the zeros of a zero-inflated column must.
			quartile := sorted[i*len(sorted)/quantileBinCount]
			if edges = append(edges, quartile); quartile == sorted[(2*i-1)*len(sorted)/(2*quantileBinCount)] {
				edges = append(edges, math.Nextafter(quartile, math.Inf(1)))
			}
		}
		return encodeRows(reference, generated, len(edges)+1, func(value float64) int {
			return countEdges(edges, value)
		})
	}
	counts, generatedCounts := countSharedLevels(reference, generated)
	order, bins := make([]int, len(counts)), make([]int, len(counts))
	for code := range counts {
		order[code], counts[code] = code, counts[code]+generatedCounts[code]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(counts[b], counts[a]) })
	for rank, code := range order {
		bins[code] = min(rank, maxCategoryBinCount)
	}
	return encodeRows(reference, generated, min(len(counts), maxCategoryBinCount+1), func(code float64) int {
		return bins[int(code)]
	})
}

// compareDependence scores each cell by its shrunken pointwise mutual information w in the pooled rows, and measures
// a table's dependence as Σ w (p(a, b) − p(a) p(b)). Because w depends on the pooled rows alone, the difference between
// real and generated has mean 0 over their permutations; z divides it by its first-order permutation deviation.
func (c contingency) compareDependence() (z, lostFraction float64) {
	const pseudocount = 5
	pooled := slices.Clone(c.realCounts)
	for cell, count := range c.generatedCounts {
		pooled[cell] += count
	}
	total := float64(sumCounts(pooled))
	first, second := c.computeMarginals(pooled)
	// The weights include the empty cells, which are evidence of dependence too.
	weights := make([][]float64, len(first))
	for a := range weights {
		weights[a] = make([]float64, len(second))
		for b := range second {
			weights[a][b] = math.Log(pseudocount / (total*first[a]*second[b] + pseudocount))
		}
	}
	for cell, count := range pooled {
		weights[c.firstCodes[cell]][c.secondCodes[cell]] += math.Log1p(float64(count) / pseudocount)
	}
	measure := func(counts []int) (dependence float64) {
		first, second := c.computeMarginals(counts)
		rowCount := sumCounts(counts)
		for cell, count := range counts {
			dependence += divide(count, rowCount) * weights[c.firstCodes[cell]][c.secondCodes[cell]]
		}
		for a, row := range weights {
			for b, weight := range row {
				dependence -= first[a] * second[b] * weight
			}
		}
		return dependence
	}
	firstMeans, secondMeans := make([]float64, len(first)), make([]float64, len(second))
	for a, row := range weights {
		for b, weight := range row {
			firstMeans[a] += second[b] * weight
			secondMeans[b] += first[a] * weight
		}
	}
	var mean, meanSquare float64
	for cell, count := range pooled {
		a, b := c.firstCodes[cell], c.secondCodes[cell]
		influence := weights[a][b] - firstMeans[a] - secondMeans[b]
		mean += float64(count) / total * influence
		meanSquare += float64(count) / total * influence * influence
	}
	variance := (meanSquare - mean*mean) *
		(divide(1, sumCounts(c.realCounts)) + divide(1, sumCounts(c.generatedCounts)))
	inReal, inGenerated := measure(c.realCounts), measure(c.generatedCounts)
	if variance < 1e-20 || inReal <= 0 {
		return 0, 0
	}
	return (inReal - inGenerated) / math.Sqrt(variance), 1 - inGenerated/inReal
}
