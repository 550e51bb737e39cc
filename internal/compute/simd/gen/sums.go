package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// sumsStep is the number of values that these kernels take at a time.
const sumsStep = 8

// cursor addresses the element that a loop has reached, in an array whose elements have so many bytes.
type cursor func(array reg.Register, bytes int) Mem

// wideVectors is the number of vectors in one iteration of an unrolled loop.
const wideVectors = 4

// alongVectors runs body on wideVectors vectors of the named slice at a time, and then on sumsStep values at a time.
func (s isa) alongVectors(slice string, body func(vectors []cursor)) {
	remaining, index := length(slice), GP64()
	XORQ(index, index)
	for i, name := range []string{"wide", "narrow"} {
		step := []int{wideVectors * s.doubles(), sumsStep}[i]
		vectors := make([]cursor, step/s.doubles())
		for part := range vectors {
			vectors[part] = func(array reg.Register, bytes int) Mem {
				return at(array, part*s.doubles()*bytes).Idx(index, uint8(bytes))
			}
		}
		Label(name)
		CMPQ(remaining, U8(step))
		JL(LabelRef(name + "Done"))
		body(vectors)
		ADDQ(U8(step), index)
		SUBQ(U8(step), remaining)
		JMP(LabelRef(name))
		Label(name + "Done")
	}
}

// along runs body for each vector of the named slice. part alternates between 0 and 1, to select an accumulator.
func (s isa) along(slice string, body func(here cursor, part int)) {
	s.alongVectors(slice, func(vectors []cursor) {
		for part, here := range vectors {
			body(here, part%2)
		}
	})
}

func (s isa) sums() {
	s.dequantize()
	s.cube()
	s.expSum()
	s.accumulateMoments()
	s.addSigned()
	s.affine()
	s.addWeightedResiduals()
	s.extendRanges()
}

func (s isa) dequantize() {
	const scale, term, product, value = 0, 1, 2, 3
	s.function("dequantize", "func(dst []float64, dots *int32, scales, terms *float64, scale, term float64)")
	dst, dots, scales, terms := base("dst"), arg("dots"), arg("scales"), arg("terms")
	s.broadcast("scale", scale)
	s.broadcast("term", term)
	s.along("dst", func(here cursor, _ int) {
		VCVTDQ2PD(here(dots, 4), s.v(product))
		VMULPD(here(scales, 8), s.v(product), s.v(product))
		VADDPD(here(terms, 8), s.v(term), s.v(value))
		VFMADD231PD(s.v(scale), s.v(product), s.v(value))
		VMOVUPD(s.v(value), here(dst, 8))
	})
	ret()
}

func (s isa) cube() {
	const value, power = 0, 1
	s.function("cube", "func(x []float64)")
	x := base("x")
	s.along("x", func(here cursor, _ int) {
		VMOVUPD(here(x, 8), s.v(value))
		VMULPD(s.v(value), s.v(value), s.v(power))
		VMULPD(s.v(value), s.v(power), s.v(power))
		VMOVUPD(s.v(power), here(x, 8))
	})
	ret()
}

// expSumDegree is that of simd.expSumTable's polynomial.
const expSumDegree = 7

// expSum evaluates 2^n times a polynomial in the fractional part of the exponent.
func (s isa) expSum() {
	const sum, from, rate, floor, firstTemporary = 0, 1, 2, 3, 4
	s.function("expSum", "func(x []float64, from, rate, floor float64, table *float64) (sum float64)")
	x, table := base("x"), arg("table")
	s.zero(sum, 1)
	s.broadcast("from", from)
	s.broadcast("rate", rate)
	s.broadcast("floor", floor)
	magic := at(table, 64*(expSumDegree+1))
	s.alongVectors("x", func(vectors []cursor) {
		// Each step is issued for all vectors before the next, which hides the latency of the chain.
		interleave := func(step func(here Mem, gap, power, series Op)) {
			for part, here := range vectors {
				n := firstTemporary + 3*part
				step(here(x, 8), s.v(n), s.v(n+1), s.v(n+2))
			}
		}
		interleave(func(here Mem, gap, power, _ Op) {
			VSUBPD(here, s.v(from), gap)
			VMAXPD(s.v(floor), gap, gap)
			// Adding the magic number rounds to n and leaves n's biased exponent in the low bits.
			VMOVUPD(magic, power)
			VFMADD231PD(s.v(rate), gap, power)
		})
		interleave(func(_ Mem, gap, power, series Op) {
			VSUBPD(magic, power, series)
			VPSLLQ(U8(52), power, power)
			VFMSUB213PD(series, s.v(rate), gap)
			VMOVUPD(at(table, 64*expSumDegree), series)
		})
		for term := expSumDegree - 1; term >= 0; term-- {
			interleave(func(_ Mem, gap, _, series Op) { VFMADD213PD(at(table, 64*term), gap, series) })
		}
		interleave(func(here Mem, _, power, series Op) {
			VMULPD(power, series, series)
			VMOVUPD(series, here)
			VADDPD(series, s.v(sum), s.v(sum))
		})
	})
	s.result("sum", sum, firstTemporary, VADDPD)
	ret()
}

