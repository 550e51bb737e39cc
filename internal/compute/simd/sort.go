package simd

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// SortLanes is the number of columns that SortColumns sorts side by side.
const SortLanes = 8

// SortCapacity returns the capacity that SortColumns requires for rows rows.
func SortCapacity(rows int) int { return SortLanes * max(8, 1<<bits.Len(uint(rows-1))) }

// SortColumns sorts each column of x, which has rows of SortLanes values, none of
// them NaN. It overwrites the capacity beyond them, up to SortCapacity.
//
// It is Batcher's bitonic network, three stages to a pass. That has no branches, so
// each column takes one lane of the same instructions.
func (s *Implementation) SortColumns(x []float64) {
	columnSorter[float64]{lanes: SortLanes, sortNetwork8: s.sortNetwork8}.sortColumns(x)
}

// SortColumnsFloat32 is SortColumns for rows of Float32SortLanes values. It needs twice the SortCapacity.
func (s *Implementation) SortColumnsFloat32(x []float32) {
	columnSorter[float32]{lanes: Float32SortLanes, sortNetwork8: s.algebra.float32Kernels.sortNetwork8}.sortColumns(x)
}

// columnSorter sorts rows of one cache line.
type columnSorter[T float32 | float64] struct {
	lanes        int
	sortNetwork8 func(x *T, span, groups, ordering int)
}

func (s columnSorter[T]) sortColumns(x []T) {
	rows := len(x) / s.lanes
	if padding := x[len(x) : SortCapacity(rows)/SortLanes*s.lanes]; len(padding) > 0 {
		padding[0] = T(math.Inf(1))
		for filled := 1; filled < len(padding); filled *= 2 {
			copy(padding[filled:], padding[:filled])
		}
	}
	s.sortRows(x, rows)
}

// sortCacheRows rows fit the first-level cache.
const sortCacheRows = 256

func (s columnSorter[T]) sortRows(x []T, rows int) {
	size, from := SortCapacity(rows)/SortLanes, 16
	if size > sortCacheRows {
		from = size
		s.sortRows(x, size/2)
		s.sortRows(x[size/2*s.lanes:], rows-size/2)
	} else {
		s.sortNetwork8(&x[0], 1, (rows+7)/8, unordered)
	}
	for run := from; run <= size; run *= 2 {
		s.sortNetwork8(&x[0], run/8, (rows+run-1)/run, twoRuns)
		s.sortBitonic(x, rows, run/8)
	}
}

// sortBitonic sorts each run of runLength rows. Each run is bitonic, and the runs are mutually ordered.
func (s columnSorter[T]) sortBitonic(x []T, rows, runLength int) {
	for ; runLength > sortCacheRows && rows > runLength; rows -= runLength {
		s.sortBitonic(x, runLength, runLength)
		x = x[runLength*s.lanes:]
	}
	if runLength > 1 {
		runLength = max(runLength, 8)
		s.sortNetwork8(&x[0], runLength/8, (rows+runLength-1)/runLength, bitonic)
		s.sortBitonic(x, rows, runLength/8)
	}
}

// The initial ordering of the groups of sortNetwork8, which selects the smallest sufficient network.
const (
	unordered = iota
	bitonic
	// twoRuns has each half sorted. Row i of the first four spans goes with row span−1−i of the others.
	twoRuns
)

// sortNetwork8Go takes groups of eight spans of rows, and sorts across the spans.
func sortNetwork8Go[T float32 | float64](x *T, span, groups, ordering int) {
	lanes := 8 * SortLanes / int(unsafe.Sizeof(*x))
	stride := span * lanes
	for group := range slices.Chunk(sliceAt(x, 0, groups*8*stride), 8*stride) {
		for i := range stride {
			low, high := group[i:], group[4*stride+i:]
			if ordering == twoRuns {
				high = group[5*stride-(i/lanes+1)*lanes+i%lanes:]
			}
			var eight [8]T
			for j := range 4 {
				eight[j], eight[4+j] = low[j*stride], high[j*stride]
			}
			slices.Sort(eight[:])
			for j := range 4 {
				low[j*stride], high[j*stride] = eight[j], eight[4+j]
			}
		}
	}
}
