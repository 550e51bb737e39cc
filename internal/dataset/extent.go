package dataset

import (
	"math"

	"github.com/genscore/genscore/internal/compute/simd"
)

// Extent describes the range of a matrix's values.
type Extent struct {
	// MaxAbs is the largest magnitude of a finite value.
	MaxAbs float64
	// FirstInfinite is row × Dims() + column of the first -Inf, or -1.
	FirstInfinite int
}

// Extent scans the matrix on the first call, unless its Builder has.
func (s *Matrix) Extent() Extent {
	s.extentOnce.Do(func() {
		s.extent.FirstInfinite = -1
		for i := range s.countChunks() {
			s.scanChunk(&s.extent, i)
		}
	})
	return s.extent
}

// scanChunk is scan for chunk i.
func (c *content) scanChunk(e *Extent, i int) int {
	if c.chunks32 != nil {
		return e.scanFloat32(c.chunks32[i], i*c.dims<<c.shift)
	}
	return e.scanFloat64(c.chunks64[i], i*c.dims<<c.shift)
}

// scan updates e with values, which begin at offset in their matrix, and replaces -0 by 0. It returns the index of the
// first NaN or +Inf, or -1.
func scan[T float](e *Extent, values []T, offset int) int {
	for i, value := range values {
		switch v := float64(value); {
		case math.Float64bits(v) == 1<<63:
			values[i] = 0
		case math.Abs(v) <= e.MaxAbs:
		case math.Abs(v) <= math.MaxFloat64:
			e.MaxAbs = math.Abs(v)
		case !math.IsInf(v, -1):
			return i
		case e.FirstInfinite < 0:
			e.FirstInfinite = offset + i
		}
	}
	return -1
}

func (e *Extent) scanFloat32(values []float32, offset int) int {
	const lanes = 1<<32 | 1
	getMaxBits := func() uint64 { return lanes * uint64(math.Float32bits(float32(e.MaxAbs))) }
	return scanBlocks(e, values, offset, lanes<<31, lanes, getMaxBits)
}

func (e *Extent) scanFloat64(values []float64, offset int) int {
	return scanBlocks(e, values, offset, 1<<63, 1, func() uint64 { return math.Float64bits(e.MaxAbs) })
}

// scanBlocks is scan, but skips the blocks that would change nothing. signs and ones have the highest and the lowest
// bit of each lane of a word set, and getMaxBits returns e.MaxAbs in each lane.
func scanBlocks[T float](e *Extent, values []T, offset int, signs, ones uint64, getMaxBits func() uint64) int {
	const blockLength = 256
	for start := 0; start < len(values); start += blockLength {
		part := values[start:min(start+blockLength, len(values))]
		if len(part) == blockLength &&
			simd.Best().NormalizeZerosAndCheckRange(reinterpret[uint64](part), signs, ones, getMaxBits()) {
			continue
		}
		if invalidIndex := scan(e, part, offset+start); invalidIndex >= 0 {
			return start + invalidIndex
		}
	}
	return -1
}
