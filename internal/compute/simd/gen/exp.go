package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// The rows of the table of constants, as simd.expTable fills them.
const (
	expFloor = iota
	expLog2E
	expMagic
	expLn2High
	expLn2Low
	expTaylor
)

// Registers that exp uses for itself.
const expPower, expWhole, expSeries = 13, 14, 15

// exp replaces register x by e to its power: 2^n times a Taylor series in
// x − n ln 2. NaN counts as −∞.
func (s isa) exp(table reg.Register, x, degree int) {
	constant := func(row int) Mem { return at(table, 64*row) }
	VMAXPD(constant(expFloor), s.v(x), s.v(x))
	// Adding the magic number rounds to n and leaves n's biased exponent in the low bits.
	VMOVUPD(constant(expMagic), s.v(expPower))
	VFMADD231PD(constant(expLog2E), s.v(x), s.v(expPower))
	VSUBPD(constant(expMagic), s.v(expPower), s.v(expWhole))
	VPSLLQ(U8(52), s.v(expPower), s.v(expPower))
	VFNMADD231PD(constant(expLn2High), s.v(expWhole), s.v(x))
	VFNMADD231PD(constant(expLn2Low), s.v(expWhole), s.v(x))
	VMOVUPD(constant(expTaylor+degree), s.v(expSeries))
	for term := degree - 1; term >= 0; term-- {
		VFMADD213PD(constant(expTaylor+term), s.v(x), s.v(expSeries))
	}
	VMULPD(s.v(expPower), s.v(expSeries), s.v(x))
}

func (s isa) exponentials() {
	s.function("exp", "func(dst []float64, x, table *float64)")
	dst, remaining, x, table := base("dst"), length("dst"), arg("x"), arg("table")
	loop("step", remaining, s.doubles(), func() {
		VMOVUPD(at(x, 0), s.v(0))
		s.exp(table, 0, 13)
		VMOVUPD(s.v(0), at(dst, 0))
		advance(x, s.width)
		advance(dst, s.width)
	})
	ret()
}
