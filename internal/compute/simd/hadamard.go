package simd

// HadamardLanes is the number of vectors that Hadamard transforms side by side.
const HadamardLanes = algebraStep

// Hadamard multiplies element k of each vector by diagonal[k], and applies the unscaled Walsh–Hadamard transform, in
// place. Element k of vector j is x[k×HadamardLanes + j]. The vectors' length is a power of two, and at least 8.
func (s *Implementation) Hadamard(x, diagonal []float64) {
	length := len(diagonal)
	if length < 8 || length&(length-1) != 0 || len(x) != length*HadamardLanes {
		panic("simd: len(diagonal) is not a power of two from 8, or len(x) does not match it")
	}
	// Parts of up to maxCachedLength elements are finished in L1 cache.
	const maxCachedLength = 256
	span := len(x) / 8
	if length > maxCachedLength {
		for part := range 8 {
			s.Hadamard(x[part*span:][:span], diagonal[part*length/8:][:length/8])
		}
	} else {
		s.algebra.butterflies8(x, HadamardLanes, &diagonal[0])
		span = 8 * HadamardLanes
	}
	for ; 8*span <= len(x); span *= 8 {
		s.algebra.butterflies8(x, span, nil)
	}
	for ; span < len(x); span *= 2 {
		s.algebra.butterflies(x, span)
	}
}

func butterfliesGo(x []float64, span int) {
	for ; len(x) > 0; x = x[2*span:] {
		for j, b := range x[span : 2*span] {
			x[j], x[span+j] = x[j]+b, x[j]-b
		}
	}
}

// composeButterflies8 returns the reference implementation of three stages of butterflies. diagonal, unless nil, scales
// the elements first, and requires a span of HadamardLanes.
func composeButterflies8(butterflies func(x []float64, span int)) func(x []float64, span int, diagonal *float64) {
	return func(x []float64, span int, diagonal *float64) {
		if diagonal != nil {
			for k, scale := range sliceAt(diagonal, 0, len(x)/HadamardLanes) {
				v := (*[HadamardLanes]float64)(x[k*HadamardLanes:])
				v[0], v[1], v[2], v[3] = v[0]*scale, v[1]*scale, v[2]*scale, v[3]*scale
				v[4], v[5], v[6], v[7] = v[4]*scale, v[5]*scale, v[6]*scale, v[7]*scale
			}
		}
		butterflies(x, span)
		butterflies(x, 2*span)
		butterflies(x, 4*span)
	}
}
