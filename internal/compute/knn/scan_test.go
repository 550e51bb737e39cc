package knn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

// bruteForceKthNeighbor returns the k-th row that skip does not exclude, ordered by distance and then by index.
func bruteForceKthNeighbor(distances []float64, k int, skip func(j int) bool) Neighbor {
	var all []Neighbor
	for j, distance := range distances {
		if !skip(j) {
			all = append(all, Neighbor{Row: int32(j), SquaredDistance: distance})
		}
	}
	if len(all) < k {
		return Neighbor{Row: -1, SquaredDistance: math.Inf(1)}
	}
	slices.SortStableFunc(all, func(a, b Neighbor) int { return cmp.Compare(a.SquaredDistance, b.SquaredDistance) })
	return all[k-1]
}

func extractColumn(matrix [][]float64, j int) (values []float64) {
	for _, row := range matrix {
		values = append(values, row[j])
	}
	return values
}

func expectEqual[T comparable](t *testing.T, label string, got []T, expected func(i int) T) {
	t.Helper()
	for i := range got {
		if got[i] != expected(i) {
			t.Fatalf("%s of row %d: got %v, expected %v", label, i, got[i], expected(i))
		}
	}
}

func extractDistances(neighbors []Neighbor) (values []float64) {
	for _, n := range neighbors {
		values = append(values, n.SquaredDistance)
	}
	return values
}

func skipNone(int) bool { return false }

func TestSelfScanMatchesBruteForce(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		kth := &KthNeighborSearch{K: 1 + f.random.IntN(1<<f.random.IntN(7)), KeepNeighborLists: true}
		distinct := &KthNeighborSearch{K: 1, SkipDuplicates: true}
		if err := ScanSelf(t.Context(), f.indexA, []ResultHandler{kth, distinct}); err != nil {
			t.Fatal(err)
		}
		expectEqual(t, "k-th distance", extractDistances(kth.ResultsByRow()), func(i int) float64 {
			return bruteForceKthNeighbor(f.selfDistances[i], kth.K, func(j int) bool { return j == i }).SquaredDistance
		})
		radii := kth.ResultsByRow()
		for i, neighbors := range kth.NeighborLists() {
			for j, distance := range f.selfDistances[i] {
				first := f.indexA.unique.FirstRow[f.indexA.unique.PointOfRow[j]]
				listed := slices.Contains(neighbors, first)
				radius := radii[i]
				if radius.Row >= 0 && distance > 0 && listed != (distance < radius.SquaredDistance ||
					distance == radius.SquaredDistance && first <= radius.Row) {
					t.Fatalf("row %d at %v from row %d, whose radius is %v: listed is %v", j, distance, i, radius,
						listed)
				}
			}
		}
		expectEqual(t, "nearest distinct row", distinct.ResultsByRow(), func(i int) Neighbor {
			return bruteForceKthNeighbor(f.selfDistances[i], 1, func(j int) bool {
				return slices.Equal(f.a[i], f.a[j])
			})
		})
	})
}

func bruteForceRangeCount(count int, distance, radius func(i int) float64) (counts RangeCount) {
	for i := range count {
		switch d, r := distance(i), radius(i); {
		case d < r:
			counts.Inside++
		case d == r && r > 0:
			counts.Boundary++
		case d == r:
			counts.Coincident++
		}
	}
	return counts
}

// bruteForceSoleIndex returns the only index for which inside is true, or −1.
func bruteForceSoleIndex(count int, inside func(i int) bool) int32 {
	var all []int32
	for i := range count {
		if inside(i) {
			all = append(all, int32(i))
		}
	}
	if len(all) != 1 {
		return -1
	}
	return all[0]
}

