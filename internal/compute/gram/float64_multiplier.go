package gram

import (
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
)

// float64Multiplier computes each kernel argument as one float64 dot product, of (x, rowTerm(x), 1) and (dotScale × y,
// 1, rowTerm(y)). It converts rows on demand, and keeps no copy of an operand.
type float64Multiplier struct {
	Matrix
	center                       []float64
	depth, stride, tileStride    int
	panels, rowBuffer, arguments []float64
	// rowSquaredNorms and colSquaredNorms belong to the centered rows and columns of the tile.
	rowSquaredNorms, colSquaredNorms []float64
}

func newFloat64Multiplier(matrix Matrix, width int, center []float64) *float64Multiplier {
	depth := matrix.A.Dims + 2
	// A stride of an odd number of cache lines avoids cache set conflicts between the rows of a tile.
	stride := simd.RoundUp(depth, 8) | 8
	return &float64Multiplier{
		Matrix: matrix, center: center, depth: depth, stride: stride, tileStride: getTileStride(width),
		arguments: make([]float64, MaxTileRows*getTileStride(width)),
		panels:    make([]float64, width*depth), rowBuffer: make([]float64, MaxTileRows*stride),
		rowSquaredNorms: make([]float64, MaxTileRows), colSquaredNorms: make([]float64, width),
	}
}

func (m *float64Multiplier) loadColumns(tile *Tile) {
	k, y := m.B.kernel, m.rowBuffer[:m.depth]
	for j := range tile.Cols {
		m.colSquaredNorms[j], _ = m.B.subtract(y, tile.FirstCol+j, m.center)
		floats.Scale(k.dotScale, y[:m.depth-2])
		y[m.depth-2], y[m.depth-1] = 1, k.rowTerm(m.colSquaredNorms[j])
		simd.Best().Float64Tile.Pack(m.panels, j, y)
	}
}

func (m *float64Multiplier) multiply(tile *Tile) {
	k := m.A.kernel
	for i := range tile.Rows {
		x := m.rowBuffer[i*m.stride:][:m.depth]
		m.rowSquaredNorms[i], _ = m.A.subtract(x, tile.FirstRow+i, m.center)
		x[m.depth-2], x[m.depth-1] = k.rowTerm(m.rowSquaredNorms[i]), 1
	}
	simd.Best().Float64Tile.Multiply(m.arguments, m.tileStride, m.rowBuffer, m.stride,
		simd.RoundUp(tile.Rows, simd.RowStep), m.panels, simd.RoundUp(tile.Cols, simd.ColStep), m.depth, false)
}

func (m *float64Multiplier) computeArguments(tile *Tile, i, skip int) []float64 {
	values, errorBound := m.arguments[i*m.tileStride:][skip:tile.Cols], linalg.ExpansionErrorBound(m.depth)
	// The distance of a pair cancels only if both rows have about the same norm.
	if m.A.kernel.isSensitiveTo(4 * errorBound * m.rowSquaredNorms[i]) {
		m.recomputeCancelled(values, tile.FirstRow+i, tile.FirstCol+skip, m.rowSquaredNorms[i],
			m.colSquaredNorms[skip:], 1e9*errorBound, m.rowBuffer)
	}
	return values
}

// recomputeCancelled applies linalg.RecomputeCancelled to the squared distances of a row, which start at col. buffer
// must hold two rows.
func (m Matrix) recomputeCancelled(
	distances []float64, row, col int, squaredNorm float64, colSquaredNorms []float64, minFraction float64,
	buffer []float64,
) {
	var x []float64
	linalg.RecomputeCancelled(distances, squaredNorm, colSquaredNorms, minFraction, func(j int) float64 {
		if x == nil {
			x = m.A.CopyRow(buffer, row)
		}
		squaredDistance, _ := m.B.subtract(buffer[len(x):], col+j, x)
		return squaredDistance
	})
}
