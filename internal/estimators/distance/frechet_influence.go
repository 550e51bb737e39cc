package distance

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

// jackknifeResult is the standard error of a distance, and its decomposition. Arrays are indexed by side.
type jackknifeResult struct {
	stderr float64
	// influences are weighted so that their squares sum to the jackknife variance.
	influences [2][]float64
	// doubleCounted is the fraction of that variance that is counted twice.
	doubleCounted float64
}

// getInfluences takes the sides in the order real, generated.
func (j jackknifeResult) getInfluences(sides [2]*gaussian) estimators.FieldInfluences {
	// The second-order variance is proportional to (1/n + 1/m)². A difference cancels the term 1/n², counts 2/nm on
	// both sides, and counts 1/m² twice.
	n, m := float64(sides[0].getRowCount()), float64(sides[1].getRowCount())
	fractions := [2]float64{0, 1}
	if n > 0 {
		fractions = [2]float64{2 * n * m / ((n + m) * (n + m)), n * n / ((n + m) * (n + m))}
	}
	var influences [2]estimators.Influence
	total := math.Hypot(floats.Norm(j.influences[0], 2), floats.Norm(j.influences[1], 2))
	for side, values := range j.influences {
		influences[side].Values = values
		if norm := floats.Norm(values, 2); norm > 0 {
			influences[side].Correction = -fractions[side] * j.doubleCounted * (total / norm) * (total / norm)
		}
	}
	return estimators.FieldInfluences{Reference: influences[0], Generated: influences[1]}
}

// drawPairedJackknife returns a jackknife sample of generated whose importance weights are symmetric in the two
// models, so both leave out the same rows. It favors pairs that differ, and pairs far from the real mean.
func (q *frechetRequest) drawPairedJackknife(
	ctx context.Context, env *estimators.Env, sides [2]*gaussian,
) (jackknifeSample, error) {
	scaled, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, env.GetRecorder().Paired)
	if err != nil {
		return jackknifeSample{}, err
	}
	own, other := sides[1].matrix, scaled[1]
	importance := make([]float64, own.Rows())
	center := floats.AddTo(make([]float64, own.Dims()), sides[0].mean.Origin, sides[0].mean.Offset)
	err = parallel.ForRanges(ctx, own.Rows(), 1+1<<16/own.Dims(), func(from, to int) error {
		rows := linalg.NewMatrix(2, own.Dims())
		a, b := linalg.Row(rows, 0), linalg.Row(rows, 1)
		for i := from; i < to; i++ {
			ownSquaredNorm, _ := own.Subtract(a, i, center)
			otherSquaredNorm, _ := other.Subtract(b, i, center)
			squaredDistance, _ := simd.Best().Center64(a, a, b)
			importance[i] = math.Sqrt(squaredDistance) * math.Sqrt(ownSquaredNorm+otherSquaredNorm)
		}
		return nil
	})
	return drawJackknifeSample(own, sides[1].mean, importance), err
}
