// Package quantize stores the rows of a matrix as int16 or 7-bit codes with one scale per row (scalar
// quantization), and computes the exact dot products of the codes.
package quantize

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// maxCodeNorm is below √2³¹, so the dot product of any two rows of codes fits in int32.
const maxCodeNorm = 46300

// Matrix approximates row i by Scales[i] × Row(i). Different rows may be encoded concurrently.
type Matrix struct {
	// Depth is the number of int16 in a row: for int16 codes, the dimension rounded up to an even number.
	Depth int
	// Codes is row-major with the given Stride, and zero-padded to a multiple of simd.RowStep rows.
	Codes  []int16
	Stride int
	Scales []float64

	kernels *simd.Implementation
	tile    *simd.Tile[int16, int32]
}

// RowStride returns the Stride of a Matrix of that dimension.
func RowStride(dims int) int {
	stride := simd.RoundUp(dims, simd.SparseDepthStep)
	if stride%512 == 0 {
		stride += 32 // Avoids cache set conflicts between the rows of a tile.
	}
	return stride
}

// NewMatrix returns a rows×dims zero matrix that computes with the given kernels.
func NewMatrix(kernels *simd.Implementation, rows, dims int) *Matrix {
	stride := RowStride(dims)
	return &Matrix{
		Depth: simd.RoundUp(dims, 2), Stride: stride, kernels: kernels, tile: &kernels.Int16Tile,
		Codes: hugepage.Make[int16](simd.RoundUp(rows, simd.RowStep) * stride), Scales: make([]float64, rows),
	}
}

// Row returns a view of the Depth codes of row i.
func (m *Matrix) Row(i int) []int16 { return m.Codes[i*m.Stride:][:m.Depth] }

// SelectRows returns a copy of the given rows.
func (m *Matrix) SelectRows(rows []int32) *Matrix {
	selected := NewMatrix(m.kernels, len(rows), m.Depth)
	selected.tile = m.tile
	for i, row := range rows {
		copy(selected.Row(i), m.Row(int(row)))
		selected.Scales[i] = m.Scales[row]
	}
	return selected
}

// EncodeNearest stores x as row i, rounded to nearest. It returns the squared norms of the codes and of the rounding
// error, both in code units. squaredNorm is ‖x‖², and maxAbs is max |xⱼ|, which must be positive.
func (m *Matrix) EncodeNearest(i int, x []float64, squaredNorm, maxAbs float64) (codeSquares, errorSquares float64) {
	if m.tile == &m.kernels.Int7Tile {
		return m.encodeInt7(i, x, maxAbs)
	}
	// Rounding changes each code by at most ½.
	factor := min((maxCodeNorm-math.Sqrt(float64(len(x)))/2)/math.Sqrt(squaredNorm), math.MaxInt16/maxAbs)
	m.Scales[i] = 1 / factor
	return m.kernels.Quantize(m.Row(i), x, factor)
}

// PackRows packs the rows [from, to) into panels, the right operand of MultiplyRows. panels must have a length of at
// least Depth × (to − from, rounded up to simd.ColStep).
func (m *Matrix) PackRows(panels []int16, from, to int) {
	m.tile.PackRows(panels, m.Codes[from*m.Stride:], m.Stride, to-from, m.Depth)
}

// PackAll returns all rows as newly allocated panels.
func (m *Matrix) PackAll() []int16 {
	panels := make([]int16, simd.RoundUp(len(m.Scales), simd.ColStep)*m.Depth)
	m.PackRows(panels, 0, len(m.Scales))
	return panels
}

// MultiplyRows sets dots[(i−from)×stride + j] to the dot product of the codes of row i and of packed vector j, for
// i in [from, to) and j < cols. It reads and writes whole tiles. So from must be a multiple of simd.RowStep, or m must
// have that many rows after to, and dots must be padded to multiples of simd.RowStep rows and simd.ColStep columns.
func (m *Matrix) MultiplyRows(dots []int32, stride, from, to int, panels []int16, cols int) {
	m.tile.Multiply(dots, stride, m.Codes[from*m.Stride:], m.Stride, simd.RoundUp(to-from, simd.RowStep),
		panels, simd.RoundUp(cols, simd.ColStep), m.Depth, false)
}

// ForEachProductBlock runs MultiplyRows on all rows, in blocks, and calls visit concurrently for each block.
func (m *Matrix) ForEachProductBlock(
	ctx context.Context, panels []int16, cols int, visit func(dots []int32, stride, from, to int),
) error {
	const blockRows = 8 * simd.RowStep
	rows, stride := len(m.Scales), simd.RoundUp(cols, simd.ColStep)
	newDots := func() []int32 { return make([]int32, blockRows*stride) }
	return parallel.ForWithScratch(ctx, (rows+blockRows-1)/blockRows, newDots, func(dots []int32, block int) error {
		from, to := block*blockRows, min(rows, (block+1)*blockRows)
		m.MultiplyRows(dots, stride, from, to, panels, cols)
		visit(dots, stride, from, to)
		return nil
	})
}
