package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// findNearestTwo passes over the rows once for every three vectors of columns.
func (s isa) findNearestTwo() {
	const vectors, rowBytes = 3, 8 * float32PanelWidth
	const nearest, second, index, offset, row, one, value, scratch = 0, 3, 6, 9, 10, 11, 12, 13
	s.function("findNearestTwo", "func(result *[3][48]float64, values *float64, offsets []float64)")
	broadcastConstant := func(constant float64, n int) {
		bits := GP64()
		MOVQ(U64(math.Float64bits(constant)), bits)
		VMOVQ(bits, xmm(n))
		VBROADCASTSD(xmm(n), s.v(n))
	}
	broadcastConstant(1, one)
	for column := 0; column < rowBytes; column += vectors * s.width {
		values, offsets, remaining := arg("values"), base("offsets"), length("offsets")
		for n := range 2 * vectors {
			broadcastConstant(math.Inf(1), nearest+n)
		}
		s.zero(index, vectors)
		s.zero(row, 1)
		loop(fmt.Sprint("row", column), remaining, 1, func() {
			VBROADCASTSD(at(offsets, 0), s.v(offset))
			for n := range vectors {
				VADDPD(at(values, column+n*s.width), s.v(offset), s.v(value))
				if s.isAVX512() {
					VCMPPD(lessOrEqual, s.v(value), s.v(nearest+n), reg.K1)
					VBLENDMPD(s.v(index+n), s.v(row), reg.K1, s.v(index+n))
				} else {
					VCMPPD(lessOrEqual, s.v(value), s.v(nearest+n), s.v(scratch))
					VBLENDVPD(s.v(scratch), s.v(index+n), s.v(row), s.v(index+n))
				}
				VMAXPD(s.v(value), s.v(nearest+n), s.v(scratch))
				VMINPD(s.v(scratch), s.v(second+n), s.v(second+n))
				VMINPD(s.v(value), s.v(nearest+n), s.v(nearest+n))
			}
			VADDPD(s.v(one), s.v(row), s.v(row))
			advance(values, rowBytes)
			advance(offsets, 8)
		})
		result := arg("result")
		for n := range 3 * vectors {
			VMOVUPD(s.v(n), at(result, n/vectors*rowBytes+column+n%vectors*s.width))
		}
	}
	ret()
}
