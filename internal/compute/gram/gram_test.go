package gram

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
)

// referenceKernel pairs a Kernel with its definition.
type referenceKernel struct {
	Kernel
	evaluate func(x, y []float64) float64
}

func cubicReference(dims int) referenceKernel {
	return referenceKernel{Kernel: CubicKernel(dims), evaluate: func(x, y []float64) float64 {
		base := floats.Dot(x, y)/float64(dims) + 1
		return base * base * base
	}}
}

func gaussianReference(bandwidth float64) referenceKernel {
	return referenceKernel{Kernel: GaussianKernel(bandwidth), evaluate: func(x, y []float64) float64 {
		return math.Exp(-squaredDistance(x, y) / (2 * bandwidth * bandwidth))
	}}
}

func squaredDistance(x, y []float64) (sum float64) {
	for j := range x {
		sum += (x[j] - y[j]) * (x[j] - y[j])
	}
	return sum
}

func normalRows(random *rand.Rand, count, dims int, mean float64) [][]float64 {
	rows := make([][]float64, count)
	for i := range rows {
		for range dims {
			rows[i] = append(rows[i], mean+random.NormFloat64())
		}
	}
	return rows
}

func newMatrix(rows [][]float64) *dataset.Matrix {
	return dataset.New(len(rows), len(rows[0]), slices.Concat(rows...))
}

func newOperand(k Kernel, rows [][]float64) *Operand { return k.NewOperand(AllRows(newMatrix(rows))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bruteForceSums(k referenceKernel, a, b [][]float64, symmetric bool) *Sums {
	s := &Sums{ByRow: make([]float64, len(a)), ByCol: make([]float64, len(b))}
	for i, x := range a {
		for j, y := range b {
			if v := k.evaluate(x, y); symmetric && i == j {
				s.Trace += v
			} else {
				s.ByRow[i], s.ByCol[j] = s.ByRow[i]+v, s.ByCol[j]+v
			}
		}
	}
	s.Total = floats.Sum(s.ByRow)
	// The residuals of double centering, or for a symmetric matrix of U-centering (Székely and Rizzo).
	n, m := float64(len(a)), float64(len(b))
	rowDivisor, colDivisor, totalDivisor, degreesOfFreedom := m, n, n*m, (n-1)*(m-1)
	if symmetric {
		rowDivisor, colDivisor, totalDivisor, degreesOfFreedom = n-2, n-2, (n-1)*(n-2), n*(n-3)
	}
	for i, x := range a {
		for j, y := range b {
			if !symmetric || i != j {
				residual := k.evaluate(x, y) - s.ByRow[i]/rowDivisor - s.ByCol[j]/colDivisor + s.Total/totalDivisor
				s.ResidualVariance += residual * residual / degreesOfFreedom
			}
		}
	}
	return s
}

func expectWithin(t *testing.T, label string, got, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-expected) <= tolerance) {
		t.Fatalf("%s is %v, expected %v ± %v", label, got, expected, tolerance)
	}
}

// forEachShape runs test on shapes that are smaller than a tile, end in a partial tile, and span several shards.
func forEachShape(t *testing.T, test func(t *testing.T, random *rand.Rand, n, m, dims int)) {
	shapes := [][3]int{
		{1, 1, 1}, {2, 14, 3}, {25, 33, 17}, {530, 40, 2}, {50, 530, 5}, {140, 135, 801}, {1100, 1060, 1},
	}
	for seed, shape := range shapes {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			test(t, rand.New(rand.NewPCG(uint64(seed), 0)), shape[0], shape[1], shape[2])
		})
	}
}

func TestSumsMatchBruteForce(t *testing.T) {
	forEachShape(t, func(t *testing.T, random *rand.Rand, n, m, dims int) {
		// A mean of 1e6 requires centering, which only the Gaussian kernel allows.
		kernels := map[float64]referenceKernel{
			0.5: cubicReference(dims),
			1e6: gaussianReference(math.Sqrt(float64(dims))),
		}
		for _, mean := range []float64{0.5, 1e6} {
			k, a, b := kernels[mean], normalRows(random, n, dims, mean), normalRows(random, m, dims, mean+0.2)
			operand := newOperand(k.Kernel, a)
			for matrix, expected := range map[Matrix]*Sums{
				{A: operand, B: operand}:                 bruteForceSums(k, a, a, true),
				{A: operand, B: newOperand(k.Kernel, b)}: bruteForceSums(k, a, b, false),
			} {
				got := must(matrix.ComputeSums(t.Context()))
				expectWithin(t, "Total", got.Total, expected.Total, 1e-9*math.Abs(expected.Total))
				if min(n, m) >= 4 {
					expectWithin(t, "ResidualVariance", got.ResidualVariance, expected.ResidualVariance,
						1e-7*expected.ResidualVariance)
				}
				expectWithin(t, "Trace", got.Trace, expected.Trace, 1e-9*expected.Trace)
				if !floats.EqualApprox(got.ByRow, expected.ByRow, 1e-9) ||
					!floats.EqualApprox(got.ByCol, expected.ByCol, 1e-9) {
					t.Fatalf("kernel %v: ByRow or ByCol differs from brute force", k)
				}
			}
		}
	})
}

