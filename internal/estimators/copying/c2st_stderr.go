package copying

import (
	"math"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators"
)

// neighborPairs holds each row's nearest and second-nearest neighbors, in its own set and in the other.
type neighborPairs struct {
	own, other [2][]knn.Neighbor
}

// classifyRows returns the correctness of each row's leave-one-out classification: 1, 0, or 0.5 on a tie.
func (s neighborPairs) classifyRows() []float64 {
	scores := make([]float64, len(s.own[0]))
	for i := range scores {
		scores[i] = classifyRow(s.own[0][i], s.other[0][i])
	}
	return scores
}

func classifyRow(own, other knn.Neighbor) float64 {
	switch {
	case own.SquaredDistance < other.SquaredDistance:
		return 1
	case own.SquaredDistance > other.SquaredDistance:
		return 0
	default:
		return 0.5
	}
}

// computeAccuracyStderr is a jackknife over the rows of both sets. Leaving out a row removes its own score, and changes
// the scores of the rows whose nearest neighbor it is. The plain sum of squares would count each such change twice,
// once for either row, so one is subtracted.
func computeAccuracyStderr(sides [2]neighborPairs) (float64, estimators.FieldInfluences) {
	n := len(sides[0].own[0])
	rows := n + len(sides[1].own[0])
	// All are indexed by pooled row. Without its nearest neighbor, a row's score would fall by change.
	residual, change, dependentChange, nearestIndex := make([]float64, rows), make([]float64, rows),
		make([]float64, rows), make([]int, rows)
	starts := [2]int{0, n}
	for sideIndex, s := range sides {
		scores := s.classifyRows()
		mean, weight := stats.Mean(scores), 0.5/float64(len(scores))
		for i, score := range scores {
			index, scoreWithout := starts[sideIndex]+i, classifyRow(s.own[1][i], s.other[0][i])
			nearestIndex[index] = starts[sideIndex] + int(s.own[0][i].Row)
			if score < 1 {
				nearestIndex[index], scoreWithout = starts[1-sideIndex]+int(s.other[0][i].Row),
					classifyRow(s.own[0][i], s.other[1][i])
			}
			residual[index], change[index] = weight*(score-mean), weight*(score-scoreWithout)
			dependentChange[nearestIndex[index]] += change[index]
		}
	}
	var binomial, variance float64
	// doubleCounted is indexed by side, and excludes pairs of real rows, which largely cancel between two models.
	var doubleCounted [2]float64
	means := [2]float64{stats.Mean(dependentChange[:n]), stats.Mean(dependentChange[n:])}
	influences := make([]float64, rows)
	for index, other := range nearestIndex {
		influences[index] = residual[index] + dependentChange[index] - means[min(index/n, 1)]
		excess := change[index] * change[index]
		if nearestIndex[other] == index {
			excess += residual[other] * change[index]
		}
		if variance += influences[index]*influences[index] - excess; max(index, other) >= n {
			doubleCounted[min(other/n, 1)] += excess
		}
		binomial += residual[index] * residual[index]
	}
	// A pseudocount of one row keeps the standard error positive when all scores are equal.
	pseudocount := 0.5 / float64(min(n, rows-n))
	return math.Sqrt(max(variance, binomial) + pseudocount*pseudocount), estimators.FieldInfluences{
		Reference:  estimators.NewInfluence(influences[:n], 1, -doubleCounted[0]),
		Generated:  estimators.NewInfluence(influences[n:], 1, -doubleCounted[1]),
		Resolution: pseudocount,
	}
}
