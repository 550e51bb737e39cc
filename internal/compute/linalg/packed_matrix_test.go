package linalg

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

func TestPackedProductsMatchGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fill := func(a blas64.General) *mat.Dense {
		for i := range a.Rows * a.Cols {
			a.Data[i] = random.NormFloat64()
		}
		return mat.NewDense(a.Rows, a.Cols, a.Data[:a.Rows*a.Cols])
	}
	for _, shape := range [][3]int{{1, 1, 1}, {3, 70, 5}, {13, 32, 33}, {40, 9, 130}} {
		aRows, xRows, cols := shape[0], shape[1], shape[2]
		left, packed := NewLeftOperand(aRows, cols), NewPackedMatrix(xRows, cols)
		a, x, weights := fill(left), fill(NewMatrix(xRows, cols)), fill(NewMatrix(1, xRows)).RawRowView(0)
		for i := range xRows {
			packed.SetRow(i, x.RawRowView(i))
		}
		product := packed.MultiplyTransposed(NewProductBuffer(aRows, xRows), left)
		var expected, expectedSum mat.Dense
		expected.Mul(a, x.T())
		if !mat.EqualApprox(mat.NewDense(aRows, xRows, Clone(product).Data), &expected, 1e-12) {
			t.Errorf("shape %v: AXᵀ differs", shape)
		}

		sum, actualSum := NewProductSum(aRows, cols), mat.NewDense(aRows, cols, nil)
		sum.Add(product, weights, packed)
		sum.Add(product, weights, packed)
		sum.CopyTo(actualSum.RawMatrix())
		expectedSum.Product(&expected, mat.NewDiagDense(xRows, weights), x)
		if expectedSum.Scale(2, &expectedSum); !mat.EqualApprox(actualSum, &expectedSum, 1e-10) {
			t.Errorf("shape %v: the sum of products differs", shape)
		}
	}
}
