package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFindNearestTwo(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		offsets := make([]float64, 1+random.IntN(30))
		values := make([]float64, len(offsets)*Float32PanelWidth)
		for i := range values {
			// Small integers give ties.
			values[i], offsets[i%len(offsets)] = float64(random.IntN(40)-20), float64(random.IntN(5))
		}
		var actual NearestTwo
		s.FindNearestTwo(&actual, values, offsets)
		for j := range Float32PanelWidth {
			column := make([]float64, len(offsets))
			for i, offset := range offsets {
				column[i] = values[i*Float32PanelWidth+j] + offset
			}
			sorted := append(slices.Sorted(slices.Values(column)), math.Inf(1))
			expected := [3]float64{sorted[0], sorted[1], float64(slices.Index(column, sorted[0]))}
			if got := [3]float64{actual[0][j], actual[1][j], actual[2][j]}; got != expected {
				t.Fatalf("column %v: got %v, expected %v", column, got, expected)
			}
		}
	})
}
