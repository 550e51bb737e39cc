package simd

import "unsafe"

// convertStep is the number of values that these kernels take at a time.
const convertStep = 8

// ToFloat64 converts x into dst.
func (s *Implementation) ToFloat64(dst []float64, x []float32) {
	dst = dst[:len(x)]
	n := len(x) / convertStep * convertStep
	if n > 0 {
		s.toFloat64(dst[:n], &x[0])
	}
	if n < len(x) {
		toFloat64Go(dst[n:], &x[n])
	}
}

func toFloat64Go(dst []float64, x *float32) {
	for k, v := range unsafe.Slice(x, len(dst)) {
		dst[k] = float64(v)
	}
}

// ToFloat32 rounds x into dst, and counts the values before the first that this changes, or that is NaN.
func (s *Implementation) ToFloat32(dst []float32, x []float64) (exact int) {
	dst = dst[:len(x)]
	if n := len(x) / convertStep * convertStep; n > 0 {
		exact = s.toFloat32(dst[:n], &x[0])
	}
	if exact < len(x) {
		exact += toFloat32Go(dst[exact:], &x[exact])
	}
	return exact
}

// The assembly may stop a few values short.
func toFloat32Go(dst []float32, x *float64) (exact int) {
	for k, v := range unsafe.Slice(x, len(dst)) {
		if dst[k] = float32(v); float64(dst[k]) != v {
			return k
		}
	}
	return len(dst)
}
