package linalg

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

func resizeBuffer(buffer []float64, n int) []float64 { return slices.Grow(buffer[:0], n)[:n] }

// packA packs row block i of op(A), zero-padded to whole tiles.
func (r *packedRegion) packA(i int) {
	from := i * blockRows
	rows, packed := min(blockRows, r.rows-from), r.packedA[from*r.stride:]
	if r.transA {
		simd.Best().Transpose(packed, r.stride, r.a.Data[r.k*r.a.Stride+r.row+from:], r.a.Stride, r.depth, rows)
	}
	r.leadingZerosA[i] = r.depth
	for n := range rows {
		strip := packed[n*r.stride:][:r.depth]
		if !r.transA {
			copy(strip, Row(r.a, r.row+from+n)[r.k:])
		}
		if r.alpha != 1 {
			floats.Scale(r.alpha, strip)
		}
		r.leadingZerosA[i] = countLeadingZeros(strip[:r.leadingZerosA[i]])
	}
	clear(packed[rows*r.stride : simd.RoundUp(rows, r.tile.Rows)*r.stride])
}

// packB packs column block j of op(B) into panels for the micro-kernel.
func (r *packedRegion) packB(j int) {
	width, end := r.tile.Cols, min(r.cols, (j+1)*blockCols)
	if end%width != 0 {
		clear(r.packedB[end/width*width*r.depth:])
	}
	if r.transB {
		for col := j * blockCols; col < end; col += width {
			simd.Best().Transpose(r.packedB[col*r.depth:], width, r.b.Data[(r.col+col)*r.b.Stride+r.k:], r.b.Stride,
				min(width, end-col), r.depth)
		}
	} else {
		for k := range r.depth {
			row := Row(r.b, r.k+k)[r.col:][:end]
			for col := j * blockCols; col < end; col += width {
				copy(r.packedB[col*r.depth+k*width:][:width], row[col:])
			}
		}
	}
	r.leadingZerosB[j] = r.depth
	for col := j * blockCols; col < end; col += width {
		r.leadingZerosB[j] = countLeadingZeros(r.packedB[col*r.depth:][:r.leadingZerosB[j]*width]) / width
	}
}

func countLeadingZeros(values []float64) int {
	if first := slices.IndexFunc(values, func(v float64) bool { return v != 0 }); first >= 0 {
		return first
	}
	return len(values)
}
