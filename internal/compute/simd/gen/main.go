// Command gen writes the amd64 assembly of package simd. Each kernel is
// described once and emitted for every instruction set. It is a module of its
// own so that the server does not depend on avo.
package main

import (
	"github.com/mmcloughlin/avo/build"
)

func main() {
	build.ConstraintExpr("!purego")
	for _, set := range []isa{avx2, avx512} {
		set.float64Tile()
		set.int7Tile()
		set.filterByLowerBound()
		set.kthLowerBound()
		set.rounding()
		set.squaredDistances()
		set.exponentials()
		set.addPanelGaussians()
		set.countSignChanges()
		set.normalizeZeros()
		set.conversions()
		set.reductions()
		set.transposePairs()
		set.sortNetwork8()
		set.findNearestTwo()
		set.clippedL1()
		set.maskAtMost()
		set.algebra()
		set.sparseInt16Row()
	}
	for _, set := range []isa{avx2, avx512, avx512VNNI} {
		set.int16Tile()
		set.sparseInt16Tile()
	}
	build.Generate()
}