func TestScanMatchesBruteForce(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		k := 1 + f.random.IntN(6)
		counter, closest, kth := &RangeCounter{}, &KthNeighborSearch{K: 1}, &KthNeighborSearch{K: k}
		for i := range f.a {
			counter.Radii = append(counter.Radii, bruteForceKthNeighbor(f.selfDistances[i], k, func(j int) bool {
				return j == i
			}))
		}
		handlersA, handlersB := []ResultHandler{counter, kth}, []ResultHandler{closest}
		rangeOnly := f.random.IntN(3) == 0
		if rangeOnly {
			handlersA, handlersB = handlersA[:1], nil
		}
		if err := Scan(t.Context(), f.indexA, f.indexB, handlersA, handlersB); err != nil {
			t.Fatal(err)
		}
		expectEqual(t, "count by center", counter.CountsByCenter(), func(i int) RangeCount {
			return bruteForceRangeCount(len(f.b), func(j int) float64 { return f.crossDistances[i][j] },
				func(int) float64 { return counter.Radii[i].SquaredDistance })
		})
		expectEqual(t, "count by point", counter.CountsByPoint(), func(j int) RangeCount {
			return bruteForceRangeCount(len(f.a), func(i int) float64 { return f.crossDistances[i][j] },
				func(i int) float64 { return counter.Radii[i].SquaredDistance })
		})
		expectEqual(t, "sole point", counter.SolePointByCenter(), func(i int) int32 {
			return bruteForceSoleIndex(len(f.b), func(j int) bool {
				return f.crossDistances[i][j] <= counter.Radii[i].SquaredDistance
			})
		})
		expectEqual(t, "sole center", counter.SoleCenterByPoint(), func(j int) int32 {
			return bruteForceSoleIndex(len(f.a), func(i int) bool {
				return f.crossDistances[i][j] <= counter.Radii[i].SquaredDistance
			})
		})
		if !rangeOnly {
			expectEqual(t, "k-th distance", extractDistances(kth.ResultsByRow()), func(i int) float64 {
				return bruteForceKthNeighbor(f.crossDistances[i], k, skipNone).SquaredDistance
			})
			expectEqual(t, "nearest row", closest.ResultsByRow(), func(j int) Neighbor {
				return bruteForceKthNeighbor(extractColumn(f.crossDistances, j), 1, skipNone)
			})
		}
	})
}

func bruteForceLogSumExp(distances []float64, rate float64, skip func(j int) bool) float64 {
	minDistance, sum := math.Inf(1), 0.0
	for j, distance := range distances {
		if !skip(j) {
			minDistance = min(minDistance, distance)
		}
	}
	for j, distance := range distances {
		if !skip(j) {
			sum += math.Exp(-rate * (distance - minDistance))
		}
	}
	return math.Log(sum) - rate*minDistance
}

// expectApproxEqual also allows a relative error of a thousandth of tolerance, or of float64 rounding.
func expectApproxEqual(t *testing.T, label string, got []float64, tolerance float64, expected func(i int) float64) {
	t.Helper()
	for i := range got {
		if expected := expected(i); got[i] != expected &&
			!(math.Abs(got[i]-expected) <= tolerance+max(1e-15, tolerance/1000)*math.Abs(got[i])) {
			t.Fatalf("%s of row %d: got %v, expected %v", label, i, got[i], expected)
		}
	}
}

func expectWithinRelativeTolerance(t *testing.T, label string, s *SparseLogSumExp, expected func(i int) float64) {
	t.Helper()
	for i, got := range s.ResultsByRow() {
		tolerance := LogSumExpTolerance * max(1, math.Abs(expected(i)+s.LogNormalizer))
		if got != expected(i) && !(math.Abs(got-expected(i)) <= tolerance) {
			t.Fatalf("%s of row %d: got %v, expected %v", label, i, got, expected(i))
		}
	}
}

func TestLogSumExpMatchesBruteForce(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		rate := math.Pow(10, 4*f.random.Float64()-1) / max(1e-280, cmp.Or(median(f.crossDistances[0]), 1))
		cross := func(i int) float64 { return bruteForceLogSumExp(f.crossDistances[i], rate, skipNone) }
		leaveOneOut := func(i int) float64 {
			return bruteForceLogSumExp(f.selfDistances[i], rate, func(j int) bool {
				return slices.Equal(f.a[i], f.a[j])
			})
		}
		sparse := &SparseLogSumExp{Rate: rate, LogNormalizer: 100 * f.random.NormFloat64()}
		precise := &SparseLogSumExp{Rate: rate, Precise: true, SkipDuplicates: true}
		selfScan, withNearest := &SparseLogSumExp{Rate: rate}, &SparseLogSumExp{Rate: rate}
		for i := range f.a {
			withNearest.Nearest = append(withNearest.Nearest, bruteForceKthNeighbor(f.selfDistances[i], 1,
				func(j int) bool { return slices.Equal(f.a[i], f.a[j]) }))
		}
		if err := errors.Join(Scan(t.Context(), f.indexA, f.indexB, []ResultHandler{sparse, precise}, nil),
			ScanSelf(t.Context(), f.indexA, []ResultHandler{selfScan, withNearest})); err != nil {
			t.Fatal(err)
		}
		expectWithinRelativeTolerance(t, "sparse", sparse, cross)
		expectWithinRelativeTolerance(t, "sparse self", selfScan, leaveOneOut)
		if !slices.Equal(withNearest.ResultsByRow(), selfScan.ResultsByRow()) {
			t.Error("Nearest changes the results")
		}
		expectApproxEqual(t, "precise", precise.ResultsByRow(), 1e-13, func(i int) float64 {
			return bruteForceLogSumExp(f.crossDistances[i], rate, func(j int) bool {
				return f.crossDistances[i][j] == 0
			})
		})
		expectApproxEqual(t, "dense", must(DenseLogSumExp(t.Context(), f.indexA, f.indexB, false, rate)),
			LogSumExpTolerance, cross)
		expectApproxEqual(t, "dense self", must(DenseLogSumExp(t.Context(), f.indexA, f.indexA, true, rate)),
			LogSumExpTolerance, leaveOneOut)
	})
}

