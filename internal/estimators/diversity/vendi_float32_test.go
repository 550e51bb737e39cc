package diversity

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

// drawActivations returns correlated ReLU outputs, of which only the first distinctRows rows differ.
func drawActivations(rows, distinctRows, dims int, bias float64) *dataset.Matrix {
	values := make([]float64, rows*dims)
	for i := range rows {
		random, drift := rand.New(rand.NewPCG(uint64(i%distinctRows), 0)), 0.0
		for j := 1; j < dims; j++ {
			drift = 0.8*drift + 0.6*random.NormFloat64()
			values[i*dims+j] = max(0, bias+drift)
		}
	}
	return dataset.New(rows, dims, values)
}

func TestFloat32VendiIsAccurateOrRejected(t *testing.T) {
	for _, c := range []struct {
		rows, distinctRows, dims int
		bias                     float64
		isAccurateAtOrderOne     bool
	}{
		{rows: 900, distinctRows: 900, dims: 100, bias: 0, isAccurateAtOrderOne: true},
		{rows: 100, distinctRows: 100, dims: 700, bias: -1, isAccurateAtOrderOne: true},
		{rows: 900, distinctRows: 5, dims: 100, bias: 0, isAccurateAtOrderOne: false},
		{rows: 900, distinctRows: 900, dims: 100, bias: 1e4, isAccurateAtOrderOne: false},
	} {
		matrix := drawActivations(c.rows, c.distinctRows, c.dims, c.bias)
		gram, _ := computeCosineGram(t.Context(), matrix)
		for _, order := range []float64{0.1, 0.5, 1, 2, 5, math.Inf(1)} {
			eigenvalues, _ := linalg.Eigenvalues(t.Context(), gram)
			expected := math.Exp(computeRenyiEntropy(eigenvalues, order))
			actual, isAccurate, err := computeVendiInFloat32(t.Context(), matrix, order)
			if err != nil || isAccurate && !(math.Abs(actual/expected-1) <= vendiTolerance) ||
				order == 1 && isAccurate != c.isAccurateAtOrderOne {
				t.Errorf("%+v, order %g: got %v, %t, %v, expected %v", c, order, actual, isAccurate, err, expected)
			}
		}
	}
}
