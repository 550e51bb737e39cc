package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
)

// float32PanelWidth is simd.Float32PanelWidth.
const float32PanelWidth = 48

// addOuterProducts keeps rows × 3 vectors of float32 sums in registers.
func (s isa) addOuterProducts() {
	const vectors = 3
	rows := s.doubles()
	panel, cell := rows*vectors, rows*vectors+vectors
	s.function("addOuterProducts", "func(out *float64, stride int, a, b *float32, depth int)")
	out, stride, a, b, depth := arg("out"), byteStride("stride"), arg("a"), arg("b"), arg("depth")
	prefetch := clone(out)
	for range rows {
		for line := 0; line < 2*vectors*s.width; line += 64 {
			PREFETCHT1(at(prefetch, line))
		}
		ADDQ(stride, prefetch)
	}
	s.zero(0, rows*vectors)
	loop("step", depth, 1, func() {
		for n := range vectors {
			VMOVUPS(at(b, n*s.width), s.v(panel+n))
		}
		for r := range rows {
			VBROADCASTSS(at(a, 4*r), s.v(cell))
			for n := range vectors {
				VFMADD231PS(s.v(cell), s.v(panel+n), s.v(r*vectors+n))
			}
		}
		advance(a, 4*float32PanelWidth)
		advance(b, 4*float32PanelWidth)
	})
	for r := range rows {
		for n := range vectors {
			sum := r*vectors + n
			if s.isAVX512() {
				VEXTRACTF64X4(U8(1), s.v(sum), s.half(panel))
			} else {
				VEXTRACTF128(U8(1), s.v(sum), s.half(panel))
			}
			for h, half := range []int{sum, panel} {
				to := at(out, (2*n+h)*s.width)
				VCVTPS2PD(s.half(half), s.v(cell))
				VADDPD(to, s.v(cell), s.v(cell))
				VMOVUPD(s.v(cell), to)
			}
		}
		ADDQ(stride, out)
	}
	ret()
}

func (s isa) packFloat32() {
	s.function("packFloat32", "func(panels *float32, stride int, x []float64, sums, squares *float64)")
	panel, stride, x, remaining, sums, squares := arg("panels"), arg("stride"), base("x"), length("x"), arg("sums"),
		arg("squares")
	loop("panel", remaining, float32PanelWidth, func() {
		for offset := 0; offset < 8*float32PanelWidth; offset += s.width {
			VMOVUPD(at(x, offset), s.v(0))
			VADDPD(at(sums, offset), s.v(0), s.v(1))
			VMOVUPD(s.v(1), at(sums, offset))
			VMOVUPD(at(squares, offset), s.v(1))
			VFMADD231PD(s.v(0), s.v(0), s.v(1))
			VMOVUPD(s.v(1), at(squares, offset))
			s.narrow(s.v(0), 0)
			VMOVUPS(s.half(0), at(panel, offset/2))
		}
		LEAQ(Mem{Base: panel, Index: stride, Scale: 4}, panel)
		advance(x, 8*float32PanelWidth)
		advance(sums, 8*float32PanelWidth)
		advance(squares, 8*float32PanelWidth)
	})
	ret()
}
