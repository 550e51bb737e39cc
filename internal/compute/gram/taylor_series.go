package gram

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/progress"
)

// With u = (x − center)/h, the Gaussian kernel is a dot product of Taylor features, one per multi-index α:
//
//	φ_α(x) = exp(−‖u‖²/2) Π u_j^α_j / √α_j!
//
// A sum over pairs is therefore the dot product of two sums over rows. The features of degree ≥ p have a squared norm
// of at most ‖u‖^2p/p!, which bounds the truncation error of a pair. Rows that exceed seriesTolerance are evaluated
// pairwise.

const (
	// A series is considered for at most maxSeriesDims dimensions and at least minSeriesRows rows per operand.
	maxSeriesDims, minSeriesRows = 4, 512
	// seriesTolerance bounds the error of a kernel value. It is below that of the SIMD exponential.
	seriesTolerance = 1e-11
	// A series is limited by maxFeatures and maxDegree, and is summed in seriesShards, seriesBatchRows at a time.
	maxFeatures, maxDegree, seriesBatchRows, seriesShards = 1 << 16, 56, 64, 16
	// Costs in multiply-adds of a tile: evaluating one pair, and writing and packing one monomial.
	pairCost, monomialCost = 36, 16
)

// EstimateSeriesMemory returns an upper bound in bytes on what ComputeTotals needs in addition to ComputeSums.
func EstimateSeriesMemory(rows, dims int) int64 {
	if dims > maxSeriesDims || rows < minSeriesRows {
		return 0
	}
	return 8*seriesShards*maxFeatures +
		min(MaxWorkers(), seriesShards)*2*8*seriesBatchRows*int64(countMonomials(2, maxDegree)+256) + 32*int64(rows)
}

// taylorSeries includes every feature of total degree below degree. A feature is the product of one monomial from each
// half of the columns.
type taylorSeries struct {
	Kernel
	center []float64
	degree int
}

// countMonomials returns the number of monomials in dims ≤ 2 variables with total degree below degree.
func countMonomials(dims, degree int) int {
	return [...]int{1, degree, degree * (degree + 1) / 2}[dims]
}

func (s taylorSeries) featureShape() (left, right int) {
	return countMonomials((len(s.center)+1)/2, s.degree), countMonomials(len(s.center)/2, s.degree)
}

// maxSquaredRadius returns the largest squared distance from the center that meets seriesTolerance.
func (s taylorSeries) maxSquaredRadius() float64 {
	logFactorial, _ := math.Lgamma(float64(s.degree + 1))
	return math.Exp((math.Log(seriesTolerance)+logFactorial)/float64(s.degree)) / (2 * s.rate)
}

// partitionByRadius returns the rows within maxSquaredRadius, and the others.
func (s taylorSeries) partitionByRadius(rows Rows) (near, far Rows) {
	var within, beyond []int
	x, squaredRadius := make([]float64, rows.Dims), s.maxSquaredRadius()
	for i := range rows.Len {
		if squaredNorm, _ := rows.subtract(x, i, s.center); squaredNorm <= squaredRadius {
			within = append(within, i)
		} else {
			beyond = append(beyond, i)
		}
	}
	return rows.Select(within), rows.Select(beyond)
}

// planSeries returns the series with the lowest cost on a sample of rows, or nil if pairwise evaluation is cheaper.
func planSeries(m Matrix) (best *taylorSeries) {
	if m.A.Dims > maxSeriesDims || min(m.A.Len, m.B.Len) < minSeriesRows {
		return nil
	}
	rows, pairs := float64(m.A.Len+m.B.Len), float64(m.A.Len)*float64(m.B.Len)
	if m.A == m.B {
		rows, pairs = rows/2, pairs/2
	}
	minCost, center := 0.8*pairCost*pairs, m.B.robustCenter()
	for degree := 4; degree <= maxDegree; degree += 4 {
		s, nearFraction := taylorSeries{Kernel: m.A.kernel, center: center, degree: degree}, 1.0
		for _, operand := range []*Operand{m.A, m.B} {
			near, far := s.partitionByRadius(operand.SubsampleStrided(256))
			nearFraction *= float64(near.Len) / float64(near.Len+far.Len)
		}
		left, right := s.featureShape()
		cost := rows*float64(left*right+monomialCost*(left+right)) + (1-nearFraction)*pairCost*pairs
		if cost < minCost && left*right <= maxFeatures {
			best, minCost = &s, cost
		}
	}
	return best
}

