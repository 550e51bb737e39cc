package manifold

import (
	"math"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/estimators/neighbors"
)

// Each score is a count, and its variance has a part from each set. The part from the query points is exact, because
// they are independent given the balls. The part from the centers is a jackknife: leaving out a center removes its
// ball, and expands each ball that had it as a neighbor by one neighbor, which adds 1/k of that ball's contribution.
//
// A jackknife overestimates terms that depend on several rows, more so where neighbors are mutual, as in low
// dimensions. The shell between two neighbors underestimates a hub, as in high dimensions. The constants below correct
// for both. They were fitted by simulation, and TestStandardErrorCoverageExtended in package catalog checks them on
// other settings. A pseudocount of 1 or 2 keeps each standard error positive at a fraction of 0 or 1.

// balls holds one set's balls, and the range-search counts of another set's rows.
type balls struct {
	neighbors.RangeCounts
	k             float64
	uniqueRows    *knn.UniqueRows
	neighborLists [][]int32
	// mutualFraction is the fraction of neighbor relations that are symmetric.
	mutualFraction float64
}

func newBalls(counts neighbors.RangeCounts, graph neighbors.KNNGraph, uniqueRows *knn.UniqueRows, k int) balls {
	b := balls{RangeCounts: counts, k: float64(k), uniqueRows: uniqueRows, neighborLists: graph.Neighbors}
	const maxComparisons = 1 << 17
	edgeCount, mutualCount := 0, 0
	for point := 0; point < uniqueRows.Len(); point += 1 + uniqueRows.Len()*k*k/maxComparisons {
		row := uniqueRows.FirstRow[point]
		for _, neighbor := range b.neighborLists[row] {
			edgeCount++
			for _, other := range b.neighborLists[neighbor] {
				if other == row { // A conditional increment is branch-free, whereas a break would be mispredicted.
					mutualCount++
				}
			}
		}
	}
	b.mutualFraction = float64(mutualCount) / float64(max(1, edgeCount))
	return b
}

// computeInfluences returns how much a count falls without each center, given each ball's direct loss and its
// contribution to the gain from expanding.
func (b balls) computeInfluences(losses, contributions []int) []float64 {
	// Integer sums do not depend on the order.
	gains := make([]int, len(contributions))
	for row, value := range contributions {
		if value != 0 {
			for _, neighbor := range b.neighborLists[row] {
				gains[neighbor] += value
			}
		}
	}
	influences := make([]float64, len(losses))
	for row, point := range b.uniqueRows.PointOfRow {
		influences[row] = float64(losses[row]) - float64(gains[b.uniqueRows.FirstRow[point]])/b.k
	}
	return influences
}

// countJackknife estimates the variance that one set's rows cause in a count.
type countJackknife struct {
	influences []float64
	// doubleCounted is the part of their sum of squares that the other set's variance includes.
	doubleCounted float64
	// factor is the fitted calibration, and tailVariance is variance that the influences do not show.
	factor, tailVariance float64
}

func (j countJackknife) computeVariance() float64 {
	return max(0, sumSquaredDeviations(j.influences)-j.doubleCounted) * j.factor
}

// computeSupportStderr returns the standard error of the fraction of rows in some ball: precision or recall.
func (b balls) computeSupportStderr(inside boundaryRule) float64 {
	var missCount float64
	for _, hits := range b.ByPoint {
		missCount += float64(1 - min(1, inside(hits)))
	}
	rows, centers := float64(len(b.ByPoint)), b.computeSupportJackknife(inside)
	return math.Sqrt(missCount*(rows-missCount)/rows+centers.computeVariance()+centers.tailVariance+1) / rows
}

func (b balls) computeSupportJackknife(inside boundaryRule) countJackknife {
	// A ball's contribution is the number of rows that no other ball contains.
	contributions := make([]int, len(b.ByCenter))
	var missCount, singleHitCount, doubleHitCount, sameCenterPairs float64
	for row, hits := range b.ByPoint {
		switch count, soleCenter := inside(hits), b.SoleCenterByPoint[row]; {
		case count == 0:
			missCount++
		case soleCenter >= 0:
			sameCenterPairs += 2 * float64(contributions[soleCenter])
			contributions[soleCenter]++
			singleHitCount++
		case count == 2:
			doubleHitCount++
		}
	}
	// Where a few large balls cover the tails, rows that are in exactly two of them add variance too.
	tailDeviation := (singleHitCount + doubleHitCount) * sameCenterPairs / (singleHitCount*singleHitCount + 1)
	return countJackknife{
		influences: b.computeInfluences(contributions, contributions), doubleCounted: singleHitCount * (1 + 1/b.k),
		factor:       3 / (1 + b.mutualFraction*(6/b.k+2*singleHitCount/(missCount+1))),
		tailVariance: 0.3 * tailDeviation * tailDeviation,
	}
}

func (b balls) computeDensityStderr(inside boundaryRule) float64 {
	variance := sumSquaredDeviations(inside.countAll(b.ByPoint)) + b.computeDensityJackknife(inside).computeVariance()
	return math.Sqrt(variance+1) / b.k / float64(len(b.ByPoint))
}

func (b balls) computeDensityJackknife(inside boundaryRule) countJackknife {
	contributions, pairs := inside.countAll(b.ByCenter), 0.0
	for _, count := range contributions {
		pairs += float64(count)
	}
	return countJackknife{
		influences: b.computeInfluences(contributions, contributions), doubleCounted: 0.8 * b.mutualFraction * pairs,
		factor: 1.25 / (1 + 3.3*b.mutualFraction/b.k),
	}
}

func (b balls) computeCoverageStderr(inside boundaryRule) float64 {
	centers, points := b.computeCoverageJackknife(inside)
	return math.Sqrt(centers.computeVariance()+points.computeVariance()+2) / float64(len(b.ByCenter))
}

// computeCoverageJackknife uses a jackknife for both sets, because one row can cover many balls.
func (b balls) computeCoverageJackknife(inside boundaryRule) (centers, points countJackknife) {
	// An empty ball gains a row by expanding about as often as a ball with one row loses it by shrinking.
	covered, hasSingleHit := make([]int, len(b.ByCenter)), make([]int, len(b.ByCenter))
	soleCoverCounts := make([]float64, len(b.ByPoint))
	var missCount, singleHitCount float64
	for row, hits := range b.ByCenter {
		if covered[row] = min(1, inside(hits)); covered[row] == 0 {
			missCount++
		} else if b.SolePointByCenter[row] >= 0 {
			hasSingleHit[row] = 1
			soleCoverCounts[b.SolePointByCenter[row]]++
			singleHitCount++
		}
	}
	factor := 1.3 / (1 + 1.5*b.mutualFraction*b.mutualFraction*singleHitCount/(missCount+singleHitCount+1))
	centers = countJackknife{
		influences: b.computeInfluences(covered, hasSingleHit), doubleCounted: singleHitCount / b.k, factor: factor,
	}
	return centers, countJackknife{influences: soleCoverCounts, doubleCounted: singleHitCount, factor: factor}
}

// sumSquaredDeviations returns the sum of squares about the mean.
func sumSquaredDeviations[T int | float64](values []T) (squares float64) {
	var mean float64
	for _, v := range values {
		mean += float64(v)
	}
	mean /= float64(len(values))
	for _, v := range values {
		squares += (float64(v) - mean) * (float64(v) - mean)
	}
	return squares
}
