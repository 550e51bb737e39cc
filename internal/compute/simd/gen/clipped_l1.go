package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// clippedL1Bytes is simd.ClippedL1Lanes uint16.
const clippedL1Bytes = 512

// clippedL1 keeps eight vectors of sums in registers, so AVX2 passes over the panel twice.
func (s isa) clippedL1() {
	const sumCount, value, limit, difference, minimum = 8, 8, 9, 10, 11
	s.function("clippedL1",
		"func(sums *[256]uint16, equalities, differences [][4]uint16, panel *uint16) (minimum uint16)")
	for offset := 0; offset < clippedL1Bytes; offset += sumCount * s.width {
		panel := arg("panel")
		forEachTerm := func(name string, add func(coordinates Mem, sum int)) {
			query, remaining, end := base(name), length(name), fmt.Sprint(name, "End", offset)
			TESTQ(remaining, remaining)
			JZ(LabelRef(end))
			loop(fmt.Sprint(name, offset), remaining, 1, func() {
				VPBROADCASTD(at(query, 0), s.v(value))
				VPBROADCASTD(at(query, 4), s.v(limit))
				for n := range sumCount {
					add(at(panel, offset+n*s.width), n)
				}
				advance(query, 8)
				advance(panel, clippedL1Bytes)
			})
			Label(end)
		}
		s.zero(0, sumCount)
		forEachTerm("equalities", func(coordinates Mem, sum int) {
			if s.isAVX512() {
				VPCMPW(notEqual, coordinates, s.v(value), reg.K1)
				VPADDW(s.v(limit), s.v(sum), reg.K1, s.v(sum))
				return
			}
			VPCMPEQW(coordinates, s.v(value), s.v(difference))
			VPANDN(s.v(limit), s.v(difference), s.v(difference))
			VPADDW(s.v(difference), s.v(sum), s.v(sum))
		})
		forEachTerm("differences", func(coordinates Mem, sum int) {
			VPSUBW(coordinates, s.v(value), s.v(difference))
			VPABSW(s.v(difference), s.v(difference))
			VPMINUW(s.v(limit), s.v(difference), s.v(difference))
			VPADDW(s.v(difference), s.v(sum), s.v(sum))
		})
		if offset == 0 {
			VMOVUPS(s.v(0), s.v(minimum))
		}
		sums := arg("sums")
		for n := range sumCount {
			VMOVUPS(s.v(n), at(sums, offset+n*s.width))
			VPMINUW(s.v(n), s.v(minimum), s.v(minimum))
		}
	}
	s.fold(minimum, difference, VPMINUW)
	VPHMINPOSUW(xmm(minimum), xmm(minimum))
	result := GP32()
	VMOVD(xmm(minimum), result)
	Store(result.As16(), Return("minimum"))
	ret()
}

func (s isa) maskAtMost() {
	const limit, first, second = 0, 1, 2
	s.function("maskAtMost", "func(mask *[4]uint64, sums *[256]uint16, limit uint16)")
	mask, sums, bits := arg("mask"), arg("sums"), GP32()
	VMOVD(Load(Param("limit"), bits), xmm(limit))
	VPBROADCASTW(xmm(limit), s.v(limit))
	// A step takes 32 sums.
	for offset := 0; offset < clippedL1Bytes; offset += 64 {
		if s.isAVX512() {
			const notLess = U8(5)
			VPCMPUW(notLess, at(sums, offset), s.v(limit), reg.K1)
			KMOVD(reg.K1, at(mask, offset/16))
			continue
		}
		for n := range 2 {
			VPMAXUW(at(sums, offset+32*n), s.v(limit), s.v(first+n))
			VPCMPEQW(s.v(limit), s.v(first+n), s.v(first+n))
		}
		VPACKSSWB(s.v(second), s.v(first), s.v(first))
		VPERMQ(U8(0xd8), s.v(first), s.v(first))
		VPMOVMSKB(s.v(first), bits)
		MOVL(bits, at(mask, offset/16))
	}
	ret()
}