// sumEntries sums m, by the series for pairs of near rows and pairwise for the rest.
func (s taylorSeries) sumEntries(ctx context.Context, m Matrix) (float64, error) {
	nearA, farA := s.partitionByRadius(m.A.Rows)
	sumsA, err := s.sumFeatures(ctx, nearA)
	if err != nil {
		return 0, err
	}
	near, far := s.NewOperand(nearA), s.NewOperand(farA)
	first, second := progress.Step(ctx, 0, 2), progress.Step(ctx, 1, 2)
	if m.A == m.B {
		_, diagonal := nearA.sumWeights()
		farTotal, farErr := Matrix{A: far, B: far}.sumPairwise(first)
		mixedTotal, mixedErr := Matrix{A: far, B: near}.sumPairwise(second)
		return floats.Dot(sumsA, sumsA) - diagonal + farTotal + 2*mixedTotal, cmp.Or(farErr, mixedErr)
	}
	nearB, farB := s.partitionByRadius(m.B.Rows)
	sumsB, err := s.sumFeatures(ctx, nearB)
	if err != nil {
		return 0, err
	}
	farTotalA, errA := Matrix{A: far, B: m.B}.sumPairwise(first)
	farTotalB, errB := Matrix{A: s.NewOperand(farB), B: near}.sumPairwise(second)
	return floats.Dot(sumsA, sumsB) + farTotalA + farTotalB, cmp.Or(errA, errB)
}

// sumFeatures returns the weighted sum of the features of rows, which must lie within maxSquaredRadius.
func (s taylorSeries) sumFeatures(ctx context.Context, rows Rows) ([]float64, error) {
	left, right := s.featureShape()
	var shardSums [seriesShards]blas64.General
	newBatches := func() [2]blas64.General {
		return [2]blas64.General{linalg.NewMatrix(seriesBatchRows, left), linalg.NewMatrix(seriesBatchRows, right)}
	}
	err := parallel.ForWithScratch(ctx, seriesShards, newBatches, func(batches [2]blas64.General, shard int) error {
		shardSums[shard] = linalg.NewMatrix(right, left)
		x, half := make([]float64, rows.Dims), (rows.Dims+1)/2
		start, end := shard*rows.Len/seriesShards, (shard+1)*rows.Len/seriesShards
		for from := start; from < end && ctx.Err() == nil; from += seriesBatchRows {
			count := min(seriesBatchRows, end-from)
			for i := range count {
				squaredNorm, _ := rows.subtract(x, from+i, s.center)
				s.writeMonomials(linalg.Row(batches[0], i), x[:half], 1)
				s.writeMonomials(linalg.Row(batches[1], i), x[half:], rows.weight(from+i)*math.Exp(-s.rate*squaredNorm))
			}
			linalg.SerialGemm(blas.Trans, blas.NoTrans, 1, linalg.View(batches[1], 0, 0, count, right),
				linalg.View(batches[0], 0, 0, count, left), 1, shardSums[shard])
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	for _, shard := range shardSums[1:] {
		floats.Add(shardSums[0].Data, shard.Data)
	}
	return shardSums[0].Data, nil
}

// writeMonomials writes scale × the normalized monomials of x, which has at most two centered columns.
func (s taylorSeries) writeMonomials(dst, x []float64, scale float64) {
	if dst[0] = scale; len(x) == 0 {
		return
	}
	u := x[0] * math.Sqrt(2*s.rate)
	for power := 1; power < s.degree; power++ {
		dst[power] = flushToZero(dst[power-1] * (u * inverseSqrts[power]))
	}
	if len(x) == 2 {
		v, factor, offset := x[1]*math.Sqrt(2*s.rate), 1.0, s.degree
		for power := 1; power < s.degree; power++ {
			factor = flushToZero(factor * (v * inverseSqrts[power]))
			offset += len(floats.ScaleTo(dst[offset:][:s.degree-power], factor, dst[:s.degree-power]))
		}
	}
}

var inverseSqrts = func() (roots [maxDegree]float64) {
	for n := range roots {
		roots[n] = 1 / math.Sqrt(float64(n))
	}
	return roots
}()

// flushToZero keeps products of negligible factors from becoming subnormal, which is slow.
func flushToZero(v float64) float64 {
	if math.Abs(v) < 1e-40 {
		return 0
	}
	return v
}
