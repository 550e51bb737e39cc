package mixture

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

const (
	// The M step ignores responsibilities below minResponsibility. The resulting error in the objective is of second
	// order.
	minResponsibility = 1e-9
	// minTaskCount keeps all cores in use when there are few components.
	minTaskCount = 8
	// Up to maxGroupedDims, each task accumulates all components, over cacheBlockValues values at a time.
	maxGroupedDims, cacheBlockValues = 64, 1 << 15
)

// sufficientStats holds the responsibility-weighted moments of one component.
type sufficientStats struct {
	count float64
	// mean and scatter first hold Σr·x and Σr·xxᵀ around the previous mean. After recenter, they hold the weighted mean
	// and the scatter matrix around it.
	mean    []float64
	scatter blas64.General
	// zeros is an operand of the SIMD routine that accumulates a diagonal scatter matrix.
	zeros []float64
}

// runMStep updates the components and returns the penalty to subtract from the sum of the log densities.
func runMStep(
	ctx context.Context, components []component, rows, responsibilities blas64.General, update updateRule,
	diagonal bool,
) (float64, error) {
	// Sharding by rows reads each row once. Wide full covariances shard by component, to limit the accumulators.
	k, groupSize := len(components), 1
	shardCount := max(1, min(minTaskCount/k, rows.Rows/blockRows))
	if diagonal || rows.Cols <= maxGroupedDims {
		shardCount, groupSize = max(1, min(minTaskCount, rows.Rows/(k*blockRows))), k
	}
	if shardCount == 1 {
		groupSize = 1
	}
	sums, blockHeight := make([]sufficientStats, k*shardCount), max(blockRows, cacheBlockValues/rows.Cols)
	newBuffer := func() blas64.General { return linalg.NewMatrix(min(blockRows, rows.Rows), rows.Cols) }
	err := parallel.ForWithScratch(ctx, len(sums)/groupSize, newBuffer, func(buffer blas64.General, task int) error {
		first, shard := task/shardCount*groupSize, task%shardCount
		for c := first; c < first+groupSize; c++ {
			sums[c*shardCount+shard] = newSufficientStats(rows.Cols, diagonal)
		}
		from, end := shard*rows.Rows/shardCount, (shard+1)*rows.Rows/shardCount
		for to := end; from < end && ctx.Err() == nil; from = to {
			if groupSize > 1 {
				to = min(end, from+blockHeight)
			}
			for c := first; c < first+groupSize; c++ {
				sums[c*shardCount+shard].accumulate(ctx, linalg.View(rows, from, 0, to-from, rows.Cols),
					linalg.Row(responsibilities, c)[from:to], components[c].mean, buffer)
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return 0, err
	}
	penalties := make([]float64, len(components))
	err = parallel.For(ctx, len(components), func(c int) (err error) {
		sum := sums[c*shardCount]
		for _, other := range sums[c*shardCount+1 : (c+1)*shardCount] {
			sum.count += other.count
			floats.Add(sum.mean, other.mean)
			floats.Add(sum.scatter.Data, other.scatter.Data)
		}
		sum.recenter(components[c].mean)
		penalties[c], err = update(ctx, &components[c], sum)
		return err
	})
	return floats.Sum(penalties), err
}

func newSufficientStats(dims int, diagonal bool) sufficientStats {
	if diagonal || dims == 1 {
		return sufficientStats{
			mean: make([]float64, dims), scatter: linalg.NewMatrix(1, dims), zeros: make([]float64, dims),
		}
	}
	return sufficientStats{mean: make([]float64, dims), scatter: linalg.NewMatrix(dims, dims)}
}

// accumulate adds rows around center, which must be near their mean to avoid cancellation in the scatter matrix. The
// sums are invalid if ctx is canceled.
func (m *sufficientStats) accumulate(
	ctx context.Context, rows blas64.General, responsibilities, center []float64, buffer blas64.General,
) {
	count := 0.0
	var sqrtWeights [blockRows]float64
	for i := 0; i < len(responsibilities) && ctx.Err() == nil; {
		n := 0
		for ; i < len(responsibilities) && n < buffer.Rows; i++ {
			if responsibilities[i] >= minResponsibility {
				sqrtWeights[n] = math.Sqrt(responsibilities[i])
				scaledDifference(buffer.Data[n*len(center):][:len(center)], rows.Data[i*len(center):], center,
					sqrtWeights[n])
				count += responsibilities[i]
				n++
			}
		}
		if n > 0 {
			simd.Best().GemvT(m.mean, buffer.Data, buffer.Stride, sqrtWeights[:n])
			m.addOuterProducts(1, linalg.View(buffer, 0, 0, n, len(center)))
		}
	}
	m.count += count
}

// scaledDifference sets dst to (x − y) × scale.
func scaledDifference(dst, x, y []float64, scale float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	if len(dst) < minSIMDDims {
		for j, v := range x {
			dst[j] = (v - y[j]) * scale
		}
		return
	}
	simd.Best().Center64(dst, x, y)
	floats.Scale(scale, dst)
}

// addOuterProducts adds factor × xxᵀ to the scatter for each row x.
func (m *sufficientStats) addOuterProducts(factor float64, rows blas64.General) {
	if m.scatter.Rows > 1 {
		linalg.SerialGemm(blas.Trans, blas.NoTrans, factor, rows, rows, 1, m.scatter)
		return
	}
	for i := range rows.Rows {
		row := linalg.Row(rows, i)
		simd.Best().AddWeightedResiduals(m.scatter.Data, row, row, m.zeros, factor)
	}
}

func (m *sufficientStats) addMeanOuterProduct(factor float64) {
	m.addOuterProducts(factor, blas64.General{Rows: 1, Cols: len(m.mean), Stride: len(m.mean), Data: m.mean})
}

func (m *sufficientStats) recenter(center []float64) {
	floats.Scale(1/max(m.count, minResponsibility), m.mean)
	m.addMeanOuterProduct(-m.count)
	floats.Add(m.mean, center)
}
