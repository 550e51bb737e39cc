package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// sparseInt16Row multiplies one row by four selected columns at a time.
func (s isa) sparseInt16Row() {
	const width = 4
	const cell, scratch = width, width + 1
	s.function("sparseInt16Row", "func(out *int32, row, prefetch *int16, columns **int16, depth int, indices []int32)")
	out, row, prefetch, table, depth := arg("out"), arg("row"), arg("prefetch"), arg("columns"), arg("depth")
	indices, remaining := base("indices"), length("indices")
	loadIndex := func(n int) reg.Register {
		index := GP64()
		MOVLQSX(at(indices, 4*n), index)
		return index
	}
	loop("indices", remaining, width, func() {
		var columns []reg.Register
		for n := range width {
			column := loadIndex(n)
			MOVQ(at(table, 0).Idx(column, 8), column)
			columns = append(columns, column)
		}
		offset := GP64()
		XORQ(offset, offset)
		s.zero(0, width)
		Label("step")
		PREFETCHT1(at(prefetch, 0).Idx(offset, 2))
		VMOVUPS(at(row, 0).Idx(offset, 2), s.v(cell))
		for n, column := range columns {
			s.multiplyAddInt16(at(column, 0).Idx(offset, 2), cell, n, scratch)
		}
		advance(offset, s.width/2)
		CMPQ(offset, depth)
		JL(LabelRef("step"))
		s.sumFour(0, scratch)
		for n := range width {
			VPEXTRD(U8(n), xmm(0), at(out, 0).Idx(loadIndex(n), 4))
		}
		advance(indices, 4*width)
	})
	ret()
}
