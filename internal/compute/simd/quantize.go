package simd

import (
	"math"
	"unsafe"
)

// quantizeStep is the number of values that these kernels take at a time.
const quantizeStep = 16

// Center32 sets dst to x − center, and returns its squared norm and maximum absolute value.
func (s *Implementation) Center32(dst []float64, x []float32, center []float64) (squares, maxAbs float64) {
	return centerWith(s.center32, dst, x, center)
}

// Center64 is Center32 for float64. dst may alias x.
func (s *Implementation) Center64(dst, x, center []float64) (squares, maxAbs float64) {
	return centerWith(s.center64, dst, x, center)
}

func centerWith[T float32 | float64](
	loop func([]float64, *T, *float64) (float64, float64), dst []float64, x []T, center []float64,
) (squares, maxAbs float64) {
	dst, center = dst[:len(x)], center[:len(x)]
	n := len(x) / quantizeStep * quantizeStep
	if n > 0 {
		squares, maxAbs = loop(dst[:n], &x[0], &center[0])
	}
	if n < len(x) {
		tailSquares, tailMaxAbs := centerGo(dst[n:], &x[n], &center[n])
		return squares + tailSquares, max(maxAbs, tailMaxAbs)
	}
	return squares, maxAbs
}

func centerGo[T float32 | float64](dst []float64, x *T, center *float64) (squares, maxAbs float64) {
	centers := unsafe.Slice(center, len(dst))
	// Magnitudes order as their bits do, whose maximum takes no branch.
	var size uint64
	for k, v := range unsafe.Slice(x, len(dst)) {
		gap := float64(v) - centers[k]
		dst[k], squares, size = gap, squares+gap*gap, max(size, math.Float64bits(gap)<<1)
	}
	return squares, math.Float64frombits(size >> 1)
}

// Quantize sets dst to x × factor, rounded to the nearest integer, which must fit int16. It returns the squared norms
// of dst and of the rounding error.
func (s *Implementation) Quantize(dst []int16, x []float64, factor float64) (squares, squaredError float64) {
	dst = dst[:len(x)]
	n := len(x) / quantizeStep * quantizeStep
	if n > 0 {
		squares, squaredError = s.quantize(dst[:n], &x[0], factor)
	}
	if n < len(x) {
		tailSquares, tailError := quantizeGo(dst[n:], &x[n], factor)
		return squares + tailSquares, squaredError + tailError
	}
	return squares, squaredError
}

func quantizeGo(dst []int16, x *float64, factor float64) (squares, squaredError float64) {
	for k, v := range unsafe.Slice(x, len(dst)) {
		v = float64(v * factor)
		whole := math.RoundToEven(v)
		dst[k] = int16(whole)
		squares += whole * whole
		squaredError += (v - whole) * (v - whole)
	}
	return squares, squaredError
}
