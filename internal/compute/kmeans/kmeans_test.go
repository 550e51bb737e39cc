package kmeans

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
)

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// makeBlobs puts row i in cluster i mod k, with unit noise around centroids of standard deviation centroidStdDev.
func makeBlobs(rows, dims, k int, centroidStdDev, offset float64) *dataset.Matrix {
	random := newRandom(7)
	centroids, values := make([]float64, k*dims), make([]float64, rows*dims)
	for i := range centroids {
		centroids[i] = offset + centroidStdDev*random.NormFloat64()
	}
	for i := range values {
		values[i] = centroids[i%len(centroids)] + random.NormFloat64()
	}
	return dataset.New(rows, dims, values)
}

func mustFit(t testing.TB, matrix *dataset.Matrix, k int, seed uint64) *Model {
	t.Helper()
	model, err := Fit(t.Context(), matrix, k, newRandom(seed))
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestFindsSeparatedClusters(t *testing.T) {
	for _, c := range []struct {
		dims, k        int
		stdDev, offset float64
	}{
		{dims: 2, k: 8, stdDev: 200, offset: 0}, {dims: 16, k: 25, stdDev: 5, offset: 1e9},
		{dims: 200, k: 20, stdDev: 2.5, offset: 0},
	} {
		matrix := makeBlobs(20*c.k, c.dims, c.k, c.stdDev, c.offset)
		for seed := range uint64(10) {
			model := mustFit(t, matrix, c.k, seed)
			for i, label := range model.Labels {
				if model.K != c.k || label != model.Labels[i%c.k] {
					t.Fatalf("%+v, seed %d: row %d has the wrong label", c, seed, i)
				}
			}
		}
	}
}

func TestLabelsAreNearestCentroids(t *testing.T) {
	for _, c := range []struct {
		name          string
		rows, dims, k int
		stdDev, unit  float64
	}{
		{name: "overlapping", rows: 700, dims: 5, k: 7, stdDev: 1, unit: 1},
		{name: "several batches and panels", rows: 3600, dims: 300, k: 50, stdDev: 0.1, unit: 1},
		{name: "finer than float32", rows: 700, dims: 3, k: 12, stdDev: 1e8, unit: 1},
		{name: "float32 overflow", rows: 300, dims: 70, k: 7, stdDev: 1, unit: 1e25},
		{name: "float32 underflow", rows: 300, dims: 5, k: 7, stdDev: 1, unit: 1e-22},
	} {
		values := makeBlobs(c.rows, c.dims, 3, c.stdDev, 0).Values()
		floats.Scale(c.unit, values)
		matrix := dataset.New(c.rows, c.dims, values)
		model := mustFit(t, matrix, c.k, 0)
		assigned, err := model.Assign(t.Context(), matrix)
		if err != nil || model.K != c.k || !slices.Equal(assigned, model.Labels) {
			t.Fatalf("%s: %d clusters, or Assign differs from Labels: %v", c.name, model.K, err)
		}
		centroids, distances := make([][]float64, model.K), make([]float64, model.K)
		for j := range centroids {
			centroids[j] = model.Centroid(j)
		}
		for i, label := range assigned {
			for j, centroid := range centroids {
				distances[j] = floats.Distance(matrix.Row64(i), centroid, 2)
			}
			if expected := floats.MinIdx(distances); label != expected {
				t.Fatalf("%s: row %d is in %d, expected %d", c.name, i, label, expected)
			}
		}
	}
}

func TestFewerUniqueRowsThanClusters(t *testing.T) {
	// The two outliers are too rare to appear in the initialization sample.
	values := slices.Repeat([]float64{0.1}, 100_000)
	values[5], values[99_000] = 0.7, 1e15
	if model := mustFit(t, dataset.New(len(values), 1, values), 5, 0); model.K != 3 {
		t.Errorf("got %d clusters, expected 3", model.K)
	}
	model := mustFit(t, dataset.New(1, 2, []float64{3, 4}), 2, 0)
	if model.K != 1 || !slices.Equal(model.Centroid(0), []float64{3, 4}) {
		t.Errorf("got %d clusters, the first at %v", model.K, model.Centroid(0))
	}
}

func TestResultIsIndependentOfCoreCount(t *testing.T) {
	matrix := makeBlobs(900, 70, 4, 0.3, 0)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	serial := mustFit(t, matrix, 6, 3)
	runtime.GOMAXPROCS(5)
	concurrent := mustFit(t, matrix, 6, 3)
	if !slices.Equal(serial.Labels, concurrent.Labels) || !slices.Equal(serial.Centroid(0), concurrent.Centroid(0)) {
		t.Error("the clusters depend on the number of cores")
	}
}

func TestCancellationStopsFit(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fit(ctx, makeBlobs(100, 2, 2, 1, 0), 2, newRandom(0)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFit(b *testing.B) {
	for _, dims := range []int{8, 2048} {
		matrix := makeBlobs(10_000, dims, 50, 0.3, 0)
		b.Run(strconv.Itoa(dims), func(b *testing.B) {
			for b.Loop() {
				mustFit(b, matrix, 50, 0)
			}
		})
	}
}
