package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// lanes is the number of points in a panel of the exact kernels.
const lanes = 32

func (s isa) squaredDistances() {
	s.panelDistances()
	s.boxWithinRadius()
	for _, from := range sources {
		s.pairDistances(from)
	}
}

// sumSquares adds the squares of gap's values over a panel's columns, in order,
// into the first registers. prepare runs before each column.
func (s isa) sumSquares(prepare func(), gap func(cell Mem, into int)) {
	const value = 8
	panel, depth := arg("panel"), arg("depth")
	s.zero(0, lanes/s.doubles())
	loop("column", depth, 1, func() {
		prepare()
		for n := range lanes / s.doubles() {
			gap(at(panel, n*s.width), value)
			VMULPD(s.v(value), s.v(value), s.v(value))
			VADDPD(s.v(value), s.v(n), s.v(n))
		}
		advance(panel, 8*lanes)
	})
}

// within returns a bit for each of sumSquares' lanes that is at most its radius.
func (s isa) within(radius func(n int) Op) reg.Register {
	var all reg.Register
	for n := range lanes / s.doubles() {
		bits := s.compare(VCMPPD, VMOVMSKPD, lessOrEqual, n, radius(n))
		if n == 0 {
			all = bits
			continue
		}
		SHLL(U8(n*s.doubles()), bits)
		ORL(bits, all)
	}
	return all
}

// forEachSelectedRow runs body for each bit i of the argument selected, with the address of that row of rows.
func (s isa) forEachSelectedRow(body func(i, row reg.Register)) {
	selected, i := GP64(), GP64()
	Load(Param("selected"), selected.As32())
	Label("row")
	BSFQ(selected, i)
	row := arg("depth")
	IMULQ(i, row)
	LEAQ(at(arg("rows"), 0).Idx(row, 8), row)
	body(i, row)
	LEAQ(at(selected, -1), i)
	ANDQ(i, selected)
	JNZ(LabelRef("row"))
}

func (s isa) panelDistances() {
	const cell = 9
	s.function("squaredDistances",
		"func(out *float64, masks *[32]uint32, selected uint32, rows, panel *float64, depth int, radius *[32]float64)")
	masks, radius := arg("masks"), arg("radius")
	s.forEachSelectedRow(func(i, row reg.Register) {
		out := clone(i)
		IMUL3Q(U32(8*lanes), out, out)
		ADDQ(arg("out"), out)
		s.sumSquares(func() {
			VBROADCASTSD(at(row, 0), s.v(cell))
			advance(row, 8)
		}, func(point Mem, into int) { VSUBPD(point, s.v(cell), s.v(into)) })
		for n := range lanes / s.doubles() {
			VMOVUPD(s.v(n), at(out, n*s.width))
		}
		VBROADCASTSD(at(radius, 0).Idx(i, 8), s.v(cell))
		MOVL(s.within(func(int) Op { return s.v(cell) }), at(masks, 0).Idx(i, 4))
	})
	ret()
}

func (s isa) boxWithinRadius() {
	const low, high, point = 9, 10, 11
	s.function("boxWithinRadius", "func(box, panel *float64, depth int, radius *[32]float64) uint32")
	box := arg("box")
	s.sumSquares(func() {
		VBROADCASTSD(at(box, 0), s.v(low))
		VBROADCASTSD(at(box, 8), s.v(high))
		advance(box, 16)
	}, func(cell Mem, into int) {
		VMOVUPD(cell, s.v(point))
		VMAXPD(s.v(low), s.v(point), s.v(into))
		VMINPD(s.v(high), s.v(into), s.v(into))
		VSUBPD(s.v(point), s.v(into), s.v(into))
	})
	radius := arg("radius")
	Store(s.within(func(n int) Op { return at(radius, n*s.width) }), ReturnIndex(0))
	ret()
}

// pairDistances squares the differences of four pairs along their rows, then
// transposes, so that each lane adds up one pair in column order.
func (s isa) pairDistances(from source) {
	const square, mixed, sum, scratch = 0, 4, 8, 9 // The first two are fours.
	ymm := func(n int) reg.Physical { return vector(n, 32) }
	s.function("pairDistances"+from.suffix, "func(sums *[4]float64, rows *[8]*"+from.name+", depth int)")
	table, depth, offset := arg("rows"), arg("depth"), GP64()
	var rows []reg.Register
	for n := range 8 {
		rows = append(rows, clone(at(table, 8*n)))
	}
	XORQ(offset, offset)
	s.zero(sum, 1)
	loop("step", depth, s.doubles(), func() {
		for pair := range 4 {
			from.load(Mem{Base: rows[2*pair], Index: offset, Scale: 1}, s.v(square+pair))
			from.load(Mem{Base: rows[2*pair+1], Index: offset, Scale: 1}, s.v(scratch))
			VSUBPD(s.v(scratch), s.v(square+pair), s.v(square+pair))
			VMULPD(s.v(square+pair), s.v(square+pair), s.v(square+pair))
		}
		for n := 0; n < 4; n += 2 {
			VUNPCKLPD(s.v(square+n+1), s.v(square+n), s.v(mixed+n))
			VUNPCKHPD(s.v(square+n+1), s.v(square+n), s.v(mixed+n+1))
		}
		for half := range s.width / 32 {
			for n := 0; n < 4 && half > 0; n++ {
				VEXTRACTF64X4(U8(1), s.v(mixed+n), ymm(mixed+n))
			}
			for column, halves := range []U8{0x20, 0x20, 0x31, 0x31} {
				VPERM2F128(halves, ymm(mixed+2+column%2), ymm(mixed+column%2), ymm(scratch))
				VADDPD(ymm(scratch), ymm(sum), ymm(sum))
			}
		}
		advance(offset, s.doubles()*from.bytes)
	})
	VMOVUPD(ymm(sum), at(arg("sums"), 0))
	ret()
}
