package linalg

import (
	"context"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

const (
	// PanelWidth is the number of vectors in one panel of Float32Panels.
	PanelWidth = simd.Float32PanelWidth
	// float32BatchDepth products are accumulated in float32, and then added to a float64 sum. A larger batch would not
	// fit in a 32 KiB L1 cache.
	float32BatchDepth = 128
	// packGroupSize vectors are transposed at a time.
	packGroupSize = 8
)

// Float32Panels holds vectors rounded to float32, in the micro-kernel's layout. Their dot products take half the time
// of float64 ones. A product accumulates 128 terms at a time in float32 and their sums in float64, so its error does
// not grow with Depth: it is at most 130 × 2⁻²⁴ × ‖x‖‖y‖, and typically below 1e-7 × ‖x‖‖y‖. Callers must keep the
// products within the range of float32.
type Float32Panels struct {
	// Count vectors have Depth elements each.
	Count, Depth int

	// Element k of vector j is values[j/PanelWidth×stride + k×PanelWidth + j%PanelWidth].
	values []float32
	stride int
}

// getPanelStride adds a cache line, which avoids cache set conflicts between panels.
func getPanelStride(depth int) int { return PanelWidth*depth + 16 }

func countPanels(vectorCount int) int { return (vectorCount + PanelWidth - 1) / PanelWidth }

// NewFloat32Panels returns count zero vectors.
func NewFloat32Panels(count, depth int) Float32Panels {
	stride := getPanelStride(depth)
	return Float32Panels{
		Count: count, Depth: depth, stride: stride, values: hugepage.Make[float32](countPanels(count) * stride),
	}
}

// EstimateFloat32PanelsMemory returns an upper bound in bytes for NewFloat32Panels and Pack.
func EstimateFloat32PanelsMemory(count, depth int) int64 {
	const bufferShare = packGroupSize * 8
	return int64(countPanels(count)) * (4*int64(getPanelStride(depth)) + bufferShare*int64(depth+16))
}

// Pack sets every vector. readVector writes vector i to dst, and is called concurrently.
func (p Float32Panels) Pack(ctx context.Context, readVector func(dst []float64, i int)) error {
	panelsPerTask := max(1, 256/p.Depth)
	taskSize := panelsPerTask * PanelWidth
	newBuffer := func() blas64.General { return newPaddedMatrix(packGroupSize, p.Depth) }
	return parallel.ForWithScratch(ctx, (p.Count+taskSize-1)/taskSize, newBuffer,
		func(buffer blas64.General, task int) error {
			for first := task * taskSize; first < min(p.Count, (task+1)*taskSize); first += packGroupSize {
				for i := range packGroupSize {
					if first+i < p.Count {
						readVector(Row(buffer, i), first+i)
					} else {
						clear(Row(buffer, i))
					}
				}
				packGroup(p.values[first/PanelWidth*p.stride+first%PanelWidth:], buffer)
			}
			return nil
		})
}

// packGroup writes column k of the packGroupSize rows to dst[k×PanelWidth:].
func packGroup(dst []float32, rows blas64.General) {
	x0 := Row(rows, 0)
	x1, x2, x3 := Row(rows, 1)[:len(x0)], Row(rows, 2)[:len(x0)], Row(rows, 3)[:len(x0)]
	x4, x5, x6, x7 := Row(rows, 4)[:len(x0)], Row(rows, 5)[:len(x0)], Row(rows, 6)[:len(x0)], Row(rows, 7)[:len(x0)]
	for k := range x0 {
		out := (*[packGroupSize]float32)(dst[k*PanelWidth:])
		out[0], out[1], out[2], out[3] = float32(x0[k]), float32(x1[k]), float32(x2[k]), float32(x3[k])
		out[4], out[5], out[6], out[7] = float32(x4[k]), float32(x5[k]), float32(x6[k]), float32(x7[k])
	}
}

// GetErrorBound bounds the error of a dot product over ‖x‖‖y‖.
func (p Float32Panels) GetErrorBound() float64 {
	return float64(min(p.Depth, float32BatchDepth)+2) * 0x1p-24
}

// Slice returns a view of the vectors [from, to). from must be a multiple of PanelWidth.
func (p Float32Panels) Slice(from, to int) Float32Panels {
	p.values, p.Count = p.values[from/PanelWidth*p.stride:], to-from
	return p
}

// AddProducts adds the dot product of vector i of p and vector j of other to out[i×stride + j], on the calling
// goroutine. It may write whole panels, so out must be padded to multiples of PanelWidth rows and columns.
func (p Float32Panels) AddProducts(out []float64, stride int, other Float32Panels) {
	p.addProducts(out, stride, other, false)
}

// addProducts skips the panels below the diagonal if upperOnly is set.
func (p Float32Panels) addProducts(out []float64, stride int, other Float32Panels, upperOnly bool) {
	for k := 0; k < p.Depth; k += float32BatchDepth {
		from, to := k*PanelWidth, min(p.Depth, k+float32BatchDepth)*PanelWidth
		for i := range countPanels(p.Count) {
			for j := range countPanels(other.Count) {
				if !upperOnly || j >= i {
					simd.Best().AddOuterProducts(out[(i*stride+j)*PanelWidth:], stride, p.Count-i*PanelWidth,
						p.values[i*p.stride:][from:to], other.values[j*other.stride:][from:to])
				}
			}
		}
	}
}

// addUpperGram adds the dot products of all pairs of vectors to the upper triangle of out, which is padded as for
// AddProducts. Each task computes one square block.
func (p Float32Panels) addUpperGram(ctx context.Context, out blas64.General) error {
	blockSize := PanelWidth * min(4, max(2, countPanels(p.Count)/10))
	blockCount := (p.Count + blockSize - 1) / blockSize
	return parallel.For(ctx, blockCount*blockCount, func(task int) error {
		if row, col := task/blockCount*blockSize, task%blockCount*blockSize; col >= row {
			p.Slice(row, min(p.Count, row+blockSize)).addProducts(out.Data[row*out.Stride+col:], out.Stride,
				p.Slice(col, min(p.Count, col+blockSize)), col == row)
		}
		return nil
	})
}
