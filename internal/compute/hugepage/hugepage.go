// Package hugepage allocates large arrays on transparent huge pages where available, which reduces page faults and TLB
// misses.
package hugepage

import (
	"context"
	"strings"
	"unsafe"

	"github.com/genscore/genscore/internal/compute/parallel"
)

const hugePageBytes = 2 << 20

type number interface {
	~uint8 | ~int16 | ~float32 | ~float64
}

// Make is make([]T, n) with a request for huge pages. It zeroes a large array on all cores.
func Make[T number](n int) []T {
	values := MakeUninitialized[T](n)
	if memory := viewAsBytes(values); len(memory) >= hugePageBytes {
		// The loop cannot fail.
		_ = parallel.ForRanges(context.Background(), len(memory), hugePageBytes, func(from, to int) error {
			clear(memory[from:to])
			return nil
		})
	}
	return values
}

// MakeUninitialized is Make for a caller that writes each value before it reads it. Zeroing takes a fifth of the time
// of an upload.
func MakeUninitialized[T number](n int) []T {
	size := n * int(unsafe.Sizeof(T(0)))
	if size < hugePageBytes {
		return make([]T, n)
	}
	// The standard library has no other way to get memory that is not zeroed.
	var builder strings.Builder
	builder.Grow(size)
	builder.WriteByte(0) // An empty string need not point to the buffer.
	values := unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(builder.String()))), n)
	adviseHugePages(viewAsBytes(values))
	return values
}

func viewAsBytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
