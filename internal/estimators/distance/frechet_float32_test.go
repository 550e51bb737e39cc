package distance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
)

// drawActivations returns correlated ReLU outputs, whose sparsity depends on bias. Sums of a repeated constant are the
// worst case for float32 rounding.
func drawActivations(seed uint64, rows, dims int, scale, bias float64) *dataset.Matrix {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float64, rows*dims)
	for i := range rows {
		common, drift := random.NormFloat64(), 0.0
		for j := range dims {
			drift = 0.8*drift + 0.6*random.NormFloat64()
			values[i*dims+j] = scale * max(0, bias+drift+common*float64(j%3)/2)
		}
	}
	return dataset.New(rows, dims, values)
}

func TestFloat32CovariancesStayWithinTheirBound(t *testing.T) {
	const rows, dims = 2100, 130
	for _, c := range []struct {
		unit, bias, gap float64
		rough           bool
	}{{unit: 0.3, bias: 1, gap: 0, rough: true}, {unit: 0.3, bias: -1, gap: 0, rough: true}, {
		unit: 0.3, bias: -1, gap: 1, rough: true,
	}, {unit: 0.1, bias: -3, gap: 2, rough: true}, {unit: 1e25, bias: 0, gap: 0, rough: false},
		{unit: 1e-25, bias: 0, gap: 0, rough: false}} {
		matrices := [2]*dataset.Matrix{
			drawActivations(0, rows, dims, c.unit, c.bias), drawActivations(1, rows, dims, c.unit, c.bias+c.gap),
		}
		assertFloat32WithinBound(t, fmt.Sprint(c), matrices, c.rough)
	}
}

func assertFloat32WithinBound(t *testing.T, description string, matrices [2]*dataset.Matrix, fits bool) {
	var approximate, exact [2]*gaussian
	for i, matrix := range matrices {
		approximate[i], exact[i] = &gaussian{matrix: matrix}, &gaussian{matrix: matrix}
		if approximate[i].fitFloat32(t.Context(), make([]float64, matrix.Rows())) != nil ||
			exact[i].fitCovariance(t.Context(), nil) != nil {
			t.Fatal("a fit failed")
		}
		if (approximate[i].float32Error != nil) != fits {
			t.Fatalf("%s: float32 error bound %v", description, approximate[i].float32Error)
		}
	}
	if !fits {
		return
	}
	actual, _ := computeFrechetTerms(t.Context(), approximate[0], approximate[1], false)
	expected, _ := computeFrechetTerms(t.Context(), exact[0], exact[1], false)
	bound := approximate[0].float32Error.evaluate(expected.covariance) +
		approximate[1].float32Error.evaluate(expected.covariance)
	t.Logf("%s: error %g, bound %g", description, actual.covariance-expected.covariance, bound)
	if math.Abs(actual.covariance-expected.covariance) > bound || math.Abs(actual.mean/expected.mean-1) > 1e-10 {
		t.Errorf("%s: got %v, expected %v within %g", description, actual, expected, bound)
	}
}

// Each leading column has a large pivot, yet the first is nearly a linear combination of the others.
func TestFloat32CovariancesStayWithinTheirBoundOnAChainOfColumns(t *testing.T) {
	const rows, dims = 2100, 130
	for chain := 6; chain <= 12; chain += 2 {
		var matrices [2]*dataset.Matrix
		for side := range matrices {
			random, values := rand.New(rand.NewPCG(uint64(side), 0)), make([]float64, rows*dims)
			for row := range slices.Chunk(values, dims) {
				for j := range row {
					row[j] = random.NormFloat64()
				}
				for j := chain; j > 0; j-- {
					row[j] = 10 * (row[j] + 2*row[j-1])
				}
				row[0] = 10 * (row[0] + float64(side)*random.NormFloat64())
			}
			matrices[side] = dataset.New(rows, dims, values)
		}
		assertFloat32WithinBound(t, fmt.Sprint("a chain of ", chain), matrices, true)
	}
}

func TestFloat32CovariancesAreRefinedForEqualSets(t *testing.T) {
	matrix := drawActivations(1, 2100, 130, 1e4, 1)
	approximate, exact := &gaussian{matrix: matrix}, &gaussian{matrix: matrix}
	if approximate.fitFloat32(t.Context(), make([]float64, matrix.Rows())) != nil ||
		exact.fitCovariance(t.Context(), nil) != nil || approximate.float32Error == nil {
		t.Fatal("no float32 fit")
	}
	if terms, err := computeFrechetTerms(t.Context(), approximate, exact, false); err != nil ||
		terms.getDistance() > 1e-12 {
		t.Errorf("got %v, %v", terms, err)
	}
}
