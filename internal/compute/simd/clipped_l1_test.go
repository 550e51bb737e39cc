package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestClippedL1(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		depth := 1 + random.IntN(20)
		equalityCount := random.IntN(depth + 1)
		query, panel := make([]ClippedTerm, depth), make([]uint16, depth*ClippedL1Lanes)
		var expected, actual [ClippedL1Lanes]uint16
		for k := range query {
			value, limit := random.IntN(1<<16), random.IntN(1<<random.IntN(17))
			query[k] = NewClippedTerm(uint16(value), uint16(limit))
			for j := range expected {
				coordinate := random.IntN(1 << 16)
				if random.IntN(3) == 0 {
					coordinate = value
				}
				panel[k*ClippedL1Lanes+j] = uint16(coordinate)
				difference := max(value-coordinate, coordinate-value)
				if k >= equalityCount {
					expected[j] += uint16(min(difference, 1<<16-difference, limit))
				} else if difference != 0 {
					expected[j] += uint16(limit)
				}
			}
		}
		minimum := s.ClippedL1(&actual, query, equalityCount, panel)
		if actual != expected || minimum != slices.Min(expected[:]) {
			t.Fatalf("got %v with minimum %d, expected %v", actual, minimum, expected)
		}
		limit, mask := expected[random.IntN(ClippedL1Lanes)], LaneMask{1, 2, 3, 4}
		s.MaskAtMost(&mask, &actual, limit)
		for j, sum := range expected {
			if isSet := mask[j/64]>>(j%64)&1 == 1; isSet != (sum <= limit) {
				t.Fatalf("bit %d is %t for the sum %d and the limit %d", j, isSet, sum, limit)
			}
		}
	})
}
