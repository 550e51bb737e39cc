package fld

import (
	"context"
	"math"
	"runtime"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// scoreBatchRows is the number of rows whose distances are held at a time while scoring.
	scoreBatchRows = 1024
	// A batch is summed in at most maxShards shards. The number is fixed, so sums do not depend on the core count.
	maxShards = 32
)

// mixture has an isotropic Gaussian on each center, with equal weights and individual variances.
type mixture struct {
	centers gram.Rows
	// The last of logVariances belongs to the background, a wide Gaussian that is used only during the fit.
	logVariances []float64
	// duplicateCount is the number of centers that equal a fitted row.
	duplicateCount int
}

func estimateMixtureMemory(centers, fitted, scored, dims int) int64 {
	perColumn := int64(maxShards + 12 + 2*runtime.GOMAXPROCS(0))
	return estimateDistanceMemory(fitted, centers) + 2*estimateDistanceMemory(min(scored, scoreBatchRows), centers) +
		gram.EstimateTileMemory(centers, dims) + 8*perColumn*int64(centers+1)
}

// batch is the rows [from, to) of a distance matrix. hasBackground includes the background Gaussian.
type batch struct {
	*distanceMatrix
	from, to      int
	hasBackground bool
}

// evaluate returns the batch's mean negative log density per dimension, without the constant ½ log 2π. Unless gradient
// is nil, it receives the derivatives with respect to the log variances.
func (m *mixture) evaluate(ctx context.Context, b batch, gradient []float64) (float64, error) {
	k, dims, count := simd.Best(), float64(m.centers.Dims), m.centers.Len
	if b.hasBackground {
		count++
	}
	// A Gaussian's −log density is slope × squared + intercept. Its gradient is 0 at the squared distance optimum.
	slopes, intercepts, optima := make([]float64, count), make([]float64, count), make([]float64, count)
	for j, logVariance := range m.logVariances[:count] {
		variance := math.Exp(logVariance)
		slopes[j], intercepts[j], optima[j] = 0.5/variance, dims/2*logVariance, dims*variance
	}
	floats.AddConst(math.Log(float64(m.centers.Len)), intercepts[:m.centers.Len])

	rows := b.to - b.from
	shardCount := min(maxShards, 1+rows*count>>16)
	losses, residualSums := make([]float64, shardCount), make([][]float64, shardCount)
	err := parallel.ForWithScratch(ctx, shardCount, func() []float64 {
		return make([]float64, 2*b.cols)
	}, func(scratch []float64, shard int) error {
		buffer, responsibilities := scratch[:b.cols], scratch[b.cols:][:count]
		residualSums[shard] = make([]float64, len(gradient))
		var loss float64
		for i := b.from + shard*rows/shardCount; i < b.from+(shard+1)*rows/shardCount && ctx.Err() == nil; i++ {
			squared := b.row(buffer, i)
			minimum := k.Affine(responsibilities, squared, slopes, intercepts)
			total := k.ExpSumInPlace(responsibilities, minimum, 1)
			loss += minimum - math.Log(total)
			k.AddWeightedResiduals(residualSums[shard], responsibilities, squared, optima, 1/total)
		}
		losses[shard] = loss
		return ctx.Err()
	})
	if err != nil {
		return 0, err
	}
	for j := range gradient {
		var residualSum float64
		for _, shard := range residualSums {
			residualSum += shard[j]
		}
		gradient[j] = -slopes[j] * residualSum / (float64(rows) * dims)
	}
	return floats.Sum(losses) / (float64(rows) * dims), nil
}

// computeLoss returns the loss over all rows of t.
func (m *mixture) computeLoss(ctx context.Context, t *distanceMatrix) (float64, error) {
	return m.evaluate(ctx, batch{distanceMatrix: t, to: t.rows}, nil)
}

// computeLossOnRows returns the loss over rows whose distances have not been computed.
func (m *mixture) computeLossOnRows(ctx context.Context, rows gram.Rows) (mean float64, err error) {
	t := newDistanceMatrix(min(rows.Len, scoreBatchRows), m.centers.Len)
	for from := 0; from < rows.Len; from += scoreBatchRows {
		if _, err := t.compute(progress.Span(ctx, 0, 0), rows.Slice(from, min(rows.Len, from+scoreBatchRows)),
			m.centers); err != nil {
			return 0, err
		}
		loss, err := m.computeLoss(ctx, t)
		if err != nil {
			return 0, err
		}
		mean += loss * float64(t.rows) / float64(rows.Len)
		progress.Report(ctx, float64(from+t.rows)/float64(rows.Len))
	}
	return mean, nil
}
