package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// element is what differs between the tiles.
type element struct {
	name, in, out string
	// A lane is one float64, or two int16 that give one int32.
	inBytes, laneBytes int
	broadcast, add     func(...Op)
	multiplyAdd        func(a, b, sum, scratch int)
	// segmentSteps, if positive, is the number of steps between a header and the widening of int16 sums.
	segmentSteps int
}

func (s isa) float64Tile() {
	s.tile(element{
		name: "float64Tile", in: "float64", out: "float64", inBytes: 8, laneBytes: 8,
		broadcast: VBROADCASTSD, add: VADDPD,
		multiplyAdd: func(a, b, sum, _ int) { VFMADD231PD(s.v(a), s.v(b), s.v(sum)) },
	})
}

func (s isa) int16Tile() {
	s.tile(element{
		name: "int16Tile", in: "int16", out: "int32", inBytes: 2, laneBytes: 4,
		broadcast: VPBROADCASTD, add: VPADDD,
		multiplyAdd: func(a, b, sum, scratch int) { s.multiplyAddInt16(s.v(a), b, sum, scratch) },
	})
}

func (s isa) int7Tile() {
	s.tile(element{
		name: "int7Tile", in: "int16", out: "int32", inBytes: 2, laneBytes: 4,
		broadcast: VPBROADCASTD, add: VPADDD, segmentSteps: 32,
		multiplyAdd: func(a, b, sum, scratch int) {
			VPMADDUBSW(s.v(a), s.v(b), s.v(scratch))
			VPADDW(s.v(scratch), s.v(sum), s.v(sum))
		},
	})
}

// tile keeps rows × 2 vectors of sums in registers: three quarters of them.
func (s isa) tile(e element) {
	rows := 3 * s.doubles() / 2
	panel0, cell, scratch := 2*rows, 2*rows+2, 2*rows+3

	s.function(e.name, "func(a *"+e.in+", strideA, rows int, panel *"+e.in+", depth int, out *"+
		e.out+", strideOut int, add bool)")
	strip, strideA, remaining := arg("a"), arg("strideA"), arg("rows")
	out, strideOut := arg("out"), arg("strideOut")
	IMUL3Q(U32(e.inBytes), strideA, strideA)
	IMUL3Q(U32(e.laneBytes), strideOut, strideOut)

	loop("strip", remaining, rows, func() {
		// One pointer reaches three rows, at 0, 1 and 2 strides.
		var rowPointers []reg.Register
		for range rows / 3 {
			rowPointers = append(rowPointers, clone(strip))
			LEAQ(Mem{Base: strip, Index: strideA, Scale: 2}, strip)
			ADDQ(strideA, strip)
		}
		panel, depth := arg("panel"), arg("depth")
		stepDepth := e.laneBytes / e.inBytes
		step := func(combine func(a, b, sum, scratch int)) {
			VMOVUPS(at(panel, 0), s.v(panel0))
			VMOVUPS(at(panel, s.width), s.v(panel0+1))
			for r := range rows {
				address := Mem{Base: rowPointers[r/3]}
				if r%3 > 0 {
					address = address.Idx(strideA, uint8(r%3))
				}
				e.broadcast(address, s.v(cell))
				combine(cell, panel0, 2*r, scratch)
				combine(cell, panel0+1, 2*r+1, scratch)
			}
			advance(panel, 2*s.width)
			for _, pointer := range rowPointers {
				advance(pointer, e.laneBytes)
			}
		}

		add := Load(Param("add"), GP8())
		if e.segmentSteps == 0 {
			s.zero(0, 2*rows)
			loop("step", depth, stepDepth, func() { step(e.multiplyAdd) })
			s.storeTile(e, rows, out, strideOut, add)
		} else {
			loop("segment", depth, (1+e.segmentSteps)*stepDepth, func() {
				step(func(a, b, sum, _ int) { VPADDW(s.v(a), s.v(b), s.v(sum)) })
				count := clone(U32((1 + e.segmentSteps) * stepDepth))
				CMPQ(depth, count)
				CMOVQLT(depth, count)
				SUBQ(U32(stepDepth), count)
				loop("step", count, stepDepth, func() { step(e.multiplyAdd) })
				s.widenSums(2*rows, cell)
				s.storeTile(e, rows, out, strideOut, add)
				MOVB(U8(1), add)
			})
		}
		for range rows / 2 {
			LEAQ(at(out, 0).Idx(strideOut, 2), out)
		}
	})
	ret()
}

