package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
)

// countSignChanges runs the recurrence pᵢ = (dᵢ − x)pᵢ₋₁ − cᵢpᵢ₋₂ for four vectors of shifts x at a time. It needs no
// division, but a rescaling by a power of two every few rows.
func (s isa) countSignChanges() {
	const sturmStep, vectors, tableStride = 4, 4, 64
	const minors, counts, diagonal, coupling, first, second = 0, 2 * vectors, 12, 13, 14, 15
	s.function("countSignChanges", "func(counts *[32]int64, shifts *[32]float64, rows *float64, n int, table *float64)")
	shifts, table := arg("shifts"), arg("table")
	exponentMask, maxPower, one := at(table, 0), at(table, tableStride), at(table, 2*tableStride)
	for offset := 0; offset < 8*lanes; offset += vectors * s.width {
		s.zero(0, 3*vectors)
		for n := range vectors {
			VMOVUPD(one, s.v(minors+2*n))
		}
		rows := arg("rows")
		loop(fmt.Sprint("rows", offset), arg("n"), sturmStep, func() {
			for row := range sturmStep {
				VBROADCASTSD(at(rows, 16*row), s.v(diagonal))
				VBROADCASTSD(at(rows, 16*row+8), s.v(coupling))
				for n := range vectors {
					// The next minor replaces the older of the two.
					last, next := s.v(minors+2*n+row%2), s.v(minors+2*n+1-row%2)
					VSUBPD(at(shifts, offset+n*s.width), s.v(diagonal), s.v(first))
					VMULPD(s.v(coupling), next, next)
					VFMSUB231PD(s.v(first), last, next)
					VXORPD(last, next, s.v(first))
					VPSRLQ(U8(63), s.v(first), s.v(first))
					VPADDQ(s.v(first), s.v(counts+n), s.v(counts+n))
				}
			}
			VMOVUPD(maxPower, s.v(diagonal))
			for n := range vectors {
				a, b := s.v(minors+2*n), s.v(minors+2*n+1)
				VANDPD(exponentMask, a, s.v(first))
				VANDPD(exponentMask, b, s.v(second))
				VMAXPD(s.v(second), s.v(first), s.v(first))
				VPSUBQ(s.v(first), s.v(diagonal), s.v(first))
				VMULPD(s.v(first), a, a)
				VMULPD(s.v(first), b, b)
			}
			advance(rows, 16*sturmStep)
		})
		out := arg("counts")
		for n := range vectors {
			VMOVUPS(s.v(counts+n), at(out, offset+n*s.width))
		}
	}
	ret()
}
