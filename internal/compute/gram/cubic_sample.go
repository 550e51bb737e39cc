package gram

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/quantize"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

// The remainder of the cubic expansion is sampled in rounds. The shuffled rows of each side form equally many groups,
// and a round pairs every group with one of the other side. So each row counts equally, and the error has no part from
// single rows.

const (
	// A group has at most maxGroupRows rows, whose panels stay in L2 cache.
	maxGroupRows = 6 * simd.ColStep
	// minExpandedRows and maxRowRatio leave the smaller side several groups, of a dozen rows or more.
	minExpandedRows, maxRowRatio = 1024, 16
	// With minSampledFraction of the pairs, the sampled row sums change a standard error by under 1%.
	minSampledFraction, maxSampledFraction = 1.0 / 8, 0.45
	centerSampleSize                       = 256
)

// shuffledRows holds an operand's rows minus their center, in random order. A position is an index into that order.
type shuffledRows struct {
	center []float64
	// order holds the row at each position.
	order        []int
	squaredNorms []float64
	// codes enter the sampled terms only, where their rounding error is negligible.
	codes *quantize.Matrix
}

func shuffleRows(ctx context.Context, rows Rows, seed uint64) (shuffledRows, error) {
	s := shuffledRows{
		center: make([]float64, rows.Dims), order: rand.New(rand.NewPCG(seed, 0)).Perm(rows.Len),
		squaredNorms: make([]float64, rows.Len),
		codes:        quantize.NewMatrix(simd.Best(), rows.Len+simd.RowStep, rows.Dims),
	}
	newRow := func() []float64 { return make([]float64, rows.Dims) }
	sample, x := s.order[:min(rows.Len, centerSampleSize)], newRow()
	for _, row := range sample {
		floats.AddScaled(s.center, 1/float64(len(sample)), rows.CopyRow(x, row))
	}
	shardCount := countRowShards(rows.Len)
	return s, parallel.ForWithScratch(ctx, shardCount, newRow, func(u []float64, shard int) error {
		for position := shard * rows.Len / shardCount; position < (shard+1)*rows.Len/shardCount; position++ {
			squaredNorm, maxAbs := rows.subtract(u, s.order[position], s.center)
			if s.squaredNorms[position] = squaredNorm; squaredNorm > 1e-200 {
				s.codes.EncodeNearest(position, u, squaredNorm, maxAbs)
			}
		}
		return nil
	})
}

// sampledMarginal holds, for each position, the sum of w²(3q + w) over its sampled pairs, and their number.
type sampledMarginal struct{ sums, counts []float64 }

func newSampledMarginal(count int) sampledMarginal {
	return sampledMarginal{sums: make([]float64, count), counts: make([]float64, count)}
}

// addScaledMeans adds scale times each position's mean to the element of dst for its row.
func (m sampledMarginal) addScaledMeans(dst []float64, order []int, scale float64) {
	for position, row := range order {
		dst[row] += scale * m.sums[position] / m.counts[position]
	}
}

// sampleTotals are sums over sampled pairs. weightedVariance is each block's ResidualVariance times its pairCount.
type sampleTotals struct{ pairCount, remainder, squaredRemainder, weightedVariance float64 }

type remainderSample struct {
	sampleTotals
	rows, cols sampledMarginal
}

func (s *remainderSample) getMeanRemainder() float64    { return s.remainder / s.pairCount }
func (s *remainderSample) getResidualVariance() float64 { return s.weightedVariance / s.pairCount }

// blockScratch holds the buffers for one pair of groups.
type blockScratch struct {
	panels       []int16
	dots         []int32
	byRow, byCol [maxGroupRows]float64
}

func (p expandedPair) newBlockScratch() *blockScratch {
	return &blockScratch{
		panels: make([]int16, maxGroupRows*p.b.codes.Depth), dots: make([]int32, maxGroupRows*maxGroupRows),
	}
}

