package simd

import "unsafe"

// Float32SortLanes is the number of columns that SortColumnsFloat32 sorts side by side.
const Float32SortLanes = 2 * SortLanes

// RoundLanes rounds src[i×stride:][:Float32SortLanes] to row i of dst, which has rows of Float32SortLanes values.
func (s *Implementation) RoundLanes(dst []float32, src []float64, stride int) {
	rows := len(dst) / Float32SortLanes
	s.algebra.float32Kernels.roundLanes(dst[:rows*Float32SortLanes],
		checkedPointer(src, (rows-1)*stride+Float32SortLanes), stride)
}

func roundLanesGo(dst []float32, src *float64, stride int) {
	for i := range len(dst) / Float32SortLanes {
		row := (*[Float32SortLanes]float32)(dst[i*Float32SortLanes:])
		for lane, value := range (*[Float32SortLanes]float64)(sliceAt(src, i*stride, Float32SortLanes)) {
			row[lane] = float32(value)
		}
	}
}

// RowPair is a row of each of two matrices, with a weight.
type RowPair struct {
	X, Y   int32
	Weight float64
}

// SumSquaredDifferences sets sums[j] to Σ Weight × (x[X, j] − y[Y, j])² over the pairs, for rows of len(sums) values.
func SumSquaredDifferences[T float32 | float64](sums []float64, x, y []T, pairs []RowPair) {
	clear(sums)
	for _, pair := range pairs {
		rowX, rowY := x[int(pair.X)*len(sums):][:len(sums)], y[int(pair.Y)*len(sums):][:len(sums)]
		for j := range sums {
			difference := float64(rowX[j] - rowY[j])
			sums[j] += pair.Weight * difference * difference
		}
	}
}

// SumSquaredDifferencesFloat32 is SumSquaredDifferences for Float32SortLanes sums. The rows of the pairs must be
// nonnegative and ascending.
func (s *Implementation) SumSquaredDifferencesFloat32(sums []float64, x, y []float32, pairs []RowPair) {
	last := pairs[len(pairs)-1]
	_, _ = x[(int(last.X)+1)*Float32SortLanes-1], y[(int(last.Y)+1)*Float32SortLanes-1]
	s.algebra.float32Kernels.sumSquaredDifferences(checkedPointer(sums, Float32SortLanes), x, y,
		(*byte)(unsafe.Pointer(&pairs[0])), len(pairs))
}

func sumSquaredDifferencesGo(sums *float64, x, y []float32, pairs *byte, count int) {
	SumSquaredDifferences(unsafe.Slice(sums, Float32SortLanes), x, y,
		unsafe.Slice((*RowPair)(unsafe.Pointer(pairs)), count))
}
