package montecarlo

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

// maxTracePoints bounds the length of a trace.
const maxTracePoints = 100

// segmentEnd returns the number of draws, out of n, in the 1-based trace point.
func segmentEnd(n, point int) int { return point * n / min(n, maxTracePoints) }

// reduceSegments calls sum in parallel on the draws between consecutive trace points. sum may overwrite its arguments,
// and receives nil log-weights if logWeights is nil.
func reduceSegments[Sum any](
	ctx context.Context, values, logWeights *dataset.Matrix, sum func(values, logWeights []float64) Sum,
) ([]Sum, error) {
	n := values.Rows()
	sums := make([]Sum, min(n, maxTracePoints))
	newBuffer := func() []float64 { return make([]float64, 2*(n/len(sums)+1)) }
	return sums, parallel.ForWithScratch(ctx, len(sums), newBuffer, func(buffer []float64, i int) error {
		from := segmentEnd(n, i)
		size := segmentEnd(n, i+1) - from
		var logs []float64
		if logWeights != nil {
			logs = logWeights.CopyValues(buffer[size:2*size], from)
		}
		sums[i] = sum(values.CopyValues(buffer[:size], from), logs)
		return nil
	})
}

// weightedSums summarizes draws f with weights w, in units of the largest weight, exp(maxLog).
type weightedSums struct {
	maxLog float64
	// total is Σw, squares Σw², and mean Σwf/Σw.
	total, squares, mean float64
}

func computeWeightedSums(values, logWeights []float64) weightedSums {
	maxLog := stats.Max(logWeights)
	if math.IsInf(maxLog, -1) {
		return weightedSums{maxLog: maxLog}
	}
	weights := expShifted(logWeights, maxLog)
	total, squares := floats.Sum(weights), simd.Best().Dot(weights, weights)
	floats.Scale(1/total, weights)
	return weightedSums{maxLog: maxLog, total: total, squares: squares, mean: simd.Best().Dot(weights, values)}
}

// expShifted overwrites logs with exp(logs − maxLog).
func expShifted(logs []float64, maxLog float64) []float64 {
	floats.AddConst(-maxLog, logs)
	simd.Best().Exp(logs, logs)
	return logs
}

func (w weightedSums) merge(other weightedSums) weightedSums {
	if w.total == 0 || other.maxLog > w.maxLog {
		w, other = other, w
	}
	if other.total == 0 {
		return w
	}
	factor := math.Exp(other.maxLog - w.maxLog)
	total := w.total + other.total*factor
	return weightedSums{
		maxLog: w.maxLog, total: total, squares: w.squares + other.squares*factor*factor,
		mean: w.mean*(w.total/total) + other.mean*(other.total*factor/total),
	}
}

// multiplyByExp returns x·exp(power), even if exp(power) alone overflows or underflows.
func multiplyByExp(x, power float64) float64 {
	return math.Copysign(math.Exp(math.Log(math.Abs(x))+power), x)
}
