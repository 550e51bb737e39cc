package gram

import (
	"context"
	"slices"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
)

const (
	// MinFloat32Dims is the dimension from which float32 products are faster than float64 ones.
	MinFloat32Dims = 40
	// A squared distance below about minFloat32Fraction × (‖x‖² + ‖y‖²) is recomputed in float64.
	minFloat32Fraction = 1.0 / 8
)

// float32Rows holds the centered rows of an operand, and their exact squared norms.
type float32Rows struct {
	linalg.Float32Panels
	squaredNorms []float64
}

// EstimateFloat32Memory returns an upper bound in bytes for RoundToFloat32.
func EstimateFloat32Memory(rows, dims int) int64 {
	return linalg.EstimateFloat32PanelsMemory(rows, dims) + 8*int64(rows)
}

// RoundToFloat32 returns an operand whose dot products are twice as fast as in float64, or nil if they are outside the
// range of float32. The kernel must be a function of the distance. A squared distance has a relative error of about
// 1e-7, or up to ten times that for rows that are close relative to their distance from center.
func (k Kernel) RoundToFloat32(ctx context.Context, rows Rows, center []float64) (*Operand, error) {
	rounded := &float32Rows{
		Float32Panels: linalg.NewFloat32Panels(rows.Len, rows.Dims), squaredNorms: make([]float64, rows.Len),
	}
	err := rounded.Pack(ctx, func(dst []float64, i int) { rounded.squaredNorms[i], _ = rows.subtract(dst, i, center) })
	isOutOfRange := func(squaredNorm float64) bool {
		return squaredNorm != 0 && squaredNorm < 1e-25 || squaredNorm > 1e30
	}
	if err != nil || slices.ContainsFunc(rounded.squaredNorms, isOutOfRange) {
		return nil, err
	}
	return &Operand{Rows: rows, kernel: k, rounded: rounded}, nil
}

// float32Multiplier computes squared distances as ‖x‖² + ‖y‖² − 2x·y, with only the dot product in float32.
type float32Multiplier struct {
	Matrix
	stride int
	// dotScales repeats the kernel's dotScale.
	dots, dotScales, rowBuffer []float64
}

func newFloat32Multiplier(matrix Matrix, width int) *float32Multiplier {
	stride := getTileStride(width)
	return &float32Multiplier{
		Matrix: matrix, stride: stride, dots: make([]float64, MaxTileRows*stride),
		dotScales: slices.Repeat([]float64{matrix.A.kernel.dotScale}, width),
		rowBuffer: make([]float64, 2*matrix.A.Dims),
	}
}

func (m *float32Multiplier) loadColumns(*Tile) {}

func (m *float32Multiplier) multiply(tile *Tile) {
	clear(m.dots)
	m.A.rounded.Slice(tile.FirstRow, tile.FirstRow+tile.Rows).
		AddProducts(m.dots, m.stride, m.B.rounded.Slice(tile.FirstCol, tile.FirstCol+tile.Cols))
}

func (m *float32Multiplier) computeArguments(tile *Tile, i, skip int) []float64 {
	row, col, values := tile.FirstRow+i, tile.FirstCol+skip, m.dots[i*m.stride:][skip:tile.Cols]
	squaredNorm, colSquaredNorms := m.A.rounded.squaredNorms[row], m.B.rounded.squaredNorms[col:]
	minimum := squaredNorm + simd.Best().Affine(values, values, m.dotScales, colSquaredNorms)
	simd.Best().GemvT(values, m.dotScales, 0, []float64{squaredNorm / m.dotScales[0]})
	if minimum < 2*minFloat32Fraction*squaredNorm {
		m.recomputeCancelled(values, row, col, squaredNorm, colSquaredNorms, minFloat32Fraction, m.rowBuffer)
	}
	return values
}
