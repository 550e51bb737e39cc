package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
)

func (s isa) conversions() {
	s.function("toFloat64", "func(dst []float64, x *float32)")
	dst, remaining, x := base("dst"), length("dst"), arg("x")
	loop("step", remaining, s.doubles(), func() {
		VCVTPS2PD(at(x, 0), s.v(0))
		VMOVUPD(s.v(0), at(dst, 0))
		advance(x, s.width/2)
		advance(dst, s.width)
	})
	ret()

	s.function("toFloat32", "func(dst []float32, x *float64) (exact int)")
	dst, remaining, x = base("dst"), length("dst"), arg("x")
	done := GP64()
	XORQ(done, done)
	loop("step", remaining, s.doubles(), func() {
		value := at(x, 0).Idx(done, 8)
		s.narrow(value, 0)
		VMOVUPS(s.half(0), at(dst, 0).Idx(done, 4))
		VCVTPS2PD(s.half(0), s.v(0))
		changed := s.compare(VCMPPD, VMOVMSKPD, notEqual, 0, value)
		TESTL(changed, changed)
		JNZ(LabelRef("end"))
		advance(done, s.doubles())
	})
	Label("end")
	Store(done, Return("exact"))
	ret()
}

// transposePairs transposes four pairs of int16 from each of eight rows at a time.
func (s isa) transposePairs() {
	ymm := func(n int) Op { return vector(n, 32) }
	s.function("transposePairs", "func(panel *[2]int16, cols int, rows *[2]int16, stride, depth int)")
	panel, cols, rows, stride, remaining := arg("panel"), arg("cols"), arg("rows"), arg("stride"), arg("depth")
	SHLQ(U8(2), cols)
	SHLQ(U8(2), stride)
	loop("step", remaining, 4, func() {
		row := clone(rows)
		for n := range 4 {
			VMOVUPS(at(row, 0), xmm(n))
			VINSERTF128(U8(1), at(row, 0).Idx(stride, 4), ymm(n), ymm(n))
			ADDQ(stride, row)
		}
		for n := 0; n < 4; n += 2 {
			VUNPCKLPS(ymm(n+1), ymm(n), ymm(4+n))
			VUNPCKHPS(ymm(n+1), ymm(n), ymm(5+n))
		}
		for k, merge := range []func(...Op){VUNPCKLPD, VUNPCKHPD, VUNPCKLPD, VUNPCKHPD} {
			merge(ymm(6+k/2), ymm(4+k/2), ymm(0))
			VMOVUPS(ymm(0), at(panel, 0))
			ADDQ(cols, panel)
		}
		advance(rows, 16)
	})
	ret()
}
