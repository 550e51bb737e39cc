package density

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
)

// likelihoodCurve is the leave-one-out log-likelihood of a bandwidth h. Up to a constant, that is
//
//	−d log h − mean(nearest)/2h² + mean log Σ exp(−(distance² − nearest)/2h²)
//
// where nearest is a row's squared distance to its nearest distinct row.
// The middle term is unbounded and one outlier can dominate it, so it uses every row. The last
// term lies in [0, log n] for each row, so a subsample estimates it well. Each sampled row is stored as a histogram of
// distances, which makes evaluation cheap for any h.
type likelihoodCurve struct {
	dims, rows  float64
	meanNearest float64
	histograms  []knn.DistanceHistogram
}

// maxHistograms is the subsample size in low dimensions. It shrinks with the dimension, as the tolerance grows.
const maxHistograms = 2048

func estimateHistogramMemory(rows int) int64 {
	return int64(min(rows, maxHistograms)) * knn.HistogramBinCount * 32
}

// maximizeLeaveOneOut returns the bandwidth of maximum leave-one-out likelihood. It requires 2 or more distinct rows.
func maximizeLeaveOneOut(ctx context.Context, uniqueRows *knn.UniqueRows, nearest []knn.Neighbor) (float64, error) {
	nearestDistances := make([]float64, len(nearest))
	for row, n := range nearest {
		nearestDistances[row] = n.SquaredDistance
	}
	curve := &likelihoodCurve{dims: float64(uniqueRows.Matrix.Dims()), rows: float64(len(nearestDistances)),
		meanNearest: stats.Mean(nearestDistances)}
	// At a maximum, d h² is a weighted mean of squared distances, so it is at least meanNearest.
	minLogH := math.Log(curve.meanNearest/curve.dims) / 2
	if minLogH < math.Log(minBandwidth) {
		return 0, nil
	}
	// The last term rises by at most 2 log n per unit of log h, so the maximum exceeds the value at minLogH by at most
	// (log n / d)² nats per dimension, which here is about 0.001.
	if curve.dims >= 30*math.Log(curve.rows) {
		return math.Exp(minLogH), nil
	}
	if err := curve.buildHistograms(ctx, uniqueRows, nearestDistances); err != nil {
		return 0, err
	}

	// The curve may be multimodal, so scan until the upper bound for larger h is below the best value.
	const step = 0.25
	best, bestValue := minLogH, math.Inf(-1)
	previous, current := math.Inf(-1), curve.evaluate(ctx, minLogH)
	for logH := minLogH; math.Log(curve.rows)-curve.dims*(logH-step) > bestValue && ctx.Err() == nil; logH += step {
		next := curve.evaluate(ctx, logH+step)
		if current >= previous && current >= next {
			if peak, value := curve.findMaximum(ctx, max(minLogH, logH-step), logH+step); value > bestValue {
				best, bestValue = peak, value
			}
		}
		previous, current = current, next
	}
	return math.Exp(best), ctx.Err()
}

// buildHistograms builds the histograms of rows at evenly spaced quantiles of nearestDistances.
func (c *likelihoodCurve) buildHistograms(
	ctx context.Context, uniqueRows *knn.UniqueRows, nearestDistances []float64,
) (err error) {
	order := new(stats.Sorter).Order(nearestDistances)
	rows := make([]int32,
		min(len(nearestDistances), max(2*simd.Lanes, min(maxHistograms, 4096/uniqueRows.Matrix.Dims()))))
	for i := range rows {
		rows[i] = int32(order[(2*i+1)*len(order)/(2*len(rows))])
	}
	// Below this excess the kernel is nearly constant for every candidate h.
	resolution := c.meanNearest / c.dims / 16
	c.histograms, err = knn.ComputeDistanceHistograms(ctx, uniqueRows, rows, nearestDistances, resolution)
	return err
}

// evaluate returns the curve's value. It is meaningless once ctx is done, which the caller must check.
func (c *likelihoodCurve) evaluate(ctx context.Context, logH float64) float64 {
	const histogramsPerTask = 128
	rate, totals := math.Exp(-2*logH)/2, make([]float64, (len(c.histograms)+histogramsPerTask-1)/histogramsPerTask)
	err := parallel.ForRanges(ctx, len(c.histograms), histogramsPerTask, func(from, to int) error {
		totals[from/histogramsPerTask] = sumLogKernels(c.histograms[from:to], rate)
		return nil
	})
	if err != nil && ctx.Err() == nil {
		panic(err) // The loop fails otherwise only by a panic.
	}
	return floats.Sum(totals)/float64(len(c.histograms)) - rate*c.meanNearest - c.dims*logH
}

// sumLogKernels returns the sum over the histograms of log Σ exp(−rate × value).
func sumLogKernels(histograms []knn.DistanceHistogram, rate float64) (total float64) {
	var terms [knn.HistogramBinCount]float64
	for _, p := range histograms {
		n := 0
		for ; n < len(p.Means) && rate*p.Means[n] < 30; n++ {
			terms[n] = -rate * p.Means[n]
		}
		simd.Best().Exp(terms[:], terms[:simd.RoundUp(n, 8)])
		total += math.Log(floats.Dot(p.Counts[:n], terms[:n]))
		clear(terms[:simd.RoundUp(n, 8)])
	}
	return total
}

// findMaximum returns a local maximum of log h in [low, high] by golden-section search.
func (c *likelihoodCurve) findMaximum(ctx context.Context, low, high float64) (logH, value float64) {
	left, right := high-(high-low)/math.Phi, low+(high-low)/math.Phi
	leftValue, rightValue := c.evaluate(ctx, left), c.evaluate(ctx, right)
	for range 9 {
		if leftValue >= rightValue {
			high, right, rightValue = right, left, leftValue
			left = high - (high-low)/math.Phi
			leftValue = c.evaluate(ctx, left)
		} else {
			low, left, leftValue = left, right, rightValue
			right = low + (high-low)/math.Phi
			rightValue = c.evaluate(ctx, right)
		}
	}
	if leftValue >= rightValue {
		return left, leftValue
	}
	return right, rightValue
}
