package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
)

func (s isa) filterByLowerBound() {
	const rowBase, rowScale, rowRadius, bound, product, limit = 0, 1, 2, 3, 4, 5
	lanes := s.width / 4
	s.function("filterByLowerBound", "func(masks *uint64, dots *int32, rows int, rowBase, rowScale, rowRadius "+
		"*float32, cols int, colBase, colScale, colRadius *float32)")
	masks, dots, remaining := arg("masks"), arg("dots"), arg("rows")
	row := GP64()
	XORQ(row, row)
	colBase, colScale, colRadius := arg("colBase"), arg("colScale"), arg("colRadius")
	loop("row", remaining, 1, func() {
		for n, name := range []string{rowBase: "rowBase", rowScale: "rowScale", rowRadius: "rowRadius"} {
			VBROADCASTSS(Mem{Base: arg(name), Index: row, Scale: 4}, s.v(n))
		}
		cols, col := arg("cols"), GP64()
		XORQ(col, col)
		loop("word", cols, 64, func() {
			for part := range 64 / lanes {
				offset := part * s.width
				VCVTDQ2PS(at(dots, offset), s.v(product))
				VMULPS(at(colScale, offset).Idx(col, 1), s.v(product), s.v(product))
				VADDPS(at(colBase, offset).Idx(col, 1), s.v(rowBase), s.v(bound))
				VFNMADD231PS(s.v(product), s.v(rowScale), s.v(bound))
				VMAXPS(at(colRadius, offset).Idx(col, 1), s.v(rowRadius), s.v(limit))
				if bits := s.compare(VCMPPS, VMOVMSKPS, notGreater, bound, s.v(limit)); s.isAVX512() {
					MOVW(bits.As16(), at(masks, 2*part))
				} else {
					MOVB(bits.As8(), at(masks, part))
				}
			}
			advance(dots, 256)
			advance(col, 256)
			advance(masks, 8)
		})
		INCQ(row)
	})
	ret()
}

// kthLowerBound scans the rows for one vector of columns at a time, and keeps the smallest bounds sorted in registers.
func (s isa) kthLowerBound() {
	const rank = 8
	// The last is a pair.
	const colBase, colScale, product, rowScale, bound = rank, rank + 1, rank + 2, rank + 3, rank + 4
	s.function("kthLowerBound",
		"func(dots *int32, rows int, rowBase, rowScale *float32, cols int, colBase, colScale, out *float32)")
	cols, col, bases, scales, infinity := arg("cols"), GP64(), arg("rowBase"), arg("rowScale"), GP32()
	XORQ(col, col)
	MOVL(U32(0x7f800000), infinity)
	Label("columns")
	VMOVD(infinity, xmm(product))
	for n := range rank {
		VBROADCASTSS(xmm(product), s.v(n))
	}
	VMOVUPS(at(arg("colBase"), 0).Idx(col, 4), s.v(colBase))
	VMOVUPS(at(arg("colScale"), 0).Idx(col, 4), s.v(colScale))
	dots, remaining, row := arg("dots"), arg("rows"), GP64()
	XORQ(row, row)
	loop("row", remaining, 1, func() {
		VCVTDQ2PS(at(dots, 0).Idx(col, 4), s.v(product))
		VMULPS(s.v(colScale), s.v(product), s.v(product))
		VBROADCASTSS(at(bases, 0).Idx(row, 4), s.v(bound))
		VBROADCASTSS(at(scales, 0).Idx(row, 4), s.v(rowScale))
		VADDPS(s.v(colBase), s.v(bound), s.v(bound))
		VFNMADD231PS(s.v(product), s.v(rowScale), s.v(bound))
		for n := range rank {
			VMAXPS(s.v(bound+n%2), s.v(n), s.v(bound+1-n%2))
			VMINPS(s.v(n), s.v(bound+n%2), s.v(n))
		}
		LEAQ(at(dots, 0).Idx(cols, 4), dots)
		INCQ(row)
	})
	VMOVUPS(s.v(rank-1), at(arg("out"), 0).Idx(col, 4))
	advance(col, s.width/4)
	CMPQ(col, cols)
	JL(LabelRef("columns"))
	ret()
}