// sampleRemainder adds rounds until the sample meets the tolerance.
func (p expandedPair) sampleRemainder(ctx context.Context) (*remainderSample, error) {
	n, m := p.a.rows.Len, p.b.rows.Len
	sample := &remainderSample{rows: newSampledMarginal(n), cols: newSampledMarginal(m)}
	groups := make([]sampleTotals, (max(n, m)+maxGroupRows-1)/maxGroupRows)
	pairCount := countPairs(n, m, p.a == p.b)
	for round := 1; ; round++ {
		err := parallel.ForWithScratch(ctx, len(groups), p.newBlockScratch, func(scratch *blockScratch, i int) error {
			j := (i + round) % len(groups)
			groups[i] = p.sampleBlock(scratch, sample, i*n/len(groups), (i+1)*n/len(groups), j*m/len(groups),
				(j+1)*m/len(groups))
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			sample.pairCount += group.pairCount
			sample.remainder += group.remainder
			sample.squaredRemainder += group.squaredRemainder
			sample.weightedVariance += group.weightedVariance
		}
		fraction := p.getRequiredFraction(sample.sampleTotals, pairCount)
		if !(fraction <= maxSampledFraction) {
			return nil, ErrInaccurate
		}
		if sample.pairCount >= fraction*pairCount {
			return sample, nil
		}
		progress.Report(ctx, sample.pairCount/(fraction*pairCount))
	}
}

// sampleBlock evaluates the positions [firstRow, endRow) of a against [firstCol, endCol) of b, and adds them to the
// marginals of sample.
func (p expandedPair) sampleBlock(
	scratch *blockScratch, sample *remainderSample, firstRow, endRow, firstCol, endCol int,
) (totals sampleTotals) {
	rows, cols := endRow-firstRow, endCol-firstCol
	p.b.codes.PackRows(scratch.panels, firstCol, endCol)
	p.a.codes.MultiplyRows(scratch.dots, maxGroupRows, firstRow, endRow, scratch.panels, cols)
	scales, offsets := p.b.codes.Scales[firstCol:][:cols], p.b.offsets[firstCol:][:cols]
	kernelByCol, sampledByCol := scratch.byCol[:cols], sample.cols.sums[firstCol:][:cols]
	clear(kernelByCol)
	var sumSquares float64
	for i := range rows {
		scale, a := p.a.codes.Scales[firstRow+i]/float64(p.a.rows.Dims), p.a.offsets[firstRow+i]
		var kernelSum, sampledSum, remainderSum, squaredRemainderSum float64
		for j, dot := range scratch.dots[i*maxGroupRows:][:cols] {
			w, offset := scale*scales[j]*float64(dot), a+offsets[j]
			remainder, argument := w*w*(3*offset+w), p.base+offset+w
			kernel, sampled := argument*argument*argument, remainder+3*p.base*w*w
			kernelByCol[j], sampledByCol[j] = kernelByCol[j]+kernel, sampledByCol[j]+sampled
			kernelSum, sampledSum, sumSquares = kernelSum+kernel, sampledSum+sampled, sumSquares+kernel*kernel
			remainderSum, squaredRemainderSum = remainderSum+remainder, squaredRemainderSum+remainder*remainder
		}
		scratch.byRow[i] = kernelSum
		sample.rows.sums[firstRow+i] += sampledSum
		totals.remainder += remainderSum
		totals.squaredRemainder += squaredRemainderSum
	}
	floats.AddConst(float64(cols), sample.rows.counts[firstRow:endRow])
	floats.AddConst(float64(rows), sample.cols.counts[firstCol:endCol])
	block := Sums{Rows: float64(rows), Cols: float64(cols), ByRow: scratch.byRow[:rows], ByCol: kernelByCol}
	block.Total, totals.pairCount = floats.Sum(block.ByRow), float64(rows*cols)
	totals.weightedVariance = totals.pairCount * block.computeResidualVariance(sumSquares, false)
	return totals
}

// countPairs returns the number of distinct pairs of rows in a matrix.
func countPairs(rows, cols int, isSymmetric bool) float64 {
	if isSymmetric {
		return float64(rows) * float64(rows-1) / 2
	}
	return float64(rows) * float64(cols)
}

// getRequiredFraction returns the fraction of pairCount pairs with which the mean remainder meets its share of the
// tolerance, by Bernstein's inequality at a probability of about 1e-6.
func (p expandedPair) getRequiredFraction(totals sampleTotals, pairCount float64) float64 {
	const standardDeviations, rarePairCount = 5, 9
	maxProduct := math.Sqrt(floats.Max(p.a.squaredNorms)*floats.Max(p.b.squaredNorms)) / float64(p.a.rows.Dims)
	maxOffset := floats.Norm(p.a.offsets, math.Inf(1)) + floats.Norm(p.b.offsets, math.Inf(1))
	maxRemainder := maxProduct * maxProduct * (3*maxOffset + maxProduct)
	// A symmetric matrix may have a quarter of the MMD's variance. The cross matrix counts double, and may have half.
	maxDeviation := samplingShare * CubicTolerance / standardDeviations / 2
	required := max(totals.squaredRemainder/totals.pairCount/(maxDeviation*maxDeviation),
		rarePairCount*maxRemainder/(rarePairShare*CubicTolerance))
	if p.a != p.b {
		required *= 2
	}
	// Sampling is without replacement.
	return max(minSampledFraction, required/(required+pairCount))
}

// CanExpandCubic reports whether expanded operands of these shapes could be faster than quantized ones.
func CanExpandCubic(n, m, dims int) bool {
	return min(n, m) >= minExpandedRows && max(n, m) <= maxRowRatio*min(n, m) && dims <= MaxQuantizedDims &&
		isExpansionFaster(n, m, dims, minSampledFraction)
}

// isExpansionFaster compares costs in multiply-adds of an int16 tile.
func isExpansionFaster(n, m, dims int, sampledFraction float64) bool {
	const quantizedPairCost, sampledPairCost, scatterCost, valueCost = 40, 200, 1.7, 300
	d, rowCount := float64(dims), float64(n+m)
	pairCount := countPairs(n+m, n+m, true)
	cost := sampledFraction*pairCount*(d+sampledPairCost) + rowCount*d*(scatterCost*d/2+valueCost)
	return cost < 0.8*pairCount*(d+quantizedPairCost)
}

// ShouldExpandCubic predicts from a subsample whether expanded operands meet the tolerance, and faster than quantized
// ones.
func ShouldExpandCubic(ctx context.Context, a, b Rows) (bool, error) {
	if !CanExpandCubic(a.Len, b.Len, a.Dims) {
		return false, nil
	}
	// Two disjoint subsamples of each operand stand in for the rows and the columns of its own matrix.
	const subsampleRows = maxGroupRows / 2
	var rows [4]Rows
	var shuffled [4]shuffledRows
	for i, all := range [...]Rows{a, a, b, b} {
		rows[i] = all.Slice(i%2*all.Len/2, (i%2+1)*all.Len/2).SubsampleStrided(subsampleRows)
		var err error
		if shuffled[i], err = shuffleRows(ctx, rows[i], uint64(i)); err != nil {
			return false, err
		}
	}
	// These pairs are not symmetric, so each of the first two requires twice the pairs of the matrix that it predicts.
	pairCounts := [...]float64{
		countPairs(a.Len, a.Len, false),
		countPairs(b.Len, b.Len, false),
		countPairs(a.Len, b.Len, false),
	}
	var sampledCount float64
	for k, sides := range [...][2]int{{0, 1}, {2, 3}, {0, 3}} {
		i, j := sides[0], sides[1]
		pair, err := newExpandedPair(ctx, [2]Rows{rows[i], rows[j]}, &shuffled[i], &shuffled[j])
		if err != nil {
			return false, err
		}
		sample := &remainderSample{rows: newSampledMarginal(subsampleRows), cols: newSampledMarginal(subsampleRows)}
		totals := pair.sampleBlock(pair.newBlockScratch(), sample, 0, subsampleRows, 0, subsampleRows)
		fraction := pair.getRequiredFraction(totals, pairCounts[k])
		if !(fraction <= 0.8*maxSampledFraction) {
			return false, nil
		}
		sampledCount += fraction * pairCounts[k] * float64(1+k/2)
	}
	return isExpansionFaster(a.Len, b.Len, a.Dims, sampledCount/countPairs(a.Len+b.Len, a.Len+b.Len, false)), nil
}
