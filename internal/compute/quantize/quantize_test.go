package quantize

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

func normalVector(random *rand.Rand, dims int, scale float64) []float64 {
	x := make([]float64, dims)
	for j := range x {
		x[j] = scale * random.NormFloat64()
	}
	return x
}

// expectProducts compares the dot product of every pair of rows of m with computeExpected.
func expectProducts(t *testing.T, m *Matrix, computeExpected func(i, j int) int64) {
	t.Helper()
	rows := len(m.Scales)
	err := m.ForEachProductBlock(t.Context(), m.PackAll(), rows, func(dots []int32, stride, from, to int) {
		for pair := range (to - from) * rows {
			i, j := from+pair/rows, pair%rows
			if got, expected := dots[(i-from)*stride+j], computeExpected(i, j); int64(got) != expected {
				t.Errorf("%s, depth %d: product (%d, %d) is %d, expected %d", m.kernels.Name, m.Depth, i, j, got,
					expected)
				return
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestProductsOfCodesAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, kernels := range simd.Available() {
		for _, dims := range []int{1, 7, 64, 512} {
			const rows = 101
			m := NewMatrix(kernels, rows, dims)
			for i := range rows {
				x := normalVector(random, dims, math.Pow(10, float64(i%41-20)))
				m.EncodeNearest(i, x, floats.Dot(x, x), floats.Norm(x, math.Inf(1)))
				for j, v := range x {
					if codeError := math.Abs(v/m.Scales[i] - float64(m.Row(i)[j])); !(codeError <= 0.5+1e-9) {
						t.Fatalf("%s, dims %d: code (%d, %d) has error %v", kernels.Name, dims, i, j, codeError)
					}
				}
			}
			expectProducts(t, m, func(i, j int) (sum int64) {
				for k, code := range m.Row(i) {
					sum += int64(code) * int64(m.Row(j)[k])
				}
				return sum
			})
		}
	}
}

func TestDitheredEncodingIsUnbiased(t *testing.T) {
	const rows, dims = 10_000, 20
	random := rand.New(rand.NewPCG(2, 0))
	x, m, meanError := normalVector(random, dims, 1), NewMatrix(simd.Best(), rows, dims), make([]float64, dims)
	for i := range rows {
		_, step := m.EncodeDithered(i, slices.Clone(x), floats.Dot(x, x), floats.Norm(x, math.Inf(1)), random)
		for j, v := range x {
			meanError[j] += (float64(m.Row(i)[j]) - v/step) / rows
		}
	}
	// The standard error is at most 0.5/√rows = 0.005 steps. Rounding to nearest has a bias of up to 0.5.
	if bias := floats.Norm(meanError, math.Inf(1)); !(bias < 0.025) {
		t.Errorf("the maximum bias is %v steps, expected below 0.025", bias)
	}
}

func TestDitheredEncodingOfSmallIntegersIsLossless(t *testing.T) {
	x, m := []float64{255, 0, -3, 17}, NewMatrix(simd.Best(), 1, 4)
	_, step := m.EncodeDithered(0, x, floats.Dot(x, x), 255, rand.New(rand.NewPCG(3, 0)))
	if step != 0 || m.Scales[0] != 1 || [4]int16(m.Row(0)) != [4]int16{255, 0, -3, 17} {
		t.Errorf("step %v, scale %v, codes %v", step, m.Scales[0], m.Row(0))
	}
}
