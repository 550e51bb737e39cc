package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

func (s isa) algebra() {
	s.gemvT()
	s.dot()
	s.gemv()
	s.rank2()
	s.transpose()
	s.butterflies()
	s.butterflies8()
	s.sumXLogX()
	s.addOuterProducts()
	s.packFloat32()
	s.roundLanes()
	s.sumSquaredDifferences()
	s.sums()
}

// unrolled processes remaining float64 values with body(8 vectors), then the rest with body(1 vector), and advances
// the pointers.
func (s isa) unrolled(remaining reg.Register, pointers []reg.Register, body func(name string, vectors int)) {
	for i, name := range []string{"wide", "narrow"} {
		vectors := []int{8, 1}[i]
		Label(name)
		CMPQ(remaining, U32(vectors*s.doubles()))
		JL(LabelRef(name + "Done"))
		body(name, vectors)
		for _, pointer := range pointers {
			advance(pointer, vectors*s.width)
		}
		SUBQ(U32(vectors*s.doubles()), remaining)
		JMP(LabelRef(name))
		Label(name + "Done")
	}
}

// byteStride loads a stride of float64 as bytes.
func byteStride(name string) reg.Register {
	stride := arg(name)
	SHLQ(U8(3), stride)
	return stride
}

// fourRows addresses the rows at 0 to 3 strides from pointer.
func fourRows(pointer, stride reg.Register) [4]Mem {
	thrice := GP64()
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, thrice)
	row := Mem{Base: pointer}
	return [4]Mem{row, row.Idx(stride, 1), row.Idx(stride, 2), row.Idx(thrice, 1)}
}

func (s isa) gemvT() {
	const weight = 8
	s.function("gemvT", "func(dst []float64, rows *float64, stride int, weights []float64)")
	dst, remaining, top, stride := base("dst"), length("dst"), arg("rows"), byteStride("stride")
	s.unrolled(remaining, []reg.Register{dst, top}, func(name string, vectors int) {
		for n := range vectors {
			VMOVUPD(at(dst, n*s.width), s.v(n))
		}
		row, weights, rows := clone(top), base("weights"), length("weights")
		loop(name+"Row", rows, 1, func() {
			VBROADCASTSD(at(weights, 0), s.v(weight))
			for n := range vectors {
				VFMADD231PD(at(row, n*s.width), s.v(weight), s.v(n))
			}
			ADDQ(stride, row)
			advance(weights, 8)
		})
		for n := range vectors {
			VMOVUPD(s.v(n), at(dst, n*s.width))
		}
	})
	ret()
}

func (s isa) dot() {
	const sums, scratch = 4, 4
	s.function("dot", "func(x []float64, y *float64) (sum float64)")
	x, remaining, y := base("x"), length("x"), arg("y")
	s.zero(0, sums)
	s.unrolled(remaining, []reg.Register{x, y}, func(_ string, vectors int) {
		for n := range vectors {
			VMOVUPD(at(x, n*s.width), s.v(scratch))
			VFMADD231PD(at(y, n*s.width), s.v(scratch), s.v(n%sums))
		}
	})
	for n := 1; n < sums; n++ {
		VADDPD(s.v(n), s.v(0), s.v(0))
	}
	s.result("sum", 0, scratch, VADDPD)
	ret()
}

// blockWidth is simd.BlockWidth.
const blockWidth = 32

// holdRow loads a row of blockWidth values into the first registers, and returns their number.
func (s isa) holdRow(name string) int {
	row, vectors := base(name), blockWidth/s.doubles()
	for n := range vectors {
		VMOVUPD(at(row, n*s.width), s.v(n))
	}
	return vectors
}

func (s isa) gemv() {
	const sum, scratch = 8, 9
	s.function("gemv", "func(dst []float64, rows *float64, stride int, x []float64)")
	dst, remaining, row, stride, vectors := base("dst"), length("dst"), arg("rows"), byteStride("stride"),
		s.holdRow("x")
	loop("row", remaining, 1, func() {
		VMULPD(at(row, 0), s.v(0), s.v(sum))
		for n := 1; n < vectors; n++ {
			VFMADD231PD(at(row, n*s.width), s.v(n), s.v(sum))
		}
		s.fold(sum, scratch, VADDPD)
		VHADDPD(xmm(sum), xmm(sum), xmm(sum))
		VMOVSD(xmm(sum), at(dst, 0))
		advance(dst, 8)
		ADDQ(stride, row)
	})
	ret()
}

func (s isa) rank2() {
	const xWeight, yWeight, cell = 8, 9, 10
	s.function("rank2", "func(rows *float64, stride int, a, x []float64, b, y *float64)")
	row, stride, a, remaining, b, y, vectors := arg("rows"), byteStride("stride"), base("a"), length("a"), arg("b"),
		arg("y"), s.holdRow("x")
	loop("row", remaining, 1, func() {
		VBROADCASTSD(at(a, 0), s.v(xWeight))
		VBROADCASTSD(at(b, 0), s.v(yWeight))
		for n := range vectors {
			VMOVUPD(at(row, n*s.width), s.v(cell))
			VFMADD231PD(s.v(n), s.v(xWeight), s.v(cell))
			VFMADD231PD(at(y, n*s.width), s.v(yWeight), s.v(cell))
			VMOVUPD(s.v(cell), at(row, n*s.width))
		}
		advance(a, 8)
		advance(b, 8)
		ADDQ(stride, row)
	})
	ret()
}

