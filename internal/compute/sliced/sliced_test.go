package sliced

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
)

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// drawRows returns the same rows for every shift, apart from the shift.
func drawRows(rows, dims int, scale, shift float64) *dataset.Matrix {
	random, values := rand.New(rand.NewPCG(uint64(rows), 3)), make([]float64, rows*dims)
	for i := range values {
		values[i] = scale * (random.ExpFloat64() + shift)
	}
	return dataset.New(rows, dims, values)
}

func TestFloat32IsAccurateOrRejected(t *testing.T) {
	const directionCount = 110
	for _, c := range []struct {
		generatedRows int
		scale, shift  float64
		isAccurate    bool
	}{
		{generatedRows: 451, scale: 1, shift: 0, isAccurate: true},
		{generatedRows: 300, scale: 1e9, shift: 0.02, isAccurate: true},
		{generatedRows: 300, scale: 1, shift: 1e-6, isAccurate: false},
		{generatedRows: 451, scale: 1e-42, shift: 0, isAccurate: false},
		{generatedRows: 451, scale: 1e42, shift: 0, isAccurate: false},
	} {
		for _, dims := range []int{2, 140, minHadamardDims} {
			a, b := drawRows(300, dims, c.scale, 0), drawRows(c.generatedRows, dims, c.scale, c.shift)
			sides := [2]centeredRows{{Matrix: a, origin: a.Row64(0)}, {Matrix: b, origin: a.Row64(0)}}
			expected, _ := averageOverDirections(t.Context(), float64Lanes, sides, directionCount, newRandom())
			_, isAccurate, _ := averageInFloat32(t.Context(), sides, directionCount, newRandom())
			actual, err := MeanSquaredWasserstein(t.Context(), a, b, directionCount, newRandom)
			if err != nil || isAccurate != c.isAccurate || !(math.Abs(actual/expected-1) < 1e-6) {
				t.Errorf("%+v, %d dimensions: got %v, %t, %v, expected %v", c, dims, actual, isAccurate, err, expected)
			}
		}
	}
}
