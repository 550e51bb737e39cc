package simd

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func makeGuardedNormals(t *testing.T, random *rand.Rand, n int) []float64 {
	values := makeGuardedBuffer[float64](t, n)
	copy(values, drawNormals[float64](random, n, 1))
	return values
}

func TestGemvTAndDot(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n, weights := random.IntN(200), drawNormals[float64](random, 4, 1)
		stride := n + random.IntN(5)
		rows, x, combined := makeGuardedNormals(t, random, len(weights)*stride), makeGuardedNormals(t, random, n),
			makeGuardedNormals(t, random, n)
		wantCombined := slices.Clone(combined)
		s.GemvT(combined, rows, stride, weights)
		for i, weight := range weights {
			expected := 0.0
			for j := range n {
				expected += rows[i*stride+j] * x[j]
				wantCombined[j] += weight * rows[i*stride+j]
			}
			expectNear(t, "Inner", s.Dot(x, rows[i*stride:]), expected, 1e-12)
		}
		for j, expected := range wantCombined {
			expectNear(t, "Combine", combined[j], expected, 1e-13)
		}
	})
}

func TestGemvAndAddRank2(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		count, n := 1+random.IntN(40), BlockWidth-random.IntN(2)
		stride := n + random.IntN(5)
		rows, x, y := makeGuardedNormals(t, random, count*stride), makeGuardedNormals(t, random, n),
			makeGuardedNormals(t, random, n)
		a, b, inners, expected := makeGuardedNormals(t, random, count), makeGuardedNormals(t, random, count),
			makeGuardedBuffer[float64](t, count), slices.Clone(rows)
		s.Gemv(inners, rows, stride, x)
		s.AddRank2(rows, stride, a, x, b, y)
		for i := range count {
			var inner float64
			for j := range n {
				inner += expected[i*stride+j] * x[j]
				expected[i*stride+j] += a[i]*x[j] + b[i]*y[j]
			}
			expectNear(t, "Inners", inners[i], inner, 1e-12)
		}
		for i := range expected {
			expectNear(t, "AddRank2", rows[i], expected[i], 1e-13)
		}
	})
}

func TestTranspose(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		rows, cols := random.IntN(20), random.IntN(80)
		src, dst := drawNormals[float64](random, rows*(cols+1), 1), makeGuardedBuffer[float64](t, cols*(rows+2))
		expected := slices.Clone(dst)
		for i := range rows * cols {
			expected[i%cols*(rows+2)+i/cols] = src[i/cols*(cols+1)+i%cols]
		}
		if s.Transpose(dst, rows+2, src, cols+1, rows, cols); !slices.Equal(dst, expected) {
			t.Fatalf("%d × %d differs", rows, cols)
		}
	})
}

func TestHadamard(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n := 8 << random.IntN(10)
		x, diagonal := makeGuardedNormals(t, random, n*HadamardLanes), drawNormals[float64](random, n, 1)
		before := slices.Clone(x)
		s.Hadamard(x, diagonal)
		for range 20 {
			i, lane, expected := random.IntN(n), random.IntN(HadamardLanes), 0.0
			for k := range n {
				expected += diagonal[k] * before[k*HadamardLanes+lane] * float64(1-bits.OnesCount(uint(i&k))%2*2)
			}
			expectNear(t, "coefficient", x[i*HadamardLanes+lane], expected, 1e-11)
		}
	})
}

func TestExtendRanges(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n := random.IntN(100)
		low, high := makeGuardedNormals(t, random, n), makeGuardedNormals(t, random, n)
		x := drawNormals[float64](random, n, 1)
		oldLow, oldHigh := slices.Clone(low), slices.Clone(high)
		s.ExtendRanges(low, high, x)
		for j, value := range x {
			expectNear(t, "low", low[j], min(oldLow[j], value), 0)
			expectNear(t, "high", high[j], max(oldHigh[j], value), 0)
		}
	})
}

func TestSumXLogX(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		for _, v := range []float64{
			1, math.Sqrt2, random.Float64(), math.Exp(-600 * random.Float64()), 1e6 * random.Float64(),
		} {
			x := make([]float64, 1+random.IntN(40))
			x[random.IntN(len(x))] = v
			expected := v * math.Log(v)
			expectNear(t, "one term among zeros", s.SumXLogX(x), expected, 1e-15*math.Abs(expected))
		}
	})
}