func TestSquaredDistanceIsAccurateForNearDuplicates(t *testing.T) {
	forEachShape(t, func(t *testing.T, random *rand.Rand, n, _, dims int) {
		rows := normalRows(random, n, dims, 0)
		for i := 1; i < n; i += 2 {
			floats.AddScaledTo(rows[i], rows[i-1], []float64{0, 1e-3, 1e-6, 1e-9}[i/2%4], rows[i])
		}
		operand, got := newOperand(SquaredDistance(), rows), slices.Repeat([]float64{math.NaN()}, n*n)
		err := Matrix{A: operand, B: operand}.ForEachTile(t.Context(), func(Shard) func(*Tile) {
			return func(tile *Tile) {
				for i := range tile.Rows {
					col, values := tile.Row(i)
					copy(got[(tile.FirstRow+i)*n+col:], values)
				}
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		for i := range n {
			for j := range n {
				expected := squaredDistance(rows[i], rows[j])
				if v := got[i*n+j]; j <= i && !math.IsNaN(v) || j > i && !(math.Abs(v-expected) <= 1e-9*expected) {
					t.Fatalf("entry (%d, %d) is %v, expected %v above the diagonal and no visit below", i, j, v,
						expected)
				}
			}
		}
	})
}

func deduplicate(rows [][]float64) Rows {
	matrix := newMatrix(rows)
	first, multiplicities := dataset.FindDuplicateRows(matrix), make([]int32, len(rows))
	for _, row := range first {
		multiplicities[row]++
	}
	return UniqueRows(matrix, first, multiplicities)
}

func TestTotalsMatchBruteForce(t *testing.T) {
	for dims := 1; dims <= maxSeriesDims+1; dims++ {
		random, k := rand.New(rand.NewPCG(uint64(dims), 1)), gaussianReference(float64(4*dims*dims))
		a, b := normalRows(random, 600, dims, 100), normalRows(random, 560, dims, 100.5)
		// Outliers lie beyond the radius of the series, and duplicates have weights.
		for i := range 6 {
			a[i][0] += float64(12 * dims * dims)
			b[i][0] += float64(10 * dims * dims)
		}
		a, b = append(a, a[3:40]...), append(b, b[:20]...)
		operand := k.NewOperand(deduplicate(a))
		for matrix, expected := range map[Matrix]*Sums{
			{A: operand, B: operand}:                      bruteForceSums(k, a, a, true),
			{A: operand, B: k.NewOperand(deduplicate(b))}: bruteForceSums(k, a, b, false),
		} {
			if usesSeries := planSeries(matrix) != nil; usesSeries != (dims <= maxSeriesDims) {
				t.Errorf("dims %d: usesSeries is %t", dims, usesSeries)
			}
			got := must(matrix.ComputeTotals(t.Context()))
			expectWithin(t, fmt.Sprint("Total at dims ", dims), got.Total, expected.Total, 1e-10*expected.Total)
			expectWithin(t, fmt.Sprint("Trace at dims ", dims), got.Trace, expected.Trace, 0)
		}
	}
}

func biasedSquaredMMD(t *testing.T, a, b *Operand) float64 {
	mean := func(a, b *Operand) float64 {
		s := must(Matrix{A: a, B: b}.ComputeSums(t.Context()))
		return (s.Total + s.Trace) / (s.Rows * s.Cols)
	}
	return mean(a, a) + mean(b, b) - 2*mean(a, b)
}

func TestQuantizationErrorIsWithinItsBound(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 2))
		dims := 8 + random.IntN(200)
		k := []Kernel{CubicKernel(dims), GaussianKernel(math.Sqrt(float64(dims))), GaussianKernel(100)}[seed%3]
		a := newOperand(k, normalRows(random, 50+random.IntN(100), dims, 0))
		b := newOperand(k, normalRows(random, 50+random.IntN(100), dims, 0.3*float64(seed%2)))
		center := k.ChooseCenter(a.Rows)
		quantizedA := must(k.Quantize(t.Context(), a.Rows, center, 2*seed))
		quantizedB := must(k.Quantize(t.Context(), b.Rows, center, 2*seed+1))
		expected := biasedSquaredMMD(t, a, b)
		bound := EstimateQuantizationError(quantizedA, quantizedB, expected).Bound()
		if !(bound < 1e-2*expected) {
			t.Errorf("seed %d: the bound %v is uninformative for a squared MMD of %v", seed, bound, expected)
		}
		got := biasedSquaredMMD(t, quantizedA, quantizedB)
		expectWithin(t, fmt.Sprint("squared MMD of seed ", seed), got, expected, bound)
	}
}

