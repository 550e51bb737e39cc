package dataset

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFirstCopiesMatchesBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, dims := range []int{1, 64, 65, 300} {
		// Rows with a single value have equal probes in most cases.
		rows := make([][]float64, 400)
		for i := range rows {
			rows[i] = make([]float64, dims)
			rows[i][random.IntN(dims)] = float64(random.IntN(3))
		}
		first150 := &content{rows: 150, dims: dims, shift: computeChunkShift(dims)}
		first150.chunks32 = [][]float32{make([]float32, 150*dims)}
		convertToFloat32(first150.chunks32[0], slices.Concat(rows[:150]...))
		for i, first := range FindDuplicateRows(&Matrix{content: first150},
			New(250, dims, slices.Concat(rows[150:]...))) {
			expected := slices.IndexFunc(rows, func(row []float64) bool { return slices.Equal(row, rows[i]) })
			if int(first) != expected {
				t.Fatalf("%d columns: row %d is first at %d, not %d", dims, i, expected, first)
			}
		}
	}
}
