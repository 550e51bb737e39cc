package linalg

import (
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

// MaxPadding bounds the rows or columns that the types of this file add to a matrix, for memory estimates.
const MaxPadding = simd.ColStep

// PackedMatrix is a matrix X in the micro-kernel's layout. Iterative fits use it to avoid the packing that Gemm
// repeats for every product. Its products run on the calling goroutine.
type PackedMatrix struct {
	Rows, Cols int

	panels []float64
}

// NewPackedMatrix returns a zero matrix.
func NewPackedMatrix(rows, cols int) *PackedMatrix {
	tile := &simd.Best().Float64Tile
	size := simd.RoundUp(rows, tile.Cols) * cols
	// ProductSum.Add reads whole tiles, which may extend past the last panel.
	return &PackedMatrix{Rows: rows, Cols: cols, panels: make([]float64, size, size+tile.Rows*tile.Cols)}
}

// SetRow copies row, of length Cols, to row i.
func (x *PackedMatrix) SetRow(i int, row []float64) { simd.Best().Float64Tile.Pack(x.panels, i, row) }

// SumSquares returns the squared Frobenius norm.
func (x *PackedMatrix) SumSquares() float64 { return floats.Dot(x.panels, x.panels) }

// NewLeftOperand returns a contiguous zero matrix whose Data is padded as MultiplyTransposed requires. A view of its
// rows is also valid if it starts at a multiple of simd.RowStep.
func NewLeftOperand(rows, cols int) blas64.General {
	a := NewMatrix(simd.RoundUp(rows, simd.Best().Float64Tile.Rows), cols)
	a.Rows = rows
	return a
}

// NewProductBuffer returns a matrix that is padded to receive a MultiplyTransposed product of up to rows × cols.
func NewProductBuffer(rows, cols int) blas64.General {
	product := NewLeftOperand(rows, simd.RoundUp(cols, simd.Best().Float64Tile.Cols))
	product.Cols = cols
	return product
}

// MultiplyTransposed computes AXᵀ in buffer and returns a view of it. a must come from NewLeftOperand, and buffer
// from NewProductBuffer.
func (x *PackedMatrix) MultiplyTransposed(buffer, a blas64.General) blas64.General {
	tile := &simd.Best().Float64Tile
	tile.Multiply(buffer.Data, buffer.Stride, a.Data, a.Stride, simd.RoundUp(a.Rows, tile.Rows), x.panels,
		simd.RoundUp(x.Rows, tile.Cols), x.Cols, false)
	return View(buffer, 0, 0, a.Rows, x.Rows)
}

// ProductSum accumulates products A diag(weights) X. It reads X in packed form, so X is still in cache if
// MultiplyTransposed has just produced A.
type ProductSum struct {
	transposed blas64.General
	packedA    []float64
}

// NewProductSum returns a zero sum of rows × cols.
func NewProductSum(rows, cols int) ProductSum {
	transposed := NewProductBuffer(cols, rows)
	packedA := make([]float64, transposed.Stride*simd.Best().Float64Tile.Cols)
	return ProductSum{transposed: transposed, packedA: packedA}
}

// Add adds A diag(weights) X to the sum.
func (p ProductSum) Add(a blas64.General, weights []float64, x *PackedMatrix) {
	tile, sum, panels := &simd.Best().Float64Tile, p.transposed, x.panels[:cap(x.panels)]
	for from := 0; from < x.Rows; from += tile.Cols {
		depth := min(tile.Cols, x.Rows-from)
		for i := range a.Rows {
			lane := i % tile.Cols
			panel, row := p.packedA[(i-lane)*depth+lane:], a.Data[i*a.Stride+from:][:depth]
			for k, weight := range weights[from:][:depth] {
				panel[k*tile.Cols] = row[k] * weight
			}
		}
		tile.Multiply(sum.Data, sum.Stride, panels[from*x.Cols:], tile.Cols, simd.RoundUp(sum.Rows, tile.Rows),
			p.packedA, sum.Stride, depth, true)
	}
}

// CopyTo writes the sum to dst.
func (p ProductSum) CopyTo(dst blas64.General) {
	for i := range p.transposed.Cols {
		for j := range p.transposed.Rows {
			dst.Data[i*dst.Stride+j] = p.transposed.Data[j*p.transposed.Stride+i]
		}
	}
}
