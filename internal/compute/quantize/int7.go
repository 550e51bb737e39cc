package quantize

import (
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/simd"
)

// maxGroupNorm bounds the norm of a group's codes before rounding, which adds at most 4. 181² fits int16.
const maxGroupNorm = 177

// NewInt7Matrix returns a rows×dims matrix of 7-bit codes, for EncodeNearest. Its rows are in the layout of
// simd.EncodeInt7, and a row that is not encoded has scale 0 and unspecified products.
func NewInt7Matrix(kernels *simd.Implementation, rows, dims int) *Matrix {
	m := NewMatrix(kernels, rows, simd.Int7Depth(dims))
	m.tile = &kernels.Int7Tile
	return m
}

func (m *Matrix) encodeInt7(i int, x []float64, maxAbs float64) (codeSquares, errorSquares float64) {
	maxSquares := 0.0
	for segment := range slices.Chunk(x, simd.Int7SegmentSize) {
		for group := range slices.Chunk(segment, simd.RoundUp(len(segment), simd.Int7Step)/2) {
			_, squares := m.kernels.SumDeviations(group, 0)
			maxSquares = max(maxSquares, squares)
		}
	}
	factor := min(maxGroupNorm/math.Sqrt(maxSquares), simd.MaxInt7/maxAbs)
	m.Scales[i] = 1 / factor
	codes, index := make([]int16, simd.Int7SegmentSize), 0
	for segment := range slices.Chunk(x, simd.Int7SegmentSize) {
		squares, squaredError := m.kernels.Quantize(codes, segment, factor)
		clear(codes[len(segment):])
		simd.EncodeInt7(m.Row(i), index, codes[:simd.RoundUp(len(segment), simd.Int7Step)])
		codeSquares, errorSquares, index = codeSquares+squares, errorSquares+squaredError, index+1
	}
	return codeSquares, errorSquares
}
