package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
)

func (s isa) normalizeZeros() {
	const magnitudes, headroom, carries, changes, size, scratch = 0, 1, 2, 3, 4, 5
	s.function("normalizeZeros", "func(words []uint64, magnitudes, headroom uint64) (carries uint64)")
	s.broadcast("magnitudes", magnitudes)
	s.broadcast("headroom", headroom)
	s.zero(carries, 2)
	// forEachVector runs use with the normalized words in the register size.
	forEachVector := func(label string, use func(words Mem)) {
		words, remaining := base("words"), length("words")
		loop(label, remaining, s.doubles(), func() {
			VANDPD(at(words, 0), s.v(magnitudes), s.v(size))
			VPADDQ(s.v(headroom), s.v(size), s.v(scratch))
			VORPD(s.v(scratch), s.v(carries), s.v(carries))
			VPADDQ(s.v(magnitudes), s.v(size), s.v(size))
			VORPD(s.v(magnitudes), s.v(size), s.v(size))
			VANDPD(at(words, 0), s.v(size), s.v(size))
			use(at(words, 0))
			advance(words, s.width)
		})
	}
	forEachVector("check", func(words Mem) {
		VXORPD(words, s.v(size), s.v(size))
		VORPD(s.v(size), s.v(changes), s.v(changes))
	})
	s.fold(changes, scratch, VORPD)
	VPTEST(xmm(changes), xmm(changes))
	JZ(LabelRef("end"))
	forEachVector("store", func(words Mem) { VMOVUPD(s.v(size), words) })
	Label("end")
	s.result("carries", carries, scratch, VORPD)
	ret()
}
