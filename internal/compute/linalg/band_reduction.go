package linalg

import (
	"context"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

const (
	// A task updates trailingRowsPerTask rows of the trailing matrix, trailingBlockCols columns at a time, so that its
	// operands stay in L2 cache.
	trailingRowsPerTask, trailingBlockCols = 4 * simd.RowStep, 8 * simd.ColStep
	rhsVectorsPerTask                      = 2 * simd.RowStep
	// Below minParallelOrder, a pass over the trailing matrix is too short to be split.
	minParallelOrder = 192
)

// bandReduction processes panels of bandWidth rows. The product of a panel's reflectors I − vvᵀ is I − VᵀTV, and
// updates the trailing matrix S by VᵀW + WᵀV, where W = ½ T Y Vᵀ Tᵀ V − TY and Y = VS. The update is deferred to the
// next panel, so that one pass over S applies it and computes the next Y.
type bandReduction struct {
	// a stores both triangles, zero-padded to whole tiles.
	a    blas64.General
	size int
	v, t blas64.General
	// vy holds Vᵀ beside Yᵀ, and vw holds Vᵀ beside Wᵀ. Both have the rows of a.
	vy, vw blas64.General
	// wvPanels holds W above V, and vPanels holds Vᵀ, both packed for the micro-kernel.
	wvPanels, vPanels []float64
	// partialYV holds each task's share of YVᵀ.
	partialYV []blas64.General
	// rhs holds one right-hand side x per row. rhsWeights holds −TVx, the weights of V in its deferred update.
	rhs, rhsWeights blas64.General
}

func newBandReduction(ctx context.Context, a, rhs blas64.General) (*bandReduction, error) {
	const b = bandWidth
	size := simd.RoundUp(a.Rows, b)
	rows := size + simd.RowStep
	r := &bandReduction{
		a: newPaddedMatrix(rows, size), size: size, v: newPaddedMatrix(b, size), t: NewMatrix(b, b),
		vy: newPaddedMatrix(rows, 2*b), vw: newPaddedMatrix(rows, 2*b),
		wvPanels: make([]float64, 2*b*size), vPanels: make([]float64, b*size),
		rhs:        newPaddedMatrix(simd.RoundUp(rhs.Cols, simd.RowStep), size),
		rhsWeights: NewMatrix(simd.RoundUp(rhs.Cols, simd.RowStep), b),
	}
	for range (size + trailingRowsPerTask - 1) / trailingRowsPerTask {
		r.partialYV = append(r.partialYV, NewMatrix(b, b))
	}
	return r, parallel.ForRanges(ctx, a.Rows, b, func(from, to int) error {
		transposeInto(View(r.rhs, 0, from, rhs.Cols, to-from), View(rhs, from, 0, to-from, rhs.Cols))
		simd.Best().Transpose(r.a.Data[from*r.a.Stride:], r.a.Stride, a.Data[from:], a.Stride, to, to-from)
		for i := from; i < to; i++ {
			copy(Row(r.a, i)[i:], Row(a, i)[i:])
			for j := from; j < i; j++ {
				Row(r.a, i)[j] = Row(a, j)[i]
			}
		}
		return nil
	})
}

// copyRHS writes the right-hand sides to the columns of rhs.
func (r *bandReduction) copyRHS(ctx context.Context, rhs blas64.General) error {
	return parallel.ForRanges(ctx, rhs.Rows, 8*bandWidth, func(from, to int) error {
		transposeInto(View(rhs, from, 0, to-from, rhs.Cols), View(r.rhs, 0, from, rhs.Cols, to-from))
		return nil
	})
}

func (r *bandReduction) reducePanel(ctx context.Context, from int) error {
	const b = bandWidth
	trailing := from + b
	trailingSize := r.size - trailing
	if from > 0 {
		// The panel is not a whole number of tiles, so it is updated by a copy whose padding rows are zero.
		panelRows := View(r.vy, 0, 0, simd.RoundUp(b, simd.RowStep), 2*b)
		clear(panelRows.Data[:panelRows.Rows*panelRows.Stride])
		copyMatrix(panelRows, View(r.vw, from, 0, b, 2*b))
		r.applyDeferredUpdate(panelRows, from, from, r.size)
	}
	if trailingSize > 0 {
		r.factorPanel(from)
	}
	rhsTasks := (r.rhs.Rows + rhsVectorsPerTask - 1) / rhsVectorsPerTask
	rowTasks, isLarge := (trailingSize+trailingRowsPerTask-1)/trailingRowsPerTask, trailingSize >= minParallelOrder
	if err := runTasks(ctx, rhsTasks+rowTasks, isLarge, func(task int) {
		if task < rhsTasks {
			r.multiplyRHS(from, task*rhsVectorsPerTask)
		} else {
			r.multiplyTrailingRows(trailing, task-rhsTasks)
		}
	}); err != nil || trailingSize == 0 {
		return err
	}
	coefficients := r.packCoefficients(sumShards(r.partialYV[:rowTasks]))
	return runTasks(ctx, (trailingSize+blockRows-1)/blockRows, isLarge, func(task int) {
		row := trailing + task*blockRows
		r.prepareUpdate(coefficients, row, min(r.size, row+blockRows))
	})
}

// applyDeferredUpdate updates vw.Rows rows of the trailing matrix from row on, in the columns [from, to).
func (r *bandReduction) applyDeferredUpdate(vw blas64.General, row, from, to int) {
	simd.Best().Float64Tile.Multiply(r.a.Data[row*r.a.Stride+from:], r.a.Stride, vw.Data, vw.Stride, vw.Rows,
		r.wvPanels[from*vw.Cols:], to-from, vw.Cols, true)
}

// factorPanel reduces the panel at row from to band form, and computes V and T.
func (r *bandReduction) factorPanel(from int) {
	const b = bandWidth
	kernels, trailing := simd.Best(), from+b
	panel, v := View(r.a, from, trailing, b, r.size-trailing), View(r.v, 0, trailing, b, r.size-trailing)
	copyMatrix(v, panel)
	weight := make([]float64, 1)
	for i := range b {
		row := Row(v, i)
		copy(Row(panel, i), row[:i])
		clear(row[:i])
		Row(panel, i)[i] = generateReflector(row[i:])
		for j := i + 1; j < b; j++ {
			weight[0] = -dot(Row(v, j), row)
			kernels.GemvT(Row(v, j), row, 0, weight)
		}
		// Row i of T is eᵢ − Σ (vᵢ·vₚ) Tₚ over the earlier reflectors p.
		t := Row(r.t, i)
		clear(t)
		t[i] = 1
		for p := range i {
			floats.AddScaled(t[:p+1], -dot(row, Row(v, p)), Row(r.t, p)[:p+1])
		}
	}
	width := kernels.Float64Tile.Cols
	for i := 0; i < b; i += width {
		kernels.Transpose(r.vPanels[i*r.size+trailing*width:], width, v.Data[i*v.Stride:], v.Stride, width, v.Cols)
	}
}

// multiplyTrailingRows applies the deferred update to one task's rows of S, and computes their rows of vy.
func (r *bandReduction) multiplyTrailingRows(trailing, task int) {
	const b = bandWidth
	tile, row := &simd.Best().Float64Tile, trailing+task*trailingRowsPerTask
	rows := min(trailingRowsPerTask, r.size-row)
	paddedRows, vy := simd.RoundUp(rows, simd.RowStep), View(r.vy, row, 0, rows, 2*b)
	for from := trailing; from < r.size; from += trailingBlockCols {
		to := min(r.size, from+trailingBlockCols)
		if trailing > b {
			r.applyDeferredUpdate(View(r.vw, row, 0, paddedRows, 2*b), row, from, to)
		}
		for col := 0; col < b; col += tile.Cols {
			tile.Multiply(vy.Data[b+col:], vy.Stride, r.a.Data[row*r.a.Stride+from:], r.a.Stride, paddedRows,
				r.vPanels[col*r.size+from*tile.Cols:], tile.Cols, to-from, from > trailing)
		}
	}
	simd.Best().Transpose(vy.Data, vy.Stride, r.v.Data[row:], r.v.Stride, b, rows)
	SerialGemm(blas.Trans, blas.NoTrans, 1, View(vy, 0, b, rows, b), View(vy, 0, 0, rows, b), 0, r.partialYV[task])
}

// packCoefficients returns ½ T yv Tᵀ beside −T, packed for the micro-kernel. Its product with V above Y is W.
func (r *bandReduction) packCoefficients(yv blas64.General) *PackedMatrix {
	const b = bandWidth
	product, coefficients, packed := NewMatrix(b, b), NewMatrix(b, 2*b), NewPackedMatrix(b, 2*b)
	SerialGemm(blas.NoTrans, blas.NoTrans, 0.5, r.t, yv, 0, product)
	SerialGemm(blas.NoTrans, blas.Trans, 1, product, r.t, 0, View(coefficients, 0, 0, b, b))
	for i := range b {
		floats.ScaleTo(Row(coefficients, i)[b:], -1, Row(r.t, i))
		packed.SetRow(i, Row(coefficients, i))
	}
	return packed
}

// prepareUpdate computes the rows [from, to) of vw, and those columns of wvPanels.
func (r *bandReduction) prepareUpdate(coefficients *PackedMatrix, from, to int) {
	const b = bandWidth
	kernels, vw := simd.Best(), View(r.vw, from, 0, to-from, 2*b)
	copyMatrix(vw, View(r.vy, from, 0, vw.Rows, b))
	coefficients.MultiplyTransposed(View(vw, 0, b, vw.Rows, b), View(r.vy, from, 0, vw.Rows, 2*b))
	for i, width := 0, kernels.Float64Tile.Cols; i < vw.Rows; i += width {
		panel := r.wvPanels[(from+i)*2*b:]
		kernels.Transpose(panel, width, vw.Data[i*vw.Stride+b:], vw.Stride, width, b)
		kernels.Transpose(panel[b*width:], width, vw.Data[i*vw.Stride:], vw.Stride, width, b)
	}
}

// multiplyRHS applies the deferred update to one task's right-hand sides, and computes their weights for the panel at
// row from.
func (r *bandReduction) multiplyRHS(from, first int) {
	const b = bandWidth
	tile, count, trailing := &simd.Best().Float64Tile, min(rhsVectorsPerTask, r.rhs.Rows-first), from+b
	x, weights := View(r.rhs, first, 0, count, r.size), View(r.rhsWeights, first, 0, count, b)
	for col := from; col < r.size && from > 0; col += tile.Cols {
		panel := r.wvPanels[col*2*b+b*tile.Cols:]
		tile.Multiply(x.Data[col:], x.Stride, weights.Data, b, count, panel, tile.Cols, b, true)
	}
	if trailing == r.size {
		return
	}
	projections := NewMatrix(count, b)
	for col := 0; col < b; col += tile.Cols {
		tile.Multiply(projections.Data[col:], b, x.Data[trailing:], x.Stride, count,
			r.vPanels[col*r.size+trailing*tile.Cols:], tile.Cols, r.size-trailing, false)
	}
	SerialGemm(blas.NoTrans, blas.Trans, -1, projections, r.t, 0, weights)
}
