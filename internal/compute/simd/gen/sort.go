package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // Reads as assembly.
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck // Reads as assembly.
	"github.com/mmcloughlin/avo/reg"
)

// A sorting network lists its compare-exchange pairs.
var (
	fullNetwork = [][2]int{
		{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6}, {5, 7}, {1, 2}, {5, 6},
		{0, 4}, {1, 5}, {2, 6}, {3, 7}, {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6},
	}
	halvingNetwork = [][2]int{{0, 2}, {1, 3}, {4, 6}, {5, 7}, {0, 1}, {2, 3}, {4, 5}, {6, 7}}
	bitonicNetwork = append([][2]int{{0, 4}, {1, 5}, {2, 6}, {3, 7}}, halvingNetwork...)
	mirrorNetwork  = append([][2]int{{0, 7}, {1, 6}, {2, 5}, {3, 4}}, halvingNetwork...)
)

// sortRowBytes is simd.SortLanes float64.
const sortRowBytes = 64

// sorter generates the sorting kernel of one element type.
type sorter struct {
	isa
	minimum, maximum func(...Op)
}

func (s isa) sortNetwork8() {
	sorter{isa: s, minimum: VMINPD, maximum: VMAXPD}.generate("sortNetwork8", "float64")
	sorter{isa: s, minimum: VMINPS, maximum: VMAXPS}.generate("sortNetwork8Float32", "float32")
}

func (s sorter) generate(name, elementType string) {
	s.function(name, "func(x *"+elementType+", span, groups, ordering int)")
	CMPQ(arg("ordering"), U8(1))
	JEQ(LabelRef("bitonic"))
	JGT(LabelRef("mirror"))
	s.sortGroups("unordered", fullNetwork, sortRowBytes)
	s.sortGroups("bitonic", bitonicNetwork, sortRowBytes)
	s.sortGroups("mirror", mirrorNetwork, -sortRowBytes)
}

// sortGroups walks the first four spans forwards, and the others by highStep.
func (s sorter) sortGroups(label string, network [][2]int, highStep int) {
	Label(label)
	x, stride, groups, triple := arg("x"), arg("span"), arg("groups"), GP64()
	IMUL3Q(U32(sortRowBytes), stride, stride)
	IMUL3Q(U32(3), stride, triple)
	loop(label+"Group", groups, 1, func() {
		low, high, remaining := clone(x), GP64(), arg("span")
		LEAQ(at(x, 0).Idx(stride, 4), high)
		if highStep < 0 {
			LEAQ(at(high, highStep).Idx(stride, 1), high)
		}
		loop(label+"Row", remaining, 1, func() {
			for offset := 0; offset < sortRowBytes; offset += s.width {
				var addresses []Mem
				for _, half := range []reg.Register{low, high} {
					first := at(half, offset)
					addresses = append(addresses, first, first.Idx(stride, 1), first.Idx(stride, 2),
						first.Idx(triple, 1))
				}
				s.runNetwork(network, addresses)
			}
			advance(low, sortRowBytes)
			LEAQ(at(high, highStep), high)
		})
		LEAQ(at(x, 0).Idx(stride, 8), x)
	})
	ret()
}

func (s sorter) runNetwork(network [][2]int, addresses []Mem) {
	registers, scratch := make([]int, len(addresses)), len(addresses)
	for n, address := range addresses {
		registers[n] = n
		VMOVUPD(address, s.v(n))
	}
	for _, pair := range network {
		a, b := registers[pair[0]], registers[pair[1]]
		s.minimum(s.v(a), s.v(b), s.v(scratch))
		s.maximum(s.v(a), s.v(b), s.v(b))
		registers[pair[0]], scratch = scratch, a
	}
	for n, address := range addresses {
		VMOVUPD(s.v(registers[n]), address)
	}
}
