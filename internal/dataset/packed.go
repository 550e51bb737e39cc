package dataset

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// ErrNeedsBuilder means that Adopt or ConvertToFloat32 cannot take the values. A Builder either can, or reports the
// first invalid one.
var ErrNeedsBuilder = errors.New("the values need a Builder")

// Adopt returns a matrix that uses packed as its storage, without a copy. packed has whole rows of dims little-endian
// values. It is written to only where it has −0. The chunks are validated and hashed in parallel.
func Adopt[T float32 | float64](ctx context.Context, packed []byte, dims int, meta Meta) (*Matrix, error) {
	if uintptr(unsafe.Pointer(unsafe.SliceData(packed)))%uintptr(sizeOf[T]()) != 0 {
		return nil, ErrNeedsBuilder
	}
	c := newContent(reinterpret[T](packed), dims)
	return &Matrix{Meta: meta, content: c}, c.scanChunks(ctx, func(int) bool { return true })
}

// ConvertToFloat32 builds a float32 matrix in parallel. decode fills dst with the row-major values from offset on,
// and reports whether it could.
func ConvertToFloat32(
	ctx context.Context, rows, dims int, meta Meta, decode func(dst []float64, offset int) bool,
) (*Matrix, error) {
	c := newContent(hugepage.MakeUninitialized[float32](rows*dims), dims)
	return &Matrix{Meta: meta, content: c}, c.scanChunks(ctx, func(index int) bool {
		const bufferLength = 2048 // It fits the first-level cache.
		buffer, offset := make([]float64, bufferLength), index*dims<<c.shift
		for dst := range slices.Chunk(c.chunks32[index], bufferLength) {
			if !decode(buffer[:len(dst)], offset) || simd.Best().ToFloat32(dst, buffer[:len(dst)]) < len(dst) {
				return false
			}
			offset += len(dst)
		}
		return true
	})
}

func newContent[T float](values []T, dims int) *content {
	c := &content{rows: len(values) / dims, dims: dims, shift: computeChunkShift(dims)}
	switch chunks := any(slices.Collect(slices.Chunk(values, dims<<c.shift))).(type) {
	case [][]float32:
		c.chunks32 = chunks
	case [][]float64:
		c.chunks64 = chunks
	}
	return c
}

// scanChunks fills, validates and hashes each chunk while it is in the cache.
func (c *content) scanChunks(ctx context.Context, fill func(index int) bool) error {
	extents := make([]Extent, c.countChunks())
	c.digests = make([]func() digest, len(extents))
	err := parallel.For(ctx, len(extents), func(i int) error {
		if extents[i].FirstInfinite = -1; !fill(i) || c.scanChunk(&extents[i], i) >= 0 {
			return ErrNeedsBuilder
		}
		chunkDigest := c.newChunkHasher(i)()
		c.digests[i] = func() digest { return chunkDigest }
		return nil
	})
	c.extentOnce.Do(func() {
		c.extent.FirstInfinite = -1
		for _, extent := range extents {
			if c.extent.MaxAbs = max(c.extent.MaxAbs, extent.MaxAbs); c.extent.FirstInfinite < 0 {
				c.extent.FirstInfinite = extent.FirstInfinite
			}
		}
	})
	return err
}
