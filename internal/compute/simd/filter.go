package simd

import (
	"math"
	"unsafe"
)

// FilterStep divides the number of columns of FilterByLowerBound and KthLowerBound.
const FilterStep = 64

// BoundTerms are the per-row or per-column coefficients of a lower bound on the squared distance.
type BoundTerms struct {
	Base, Scale, Radius []float32
}

// FilterByLowerBound sets bit i×cols + j of masks unless, in float32,
//
//	row.Base[i] + col.Base[j] − row.Scale[i] × col.Scale[j] × dots[i×cols + j] > max(row.Radius[i], col.Radius[j])
//
// so a NaN bound sets the bit. len(row.Base) and len(col.Base) give the shape.
func (s *Implementation) FilterByLowerBound(masks []uint64, dots []int32, row, col BoundTerms) {
	rows, cols := len(row.Base), len(col.Base)
	if cols%FilterStep != 0 {
		panic("simd: the number of columns is not a multiple of FilterStep")
	}
	s.filterByLowerBound(checkedPointer(masks, rows*cols/64), checkedPointer(dots, rows*cols),
		rows, &row.Base[0], checkedPointer(row.Scale, rows), checkedPointer(row.Radius, rows),
		cols, &col.Base[0], checkedPointer(col.Scale, cols), checkedPointer(col.Radius, cols))
}

func filterByLowerBoundGo(
	masks *uint64, dots *int32, rows int, rowBase, rowScale, rowRadius *float32, cols int, colBase, colScale,
	colRadius *float32,
) {
	row := BoundTerms{
		Base: unsafe.Slice(rowBase, rows), Scale: unsafe.Slice(rowScale, rows), Radius: unsafe.Slice(rowRadius, rows),
	}
	col := BoundTerms{
		Base: unsafe.Slice(colBase, cols), Scale: unsafe.Slice(colScale, cols), Radius: unsafe.Slice(colRadius, cols),
	}
	words := unsafe.Slice(masks, rows*cols/64)
	clear(words)
	for i := range rows {
		for j, dot := range sliceAt(dots, i*cols, cols) {
			bound := row.Base[i] + col.Base[j] - row.Scale[i]*(col.Scale[j]*float32(dot))
			if far := bound > row.Radius[i] && bound > col.Radius[j]; !far {
				words[(i*cols+j)/64] |= 1 << (j % 64)
			}
		}
	}
}

// LowerBoundRank is the k of KthLowerBound.
const LowerBoundRank = 8

// KthLowerBound sets col.Radius[j] to the LowerBoundRank-th smallest lower bound in column j, or to +∞
// if there are fewer
// rows. The result is unspecified if a bound is NaN.
func (s *Implementation) KthLowerBound(dots []int32, row, col BoundTerms) {
	rows, cols := len(row.Base), len(col.Base)
	if cols%FilterStep != 0 {
		panic("simd: the number of columns is not a multiple of FilterStep")
	}
	s.kthLowerBound(checkedPointer(dots, rows*cols), rows, &row.Base[0], checkedPointer(row.Scale, rows), cols,
		&col.Base[0], checkedPointer(col.Scale, cols), checkedPointer(col.Radius, cols))
}

func kthLowerBoundGo(dots *int32, rows int, rowBase, rowScale *float32, cols int, colBase, colScale, out *float32) {
	row, col := BoundTerms{
		Base: unsafe.Slice(rowBase, rows), Scale: unsafe.Slice(rowScale, rows), Radius: nil,
	}, BoundTerms{
		Base: unsafe.Slice(colBase, cols), Scale: unsafe.Slice(colScale, cols), Radius: unsafe.Slice(out, cols),
	}
	for j := range cols {
		var lows [LowerBoundRank]float32
		for n := range lows {
			lows[n] = float32(math.Inf(1))
		}
		for i := range rows {
			bound := row.Base[i] + col.Base[j] - row.Scale[i]*(col.Scale[j]*float32(sliceAt(dots, i*cols+j, 1)[0]))
			for n := LowerBoundRank - 1; n >= 0 && bound < lows[n]; n-- {
				lows[min(n+1, LowerBoundRank-1)], lows[n] = lows[n], bound
			}
		}
		col.Radius[j] = lows[LowerBoundRank-1]
	}
}
