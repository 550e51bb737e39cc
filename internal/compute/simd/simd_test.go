package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// forEachImplementation runs a seeded test many times on every available implementation.
func forEachImplementation(t *testing.T, test func(t *testing.T, s *Implementation, random *rand.Rand)) {
	for _, s := range Available() {
		t.Run(s.Name, func(t *testing.T) {
			for seed := range uint64(40) {
				test(t, s, rand.New(rand.NewPCG(seed, 1)))
			}
		})
	}
}

type number interface {
	int16 | int32 | uint32 | uint64 | float32 | float64
}

// makeGuardedBuffer returns a buffer whose adjacent memory must be unchanged when the test ends.
func makeGuardedBuffer[T number](t *testing.T, n int) []T {
	const margin, mark = 64, 77
	all := slices.Repeat([]T{mark}, n+2*margin)
	t.Cleanup(func() {
		if slices.ContainsFunc(slices.Concat(all[:margin], all[margin+n:]), func(v T) bool { return v != mark }) {
			t.Error("a kernel wrote outside its buffer")
		}
	})
	return all[margin : margin+n : margin+n]
}

func drawNormals[T number](random *rand.Rand, n int, scale float64) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.NormFloat64() * scale)
	}
	return values
}

func expectNear(t *testing.T, what string, actual, expected, tolerance float64) {
	t.Helper()
	if near := math.Abs(actual-expected) <= tolerance; actual != expected && !near {
		t.Fatalf("%s: got %v, expected %v", what, actual, expected)
	}
}

func checkTile[In int16 | float64, Out int32 | float64](
	t *testing.T, tile *Tile[In, Out], random *rand.Rand, tolerance float64,
) {
	rows, cols := RowStep*(1+random.IntN(3)), ColStep*(1+random.IntN(2))
	depth := tile.step * (1 + random.IntN(200))
	strideA, strideOut, add := depth+random.IntN(3), cols+random.IntN(3), random.IntN(2) == 0
	a, b, panels := drawNormals[In](random, rows*strideA, 500), drawNormals[In](random, cols*depth, 500),
		makeGuardedBuffer[In](t, cols*depth)
	inBulk := random.IntN(cols)
	tile.PackRows(panels, b, depth, inBulk, depth)
	for j := inBulk; j < cols; j++ {
		tile.Pack(panels, j, b[j*depth:][:depth])
	}
	out := makeGuardedBuffer[Out](t, rows*strideOut)
	expected := slices.Clone(out)
	tile.Multiply(out, strideOut, a, strideA, rows, panels, cols, depth, add)
	for i := range rows {
		for j := range cols {
			if !add {
				expected[i*strideOut+j] = 0
			}
			for k := range depth {
				expected[i*strideOut+j] += Out(a[i*strideA+k]) * Out(b[j*depth+k])
			}
		}
	}
	for i := range expected {
		expectNear(t, "product", float64(out[i]), float64(expected[i]), tolerance)
	}
}

func TestTiles(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		checkTile(t, &s.Float64Tile, random, 1e-6)
		checkTile(t, &s.Int16Tile, random, 0)
	})
}

func TestSparseTile(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		const cols, strideOut = 70, 73
		depth := SparseDepthStep * (1 + random.IntN(4))
		stride, columns, rows := depth+5, make([]int32, cols), []int32{8, 0, 3, 3, 1, 7}[:1+random.IntN(6)]
		for j := range columns {
			columns[j] = random.Int32N(9)
		}
		a, b, out := drawNormals[int16](random, 9*stride, 900), drawNormals[int16](random, 9*stride, 900),
			makeGuardedBuffer[int32](t, SparseTileRows*strideOut)
		// Equal masks select the tile kernel, and independent ones the row kernel.
		masks, areEqual := make([][]uint64, min(len(rows), SparseTileRows)), random.IntN(2) == 0
		for i := range masks {
			masks[i] = []uint64{random.Uint64() & random.Uint64() >> random.IntN(65), 1 << random.IntN(cols-64)}
			if areEqual {
				masks[i] = masks[0]
			}
		}
		p := s.NewSparseTile(depth, cols)
		p.SetColumns(b, stride, columns)
		p.Multiply(out, strideOut, a, stride, rows, masks)
		for i, mask := range masks {
			for j, column := range columns {
				var expected int32
				for k := range depth {
					expected += int32(a[int(rows[i])*stride+k]) * int32(b[int(column)*stride+k])
				}
				if got := out[i*strideOut+j]; mask[j/64]>>(j%64)&1 == 1 && got != expected {
					t.Fatalf("row %d, column %d: got %d, expected %d", i, j, got, expected)
				}
			}
		}
	})
}