// widenSums adds the two int16 in each int32 lane of the first count registers.
func (s isa) widenSums(count, scratch int) {
	ones := AllocLocal(8)
	MOVL(U32(1<<16|1), ones)
	VPBROADCASTD(ones, s.v(scratch))
	for n := range count {
		VPMADDWD(s.v(scratch), s.v(n), s.v(n))
	}
}

// storeTile stores the sums at out, or adds them to it.
func (s isa) storeTile(e element, rows int, out, strideOut, add reg.Register) {
	forEachVector := func(visit func(address Mem, sum reg.Physical)) {
		row := clone(out)
		for r := range rows {
			visit(at(row, 0), s.v(2*r))
			visit(at(row, s.width), s.v(2*r+1))
			ADDQ(strideOut, row)
		}
	}
	TESTB(add, add)
	JZ(LabelRef("store"))
	forEachVector(func(address Mem, sum reg.Physical) { e.add(address, sum, sum) })
	Label("store")
	forEachVector(func(address Mem, sum reg.Physical) { VMOVUPS(sum, address) })
}

// sparseInt16Tile takes the four rows against a few columns at a time, along their
// length, with the sums in half of the registers.
func (s isa) sparseInt16Tile() {
	width := s.doubles() / 2
	picked, cell, scratch := 4*width, 5*width, 5*width+1
	s.function("sparseInt16Tile", "func(out *int32, strideOut int, rows *[4]*int16, prefetch *[8]*int16, columns "+
		"**int16, depth int, indices []int32)")
	table, done := arg("rows"), GP64()
	var xs []reg.Register
	for n := range 4 {
		xs = append(xs, clone(at(table, 8*n)))
	}
	pick := func(n int) reg.Register {
		j := base("indices")
		MOVLQSX(at(j, 4*n).Idx(done, 4), j)
		return j
	}
	XORQ(done, done)
	Label("indices")
	var ys []reg.Register
	for n := range width {
		y := pick(n)
		MOVQ(at(arg("columns"), 0).Idx(y, 8), y)
		ys = append(ys, y)
	}
	// Memory delivers about half a row while four columns are multiplied.
	prefetch := clone(done)
	SHRQ(U8(width/2), prefetch)
	ANDQ(U8(7), prefetch)
	MOVQ(at(arg("prefetch"), 0).Idx(prefetch, 8), prefetch)
	depth, offset := arg("depth"), GP64()
	XORQ(offset, offset)
	s.zero(0, 4*width)
	Label("step")
	PREFETCHT1(at(prefetch, 0).Idx(offset, 1))
	for n, y := range ys {
		VMOVUPS(at(y, 0).Idx(offset, 2), s.v(picked+n))
	}
	for r, x := range xs {
		VMOVUPS(at(x, 0).Idx(offset, 2), s.v(cell))
		for n := range ys {
			s.multiplyAddInt16(s.v(cell), picked+n, 4*n+r, scratch)
		}
	}
	advance(offset, s.width/2)
	CMPQ(offset, depth)
	JL(LabelRef("step"))

	stride := arg("strideOut")
	SHLQ(U8(2), stride)
	for n := range width {
		s.sumFour(4*n, scratch)
		out := pick(n)
		LEAQ(at(arg("out"), 0).Idx(out, 4), out)
		for r := range 4 {
			VPEXTRD(U8(r), xmm(4*n), at(out, 0))
			ADDQ(stride, out)
		}
	}
	advance(done, width)
	CMPQ(done, length("indices"))
	JL(LabelRef("indices"))
	ret()
}

// sumFour leaves the totals of the int32 lanes of registers n to n+3 in the lowest four lanes of n.
func (s isa) sumFour(n, scratch int) {
	merge := func(low, high func(...Op), a, b int) {
		high(s.v(b), s.v(a), s.v(scratch))
		low(s.v(b), s.v(a), s.v(a))
		VPADDD(s.v(scratch), s.v(a), s.v(a))
	}
	merge(VPUNPCKLDQ, VPUNPCKHDQ, n, n+1)
	merge(VPUNPCKLDQ, VPUNPCKHDQ, n+2, n+3)
	merge(VPUNPCKLQDQ, VPUNPCKHQDQ, n, n+2)
	s.fold(n, n+1, VPADDD)
}