// powerLawRows draws normal rows whose column k has standard deviation (1+k)^−decay.
func powerLawRows(seed uint64, n, dims int, decay, offset float64) (rows [][]float64) {
	r := rand.New(rand.NewPCG(seed, 0))
	for range n {
		row := make([]float64, dims)
		for k := range row {
			row[k] = offset + r.NormFloat64()*math.Pow(float64(1+k), -decay)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestAutotuningProjectsOnlyDecayingSpectra(t *testing.T) {
	for _, c := range []struct {
		rowCount    int
		decay       float64
		hasFastInt7 bool
		expected    Algorithm
	}{
		{rowCount: 2000, decay: 0, expected: ScalarQuantized},
		{rowCount: 2000, decay: 1, expected: PCAFiltered},
		{rowCount: 4000, decay: 0, hasFastInt7: true, expected: Int7Filtered},
		{rowCount: 4000, decay: 1, hasFastInt7: true, expected: PCAFiltered},
	} {
		kernels := *simd.Best()
		kernels.HasFastInt7 = c.hasFastInt7
		unique := must(FindUniqueRows(t.Context(), newMatrix(t, powerLawRows(1, c.rowCount, 256, c.decay, 0))))
		quantizer := must(TrainQuantizer(t.Context(), unique, Config{Algorithm: PCAFiltered, Kernels: &kernels}))
		if quantizer.Algorithm != c.expected {
			t.Errorf("%+v: algorithm %d", c, quantizer.Algorithm)
		}
	}
}

func TestQuantizerIsIllConditionedForDistantCluster(t *testing.T) {
	unique := func(offset float64) *UniqueRows {
		return must(FindUniqueRows(t.Context(), newMatrix(t, powerLawRows(1, 200, 40, 0, offset))))
	}
	quantizer := must(TrainQuantizer(t.Context(), unique(0), Config{Algorithm: ScalarQuantized}))
	if !quantizer.CanSeparateRows(unique(1)) || quantizer.CanSeparateRows(unique(1000)) {
		t.Errorf("CanSeparateRows is %t at offset 1, %t at 1000", quantizer.CanSeparateRows(unique(1)),
			quantizer.CanSeparateRows(unique(1000)))
	}
}

func TestOneGCCycleFreesScannedRows(t *testing.T) {
	scanned := func() weak.Pointer[UniqueRows] {
		unique := must(FindUniqueRows(t.Context(), newMatrix(t, powerLawRows(2, 100, 3, 0, 0))))
		quantizer := must(TrainQuantizer(t.Context(), unique, Config{Algorithm: ScalarQuantized, BlockSize: 192}))
		index := must(quantizer.BuildIndex(t.Context(), unique))
		if err := ScanSelf(t.Context(), index, []ResultHandler{&KthNeighborSearch{K: 1}}); err != nil {
			t.Fatal(err)
		}
		return weak.Make(unique)
	}()
	if runtime.GC(); scanned.Value() != nil {
		t.Error("the rows are still reachable after the scan")
	}
}

func TestCancellationStopsScan(t *testing.T) {
	unique := must(FindUniqueRows(t.Context(), newMatrix(t, powerLawRows(1, 4000, 8, 0, 0))))
	for _, algorithm := range []Algorithm{KDTree, ScalarQuantized} {
		quantizer := must(TrainQuantizer(t.Context(), unique, Config{Algorithm: algorithm, BlockSize: 12}))
		index := must(quantizer.BuildIndex(t.Context(), unique))
		ctx, cancel := context.WithCancel(t.Context())
		lastProgress := 0.0
		ctx = progress.Listen(ctx, func(done float64) {
			lastProgress = done
			cancel()
		})
		err := ScanSelf(ctx, index, []ResultHandler{&KthNeighborSearch{K: 1}})
		if !errors.Is(err, context.Canceled) || lastProgress == 1 {
			t.Errorf("algorithm %d: %v at %v", algorithm, err, lastProgress)
		}
		cancel()
	}
}