func TestLowerBoundKernels(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		// Small whole numbers keep float32 exact, and bring ties.
		terms := func(n int) BoundTerms {
			whole := func() (values []float32) {
				for range n {
					values = append(values, float32(random.IntN(7)-2))
				}
				return values
			}
			return BoundTerms{Base: whole(), Scale: whole(), Radius: whole()}
		}
		rows, cols := 1+random.IntN(20), FilterStep*(1+random.IntN(3))
		row, col, dots, masks := terms(rows), terms(cols), drawNormals[int32](random, rows*cols, 2),
			makeGuardedBuffer[uint64](t, rows*cols/64)
		col.Base[5] = float32(math.NaN())
		s.FilterByLowerBound(masks, dots, row, col)
		for at, dot := range dots {
			i, j := at/cols, at%cols
			expected := j == 5 ||
				row.Base[i]+col.Base[j]-row.Scale[i]*col.Scale[j]*float32(dot) <= max(row.Radius[i], col.Radius[j])
			if actual := masks[at/64]>>(at%64)&1 == 1; actual != expected {
				t.Fatalf("row %d, column %d: got %t", i, j, actual)
			}
		}
		col.Base[5], col.Radius = 0, makeGuardedBuffer[float32](t, cols)
		s.KthLowerBound(dots, row, col)
		for j, actual := range col.Radius {
			bounds := slices.Repeat([]float32{float32(math.Inf(1))}, LowerBoundRank)
			for i := range rows {
				bounds = append(bounds, row.Base[i]+col.Base[j]-row.Scale[i]*col.Scale[j]*float32(dots[i*cols+j]))
			}
			slices.Sort(bounds)
			expectNear(t, "low", float64(actual), float64(bounds[LowerBoundRank-1]), 0)
		}
	})
}

func TestCenterAndQuantize(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n := 1 + random.IntN(80)
		narrow, center, wide := drawNormals[float32](random, n, 1), drawNormals[float64](random, n, 1),
			make([]float64, n)
		var expected []float64
		var squares, maxAbs, wholeSquares, squaredError float64
		for k, v := range narrow {
			wide[k] = float64(v)
			gap := wide[k] - center[k]
			scaled := float64(gap * 3000)
			whole := math.RoundToEven(scaled)
			expected, squares, maxAbs = append(expected, gap), squares+gap*gap, max(maxAbs, math.Abs(gap))
			wholeSquares, squaredError = wholeSquares+whole*whole, squaredError+(scaled-whole)*(scaled-whole)
		}
		for _, run := range []func([]float64) (float64, float64){
			func(dst []float64) (float64, float64) { return s.Center32(dst, narrow, center) },
			func(dst []float64) (float64, float64) { return s.Center64(dst, wide, center) },
		} {
			dst := makeGuardedBuffer[float64](t, n)
			gotSquares, gotLargest := run(dst)
			expectNear(t, "squares", gotSquares, squares, 1e-11)
			expectNear(t, "maxAbs", gotLargest, maxAbs, 0)
			if !slices.Equal(dst, expected) {
				t.Fatalf("got %v, expected %v", dst, expected)
			}
		}
		rounded := makeGuardedBuffer[int16](t, n)
		gotSquares, gotResidue := s.Quantize(rounded, expected, 3000)
		expectNear(t, "whole squares", gotSquares, wholeSquares, 0)
		expectNear(t, "squaredError", gotResidue, squaredError, 1e-12)
		for k, v := range rounded {
			expectNear(t, "rounded", float64(v), expected[k]*3000, 0.5)
		}
	})
}

func orderedDistance[T float32 | float64](x, y []T) (sum float64) {
	for k := range x {
		gap := float64(x[k]) - float64(y[k])
		sum += float64(gap * gap)
	}
	return sum
}

