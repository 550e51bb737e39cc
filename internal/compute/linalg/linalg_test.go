package linalg_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

func randomNormal(seed uint64, rows, cols int) blas64.General {
	random, a := rand.New(rand.NewPCG(seed, 0)), linalg.NewMatrix(rows, cols)
	for i := range a.Data {
		a.Data[i] = random.NormFloat64()
	}
	return a
}

func toDense(a blas64.General) *mat.Dense { return mat.NewDense(a.Rows, a.Cols, linalg.Clone(a).Data) }

func toDataset(a blas64.General) *dataset.Matrix {
	return dataset.New(a.Rows, a.Cols, linalg.Clone(a).Data)
}

// referenceGram returns AᵀA, computed by gonum.
func referenceGram(a blas64.General) blas64.General {
	c := linalg.NewMatrix(a.Cols, a.Cols)
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, a, a, 0, c)
	return c
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestColumnMomentsAtLargeOffsets(t *testing.T) {
	a := linalg.NewMatrix(3000, 3)
	for i := range a.Rows {
		copy(linalg.Row(a, i), []float64{0.1, 1e15 + float64(i%3), 1e100 / 3})
	}
	means, variances, err := linalg.ColumnMoments(t.Context(), toDataset(a))
	requireNoError(t, err)
	if !slices.Equal(means, []float64{0.1, 1e15 + 1, 1e100 / 3}) ||
		!slices.Equal(variances, []float64{0, 2000.0 / 2999, 0}) {
		t.Fatalf("means %v, variances %v", means, variances)
	}
}

func TestCovarianceMatchesGonum(t *testing.T) {
	for _, shape := range [][2]int{{2, 1}, {5, 40}, {700, 3}, {9000, 7}, {531, 301}} {
		a := randomNormal(1, shape[0], shape[1])
		floats.AddConst(1e4, a.Data)
		means, got, err := linalg.Covariance(t.Context(), toDataset(a))
		requireNoError(t, err)
		var expected mat.SymDense
		stat.CovarianceMatrix(&expected, toDense(a), nil)
		if !mat.EqualApprox(toDense(got), &expected, 1e-12) ||
			math.Abs(means[0]-stat.Mean(mat.Col(nil, 0, toDense(a)), nil)) > 1e-9 {
			t.Errorf("%v differs", shape)
		}
	}
}

func TestCholeskyRankIsScaleInvariant(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {3, 9}, {64, 100}, {150, 200}, {400, 200}} {
		a := randomNormal(2, shape[0], shape[1])
		for i := range a.Data {
			a.Data[i] *= math.Pow(2, float64(i%a.Cols%5))
		}
		for i := range a.Rows {
			linalg.Row(a, i)[0] *= 1e-20
		}
		factor, err := linalg.Cholesky(t.Context(), referenceGram(a), 1e-10)
		requireNoError(t, err)
		if factor.R.Rows != min(a.Rows, a.Cols) ||
			!mat.EqualApprox(toDense(referenceGram(factor.Unpivoted())), toDense(referenceGram(a)), 1e-8) {
			t.Errorf("%v: rank %d, or FᵀF differs from A", shape, factor.R.Rows)
		}
	}
}

func TestCholeskyInOrderKeepsColumnOrder(t *testing.T) {
	const n, zeroColumn = 620, 7
	var factors [2]blas64.General
	for i := range factors {
		a := randomNormal(uint64(i), n+30, n)
		for row := range a.Rows {
			linalg.Row(a, row)[zeroColumn] = 0
		}
		product, err := linalg.Gram(t.Context(), blas.Trans, a)
		requireNoError(t, err)
		factor, err := linalg.CholeskyInOrder(t.Context(), product, 1e-14)
		requireNoError(t, err)
		factors[i] = factor.R
		if factor.Permutation[n-1] != zeroColumn || !slices.IsSorted(factor.Permutation[:n-1]) ||
			!mat.EqualApprox(toDense(referenceGram(factor.Unpivoted())), toDense(referenceGram(a)), 1e-8) {
			t.Fatal("the permutation is wrong, or FᵀF differs from A")
		}
	}
	got := randomNormal(3, n-1, n-1)
	requireNoError(t, linalg.Gemm(t.Context(), blas.NoTrans, blas.Trans, 1, factors[0], factors[1], 0, got))
	var expected mat.Dense
	if expected.Mul(toDense(factors[0]), toDense(factors[1]).T()); !mat.EqualApprox(toDense(got), &expected, 1e-9) {
		t.Error("the product of the triangular factors differs")
	}
}

