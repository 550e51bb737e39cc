package linalg_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/linalg"
)

func newRowReader(a blas64.General) func(dst []float64, i int) {
	return func(dst []float64, i int) { copy(dst, linalg.Row(a, i)) }
}

func transpose(a blas64.General) blas64.General { return mat.DenseCopyOf(toDense(a).T()).RawMatrix() }

func TestFloat32ProductsReportTheirError(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {7, 49}, {2100, 100}, {1100, 401}} {
		a := randomNormal(1, shape[0], shape[1])
		floats.AddConst(0.5, a.Data)
		expected := referenceGram(a)
		scatter, scatterError, err := linalg.ScatterMatrixFloat32(t.Context(), a.Rows, a.Cols, newRowReader(a))
		requireNoError(t, err)
		gram, gramError, err := linalg.GramFloat32(t.Context(), a.Cols, a.Rows, newRowReader(transpose(a)))
		requireNoError(t, err)
		for i, actual := range []blas64.General{scatter, gram} {
			reportedError, diagonal := []float64{scatterError, gramError}[i], linalg.Diagonal(expected)
			var sumSquares float64
			for row := range a.Cols {
				for col := row; col < a.Cols; col++ {
					difference := linalg.Row(actual, row)[col] - linalg.Row(expected, row)[col]
					sumSquares += 2 * difference * difference / diagonal[row] / diagonal[col]
				}
			}
			rmsError := math.Sqrt(sumSquares) / float64(a.Cols)
			if !(rmsError <= 1.2*reportedError && reportedError < 2e-7) ||
				!floats.EqualApprox(linalg.Diagonal(actual), diagonal, 1e-13) {
				t.Errorf("%v, product %d: error %g, reported %g", shape, i, rmsError, reportedError)
			}
		}
	}
}

func TestFloat32ProductsReportValuesOutOfRange(t *testing.T) {
	for _, scale := range []float64{1e-23, 1e20, 1e60} {
		a := randomNormal(2, 200, 100)
		for i := range a.Rows {
			linalg.Row(a, i)[1] *= scale // Column 1 is not a reference row.
		}
		_, rmsError, err := linalg.ScatterMatrixFloat32(t.Context(), a.Rows, a.Cols, newRowReader(a))
		if requireNoError(t, err); rmsError < 1 {
			t.Errorf("scale %g: reported error %g", scale, rmsError)
		}
	}
}

func TestCovarianceOfSmallIntegersIsExact(t *testing.T) {
	for _, c := range []struct {
		lastValue float64
		isExact   bool
	}{{lastValue: 255, isExact: true}, {lastValue: 254.5, isExact: false}, {lastValue: 9000, isExact: false}} {
		a := randomNormal(3, 700, 100)
		for i, value := range a.Data {
			a.Data[i] = min(255, max(0, math.Round(400*value)))
		}
		a.Data[len(a.Data)-1] = c.lastValue
		_, actual, err := linalg.Covariance(t.Context(), toDataset(a))
		requireNoError(t, err)
		var expected mat.SymDense
		stat.CovarianceMatrix(&expected, toDense(a), nil)
		if linalg.HasExactFloat32Covariance(t.Context(), toDataset(a)) != c.isExact ||
			!mat.EqualApprox(toDense(actual), &expected, 1e-10) {
			t.Errorf("last value %g: wrong precision or covariance", c.lastValue)
		}
	}
}