func TestSquaredDistancesAndBoxBoundsAreExact(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n, depth := 1+random.IntN(Lanes), 1+random.IntN(20)
		rows, points, panel := drawNormals[float64](random, n*depth, 1), drawNormals[float64](random, Lanes*depth, 1),
			make([]float64, Lanes*depth)
		box := drawNormals[float64](random, 2*depth, 1)
		for k := range depth {
			slices.Sort(box[2*k:][:2])
		}
		var radius, boxReach [Lanes]float64
		for j := range Lanes {
			point, nearest := points[j*depth:][:depth], make([]float64, depth)
			for k, v := range point {
				panel[k*Lanes+j], nearest[k] = v, min(max(v, box[2*k]), box[2*k+1])
			}
			radius[j], boxReach[j] = orderedDistance(point, rows[:depth]), orderedDistance(point, nearest)
			if j%2 == 1 {
				boxReach[j] = math.Nextafter(boxReach[j], -1)
			}
		}
		if actual := s.BoxWithinRadius(box, panel, &boxReach); actual != 0x55555555 {
			t.Fatalf("the box is reached by %x", actual)
		}
		out, masks, selected := makeGuardedBuffer[float64](t, Lanes*Lanes), makeGuardedBuffer[uint32](t, Lanes),
			random.Uint32()>>(Lanes-n)|1
		s.SquaredDistances((*[Lanes * Lanes]float64)(out), (*[Lanes]uint32)(masks), selected, rows, panel, &radius)
		for at, actual := range out {
			i, j := at/Lanes, at%Lanes
			if selected>>i&1 == 0 {
				continue
			}
			expected := orderedDistance(rows[i*depth:][:depth], points[j*depth:][:depth])
			expectNear(t, "distance", actual, expected, 0)
			if (masks[i]>>j&1 == 1) != (expected <= radius[i]) {
				t.Fatalf("row %d, lane %d: wrong mask", i, j)
			}
		}
	})
}

func checkPairs[T float32 | float64](t *testing.T, measure func(*RowPairs[T]), random *rand.Rand) {
	var p RowPairs[T]
	depth := 1 + random.IntN(70)
	for i := range p.Rows {
		p.Rows[i] = drawNormals[T](random, depth, 1)
	}
	measure(&p)
	for i, actual := range p.Sums {
		expectNear(t, "distance", actual, orderedDistance(p.Rows[2*i], p.Rows[2*i+1]), 0)
	}
}

func TestPairDistancesAreExact(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		checkPairs(t, s.PairDistances32, random)
		checkPairs(t, s.PairDistances64, random)
	})
}

func TestExp(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		x := append([]float64{math.Inf(-1), -1e300, -745, -708, 709, 0},
			drawNormals[float64](random, random.IntN(40), 100)...)
		dst := makeGuardedBuffer[float64](t, len(x))
		s.Exp(dst, x)
		for i, v := range x {
			expectNear(t, "exp", dst[i], math.Exp(v), 1e-15*math.Exp(v)+1e-307)
		}
		expectNear(t, "exp(-Inf)", dst[0], 0, 0)
	})
}

func TestAddPanelGaussiansAddsOrSkipsEachSelectedRow(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		depth, rate := 1+random.IntN(9), math.Pow(10, 3*random.Float64()-1)
		rows, panel := drawNormals[float64](random, Lanes*depth, 1), drawNormals[float64](random, Lanes*depth, 1)
		var distances [Lanes * Lanes]float64
		var shifts, weights [Lanes]float64
		var sums [Lanes]PartialSums
		portable.SquaredDistances(&distances, new([Lanes]uint32), math.MaxUint32, rows, panel, &shifts)
		var overflowing uint32
		for i := range Lanes {
			// The largest exponent is 10 or 100 in base e, or infinite.
			excess := []float64{10, 10, 100, math.Inf(1)}[random.IntN(4)]
			shifts[i], weights[i], sums[i][0] = slices.Min(distances[i*Lanes:][:Lanes])+excess/rate, float64(i%3), 1
			if excess > 10 {
				overflowing |= 1 << i
			}
		}
		selected := random.Uint32() | 1
		skipped := s.AddPanelGaussians(&sums, &shifts, selected, rows, panel, &weights, rate)
		if s.addPanelGaussians != nil && skipped != selected&overflowing {
			t.Errorf("skipped %b, expected %b", skipped, selected&overflowing)
		}
		for i := range Lanes {
			expected, got := 1.0, 0.0
			for j := 0; j < Lanes && selected&^skipped>>i&1 == 1; j++ {
				expected += weights[j] * math.Exp(rate*(shifts[i]-distances[i*Lanes+j]))
			}
			for _, part := range sums[i] {
				got += part
			}
			expectNear(t, "sum", got, expected, GaussianRelativeError*expected)
		}
	})
}