func (s isa) accumulateMoments() {
	const sum, squares, value = 0, 2, 4 // The first two are pairs.
	s.function("accumulateMoments", "func(totals []float64, x *float64) (sum, squares float64)")
	totals, x := base("totals"), arg("x")
	s.zero(0, 4)
	s.along("totals", func(here cursor, part int) {
		VMOVUPD(here(x, 8), s.v(value))
		VADDPD(s.v(value), s.v(sum+part), s.v(sum+part))
		VFMADD231PD(s.v(value), s.v(value), s.v(squares+part))
		VADDPD(here(totals, 8), s.v(value), s.v(value))
		VMOVUPD(s.v(value), here(totals, 8))
	})
	VADDPD(s.v(sum+1), s.v(sum), s.v(sum))
	VADDPD(s.v(squares+1), s.v(squares), s.v(squares))
	s.result("sum", sum, value, VADDPD)
	s.result("squares", squares, value, VADDPD)
	ret()
}

func (s isa) addSigned() {
	const scale, sign, value = 0, 1, 2
	s.function("addSigned", "func(totals []float64, dots *int32, signs *int8, scale float64)")
	totals, dots, signs := base("totals"), arg("dots"), arg("signs")
	s.broadcast("scale", scale)
	s.along("totals", func(here cursor, _ int) {
		VPMOVSXBD(here(signs, 1), s.half(sign))
		VMOVDQU(here(dots, 4), s.half(value))
		VPSIGND(s.half(sign), s.half(value), s.half(value))
		VCVTDQ2PD(s.half(value), s.v(value))
		VFMADD213PD(here(totals, 8), s.v(scale), s.v(value))
		VMOVUPD(s.v(value), here(totals, 8))
	})
	ret()
}

func (s isa) affine() {
	const minimum, value, slope = 0, 2, 3 // The first is a pair.
	s.function("affine", "func(dst []float64, x, slopes, terms *float64) (minimum float64)")
	dst, x, slopes, terms := base("dst"), arg("x"), arg("slopes"), arg("terms")
	evaluate := func(here cursor) {
		VMOVUPD(here(x, 8), s.v(value))
		VMOVUPD(here(slopes, 8), s.v(slope))
		VFMADD213PD(here(terms, 8), s.v(slope), s.v(value))
	}
	evaluate(func(array reg.Register, _ int) Mem { return at(array, 0) })
	VMOVUPD(s.v(value), s.v(minimum))
	VMOVUPD(s.v(value), s.v(minimum+1))
	s.along("dst", func(here cursor, part int) {
		evaluate(here)
		VMOVUPD(s.v(value), here(dst, 8))
		VMINPD(s.v(value), s.v(minimum+part), s.v(minimum+part))
	})
	VMINPD(s.v(minimum+1), s.v(minimum), s.v(minimum))
	s.result("minimum", minimum, value, VMINPD)
	ret()
}

func (s isa) extendRanges() {
	const value, bound = 0, 1
	s.function("extendRanges", "func(x []float64, low, high *float64)")
	x, low, high := base("x"), arg("low"), arg("high")
	s.along("x", func(here cursor, _ int) {
		VMOVUPD(here(x, 8), s.v(value))
		VMINPD(here(low, 8), s.v(value), s.v(bound))
		VMOVUPD(s.v(bound), here(low, 8))
		VMAXPD(here(high, 8), s.v(value), s.v(bound))
		VMOVUPD(s.v(bound), here(high, 8))
	})
	ret()
}

func (s isa) addWeightedResiduals() {
	const weight, share, value = 0, 1, 2
	s.function("addWeightedResiduals", "func(totals []float64, weights, x, terms *float64, weight float64)")
	totals, weights, x, terms := base("totals"), arg("weights"), arg("x"), arg("terms")
	s.broadcast("weight", weight)
	s.along("totals", func(here cursor, _ int) {
		VMULPD(here(weights, 8), s.v(weight), s.v(share))
		VMOVUPD(here(x, 8), s.v(value))
		VSUBPD(here(terms, 8), s.v(value), s.v(value))
		VFMADD213PD(here(totals, 8), s.v(share), s.v(value))
		VMOVUPD(s.v(value), here(totals, 8))
	})
	ret()
}
