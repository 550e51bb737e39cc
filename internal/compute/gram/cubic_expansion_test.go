package gram

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// drawSkewedRows draws non-negative rows whose columns share a factor, so that no term of the expansion vanishes.
func drawSkewedRows(random *rand.Rand, count, dims int, scale float64) [][]float64 {
	rows := normalRows(random, count, dims, 0.5)
	for _, row := range rows {
		factor := 0.3 * random.NormFloat64()
		for j := range row {
			row[j] = scale * max(0, row[j]+factor)
		}
	}
	return rows
}

func newExpandedOperand(t *testing.T, rows [][]float64, seed uint64) *Operand {
	all := AllRows(newMatrix(rows))
	return NewExpandedOperand(all, must(ExpandCubic(t.Context(), all, seed)))
}

func TestExpandedSumsMatchBruteForce(t *testing.T) {
	const dims = 33
	random, k := rand.New(rand.NewPCG(1, 0)), cubicReference(dims)
	a, b := drawSkewedRows(random, 1301, dims, 0.11), drawSkewedRows(random, 1090, dims, 0.12)
	operand := newExpandedOperand(t, a, 0)
	for matrix, expected := range map[Matrix]*Sums{
		{A: operand, B: operand}:                     bruteForceSums(k, a, a, true),
		{A: operand, B: newExpandedOperand(t, b, 1)}: bruteForceSums(k, a, b, false),
	} {
		got := must(matrix.ComputeSums(t.Context()))
		expectWithin(t, "Total", got.Total, expected.Total, got.Rows*got.Cols*CubicTolerance/50)
		expectWithin(t, "Trace", got.Trace, expected.Trace, 1e-9*expected.Trace)
		expectWithin(t, "ResidualVariance", got.ResidualVariance, expected.ResidualVariance,
			0.02*expected.ResidualVariance)
		for _, sums := range [][2][]float64{{got.ByRow, expected.ByRow}, {got.ByCol, expected.ByCol}} {
			rmsError := floats.Distance(sums[0], sums[1], 2) / math.Sqrt(float64(len(sums[1])))
			expectWithin(t, "the error of a marginal", rmsError, 0, 1e-3*stat.StdDev(sums[1], nil))
		}
	}
}

// The rows of b repeat those of a in the same order, which a sample of fixed pairs would hit always or never.
func TestSamplingErrorIsWithinItsShareOfTheTolerance(t *testing.T) {
	const dims, trials = 4, 60
	// Bounded values make the variance decide the sample size, and not the rare pairs.
	a := normalRows(rand.New(rand.NewPCG(2, 0)), 2000, dims, 0)
	for _, row := range a {
		for j, value := range row {
			row[j] = 0.315 * (1 + math.Erf(value/math.Sqrt2))
		}
	}
	expected := must(Matrix{A: newOperand(CubicKernel(dims), a), B: newOperand(CubicKernel(dims), a)}.
		ComputeSums(t.Context()))
	deviations := make([]float64, trials)
	for trial := range uint64(trials) {
		matrix := Matrix{A: newExpandedOperand(t, a, 2*trial), B: newExpandedOperand(t, a, 2*trial+1)}
		got := must(matrix.ComputeSums(t.Context()))
		deviations[trial] = (got.Total - expected.Total) / (got.Rows * got.Cols)
	}
	mean, deviation := stat.MeanStdDev(deviations, nil)
	// A far smaller error would mean that more pairs are sampled than necessary.
	maxDeviation := samplingShare * CubicTolerance / 5 / 2 / math.Sqrt2
	expectWithin(t, "the standard deviation", deviation/maxDeviation, 0.75, 0.35)
	expectWithin(t, "the bias", mean, 0, 4*deviation/math.Sqrt(trials))
}

func TestExpansionRefusesALargeRemainder(t *testing.T) {
	const dims = 16
	for name, modify := range map[string]func(rows [][]float64){
		"one far row": func(rows [][]float64) { floats.Scale(100, rows[700]) },
		"large values": func(rows [][]float64) {
			for _, row := range rows {
				floats.Scale(30, row)
			}
		},
		"outside the range of float32": func(rows [][]float64) { rows[3][5] = 1e22 },
	} {
		rows := drawSkewedRows(rand.New(rand.NewPCG(3, 0)), 1100, dims, 0.05)
		modify(rows)
		operand := newExpandedOperand(t, rows, 0)
		if _, err := (Matrix{A: operand, B: operand}).ComputeSums(t.Context()); !errors.Is(err, ErrInaccurate) {
			t.Errorf("%s: the error is %v, expected ErrInaccurate", name, err)
		}
	}
}
