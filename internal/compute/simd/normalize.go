package simd

// normalizeStep divides the number of words of NormalizeZerosAndCheckRange.
const normalizeStep = 8

// NormalizeZerosAndCheckRange replaces −0 by 0, and reports whether every magnitude is at most maxAbs.
// It writes only if there is a −0, so that the pages of a mapped file stay shared. A word packs one float64 or two
// float32. signs and ones have the highest and the lowest bit of each float set, and maxAbs is packed likewise.
func (s *Implementation) NormalizeZerosAndCheckRange(words []uint64, signs, ones, maxAbs uint64) bool {
	if len(words) == 0 || len(words)%normalizeStep != 0 {
		panic("simd: the number of words is not a multiple of normalizeStep")
	}
	// Magnitudes order as their bits do, with infinities and NaN on top, so adding
	// the headroom carries into the sign bit of just those that exceed maxAbs.
	magnitudes := signs - ones
	return s.normalizeZeros(words, magnitudes, magnitudes-maxAbs)&signs == 0
}

func normalizeZerosGo(words []uint64, magnitudes, headroom uint64) (carries uint64) {
	for i, word := range words {
		size := word & magnitudes
		carries |= size + headroom
		// Likewise, this sum has the sign bit of all but zeros.
		if normalized := word & (size + magnitudes | magnitudes); normalized != word {
			words[i] = normalized
		}
	}
	return carries
}
