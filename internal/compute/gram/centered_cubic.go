package gram

import (
	"context"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

const centeredBlockRows = 64

// CenteredCubic is k(x, y) − k(x, c) − k(c, y) + k(c, c) for CubicKernel k and a center c. Terms that depend on
// one row only cancel in the discrepancy and its variance. Far from the origin they are so large that float64 loses
// the remainder, so they are removed algebraically.
type CenteredCubic struct {
	center []float64
	// base is c·c/d + 1.
	base float64
}

// NewCenteredCubic centers on a typical row of matrix. isNeeded is false if the plain kernel is accurate.
func NewCenteredCubic(matrix *dataset.Matrix) (kernel CenteredCubic, isNeeded bool) {
	// At an offset of 30 times the spread, the variance of the plain kernel loses six digits.
	const sampleSize, maxSquaredOffsetRatio = 15, 1e3
	rows := AllRows(matrix)
	center, sample := rows.robustCenter(), rows.SubsampleStrided(sampleSize)
	squaredDistances, difference := make([]float64, sample.Len), make([]float64, matrix.Dims())
	for i := range squaredDistances {
		squaredDistances[i], _ = sample.subtract(difference, i, center)
	}
	squaredOffset := floats.Dot(center, center)
	kernel = CenteredCubic{center: center, base: squaredOffset/float64(matrix.Dims()) + 1}
	// With a base near 1, the kernel's values are too small for their rounding errors to matter.
	return kernel, kernel.base > 2 && squaredOffset > maxSquaredOffsetRatio*stats.Percentile(squaredDistances, 50)
}

// evaluate takes a = c·u/d, b = c·v/d and w = u·v/d, for the rows x = c + u and y = c + v.
func (k CenteredCubic) evaluate(a, b, w float64) float64 {
	s := k.base + a + b
	return w*(3*s*(s+w)+w*w) + 3*a*b*(k.base+s)
}

// centeredBlock holds consecutive rows minus the center, and their values of c·u/d.
type centeredBlock struct {
	rows        blas64.General
	projections [centeredBlockRows]float64
}

func (k CenteredCubic) loadBlock(block *centeredBlock, rows Rows, firstIndex int) blas64.General {
	view := linalg.View(block.rows, 0, 0, min(centeredBlockRows, rows.Len-firstIndex), rows.Dims)
	for i := range view.Rows {
		row := rows.CopyRow(linalg.Row(view, i), firstIndex+i)
		floats.Sub(row, k.center)
		block.projections[i] = floats.Dot(row, k.center) / float64(rows.Dims)
	}
	return view
}

// ComputeSums is Matrix.ComputeSums under the centered kernel. It visits each pair twice, once for each row.
func (k CenteredCubic) ComputeSums(ctx context.Context, m Matrix) (*Sums, error) {
	sums, sumSquares, err := k.computeRowSums(ctx, m)
	if err != nil {
		return nil, err
	}
	if sums.ByCol = sums.ByRow; m.A != m.B {
		transposed, _, err := k.computeRowSums(ctx, Matrix{A: m.B, B: m.A})
		if err != nil {
			return nil, err
		}
		sums.ByCol = transposed.ByRow
	}
	sums.ResidualVariance = sums.computeResidualVariance(sumSquares, m.A == m.B)
	progress.Report(ctx, 1)
	return sums, nil
}

// computeRowSums leaves out ByCol and ResidualVariance.
func (k CenteredCubic) computeRowSums(ctx context.Context, m Matrix) (sums *Sums, sumSquares float64, err error) {
	type scratch struct {
		left, right centeredBlock
		products    blas64.General
	}
	newScratch := func() *scratch {
		s := &scratch{products: linalg.NewMatrix(centeredBlockRows, centeredBlockRows)}
		s.left.rows = linalg.NewMatrix(min(centeredBlockRows, m.A.Len), m.A.Dims)
		s.right.rows = linalg.NewMatrix(min(centeredBlockRows, m.B.Len), m.B.Dims)
		return s
	}
	sums = &Sums{Rows: float64(m.A.Len), Cols: float64(m.B.Len), ByRow: make([]float64, m.A.Len)}
	blockCount := (m.A.Len + centeredBlockRows - 1) / centeredBlockRows
	squares, traces := make([]float64, blockCount), make([]float64, blockCount)
	err = parallel.ForWithScratch(ctx, blockCount, newScratch, func(s *scratch, blockIndex int) error {
		firstRow := blockIndex * centeredBlockRows
		residual := k.loadBlock(&s.left, m.A.Rows, firstRow)
		for firstColumn := 0; firstColumn < m.B.Len && ctx.Err() == nil; firstColumn += centeredBlockRows {
			right := k.loadBlock(&s.right, m.B.Rows, firstColumn)
			products := linalg.View(s.products, 0, 0, residual.Rows, right.Rows)
			linalg.SerialGemm(blas.NoTrans, blas.Trans, 1/float64(m.A.Dims), residual, right, 0, products)
			for i := range residual.Rows {
				for j, product := range linalg.Row(products, i) {
					value := k.evaluate(s.left.projections[i], s.right.projections[j], product)
					if m.A == m.B && firstRow+i == firstColumn+j {
						traces[blockIndex] += value
						continue
					}
					sums.ByRow[firstRow+i] += value
					squares[blockIndex] += value * value
				}
			}
		}
		return ctx.Err()
	})
	sums.Total, sums.Trace = floats.SumCompensated(sums.ByRow), floats.Sum(traces)
	return sums, floats.Sum(squares), err
}
