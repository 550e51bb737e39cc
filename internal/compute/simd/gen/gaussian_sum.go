package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// The rows of the table of constants, as simd.exp2Table fills them.
const (
	powerFloor = iota
	powerCeiling
	powerMagic
	powerSeries
)

const powerDegree = 5

// roundDown is the rounding mode of VROUNDPD, VRNDSCALEPD and VREDUCEPD.
const roundDown = U8(0x9)

// addPanelGaussians keeps a row's distances in registers from the subtraction to the weighted sum.
func (s isa) addPanelGaussians() {
	// Exponentials are interleaved in groups of groupSize vectors, which hides their latency.
	const groupSize, fraction, series, scratch, slope = 4, 8, 12, 8, 9
	vectors := lanes / s.doubles()
	s.function("addPanelGaussians", "func(sums *float64, shifts *[32]float64, selected uint32, rows, panel *float64, "+
		"depth int, weights *[32]float64, slope float64, table *float64) (skipped uint32)")
	table, weights, skipped := arg("table"), arg("weights"), GP32()
	constant := func(row int) Mem { return at(table, 64*row) }
	XORL(skipped, skipped)
	s.forEachSelectedRow(func(i, row reg.Register) {
		VBROADCASTSD(at(arg("shifts"), 0).Idx(i, 8), s.v(scratch))
		s.zero(0, 1)
		VSUBPD(s.v(scratch), s.v(0), s.v(0))
		for n := 1; n < vectors; n++ {
			VMOVAPD(s.v(0), s.v(n))
		}
		panel, depth := arg("panel"), arg("depth")
		loop("column", depth, 1, func() {
			VBROADCASTSD(at(row, 0), s.v(slope))
			for n := range vectors {
				VSUBPD(at(panel, n*s.width), s.v(slope), s.v(scratch))
				VFMADD231PD(s.v(scratch), s.v(scratch), s.v(n))
			}
			advance(row, 8)
			advance(panel, 8*lanes)
		})
		s.broadcast("slope", slope)
		for n := range vectors {
			VMULPD(s.v(slope), s.v(n), s.v(n))
		}
		VMAXPD(s.v(1), s.v(0), s.v(scratch))
		for n := 2; n < vectors; n++ {
			VMAXPD(s.v(n), s.v(scratch), s.v(scratch))
		}
		overflows := s.compare(VCMPPD, VMOVMSKPD, notLessOrEqual, scratch, constant(powerCeiling))
		TESTL(overflows, overflows)
		JZ(LabelRef("accumulate"))
		BTSL(i.(reg.GPVirtual).As32(), skipped)
		JMP(LabelRef("next"))

		Label("accumulate")
		sums := clone(i)
		SHLQ(U8(6), sums)
		ADDQ(arg("sums"), sums)
		for first := 0; first < vectors; first += groupSize {
			interleave := func(step func(x, fraction, series Op)) {
				for n := range groupSize {
					step(s.v(first+n), s.v(fraction+n), s.v(series+n))
				}
			}
			interleave(func(x, fraction, series Op) {
				VMAXPD(constant(powerFloor), x, x)
				s.splitExponent(x, fraction)
				VMOVUPD(constant(powerSeries+powerDegree), series)
			})
			for term := powerDegree - 1; term >= 0; term-- {
				interleave(func(_, fraction, series Op) { VFMADD213PD(constant(powerSeries+term), fraction, series) })
			}
			interleave(func(x, _, series Op) { s.scale(table, x, series) })
			VMOVUPD(at(sums, 0), s.v(fraction))
			for n := range groupSize {
				VFMADD231PD(at(weights, (first+n)*s.width), s.v(series+n), s.v(fraction))
			}
			VMOVUPD(s.v(fraction), at(sums, 0))
		}
		Label("next")
	})
	Store(skipped, Return("skipped"))
	ret()
}

// splitExponent sets fraction to x − ⌊x⌋. Without AVX-512, it also rounds x down.
func (s isa) splitExponent(x, fraction Op) {
	if s.isAVX512() {
		VREDUCEPD(roundDown, x, fraction)
		return
	}
	VMOVAPD(x, fraction)
	VROUNDPD(roundDown, x, x)
	VSUBPD(x, fraction, fraction)
}

// scale multiplies value by 2^⌊x⌋, for an x from splitExponent within ±1023. x may be overwritten.
func (s isa) scale(table reg.Register, x, value Op) {
	if s.isAVX512() {
		VSCALEFPD(x, value, value)
		return
	}
	// Adding the magic number leaves the biased exponent in the low bits.
	VADDPD(at(table, 64*powerMagic), x, x)
	VPSLLQ(U8(52), x, x)
	VMULPD(x, value, value)
}
