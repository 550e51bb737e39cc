package linalg_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/linalg"
)

func newTridiagonal(n int, getRow func(i int) (diagonal, right float64)) blas64.General {
	a := linalg.NewMatrix(n, n)
	for i := range n {
		diagonal, right := getRow(i)
		if linalg.Row(a, i)[i] = diagonal; i+1 < n {
			linalg.Row(a, i)[i+1] = right
		}
	}
	return a
}

func TestEigenvaluesMatchClosedForms(t *testing.T) {
	const n = 203
	for name, c := range map[string]struct {
		getRow        func(i int) (diagonal, right float64)
		getEigenvalue func(i int) float64
		// absoluteTolerance is added to a relative one.
		absoluteTolerance float64
	}{
		"zero": {
			getRow: func(int) (float64, float64) { return 0, 0 }, getEigenvalue: func(int) float64 { return 0 },
		},
		"identity": {
			getRow: func(int) (float64, float64) { return 1, 0 }, getEigenvalue: func(int) float64 { return 1 },
		},
		"graded, with both signs and zeros": {
			getRow:        func(i int) (float64, float64) { return float64(i%3-1) * math.Pow(0.75, float64(i)), 0 },
			getEigenvalue: func(i int) float64 { return float64(i%3-1) * math.Pow(0.75, float64(i)) },
		},
		"second differences": {
			getRow:            func(int) (float64, float64) { return 2, -1 },
			getEigenvalue:     func(i int) float64 { return 2 - 2*math.Cos(float64(i+1)*math.Pi/(n+1)) },
			absoluteTolerance: 1e-13,
		},
		"Clement": {
			getRow:            func(i int) (float64, float64) { return 0, math.Sqrt(float64((i + 1) * (n - 1 - i))) },
			getEigenvalue:     func(i int) float64 { return float64(2*i - n + 1) },
			absoluteTolerance: 1e-11,
		},
		"repeated blocks": {
			getRow:        func(i int) (float64, float64) { return 5, float64(1 - i%2) },
			getEigenvalue: func(i int) float64 { return []float64{4, 6, 5}[i%2+2*(i/(n-1))] },
		},
	} {
		expected := make([]float64, n)
		for i := range expected {
			expected[i] = c.getEigenvalue(i)
		}
		slices.Sort(expected)
		slices.Reverse(expected)
		actual, err := linalg.Eigenvalues(t.Context(), newTridiagonal(n, c.getRow))
		requireNoError(t, err)
		for i, value := range actual {
			if !(math.Abs(value-expected[i]) <= 1e-13*math.Abs(expected[i])+c.absoluteTolerance) {
				t.Fatalf("%s: eigenvalue %d is %v, expected %v", name, i, value, expected[i])
			}
		}
	}
}
