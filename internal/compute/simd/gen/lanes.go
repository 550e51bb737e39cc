package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
)

// float32SortLanes is simd.Float32SortLanes.
const float32SortLanes = sortRowBytes / 4

// narrow rounds a vector of float64 into the lower half of register n.
func (s isa) narrow(source Op, n int) {
	if s.isAVX512() {
		VCVTPD2PS(source, s.half(n))
	} else {
		VCVTPD2PSY(source, s.half(n))
	}
}

func (s isa) roundLanes() {
	s.function("roundLanes", "func(dst []float32, src *float64, stride int)")
	dst, remaining, src, stride := base("dst"), length("dst"), arg("src"), byteStride("stride")
	loop("row", remaining, float32SortLanes, func() {
		for offset := 0; offset < 8*float32SortLanes; offset += s.width {
			s.narrow(at(src, offset), 0)
			VMOVUPS(s.half(0), at(dst, offset/2))
		}
		advance(dst, sortRowBytes)
		ADDQ(stride, src)
	})
	ret()
}

// sumSquaredDifferences reads pairs as simd.RowPair.
func (s isa) sumSquaredDifferences() {
	const weight, difference, product, pairBytes = 4, 5, 6, 16
	s.function("sumSquaredDifferences", "func(sums *float64, x, y []float32, pairs *byte, count int)")
	x, y, pair, remaining, vectors := base("x"), base("y"), arg("pairs"), arg("count"), float32SortLanes/s.doubles()
	s.zero(0, vectors)
	loop("pair", remaining, 1, func() {
		offsetX, offsetY := GP64(), GP64()
		MOVLQSX(at(pair, 0), offsetX)
		MOVLQSX(at(pair, 4), offsetY)
		IMUL3Q(U32(sortRowBytes), offsetX, offsetX)
		IMUL3Q(U32(sortRowBytes), offsetY, offsetY)
		VBROADCASTSD(at(pair, 8), s.v(weight))
		for n := range vectors {
			VMOVUPS(at(x, n*s.width/2).Idx(offsetX, 1), s.half(difference))
			VSUBPS(at(y, n*s.width/2).Idx(offsetY, 1), s.half(difference), s.half(difference))
			VCVTPS2PD(s.half(difference), s.v(difference))
			VMULPD(s.v(weight), s.v(difference), s.v(product))
			VFMADD231PD(s.v(difference), s.v(product), s.v(n))
		}
		advance(pair, pairBytes)
	})
	sums := arg("sums")
	for n := range vectors {
		VMOVUPD(s.v(n), at(sums, n*s.width))
	}
	ret()
}
