package gram

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

// For rows x = c + u and y = e + v around the centers c and e, the cubic kernel is (q + w)³, where w = u·v/d and
// q = base + a + b, with base = c·e/d + 1, a = e·u/d and b = c·v/d. It expands to
//
//	(q³ + 3q²w) + 3 base w² + w²(3a + 3b + w)
//
// The sum of the first term over all pairs takes linear time, and that of the second is an inner product of the two
// scatter matrices. Only the third, the remainder, needs pairs. Where it is small, a sample of them suffices.

// ErrInaccurate means that the sums of expanded operands would exceed CubicTolerance.
var ErrInaccurate = errors.New("gram: the remainder of the cubic expansion is too large to be sampled")

// CubicTolerance bounds the error of a squared MMD from the three sums of two expanded operands.
const CubicTolerance = 1e-6

// The tolerance is divided between five standard deviations of the sampling error, the pairs that are too rare for the
// sample to show, and the float32 scatter matrices.
const samplingShare, rarePairShare, scatterShare = 0.75, 0.2, 0.05

// CubicExpansion is what the expansion needs of one operand. It does not refer to the rows, so it can be cached.
type CubicExpansion struct {
	shuffledRows
	// scatter is the upper triangle of Σ uuᵀ. scatterNorm is its Frobenius norm, and scatterError that of its error.
	scatter                   blas64.General
	scatterNorm, scatterError float64
}

// SizeBytes returns the memory in use.
func (e *CubicExpansion) SizeBytes() int64 {
	return 8*int64(cap(e.scatter.Data)+3*len(e.order)+len(e.center)) + 2*int64(len(e.codes.Codes))
}

// EstimateExpansionMemory returns an upper bound in bytes for ExpandCubic, and for that operand's share of ComputeSums.
func EstimateExpansionMemory(rows, dims int) int64 {
	return EstimateQuantizeMemory(rows, dims) + linalg.EstimateScatterMemory(rows, dims) + 64*int64(rows) +
		8*3*(MaxShards+1)*int64(dims)
}

// ExpandCubic prepares rows for NewExpandedOperand. The two operands of a Matrix must have different seeds.
func ExpandCubic(ctx context.Context, rows Rows, seed uint64) (*CubicExpansion, error) {
	shuffled, err := shuffleRows(ctx, rows, seed)
	if err != nil {
		return nil, err
	}
	scatter, rmsError, err := linalg.ScatterMatrixFloat32(ctx, rows.Len, rows.Dims,
		func(dst []float64, i int) { rows.subtract(dst, i, shuffled.center) })
	if err != nil {
		return nil, err
	}
	return &CubicExpansion{
		shuffledRows: shuffled, scatter: scatter, scatterNorm: math.Sqrt(linalg.SymmetricDot(scatter, scatter)),
		scatterError: rmsError * floats.Sum(shuffled.squaredNorms),
	}, nil
}

// NewExpandedOperand returns an operand of the cubic kernel that supports ComputeSums only.
func NewExpandedOperand(rows Rows, expansion *CubicExpansion) *Operand {
	return &Operand{Rows: rows, kernel: CubicKernel(rows.Dims), expansion: expansion}
}

// expandedSide is one operand, relative to the center of the other.
type expandedSide struct {
	shuffledRows
	rows Rows
	// offsets holds each position's a, or b.
	offsets []float64
	// powerSums[k] is Σ aᵏ, and row k of weightedSums is Σ aᵏu/d.
	powerSums    [4]float64
	weightedSums blas64.General
}

func newExpandedSide(
	ctx context.Context,
	rows Rows,
	shuffled shuffledRows,
	otherCenter []float64,
) (*expandedSide, error) {
	s := &expandedSide{
		shuffledRows: shuffled, rows: rows, offsets: make([]float64, rows.Len),
		weightedSums: linalg.NewMatrix(3, rows.Dims),
	}
	shards, inverseDims := make([]blas64.General, countRowShards(rows.Len)), 1/float64(rows.Dims)
	err := s.forEachRow(ctx, func(shard, position int, u []float64) {
		if shards[shard].Data == nil {
			shards[shard] = linalg.NewMatrix(3, rows.Dims)
		}
		a := inverseDims * simd.Best().Dot(u, otherCenter)
		s.offsets[position] = a
		for k, weight := range [...]float64{1, a, a * a} {
			simd.Best().GemvT(linalg.Row(shards[shard], k), u, 0, []float64{weight})
		}
	})
	if err != nil {
		return nil, err
	}
	for _, shard := range shards {
		floats.AddScaled(s.weightedSums.Data, inverseDims, shard.Data)
	}
	for _, a := range s.offsets {
		floats.Add(s.powerSums[:], []float64{1, a, a * a, a * a * a})
	}
	return s, nil
}

