package distance

import (
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/estimators"
)

// influenceAccumulator sums each row's influence on the mean distance over the blocks of an mmdEstimator.
type influenceAccumulator struct {
	estimator *mmdEstimator
	// values and doubleCounted, the variance that their squares count twice, are indexed by side.
	values        [2][]float64
	doubleCounted [2]float64
}

// addBlock starts over at block 0, because a float64 pass may follow a quantized one.
func (a *influenceAccumulator) addBlock(block int, sums kernelSums, variance varianceComponents) {
	weights, blockCount := newVarianceWeights(sums.cross.Rows, sums.cross.Cols), float64(a.estimator.blockCount)
	for side, matrix := range a.estimator.matrices {
		if block == 0 {
			a.values[side], a.doubleCounted[side] = make([]float64, matrix.Rows()), 0
		}
		projections, indices := sums.computeProjections(side), a.estimator.selectRows(block, side)
		scale := 2 / float64(len(projections)) / blockCount
		for i, value := range estimators.NewInfluence(projections, scale, 0).Values {
			if indices != nil {
				i = indices[i]
			}
			a.values[side][i] += value
		}
		// Pairs of real rows cancel in a difference. Cross pairs are counted on both sides, and generated pairs twice.
		pairKind := 2 - side
		a.doubleCounted[side] += weights.secondOrder[pairKind] * variance.secondOrder[pairKind] / blockCount /
			blockCount
	}
}

func (a *influenceAccumulator) getInfluences() estimators.FieldInfluences {
	var influences [2]estimators.Influence
	for side, values := range a.values {
		if influences[side].Values = values; floats.Norm(values, 2) > 0 {
			influences[side].Correction = -a.doubleCounted[side] / floats.Dot(values, values)
		}
	}
	return estimators.FieldInfluences{Reference: influences[0], Generated: influences[1]}
}
