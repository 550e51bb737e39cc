package diversity_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/estimators/diversity"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// Orthogonal rows with multiplicities have those frequencies as eigenvalues, so the scores are their Hill numbers.
func TestVendiOrdersAreHillNumbers(t *testing.T) {
	var rotation mat.Dense
	var factors mat.QR
	factors.Factorize(mat.NewDense(9, 9, slices.Concat(et.DrawGaussian(1, 9, 9, 0)...)))
	factors.QTo(&rotation)
	for _, repeatCount := range []int{1, 20} {
		var rows [][]float64
		for _, axis := range slices.Repeat([]int{0, 0, 0, 0, 1, 1, 1, 2}, repeatCount) {
			rows = append(rows, rotation.RawRowView(axis))
		}
		expectScore := func(order any, expected float64) {
			t.Helper()
			reply := et.Run(t, diversity.Vendi(), et.Args{"generated": rows, "order": order})
			et.AssertClose(t, fmt.Sprint("order ", order), reply.Number("score"), expected, 1e-6)
		}
		for _, order := range []float64{0.01, 0.5, 2, 3, 100} {
			powerSum := math.Pow(0.5, order) + math.Pow(0.375, order) + math.Pow(0.125, order)
			expectScore(order, math.Pow(powerSum, 1/(1-order)))
		}
		expectScore(1, math.Exp(stat.Entropy([]float64{0.5, 0.375, 0.125})))
		expectScore(1e300, 2)
		expectScore("inf", 2)
	}
	for _, order := range []any{0, -1, "high", "nan"} {
		et.AssertRejected(t, diversity.Vendi(), et.Args{"generated": []float64{1}, "order": order}, "order",
			"positive number")
	}
}

func TestOrderTwoMatchesTheEigenvalues(t *testing.T) {
	for _, offset := range []float64{0, 1, 1e6} {
		args := et.Args{"generated": et.NewMatrix(et.DrawGaussian(1, 1300, 70, offset)), "order": 2}
		actual := et.Run(t, diversity.Vendi(), args).Number("score")
		args["order"] = 2 + 1e-12
		et.AssertClose(t, fmt.Sprint("offset ", offset), actual, et.Run(t, diversity.Vendi(), args).Number("score"),
			5e-7)
	}
}