// transpose processes 4 × 4 blocks on either instruction set, since it is memory-bound.
func (s isa) transpose() {
	s.function("transpose", "func(dst *float64, dstStride int, src *float64, srcStride, cols int)")
	dst, dstStride, src, remaining := arg("dst"), byteStride("dstStride"), arg("src"), arg("cols")
	to, from, v := fourRows(dst, dstStride), fourRows(src, byteStride("srcStride")), avx2.v
	loop("square", remaining, 4, func() {
		for r := 0; r < 4; r += 2 {
			VMOVUPD(from[r], v(4))
			VUNPCKLPD(from[r+1], v(4), v(r))
			VUNPCKHPD(from[r+1], v(4), v(r+1))
		}
		for r, halves := range []U8{0x20, 0x20, 0x31, 0x31} {
			VPERM2F128(halves, v(2+r%2), v(r%2), v(4))
			VMOVUPD(v(4), to[r])
		}
		advance(src, 32)
		LEAQ(Mem{Base: dst, Index: dstStride, Scale: 4}, dst)
	})
	ret()
}

func (s isa) butterflies() {
	s.function("butterflies", "func(x []float64, span int)")
	x, remaining, span := base("x"), length("x"), byteStride("span")
	low, high := at(x, 0), Mem{Base: x, Index: span, Scale: 1}
	Label("group")
	loop("pair", clone(span), s.width, func() {
		VMOVUPD(low, s.v(0))
		VMOVUPD(high, s.v(1))
		VADDPD(s.v(1), s.v(0), s.v(2))
		VSUBPD(s.v(1), s.v(0), s.v(3))
		VMOVUPD(s.v(2), low)
		VMOVUPD(s.v(3), high)
		advance(x, s.width)
		SUBQ(U32(2*s.doubles()), remaining)
	})
	ADDQ(span, x)
	TESTQ(remaining, remaining)
	JG(LabelRef("group"))
	ret()
}

// butterflies8 runs three stages on groups of eight spans, in registers.
func (s isa) butterflies8() {
	const groupDiagonalBytes = 8 * 8
	s.function("butterflies8", "func(x []float64, span int, diagonal *float64)")
	x, remaining, span, diagonal := base("x"), length("x"), byteStride("span"), arg("diagonal")
	Label("group")
	upperHalf := GP64()
	LEAQ(Mem{Base: x, Index: span, Scale: 4}, upperHalf)
	low, high := fourRows(x, span), fourRows(upperHalf, span)
	addresses := append(low[:], high[:]...)
	loop("vector", clone(span), s.width, func() {
		registers, scratch := []int{0, 1, 2, 3, 4, 5, 6, 7}, 8
		for n, address := range addresses {
			VMOVUPD(address, s.v(n))
		}
		TESTQ(diagonal, diagonal)
		JZ(LabelRef("scaled"))
		for n := range registers {
			VBROADCASTSD(at(diagonal, 8*n), s.v(scratch))
			VMULPD(s.v(scratch), s.v(n), s.v(n))
		}
		Label("scaled")
		for distance := 1; distance < len(registers); distance *= 2 {
			for n, a := range registers {
				if n&distance == 0 {
					b := registers[n+distance]
					VADDPD(s.v(b), s.v(a), s.v(scratch))
					VSUBPD(s.v(b), s.v(a), s.v(b))
					registers[n], scratch = scratch, a
				}
			}
		}
		for n, address := range addresses {
			VMOVUPD(s.v(registers[n]), address)
		}
		advance(x, s.width)
		advance(upperHalf, s.width)
		SUBQ(U32(8*s.doubles()), remaining)
	})
	// The upper half ends three spans further on.
	LEAQ(Mem{Base: upperHalf, Index: span, Scale: 2}, x)
	ADDQ(span, x)
	TESTQ(diagonal, diagonal)
	JZ(LabelRef("next"))
	advance(diagonal, groupDiagonalBytes)
	Label("next")
	TESTQ(remaining, remaining)
	JG(LabelRef("group"))
	ret()
}

// The rows of the table of constants, as simd.logTable fills them.
const (
	logShift = iota
	logFraction
	logRootHalf
	logMagic
	logMagicBias
	logLn2
	logOne
	logSeries
)

// sumXLogX writes x as 2^n × m with m within a factor √2 of 1, so that
// ln x = n ln 2 + 2 artanh((m−1)/(m+1)). That is finite at 0.
func (s isa) sumXLogX() {
	const sum, value, m, n, square, series, degree = 0, 1, 2, 3, 4, 5, 9
	s.function("sumXLogX", "func(x []float64, table *float64) (sum float64)")
	x, remaining, table := base("x"), length("x"), arg("table")
	constant := func(row int) Mem { return at(table, 64*row) }
	s.zero(sum, 1)
	loop("step", remaining, s.doubles(), func() {
		VMOVUPD(at(x, 0), s.v(value))
		VPADDQ(constant(logShift), s.v(value), s.v(m))
		VPSRLQ(U8(52), s.v(m), s.v(n))
		VORPD(constant(logMagic), s.v(n), s.v(n))
		VSUBPD(constant(logMagicBias), s.v(n), s.v(n))
		VANDPD(constant(logFraction), s.v(m), s.v(m))
		VPADDQ(constant(logRootHalf), s.v(m), s.v(m))
		VADDPD(constant(logOne), s.v(m), s.v(square))
		VSUBPD(constant(logOne), s.v(m), s.v(m))
		VDIVPD(s.v(square), s.v(m), s.v(m))
		VMULPD(s.v(m), s.v(m), s.v(square))
		VMOVUPD(constant(logSeries+degree), s.v(series))
		for term := degree - 1; term >= 0; term-- {
			VFMADD213PD(constant(logSeries+term), s.v(square), s.v(series))
		}
		VMULPD(s.v(m), s.v(series), s.v(series))
		VFMADD231PD(constant(logLn2), s.v(n), s.v(series))
		VFMADD231PD(s.v(value), s.v(series), s.v(sum))
		advance(x, s.width)
	})
	s.result("sum", sum, value, VADDPD)
	ret()
}
