package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
)

// reduceStep is simd.reduceStep. A step has several vectors, so that their latencies overlap.
const reduceStep = 16

// forEachReducedVector runs body for each vector of x. part counts the vectors of one step.
func (s isa) forEachReducedVector(body func(part, register int)) {
	const value = 15
	x, remaining := base("x"), length("x")
	loop("step", remaining, reduceStep, func() {
		for part := range reduceStep / s.doubles() {
			VMOVUPD(at(x, part*s.width), s.v(value))
			body(part, value)
		}
		advance(x, 8*reduceStep)
	})
}

func (s isa) reductions() {
	const sums, squares, center, scratch = 0, 4, 8, 9 // The first two have a register for each part.
	partCount := reduceStep / s.doubles()

	s.function("sumDeviations", "func(x []float64, center float64) (sum, squares float64)")
	s.zero(0, 8)
	s.broadcast("center", center)
	s.forEachReducedVector(func(part, value int) {
		VSUBPD(s.v(center), s.v(value), s.v(value))
		VADDPD(s.v(value), s.v(sums+part), s.v(sums+part))
		VFMADD231PD(s.v(value), s.v(value), s.v(squares+part))
	})
	for part := 1; part < partCount; part++ {
		VADDPD(s.v(sums+part), s.v(sums), s.v(sums))
		VADDPD(s.v(squares+part), s.v(squares), s.v(squares))
	}
	s.result("sum", sums, scratch, VADDPD)
	s.result("squares", squares, scratch, VADDPD)
	ret()

	s.findExtremum("findMaximum", VMAXPD)
	s.findExtremum("findMinimum", VMINPD)
}

func (s isa) findExtremum(name string, combine func(...Op)) {
	const scratch = 9
	partCount := reduceStep / s.doubles()
	s.function(name, "func(x []float64, initial float64) (extremum float64)")
	for part := range partCount {
		s.broadcast("initial", part)
	}
	s.forEachReducedVector(func(part, value int) { combine(s.v(value), s.v(part), s.v(part)) })
	for part := 1; part < partCount; part++ {
		combine(s.v(part), s.v(0), s.v(0))
	}
	s.result("extremum", 0, scratch, combine)
	ret()
}
