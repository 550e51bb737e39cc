package dataset

import "sync"

// Memoize returns the result of compute, which it calls once for each type T and the values of matrix. The result is
// kept as long as the matrix and is not accounted for, so it must be small. It must not depend on Meta.
func Memoize[T any](matrix *Matrix, compute func() T) T {
	getValue, _ := matrix.memoized.LoadOrStore((*T)(nil), sync.OnceValue(compute))
	return getValue.(func() T)()
}