func TestFloat32DistancesKeepSixDigits(t *testing.T) {
	forEachShape(t, func(t *testing.T, random *rand.Rand, n, m, dims int) {
		k, a, b := SquaredDistance(), normalRows(random, n, dims, 1e6), normalRows(random, m, dims, 1e6)
		floats.AddScaledTo(b[m-1], a[n-1], 1e-9, b[m-1])
		rowsA, rowsB, visitCounts := AllRows(newMatrix(a)), AllRows(newMatrix(b)), make([]int, n*m)
		matrix := Matrix{
			A: must(k.RoundToFloat32(t.Context(), rowsA, k.ChooseCenter(rowsA))),
			B: must(k.RoundToFloat32(t.Context(), rowsB, k.ChooseCenter(rowsA))),
		}
		err := matrix.ForEachTile(t.Context(), func(Shard) func(*Tile) {
			return func(tile *Tile) {
				for i := range tile.Rows {
					col, values := tile.Row(i)
					for j, actual := range values {
						expected := squaredDistance(a[tile.FirstRow+i], b[col+j])
						if math.Abs(actual-expected) <= 2e-6*expected {
							visitCounts[(tile.FirstRow+i)*m+col+j]++
						}
					}
				}
			}
		})
		index := slices.IndexFunc(visitCounts, func(count int) bool { return count != 1 })
		if err != nil || index >= 0 {
			t.Errorf("entry %d is inaccurate or not visited once, error %v", index, err)
		}
	})
}

func TestMedianDistanceMatchesSorting(t *testing.T) {
	for _, c := range []struct {
		rows, dims int
		// The values are multiples of step, so a large step gives ties.
		step, scale float64
	}{
		{rows: 2, dims: 1, step: 1e-9, scale: 1}, {rows: 401, dims: 3, step: 1e-9, scale: 1},
		{rows: 400, dims: 2, step: 2, scale: 1}, {rows: 520, dims: 50, step: 1e-9, scale: 1},
		{rows: 520, dims: 50, step: 1e-9, scale: 1e-30}, {rows: 520, dims: 50, step: 1e-9, scale: 1e30},
	} {
		rows := normalRows(rand.New(rand.NewPCG(0, 5)), c.rows, c.dims, 0)
		var distances []float64
		for i, row := range rows {
			for j, value := range row {
				row[j] = c.scale * c.step * math.Round(value/c.step)
			}
			for _, other := range rows[:i] {
				distances = append(distances, math.Sqrt(squaredDistance(row, other)))
			}
		}
		slices.Sort(distances)
		expected := (distances[(len(distances)-1)/2] + distances[len(distances)/2]) / 2
		actual := must(MedianDistance(t.Context(), AllRows(newMatrix(rows))))
		expectWithin(t, fmt.Sprintf("the median of %+v", c), actual, expected, 1e-7*expected)
	}
}

func TestSignedSumsMatchBruteForce(t *testing.T) {
	forEachShape(t, func(t *testing.T, random *rand.Rand, n, _, dims int) {
		const labelings, offset = 35, 0.4
		k, rows := gaussianReference(math.Sqrt(float64(dims))), normalRows(random, n, dims, 0)
		signs := NewSigns(n, labelings)
		for i := range n * labelings {
			signs.Row(i / labelings)[i%labelings] = int8(2*random.IntN(2) - 1)
		}
		var total, sumSquares float64
		var linear, quadratic [labelings]float64
		for i := range n {
			for j := range i {
				v := k.evaluate(rows[i], rows[j]) - offset
				total, sumSquares = total+2*v, sumSquares+2*v*v
				for l, sign := range signs.Row(i) {
					linear[l] += float64(sign+signs.Row(j)[l]) * v
					quadratic[l] += float64(2*sign*signs.Row(j)[l]) * v
				}
			}
		}
		got := must(newOperand(k.Kernel, rows).ComputeSignedSums(t.Context(), signs, offset))
		norm, tolerance := math.Sqrt(sumSquares), 1e-10*float64(n*n)
		expectWithin(t, "Total", got.Total, total, tolerance)
		expectWithin(t, "FrobeniusNorm", got.FrobeniusNorm, norm, tolerance)
		for l := range labelings {
			expectWithin(t, "Linear", got.Linear[l], linear[l], tolerance)
			expectWithin(t, "Quadratic", got.Quadratic[l], quadratic[l], 3e-4*norm)
		}
	})
}

func TestSumsAreIndependentOfCoreCount(t *testing.T) {
	operand := newOperand(GaussianKernel(2), normalRows(rand.New(rand.NewPCG(0, 3)), 1600, 6, 0))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	serial := must(Matrix{A: operand, B: operand}.ComputeSums(t.Context()))
	runtime.GOMAXPROCS(5)
	if !reflect.DeepEqual(serial, must(Matrix{A: operand, B: operand}.ComputeSums(t.Context()))) {
		t.Error("the sums on 1 and on 5 cores differ")
	}
}

func TestCancellationStopsBeforeTheNextTile(t *testing.T) {
	operand := newOperand(GaussianKernel(1), normalRows(rand.New(rand.NewPCG(0, 4)), 10*MaxTileRows, 2, 0))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tileCount := 0
	err := Matrix{A: operand, B: operand}.ForEachTile(ctx, func(Shard) func(*Tile) {
		return func(*Tile) {
			tileCount++
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || tileCount != 1 {
		t.Errorf("got error %v after %d tiles, expected context.Canceled after 1", err, tileCount)
	}
}
