package hugepage

import (
	"runtime"
	"slices"
	"testing"
)

func TestMakeUninitializedKeepsItsValuesAcrossCollections(t *testing.T) {
	const length = hugePageBytes
	var arrays [][]float64
	for i := range 4 {
		values := MakeUninitialized[float64](length)
		for j := range values {
			values[j] = float64(i + j)
		}
		arrays = append(arrays, values)
		runtime.GC()
	}
	for i, values := range arrays {
		if len(values) != length || values[0] != float64(i) || values[length-1] != float64(i+length-1) {
			t.Errorf("array %d has %d values from %g to %g", i, len(values), values[0], values[len(values)-1])
		}
	}
}

func TestMakeZeroesReusedMemory(t *testing.T) {
	for _, length := range []int{0, 1000, 1<<20 - 1, 1 << 20, 3<<20 + 7} {
		for range 4 {
			values := Make[int16](length)
			if len(values) != length || slices.ContainsFunc(values, func(v int16) bool { return v != 0 }) {
				t.Fatalf("%d values: got %d, or one that is not 0", length, len(values))
			}
			for i := range values {
				values[i] = -1
			}
			runtime.GC()
		}
	}
}
