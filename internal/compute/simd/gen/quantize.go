package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
)

// source is a type of input, and how a vector of float64 is loaded from it.
type source struct {
	suffix, name string
	bytes        int
	load         func(...Op)
}

var sources = []source{
	{suffix: "32", name: "float32", bytes: 4, load: VCVTPS2PD},
	{suffix: "64", name: "float64", bytes: 8, load: VMOVUPD},
}

// quantizeStep is the number of values that these kernels take at a time.
const quantizeStep = 16

func (s isa) rounding() {
	for _, from := range sources {
		s.center(from)
	}
	s.quantize()
}

func (s isa) center(from source) {
	const norm, highest, lowest, value = 0, 2, 4, 6 // The first three are pairs.
	s.function("center"+from.suffix, "func(dst []float64, x *"+from.name+", center *float64) (squares, maxAbs float64)")
	dst, remaining, x, center := base("dst"), length("dst"), arg("x"), arg("center")
	s.zero(0, 6)
	loop("step", remaining, quantizeStep, func() {
		for part := range quantizeStep / s.doubles() {
			from.load(at(x, part*s.doubles()*from.bytes), s.v(value))
			VSUBPD(at(center, part*s.width), s.v(value), s.v(value))
			VMOVUPD(s.v(value), at(dst, part*s.width))
			VFMADD231PD(s.v(value), s.v(value), s.v(norm+part%2))
			VMAXPD(s.v(value), s.v(highest+part%2), s.v(highest+part%2))
			VMINPD(s.v(value), s.v(lowest+part%2), s.v(lowest+part%2))
		}
		advance(x, quantizeStep*from.bytes)
		advance(center, quantizeStep*8)
		advance(dst, quantizeStep*8)
	})
	VADDPD(s.v(norm+1), s.v(norm), s.v(norm))
	VMAXPD(s.v(highest+1), s.v(highest), s.v(highest))
	VMINPD(s.v(lowest+1), s.v(lowest), s.v(lowest))
	s.zero(value, 1)
	VSUBPD(s.v(lowest), s.v(value), s.v(value))
	VMAXPD(s.v(value), s.v(highest), s.v(highest))
	s.result("squares", norm, value, VADDPD)
	s.result("maxAbs", highest, value, VMAXPD)
	ret()
}

func (s isa) quantize() {
	const norm, squaredError, factor, value, whole, packed = 0, 2, 4, 5, 6, 7 // The first two are pairs.
	s.function("quantize", "func(dst []int16, x *float64, factor float64) (squares, squaredError float64)")
	dst, remaining, x := base("dst"), length("dst"), arg("x")
	s.broadcast("factor", factor)
	s.zero(0, 4)
	loop("step", remaining, quantizeStep, func() {
		for part := range quantizeStep / s.doubles() {
			VMULPD(at(x, part*s.width), s.v(factor), s.v(value))
			if s.isAVX512() {
				VCVTPD2DQ(s.v(value), s.half(packed))
				VPMOVDW(s.half(packed), at(dst, 16*part))
			} else {
				VCVTPD2DQY(s.v(value), s.half(packed))
				VPACKSSDW(xmm(packed), xmm(packed), xmm(whole))
				VMOVQ(xmm(whole), at(dst, 8*part))
			}
			VCVTDQ2PD(s.half(packed), s.v(whole))
			VSUBPD(s.v(whole), s.v(value), s.v(value))
			VFMADD231PD(s.v(whole), s.v(whole), s.v(norm+part%2))
			VFMADD231PD(s.v(value), s.v(value), s.v(squaredError+part%2))
		}
		advance(x, quantizeStep*8)
		advance(dst, quantizeStep*2)
	})
	VADDPD(s.v(norm+1), s.v(norm), s.v(norm))
	VADDPD(s.v(squaredError+1), s.v(squaredError), s.v(squaredError))
	s.result("squares", norm, value, VADDPD)
	s.result("squaredError", squaredError, value, VADDPD)
	ret()
}