func TestSolveInvertsProduct(t *testing.T) {
	for _, n := range []int{1, 4, 7, 70} {
		a, expected := referenceGram(randomNormal(1, n+5, n)), randomNormal(2, 3, n)
		var product mat.Dense
		product.Mul(toDense(expected), toDense(a))
		x := product.RawMatrix()
		factor, err := linalg.Cholesky(t.Context(), a, 0)
		requireNoError(t, err)
		if factor.Solve(x); !mat.EqualApprox(toDense(x), toDense(expected), 1e-9) {
			t.Errorf("n = %d differs", n)
		}
	}
}

func TestEigenvaluesMatchGonum(t *testing.T) {
	for _, n := range []int{1, 2, 3, 17, 32, 33, 34, 64, 65, 130, 301} {
		a := referenceGram(randomNormal(3, n/2+1, n))
		var eigen mat.EigenSym
		eigen.Factorize(mat.NewSymDense(n, slices.Clone(a.Data)), false)
		got, err := linalg.Eigenvalues(t.Context(), a)
		requireNoError(t, err)
		if slices.Reverse(got); !floats.EqualApprox(got, eigen.Values(nil), 1e-10) {
			t.Errorf("n = %d differs", n)
		}
	}
}

func TestIterateSubspaceMatchesSVD(t *testing.T) {
	x := randomNormal(4, 300, 20)
	for i := range x.Data {
		// The ratio of consecutive singular values is about 10, so the sixth is 1e-5 of the first.
		x.Data[i] *= math.Pow(10, -float64(i%x.Cols))
	}
	var svd mat.SVD
	var expected mat.Dense
	svd.Factorize(toDense(x), mat.SVDThin)
	svd.VTo(&expected)
	for _, count := range []int{1, 2, 6} {
		for _, pivot := range []bool{false, true} {
			basis, err := linalg.IterateSubspace(t.Context(), x, randomNormal(5, count, x.Cols), 6, pivot)
			requireNoError(t, err)
			for i := range count {
				cosine := floats.Dot(linalg.Row(basis, i), mat.Col(nil, i, &expected))
				if !(math.Abs(math.Abs(cosine)-1) < 1e-8) {
					t.Errorf("count %d, pivot %t: vector %d has cosine %v, expected ±1", count, pivot, i, cosine)
				}
			}
		}
	}
}

func TestIterateSubspaceIsBoundedOnRankDeficientInput(t *testing.T) {
	for _, x := range []blas64.General{randomNormal(5, 3, 20), linalg.NewMatrix(4, 20)} {
		basis, err := linalg.IterateSubspace(t.Context(), x, randomNormal(6, 5, x.Cols), 2, true)
		requireNoError(t, err)
		if squaredNorm := linalg.SumSquares(basis); !(squaredNorm <= float64(x.Rows)+1e-3) {
			t.Errorf("%d rows: the basis has squared Frobenius norm %v", x.Rows, squaredNorm)
		}
	}
}

func TestGemmMatchesGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 0))
	shapes := [][3]int{{2400, 3, 5}, {5, 2400, 3}, {200, 130, 1100}, {4, 5, 0}}
	for range 60 {
		shapes = append(shapes, [3]int{1 + random.IntN(110), 1 + random.IntN(110), 1 + random.IntN(40)})
	}
	// randomOperand returns a view of a larger matrix, so that its stride differs from its column count.
	randomOperand := func(rows, cols int) (blas.Transpose, blas64.General) {
		if random.IntN(2) == 0 {
			return blas.Trans, linalg.View(randomNormal(random.Uint64(), cols+1, rows+2), 1, 1, cols, rows)
		}
		return blas.NoTrans, linalg.View(randomNormal(random.Uint64(), rows+1, cols+2), 1, 1, rows, cols)
	}
	for i, shape := range shapes {
		m, n, k := shape[0], shape[1], shape[2]
		tA, a := randomOperand(m, k)
		tB, b := randomOperand(k, n)
		alpha, beta := []float64{1, -0.5}[i%2], []float64{0, 1, 2}[i%3]
		expected := randomNormal(7, m+1, n+1)
		got, serial := linalg.Clone(expected), linalg.Clone(expected)
		requireNoError(t, linalg.Gemm(t.Context(), tA, tB, alpha, a, b, beta, linalg.View(got, 0, 0, m, n)))
		linalg.SerialGemm(tA, tB, alpha, a, b, beta, linalg.View(serial, 0, 0, m, n))
		if inner := linalg.View(expected, 0, 0, m, n); k > 0 {
			blas64.Gemm(tA, tB, alpha, a, b, beta, inner)
		} else {
			blas64.Gemm(blas.NoTrans, blas.NoTrans, 0, randomNormal(0, m, 1), randomNormal(0, 1, n), beta, inner)
		}
		if !floats.EqualApprox(got.Data, expected.Data, 1e-11) || !slices.Equal(got.Data, serial.Data) {
			t.Fatalf("%v, %c%c, beta %g differs", shape, tA, tB, beta)
		}
	}
}

func TestGramSpansRegions(t *testing.T) {
	a := randomNormal(8, 3, 2400)
	got, err := linalg.Gram(t.Context(), blas.Trans, a)
	requireNoError(t, err)
	expected := referenceGram(a)
	for i := range expected.Rows {
		if !floats.EqualApprox(linalg.Row(got, i)[i:], linalg.Row(expected, i)[i:], 1e-12) {
			t.Fatalf("row %d differs", i)
		}
	}
}

func TestBandReductionPreservesQuadraticForms(t *testing.T) {
	for _, n := range []int{1, 2, 45, 760} {
		a, columns := referenceGram(randomNormal(9, 20, n)), randomNormal(10, n, 3)
		original, rhs := linalg.Clone(a), linalg.Clone(columns)
		// With u = (A + 2I)x, the form is u·x.
		blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, original, columns, 2, rhs)
		var expected mat.Dense
		expected.Mul(toDense(rhs).T(), toDense(columns))
		band, err := linalg.ReduceToBand(t.Context(), a, rhs)
		requireNoError(t, err)
		forms := make([]float64, 3)
		band.InverseQuadraticForms(forms, 2, rhs)
		if !floats.EqualApprox(forms, []float64{expected.At(0, 0), expected.At(1, 1), expected.At(2, 2)}, 1e-10) {
			t.Errorf("n = %d: got %v", n, forms)
		}
	}
}

func TestEigenvaluesOfAnyMagnitude(t *testing.T) {
	for _, scale := range []float64{1e-250, 1, 1e250} {
		a := blas64.General{
			Rows: 4, Cols: 4, Stride: 4,
			Data: []float64{2, 1, 0, 0, 1, 2, 0, 0, 0, 0, 1e-130, 1e-130, 0, 0, 1e-130, 2e-130},
		}
		floats.Scale(scale, a.Data)
		got, err := linalg.Eigenvalues(t.Context(), a)
		requireNoError(t, err)
		if floats.Scale(1/scale, got); !floats.EqualApprox(got, []float64{3, 1, 0, 0}, 1e-14) {
			t.Errorf("scale %g: got %v", scale, got)
		}
	}
}