func TestAddDistancesKeepsTermsThatWouldUnderflow(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		const offset, rate = 1e4, 0.7
		sum, expected := EmptyGaussianSum(), 0.0
		s.AddDistances(&sum, []float64{math.Inf(1)}, nil, rate)
		for range 3 {
			distances := drawNormals[float64](random, 1+random.IntN(40), 5)
			weights := make([]float64, len(distances))
			for j, distance := range distances {
				distances[j], weights[j] = distance+offset, float64(1+j%3)
				expected += weights[j] * math.Exp(-rate*distance)
			}
			s.AddDistances(&sum, distances, weights, rate)
		}
		expectNear(t, "logarithm", sum.Log(rate), math.Log(expected)-rate*offset, 1e-9)
	})
}

func TestNormalizeZerosAndCheckRange(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		const halves = 1<<32 | 1
		words, expected, within := makeGuardedBuffer[uint64](t, 2*normalizeStep), make([]uint64, 2*normalizeStep), true
		for at := range 2 * len(words) {
			v := []float32{0, float32(math.Copysign(0, -1)), -1e-45, 2, -2, 1}[random.IntN(6)]
			if random.IntN(50) == 0 {
				v, within = []float32{-2.0000002, float32(math.NaN()), float32(math.Inf(1))}[random.IntN(3)], false
			}
			words[at/2] = words[at/2]<<32 | uint64(math.Float32bits(v))
			if expected[at/2] <<= 32; v != 0 {
				expected[at/2] |= uint64(math.Float32bits(v))
			}
		}
		if actual := s.NormalizeZerosAndCheckRange(words, halves<<31, halves,
			halves*uint64(math.Float32bits(2))); actual != within || !slices.Equal(words, expected) {
			t.Fatalf("got %t and %x, expected %t and %x", actual, words, within, expected)
		}
	})
}

func TestConversions(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		n := 1 + random.IntN(40)
		x, wide, narrow := drawNormals[float32](random, n, 1), makeGuardedBuffer[float64](t, n),
			makeGuardedBuffer[float32](t, n)
		s.ToFloat64(wide, x)
		for k := range x {
			expectNear(t, "widened", wide[k], float64(x[k]), 0)
		}
		expected := random.IntN(n + 1)
		if expected < n {
			wide[expected] = []float64{0.1, 1e300, 1e-300, math.NaN()}[random.IntN(4)]
		}
		if actual := s.ToFloat32(narrow, wide); actual != expected || !slices.Equal(narrow[:actual], x[:actual]) {
			t.Fatalf("got %v, expected %v", narrow[:actual], x[:expected])
		}
	})
}

func benchmarkTile[In int16 | float64, Out int32 | float64](b *testing.B, tile *Tile[In, Out], depth int) {
	const n = 192
	a, panels, out := make([]In, n*(depth+32)), make([]In, n*depth), make([]Out, n*n)
	for b.Loop() {
		tile.Multiply(out, n, a, depth+32, n, panels, n, depth, false)
	}
	b.ReportMetric(2*n*n*float64(depth*b.N)/float64(b.Elapsed().Nanoseconds()), "Gop/s")
}

func BenchmarkTiles(b *testing.B) {
	for _, s := range Available() {
		b.Run(s.Name+"/float64x256", func(b *testing.B) { benchmarkTile(b, &s.Float64Tile, 256) })
		b.Run(s.Name+"/int7x1024", func(b *testing.B) { benchmarkTile(b, &s.Int7Tile, Int7Depth(1024)) })
		b.Run(s.Name+"/int16x128", func(b *testing.B) { benchmarkTile(b, &s.Int16Tile, 128) })
		b.Run(s.Name+"/int16x2048", func(b *testing.B) { benchmarkTile(b, &s.Int16Tile, 2048) })
	}
}

func TestReductions(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		x := drawNormals[float64](random, 1+random.IntN(100), 1)
		var expectedSum, expectedSquares float64
		for _, v := range x {
			expectedSum, expectedSquares = expectedSum+v-3, expectedSquares+(v-3)*(v-3)
		}
		sum, squares := s.SumDeviations(x, 3)
		expectNear(t, "sum", sum, expectedSum, 1e-11)
		expectNear(t, "squares", squares, expectedSquares, 1e-11)
		for i := range x {
			x[i] -= 10
		}
		x[random.IntN(len(x))] = math.Inf(-1)
		expectNear(t, "maximum", s.Max(x), slices.Max(x), 0)
		expectNear(t, "minimum", s.Min(x), slices.Min(x), 0)
	})
}
