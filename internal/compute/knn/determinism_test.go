package knn

import (
	"errors"
	"reflect"
	"runtime"
	"testing"
)

// The matrices span dozens of blocks and two chunks, and the bandwidth gives a query more terms than can be pending.
func TestResultsAreBitwiseEqualWithOneAnd64Workers(t *testing.T) {
	const rate = 6
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rowsA, rowsB := powerLawRows(1, 2200, 24, 0.5, 0), powerLawRows(2, 2100, 24, 0.5, 0.1)
	uniqueA := must(FindUniqueRows(t.Context(), newMatrix(t, rowsA)))
	uniqueB := must(FindUniqueRows(t.Context(), newMatrix(t, rowsB)))
	computeResults := func(algorithm Algorithm, workerCount int) map[string]any {
		runtime.GOMAXPROCS(workerCount)
		config := Config{Algorithm: algorithm, BlockSize: 36, SketchDims: 8}
		quantizer := must(TrainQuantizer(t.Context(), uniqueA, config))
		a, b := must(quantizer.BuildIndex(t.Context(), uniqueA)), must(quantizer.BuildIndex(t.Context(), uniqueB))
		graph, selfSums := &KthNeighborSearch{K: 5}, &SparseLogSumExp{Rate: 2 * rate}
		selfErr := ScanSelf(t.Context(), a, []ResultHandler{graph, selfSums})
		counter, nearest := &RangeCounter{Radii: graph.ResultsByRow()}, &KthNeighborSearch{K: 1}
		sums := &SparseLogSumExp{Rate: 2 * rate}
		crossErr := Scan(t.Context(), a, b, []ResultHandler{counter}, []ResultHandler{nearest, sums})
		if err := errors.Join(selfErr, crossErr); err != nil {
			t.Fatal(err)
		}
		dense := must(DenseLogSumExp(t.Context(), b, a, false, rate))
		expectApproxEqual(t, "dense", dense[:50], LogSumExpTolerance, func(i int) float64 {
			return bruteForceLogSumExp(bruteForceDistances(rowsB[i:i+1], rowsA)[0], rate, skipNone)
		})
		return map[string]any{
			"radii": graph.ResultsByRow(), "self sums": selfSums.ResultsByRow(), "nearest": nearest.ResultsByRow(),
			"sums": sums.ResultsByRow(), "dense sums": dense, "counts by center": counter.CountsByCenter(),
			"counts by point": counter.CountsByPoint(), "sole centers": counter.SoleCenterByPoint(),
		}
	}
	for _, algorithm := range []Algorithm{KDTree, ScalarQuantized, PCAFiltered, Int7Filtered} {
		expected := computeResults(algorithm, 1)
		for name, got := range computeResults(algorithm, 64) {
			if !reflect.DeepEqual(got, expected[name]) {
				t.Errorf("algorithm %d: %s depend on the worker count", algorithm, name)
			}
		}
	}
}
