//go:build !(mips || mips64 || ppc64 || s390x)

package dataset

import "unsafe"

type word interface {
	byte | uint32 | uint64 | float32 | float64
}

// reinterpret returns the same memory as another type, without a trailing partial element. Ids and blobs assume that it
// is little-endian, hence the build constraint.
func reinterpret[To, From word](values []From) []To {
	n := len(values) * sizeOf[From]() / sizeOf[To]()
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&values[0])), n)
}

func sizeOf[T word]() int { return int(unsafe.Sizeof(T(0))) }
