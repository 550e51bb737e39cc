package quantize

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

// drawInt7Row includes constant rows and spikes, which bring a group's sum and a single product near their limits.
func drawInt7Row(random *rand.Rand, index, dims int) []float64 {
	x := normalVector(random, dims, math.Pow(10, float64(index%41-20)))
	switch index % 4 {
	case 1:
		return slices.Repeat(x[:1], dims)
	case 2:
		for j := range min(dims, 4) {
			x[dims-1-j] = 1e30
		}
	}
	return x
}

func TestInt7ProductsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	for _, kernels := range simd.Available() {
		for _, dims := range []int{1, 7, 8, 9, 127, 128, 129, 256, 300, 1001} {
			const rows = 41
			m, codes := NewInt7Matrix(kernels, rows, dims), make([][]float64, rows)
			for i := range rows {
				x := drawInt7Row(random, i, dims)
				maxAbs := floats.Norm(x, math.Inf(1))
				codeSquares, errorSquares := m.EncodeNearest(i, x, floats.Dot(x, x), maxAbs)
				floats.Scale(1/m.Scales[i], x)
				for _, v := range x {
					codes[i] = append(codes[i], math.RoundToEven(v))
				}
				expectedError := floats.Distance(x, codes[i], 2)
				if codeSquares != floats.Dot(codes[i], codes[i]) ||
					math.Abs(math.Sqrt(errorSquares)-expectedError) > 1e-9 {
					t.Fatalf("%s, dims %d: row %d has squared norms %v and %v", kernels.Name, dims, i, codeSquares,
						errorSquares)
				}
				if largest := maxAbs / m.Scales[i]; largest < 22 {
					t.Fatalf("%s, dims %d: the largest code of row %d is only %v", kernels.Name, dims, i, largest)
				}
			}
			expectProducts(t, m, func(i, j int) int64 { return int64(floats.Dot(codes[i], codes[j])) })
		}
	}
}
