package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortColumns(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		checkColumnSort(t, random, SortLanes, s.SortColumns)
		checkColumnSort(t, random, Float32SortLanes, s.SortColumnsFloat32)
	})
}

func checkColumnSort[T float32 | float64](t *testing.T, random *rand.Rand, lanes int, sortColumns func([]T)) {
	rows := 1 + random.IntN(1<<random.IntN(13))
	x, expected := makeGuardedBuffer[T](t, SortCapacity(rows)/SortLanes*lanes)[:rows*lanes], make([][]T, lanes)
	for i := range x {
		if x[i] = T(random.NormFloat64()); i%lanes < 2 {
			x[i] = T(math.Round(float64(x[i])))
		}
		expected[i%lanes] = append(expected[i%lanes], x[i])
	}
	for _, column := range expected {
		slices.Sort(column)
	}
	sortColumns(x)
	for i, actual := range x {
		if actual != expected[i%lanes][i/lanes] {
			t.Fatalf("%d×%d: value %d is %v, expected %v", rows, lanes, i, actual, expected[i%lanes][i/lanes])
		}
	}
}

func TestRoundLanesAndSumSquaredDifferences(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		const lanes, stride = Float32SortLanes, 2*Float32SortLanes + 3
		rows := 1 + random.IntN(20)
		values, sums := drawNormals[float64](random, rows*stride, 1), makeGuardedBuffer[float64](t, lanes)
		x, y := makeGuardedBuffer[float32](t, rows*lanes), makeGuardedBuffer[float32](t, rows*lanes)
		s.RoundLanes(x, values, stride)
		s.RoundLanes(y, values[lanes:], stride)
		var pairs []RowPair
		for i := range int32(rows) {
			pairs = append(pairs, RowPair{X: i, Y: i / 2, Weight: random.Float64()})
		}
		s.SumSquaredDifferencesFloat32(sums, x, y, pairs)
		for j, actual := range sums {
			var expected float64
			for _, p := range pairs {
				difference := float64(float32(values[int(p.X)*stride+j]) - float32(values[int(p.Y)*stride+lanes+j]))
				expected += p.Weight * difference * difference
			}
			expectNear(t, "sum", actual, expected, 1e-12)
		}
	})
}
