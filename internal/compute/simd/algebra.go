package simd

import (
	"math"
	"unsafe"
)

// algebraStep is the number of values that these kernels take at a time.
const algebraStep = 8

// BlockWidth is the row length for which Gemv and AddRank2 have assembly. Neither accepts an empty block.
const BlockWidth = 32

// algebra holds the vector and matrix–vector kernels of one instruction set.
type algebra struct {
	gemvT          func(dst []float64, rows *float64, stride int, weights []float64)
	dot            func(x []float64, y *float64) (sum float64)
	gemv           func(dst []float64, rows *float64, stride int, x []float64)
	rank2          func(rows *float64, stride int, a, x []float64, b, y *float64)
	transpose      func(dst *float64, dstStride int, src *float64, srcStride, cols int)
	butterflies    func(x []float64, span int)
	butterflies8   func(x []float64, span int, diagonal *float64)
	sumXLogX       func(x []float64, table *float64) (sum float64)
	float32Kernels float32Kernels
	sums           sums
}

var algebraGo = algebra{
	gemvT: gemvTGo, dot: dotGo, gemv: gemvGo, rank2: rank2Go, transpose: transposeGo, butterflies: butterfliesGo,
	butterflies8: composeButterflies8(butterfliesGo), sumXLogX: sumXLogXGo,
	float32Kernels: float32KernelsGo, sums: sumsGo,
}

// GemvT adds weights[i] × rows[i×stride:][:len(dst)] to dst, for every i.
func (s *Implementation) GemvT(dst, rows []float64, stride int, weights []float64) {
	if len(dst) == 0 || len(weights) == 0 {
		return
	}
	_ = rows[(len(weights)-1)*stride:][len(dst)-1]
	n := len(dst) / algebraStep * algebraStep
	if n > 0 {
		s.algebra.gemvT(dst[:n], &rows[0], stride, weights)
	}
	if n < len(dst) {
		gemvTGo(dst[n:], &rows[n], stride, weights)
	}
}

func gemvTGo(dst []float64, rows *float64, stride int, weights []float64) {
	for i, weight := range weights {
		for j, v := range sliceAt(rows, i*stride, len(dst)) {
			dst[j] += weight * v
		}
	}
}

// Dot returns the dot product of x and y[:len(x)].
func (s *Implementation) Dot(x, y []float64) (sum float64) {
	y = y[:len(x)]
	n := len(x) / algebraStep * algebraStep
	if n > 0 {
		sum = s.algebra.dot(x[:n], &y[0])
	}
	if n < len(x) {
		sum += dotGo(x[n:], &y[n])
	}
	return sum
}

func dotGo(x []float64, y *float64) (sum float64) {
	for j, v := range unsafe.Slice(y, len(x)) {
		sum += x[j] * v
	}
	return sum
}

// Gemv sets dst[i] to the dot product of x and rows[i×stride:][:len(x)].
func (s *Implementation) Gemv(dst, rows []float64, stride int, x []float64) {
	loop := gemvGo
	if len(x) == BlockWidth {
		loop = s.algebra.gemv
	}
	loop(dst, checkedPointer(rows, (len(dst)-1)*stride+len(x)), stride, x)
}

func gemvGo(dst []float64, rows *float64, stride int, x []float64) {
	for i := range dst {
		dst[i] = dotGo(x, &sliceAt(rows, i*stride, len(x))[0])
	}
}

// AddRank2 adds a[i] × x + b[i] × y to rows[i×stride:][:len(x)], for every i.
func (s *Implementation) AddRank2(rows []float64, stride int, a, x, b, y []float64) {
	loop := rank2Go
	if len(x) == BlockWidth {
		loop = s.algebra.rank2
	}
	loop(checkedPointer(rows, (len(a)-1)*stride+len(x)), stride, a, x, checkedPointer(b, len(a)),
		checkedPointer(y, len(x)))
}

func rank2Go(rows *float64, stride int, a, x []float64, b, y *float64) {
	ys := unsafe.Slice(y, len(x))
	for i, yWeight := range unsafe.Slice(b, len(a)) {
		row := sliceAt(rows, i*stride, len(x))
		for j, v := range x {
			row[j] += a[i]*v + yWeight*ys[j]
		}
	}
}

// transposeSide is the size of the square blocks that the transpose kernel processes.
const transposeSide = 4

// Transpose sets dst[j×dstStride + i] to src[i×srcStride + j], for i < rows and j < cols.
func (s *Implementation) Transpose(dst []float64, dstStride int, src []float64, srcStride, rows, cols int) {
	if rows == 0 || cols == 0 {
		return
	}
	_, _ = dst[(cols-1)*dstStride:][rows-1], src[(rows-1)*srcStride:][cols-1]
	alignedRows, alignedCols := rows/transposeSide*transposeSide, cols/transposeSide*transposeSide
	// A band of columns at a time keeps the lines of dst in cache until they are full.
	const band = 32
	for j := 0; j < alignedCols; j += band {
		for i := 0; i < alignedRows; i += transposeSide {
			s.algebra.transpose(&dst[j*dstStride+i], dstStride, &src[i*srcStride+j], srcStride,
				min(band, alignedCols-j))
		}
	}
	for j := alignedCols; j < cols; j++ {
		for i := range alignedRows {
			dst[j*dstStride+i] = src[i*srcStride+j]
		}
	}
	for i := alignedRows; i < rows; i++ {
		scatter(dst[i:], dstStride, src[i*srcStride:][:cols])
	}
}

func transposeGo(dst *float64, dstStride int, src *float64, srcStride, cols int) {
	for i := range transposeSide {
		scatter(sliceAt(dst, i, (cols-1)*dstStride+1), dstStride, sliceAt(src, i*srcStride, cols))
	}
}

// logTable holds each constant of the assembly's logarithm eight times over.
var logTable = func() (table []float64) {
	constants := []float64{math.Float64frombits(math.Float64bits(1) - math.Float64bits(math.Sqrt2/2)),
		math.Float64frombits(1<<52 - 1), math.Sqrt2 / 2, 0x1p52, 0x1p52 + 1023, math.Ln2, 1}
	for term := 0.0; term < 10; term++ {
		constants = append(constants, 2/(2*term+1))
	}
	for _, constant := range constants {
		for range 8 {
			table = append(table, constant)
		}
	}
	return table
}()

// SumXLogX returns Σ x ln x for finite x ≥ 0, with 0 ln 0 = 0.
func (s *Implementation) SumXLogX(x []float64) (sum float64) {
	n := len(x) / algebraStep * algebraStep
	if n > 0 {
		sum = s.algebra.sumXLogX(x[:n], &logTable[0])
	}
	return sum + sumXLogXGo(x[n:], nil)
}

func sumXLogXGo(x []float64, _ *float64) (sum float64) {
	for _, v := range x {
		if v > 0 {
			sum += v * math.Log(v)
		}
	}
	return sum
}
