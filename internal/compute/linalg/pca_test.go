package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestPrincipalComponentsMatchTheSVD(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{300, 40}, {30, 200}} {
		x := mat.NewDense(shape[0], shape[1], nil)
		x.Apply(func(_, j int, _ float64) float64 { return random.NormFloat64() * math.Pow(0.8, float64(j)) }, x)
		var svd mat.SVD
		svd.Factorize(x, mat.SVDNone)
		expectedCount, explained, total := 0, 0.0, math.Pow(x.Norm(2), 2)
		for ; explained < 0.9*total; expectedCount++ {
			explained += math.Pow(svd.Values(nil)[expectedCount], 2)
		}
		readRow := func(dst []float64, i int) { copy(dst, x.RawRowView(i)) }
		components, err := ComputePrincipalComponents(t.Context(), shape[0], shape[1], readRow, 0.9, random)
		if err != nil {
			t.Fatal(err)
		}
		if ratio := SumSquares(components) / explained; components.Cols != expectedCount || ratio < 0.98 ||
			ratio > 1+1e-9 {
			t.Errorf("shape %v: got %d axes with %g of the optimal variance, expected %d", shape, components.Cols,
				ratio, expectedCount)
		}
	}
}