// forEachRow passes each centered row to visit. The rows of a shard are visited in order, on one goroutine.
func (s *expandedSide) forEachRow(ctx context.Context, visit func(shard, position int, u []float64)) error {
	count, shardCount := s.rows.Len, countRowShards(s.rows.Len)
	newRow := func() []float64 { return make([]float64, s.rows.Dims) }
	return parallel.ForWithScratch(ctx, shardCount, newRow, func(u []float64, shard int) error {
		for position := shard * count / shardCount; position < (shard+1)*count/shardCount; position++ {
			s.rows.subtract(u, s.order[position], s.center)
			visit(shard, position, u)
		}
		return nil
	})
}

// sumLinearTerms returns, for each row of s, the sum of q³ + 3q²w over the rows of other, in the operand's order.
func (s *expandedSide) sumLinearTerms(ctx context.Context, other *expandedSide, base float64) ([]float64, error) {
	sums, powers := make([]float64, s.rows.Len), other.powerSums
	return sums, s.forEachRow(ctx, func(_, position int, u []float64) {
		dot := func(k int) float64 { return simd.Best().Dot(u, linalg.Row(other.weightedSums, k)) }
		p := base + s.offsets[position]
		sums[s.order[position]] = ((p*powers[0]+3*powers[1])*p+3*powers[2])*p + powers[3] +
			3*((p*dot(0)+2*dot(1))*p+dot(2))
	})
}

// expandedPair holds the two sides of a matrix. They are the same side if the matrix is symmetric.
type expandedPair struct {
	a, b *expandedSide
	base float64
}

func newExpandedPair(ctx context.Context, rows [2]Rows, a, b *shuffledRows) (p expandedPair, err error) {
	p.base = floats.Dot(a.center, b.center)/float64(len(a.center)) + 1
	if p.a, err = newExpandedSide(ctx, rows[0], *a, b.center); err != nil {
		return p, err
	}
	if p.b = p.a; a != b {
		p.b, err = newExpandedSide(ctx, rows[1], *b, a.center)
	}
	return p, err
}

// computeExpandedSums is ComputeSums for expanded operands. Only Total is within the tolerance: the quadratic term of
// the row and column sums is sampled too.
func (m Matrix) computeExpandedSums(ctx context.Context) (*Sums, error) {
	a, b, dims := m.A.expansion, m.B.expansion, float64(m.A.Dims)
	pair, err := newExpandedPair(ctx, [2]Rows{m.A.Rows, m.B.Rows}, &a.shuffledRows, &b.shuffledRows)
	if err != nil {
		return nil, err
	}
	s := &Sums{Rows: float64(m.A.Len), Cols: float64(m.B.Len)}

	quadraticScale := 3 * pair.base / (dims * dims)
	scatterError := math.Abs(quadraticScale) * (a.scatterError*b.scatterNorm + b.scatterError*a.scatterNorm) /
		(s.Rows * s.Cols)
	if !(scatterError <= scatterShare*CubicTolerance/4) {
		return nil, ErrInaccurate
	}
	sample, err := pair.sampleRemainder(ctx)
	if err != nil {
		return nil, err
	}
	if s.ByRow, err = pair.a.sumLinearTerms(ctx, pair.b, pair.base); err != nil {
		return nil, err
	}
	s.Total = floats.SumCompensated(s.ByRow) + quadraticScale*linalg.SymmetricDot(a.scatter, b.scatter)
	s.ResidualVariance = sample.getResidualVariance()
	if m.A != m.B {
		if s.ByCol, err = pair.b.sumLinearTerms(ctx, pair.a, pair.base); err != nil {
			return nil, err
		}
		s.Total += s.Rows * s.Cols * sample.getMeanRemainder()
		sample.rows.addScaledMeans(s.ByRow, a.order, s.Cols)
		sample.cols.addScaledMeans(s.ByCol, b.order, s.Rows)
	} else {
		pair.excludeDiagonal(s)
		s.Total += s.Rows * (s.Rows - 1) * sample.getMeanRemainder()
		floats.Add(sample.rows.sums, sample.cols.sums)
		floats.Add(sample.rows.counts, sample.cols.counts)
		sample.rows.addScaledMeans(s.ByRow, a.order, s.Rows-1)
		s.ByCol = s.ByRow
	}
	progress.Report(ctx, 1)
	return s, nil
}

// excludeDiagonal subtracts the diagonal's exactly summed terms from s, and sets its Trace.
func (p expandedPair) excludeDiagonal(s *Sums) {
	var terms float64
	for position, row := range p.a.order {
		q, w := p.base+2*p.a.offsets[position], p.a.squaredNorms[position]/float64(p.a.rows.Dims)
		s.ByRow[row] -= q * q * (q + 3*w)
		terms += q*q*(q+3*w) + 3*p.base*w*w
		s.Trace += (q + w) * (q + w) * (q + w)
	}
	s.Total -= terms
}
