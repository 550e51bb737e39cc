package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// isa is an instruction set. Vector registers are numbered by hand, since avo
// could give AVX2 code one of the sixteen that only AVX-512 has.
type isa struct {
	name string
	// width is the bytes in a vector.
	width int
	// vnni selects VPDPWSSD for int16 products.
	vnni bool
}

func (s isa) isAVX512() bool { return s.width == 64 }

var (
	avx2       = isa{name: "AVX2", width: 32}
	avx512     = isa{name: "AVX512", width: 64}
	avx512VNNI = isa{name: "VNNI", width: 64, vnni: true}
)

// Predicates of VCMPPS and VCMPPD.
const (
	lessOrEqual    = U8(0x12)
	notEqual       = U8(0x04) // True for NaN too.
	notLessOrEqual = U8(0x16) // True for NaN too.
	notGreater     = U8(0x1a) // True for NaN too.
)

func vector(n, width int) reg.Physical {
	spec := map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[width]
	return reg.Vector.Lookup(reg.Index(n), spec)
}

// v is vector register n, half its lower half, and xmm its lowest 16 bytes.
func (s isa) v(n int) reg.Physical    { return vector(n, s.width) }
func (s isa) half(n int) reg.Physical { return vector(n, s.width/2) }
func xmm(n int) reg.Physical          { return vector(n, 16) }

// doubles is the number of float64 in a vector.
func (s isa) doubles() int { return s.width / 8 }

// function begins a kernel, named after its reference implementation.
func (s isa) function(name, signature string) {
	TEXT(name+s.name, NOSPLIT, signature)
	Pragma("noescape")
}

func ret() {
	VZEROUPPER()
	RET()
}

// arg loads an integer or pointer argument.
func arg(name string) reg.Register { return Load(Param(name), GP64()) }

// base loads the address of a slice argument.
func base(name string) reg.Register { return Load(Param(name).Base(), GP64()) }

// length loads the length of a slice argument.
func length(name string) reg.Register { return Load(Param(name).Len(), GP64()) }

func at(pointer reg.Register, offset int) Mem { return Mem{Base: pointer, Disp: offset} }

func clone(r Op) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

func advance(pointer reg.Register, bytes int) { ADDQ(U32(bytes), pointer) }

// loop runs body at least once, subtracting step from count until it is not positive.
func loop(name string, count Op, step int, body func()) {
	Label(name)
	body()
	SUBQ(U32(step), count)
	JG(LabelRef(name))
}

func (s isa) zero(from, count int) {
	for n := from; n < from+count; n++ {
		VXORPS(s.v(n), s.v(n), s.v(n))
	}
}

// broadcast fills register n with a float64 argument.
func (s isa) broadcast(name string, n int) {
	location, err := Param(name).Resolve()
	if err != nil {
		panic(fmt.Sprint(name, err))
	}
	VBROADCASTSD(location.Addr, s.v(n))
}

// fold combines the 16-byte parts of register n into its lowest one.
func (s isa) fold(n, scratch int, combine func(...Op)) {
	if s.isAVX512() {
		VEXTRACTF64X4(U8(1), s.v(n), s.half(scratch))
		combine(s.half(scratch), s.half(n), s.half(n))
	}
	VEXTRACTF128(U8(1), vector(n, 32), xmm(scratch))
	combine(xmm(scratch), xmm(n), xmm(n))
}

// result combines the float64 lanes of register n into a return value.
func (s isa) result(name string, n, scratch int, combine func(...Op)) {
	s.fold(n, scratch, combine)
	VUNPCKHPD(xmm(n), xmm(n), xmm(scratch))
	combine(xmm(scratch), xmm(n), xmm(n))
	location, err := Return(name).Resolve()
	if err != nil {
		panic(fmt.Sprint(name, err))
	}
	VMOVSD(xmm(n), location.Addr)
}

// multiplyAddInt16 adds the products of pairs of int16 to the int32 lanes of sum.
func (s isa) multiplyAddInt16(a Op, b, sum, scratch int) {
	if s.vnni {
		VPDPWSSD(a, s.v(b), s.v(sum))
		return
	}
	VPMADDWD(a, s.v(b), s.v(scratch))
	VPADDD(s.v(scratch), s.v(sum), s.v(sum))
}

// compare returns a bit for each lane of register n that satisfies the predicate
// against limit. It takes VCMPPS with VMOVMSKPS, or their float64 forms.
func (s isa) compare(cmp func(...Op), signs func(Op, Op), predicate U8, n int, limit Op) reg.GPVirtual {
	bits := GP32()
	if s.isAVX512() {
		cmp(predicate, limit, s.v(n), reg.K1)
		KMOVW(reg.K1, bits)
	} else {
		cmp(predicate, limit, s.v(n), s.v(n))
		signs(s.v(n), bits)
	}
	return bits
}
