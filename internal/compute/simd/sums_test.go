package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDequantizeAndAddSigned(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n := random.IntN(100)
		dots, signs := make([]int32, n), make([]int8, n)
		for j := range n {
			dots[j], signs[j] = random.Int32()-random.Int32(), int8(random.IntN(3)-1)
		}
		scales, terms, wide, totals := makeGuardedNormals(t, random, n), makeGuardedNormals(t, random, n),
			makeGuardedBuffer[float64](t, n), makeGuardedNormals(t, random, n)
		before := slices.Clone(totals)
		s.Dequantize(wide, dots, scales, terms, 1e-9, 0.5)
		s.AddSigned(totals, dots, signs, 1e-9)
		for j, dot := range dots {
			expectNear(t, "Widen", wide[j], float64(dot)*1e-9*scales[j]+terms[j]+0.5, 1e-13)
			expectNear(t, "AddSigned", totals[j], before[j]+float64(dot)*1e-9*float64(signs[j]), 1e-13)
		}
	})
}

func TestCubeExpSumAndMoments(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n := random.IntN(100)
		x, cubes, decays, totals := makeGuardedNormals(t, random, n), makeGuardedBuffer[float64](t, n),
			makeGuardedBuffer[float64](t, n), makeGuardedNormals(t, random, n)
		copy(cubes, x)
		copy(decays, x)
		before := slices.Clone(totals)
		s.Cube(cubes)
		decayed := s.ExpSumInPlace(decays, -2, 3)
		sum, squares := s.AccumulateMoments(totals, x)
		var wantDecayed, wantSum, wantSquares float64
		for j, v := range x {
			expected := math.Exp(-3 * (v + 2))
			expectNear(t, "Cube", cubes[j], v*v*v, 1e-13)
			expectNear(t, "Decay", decays[j]/expected, 1, 1e-10)
			expectNear(t, "totals", totals[j], before[j]+v, 0)
			wantDecayed, wantSum, wantSquares = wantDecayed+expected, wantSum+v, wantSquares+v*v
		}
		expectNear(t, "Decay's sum", (1+decayed)/(1+wantDecayed), 1, 1e-10)
		expectNear(t, "sum", sum, wantSum, 1e-12)
		expectNear(t, "squares", squares, wantSquares, 1e-12)
	})
}

func TestAffineAndWeightedResiduals(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n := 1 + random.IntN(100)
		x, slopes, terms := makeGuardedNormals(t, random, n), makeGuardedNormals(t, random, n),
			makeGuardedNormals(t, random, n)
		lines, totals := makeGuardedBuffer[float64](t, n), makeGuardedNormals(t, random, n)
		before := slices.Clone(totals)
		minimum := s.Affine(lines, x, slopes, terms)
		s.AddWeightedResiduals(totals, slopes, x, terms, 0.25)
		expectNear(t, "minimum", minimum, slices.Min(lines), 0)
		for j, v := range x {
			expectNear(t, "Affine", lines[j], v*slopes[j]+terms[j], 1e-13)
			expectNear(t, "AddShares", totals[j], before[j]+0.25*slopes[j]*(v-terms[j]), 1e-13)
		}
	})
}
