package knn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
)

// datasetGenerators return the value at (row, k). earlier is a random previous row of either matrix, or nil.
var datasetGenerators = map[string]func(r *rand.Rand, earlier []float64, row, k int) float64{
	"gaussian":     func(r *rand.Rand, _ []float64, _, _ int) float64 { return r.NormFloat64() },
	"ties":         func(r *rand.Rand, _ []float64, _, _ int) float64 { return float64(r.IntN(3)) },
	"near ties":    func(r *rand.Rand, _ []float64, _, _ int) float64 { return float64(r.IntN(5)) / 10 },
	"constant":     func(_ *rand.Rand, _ []float64, _, k int) float64 { return float64(k) },
	"large offset": func(r *rand.Rand, _ []float64, _, _ int) float64 { return 1e9 + r.NormFloat64() },
	"small scale":  func(r *rand.Rand, _ []float64, _, _ int) float64 { return 1e-130 * r.NormFloat64() },
	"large scale":  func(r *rand.Rand, _ []float64, _, _ int) float64 { return 1e130 * r.NormFloat64() },
	"heavy tails": func(r *rand.Rand, _ []float64, _, _ int) float64 {
		return math.Pow(r.NormFloat64()/r.NormFloat64(), 3)
	},
	"sorted": func(r *rand.Rand, _ []float64, row, _ int) float64 { return float64(row) + r.Float64() },
	"decaying spectrum": func(r *rand.Rand, _ []float64, _, k int) float64 {
		return r.NormFloat64() / float64(1+k*k)
	},
	"mixed magnitudes": func(r *rand.Rand, _ []float64, row, _ int) float64 {
		return r.NormFloat64() * math.Pow(10, []float64{0, 0, 0, 0, 0, 0, 0, 14, -19, 40, -45, -170}[row%12])
	},
	"far clusters": func(r *rand.Rand, _ []float64, row, k int) float64 {
		return 1e5*math.Sin(float64((row%3+1)*(k+1))) + r.NormFloat64()
	},
	"duplicates": func(r *rand.Rand, earlier []float64, row, k int) float64 {
		if earlier != nil && row%3 > 0 {
			return earlier[k]
		}
		return r.NormFloat64()
	},
	"near duplicates": func(r *rand.Rand, earlier []float64, row, k int) float64 {
		if earlier != nil && row%4 > 0 {
			return earlier[k] + r.NormFloat64()*math.Pow(10, -float64(3+row%13))
		}
		return r.NormFloat64()
	},
}

// fixture holds two matrices, their exact squared distances, and their indexes under one quantizer.
type fixture struct {
	a, b                          [][]float64
	selfDistances, crossDistances [][]float64
	indexA, indexB                *Index
	random                        *rand.Rand
}

func bruteForceDistances(a, b [][]float64) [][]float64 {
	distances := make([][]float64, len(a))
	for i, x := range a {
		for _, y := range b {
			sum := 0.0
			for k := range x {
				sum += float64((x[k] - y[k]) * (x[k] - y[k]))
			}
			distances[i] = append(distances[i], sum)
		}
	}
	return distances
}

// newMatrix stores float32 where that is lossless, as an upload does.
func newMatrix(t testing.TB, rows [][]float64) *dataset.Matrix {
	builder := dataset.NewBuilder(len(rows), len(rows[0]), nil)
	for _, row := range rows {
		if err := builder.Append(row); err != nil {
			t.Fatal(err)
		}
	}
	return builder.Finish(dataset.Meta{})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func drawFilterShape(r *rand.Rand) filterShape {
	return filterShape{alpha: min(1, max(0, 1.4*r.Float64()-0.2)), eta: 0.25 * math.Pow(512, -r.Float64())}
}

// forEachFixture runs test for every generator, SIMD implementation and algorithm, with seeded random shapes, block
// sizes and thread counts.
func forEachFixture(t *testing.T, test func(t *testing.T, f *fixture)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, generate := range datasetGenerators {
		for seed := range uint64(4) {
			r := rand.New(rand.NewPCG(seed, uint64(len(name))<<8+uint64(name[0])))
			n, m := 1+r.IntN(230), 1+r.IntN(130)
			dims := []int{1 + r.IntN(3), 4 + r.IntN(9), 13 + r.IntN(30), 43 + r.IntN(50)}[seed]
			float32A, float32B := r.IntN(2) == 0, r.IntN(2) == 0
			var rows [][]float64
			for i := range n + m {
				var earlier []float64
				if i > 0 {
					earlier = rows[r.IntN(i)]
				}
				row := make([]float64, dims)
				for k := range row {
					row[k] = generate(r, earlier, i, k)
					magnitude := math.Abs(row[k])
					if (i < n && float32A || i >= n && float32B) && magnitude < 1e30 && magnitude > 1e-30 {
						row[k] = float64(float32(row[k]))
					}
				}
				rows = append(rows, row)
			}
			f := &fixture{a: rows[:n], b: rows[n:], random: r}
			f.selfDistances, f.crossDistances = bruteForceDistances(f.a, f.a), bruteForceDistances(f.a, f.b)
			uniqueA := must(FindUniqueRows(t.Context(), newMatrix(t, f.a)))
			uniqueB := must(FindUniqueRows(t.Context(), newMatrix(t, f.b)))
			for _, kernels := range simd.Available() {
				for _, algorithm := range []Algorithm{KDTree, ScalarQuantized, PCAFiltered, Int7Filtered} {
					config := Config{
						Algorithm: algorithm, Kernels: kernels, BlockSize: simd.RowStep * []int{1, 2, 5, 16}[r.IntN(4)],
						SketchDims: 2 + r.IntN(20),
					}
					runtime.GOMAXPROCS(1 + r.IntN(4))
					label := fmt.Sprintf("%s/%dx%dx%d/%s/algorithm%d", name, n, m, dims, kernels.Name, algorithm)
					t.Run(label, func(t *testing.T) {
						quantizer := must(TrainQuantizer(t.Context(), []*UniqueRows{uniqueA, uniqueB}[r.IntN(2)],
							config))
						quantizer.int7FilterShape = drawFilterShape(r)
						f.indexA = must(quantizer.BuildIndex(t.Context(), uniqueA))
						f.indexB = must(quantizer.BuildIndex(t.Context(), uniqueB))
						test(t, f)
					})
				}
			}
		}
	}
}
