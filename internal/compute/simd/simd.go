// Package simd holds the inner loops. Each kernel has a portable Go reference implementation, and assembly for the
// processors that support it. The exported methods check bounds, call the kernel and process the remainder.
package simd

//go:generate go run -C gen . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg simd

// Implementation is the dispatch table of one instruction set.
type Implementation struct {
	Name string
	// Float64Tile multiplies float64 rows by panels.
	Float64Tile Tile[float64, float64]
	// Int16Tile multiplies int16 rows by panels, exactly while the result fits int32.
	Int16Tile Tile[int16, int32]
	// Int7Tile multiplies the rows that EncodeInt7 writes, exactly.
	Int7Tile Tile[int16, int32]
	// HasFastInt7 reports whether a product takes Int7Tile little more than half the time of Int16Tile.
	HasFastInt7 bool

	sparseInt16Tile func(out *int32, strideOut int, rows *[SparseTileRows]*int16,
		prefetch *[2 * SparseTileRows]*int16, columns **int16, depth int, indices []int32)
	// sparseInt16Row is optional.
	sparseInt16Row     func(out *int32, row, prefetch *int16, columns **int16, depth int, indices []int32)
	filterByLowerBound func(masks *uint64, dots *int32, rows int, rowBase, rowScale, rowRadius *float32, cols int,
		colBase, colScale, colRadius *float32)
	kthLowerBound func(dots *int32, rows int, rowBase, rowScale *float32, cols int, colBase, colScale,
		out *float32)
	center32         func(dst []float64, x *float32, center *float64) (squares, maxAbs float64)
	center64         func(dst []float64, x, center *float64) (squares, maxAbs float64)
	quantize         func(dst []int16, x *float64, factor float64) (squares, squaredError float64)
	squaredDistances func(out *float64, masks *[Lanes]uint32, selected uint32, rows, panel *float64, depth int,
		radius *[Lanes]float64)
	boxWithinRadius func(box, panel *float64, depth int, radius *[Lanes]float64) uint32
	pairDistances32 func(sums *[4]float64, rows *[8]*float32, depth int)
	pairDistances64 func(sums *[4]float64, rows *[8]*float64, depth int)
	exp             func(dst []float64, x, table *float64)
	// addPanelGaussians is optional.
	addPanelGaussians func(sums *float64, shifts *[Lanes]float64, selected uint32, rows, panel *float64, depth int,
		weights *[Lanes]float64, slope float64, table *float64) (skipped uint32)
	// countSignChanges is optional.
	countSignChanges func(counts *[Lanes]int64, shifts *[Lanes]float64, rows *float64, n int, table *float64)

	normalizeZeros func(words []uint64, magnitudes, headroom uint64) (carries uint64)
	toFloat64      func(dst []float64, x *float32)
	toFloat32      func(dst []float32, x *float64) (exact int)
	sumDeviations  func(x []float64, center float64) (sum, squares float64)
	findMaximum    func(x []float64, initial float64) (extremum float64)
	findMinimum    func(x []float64, initial float64) (extremum float64)
	sortNetwork8   func(x *float64, span, groups, ordering int)
	findNearestTwo func(result *NearestTwo, values *float64, offsets []float64)
	clippedL1      func(sums *[ClippedL1Lanes]uint16, equalities, differences []ClippedTerm, panel *uint16) uint16
	maskAtMost     func(mask *LaneMask, sums *[ClippedL1Lanes]uint16, limit uint16)
	algebra        algebra
}

// portable holds the reference implementations.
var portable = Implementation{
	Name:        "go",
	Float64Tile: Tile[float64, float64]{Rows: portableRows, Cols: portableCols, step: 1, run: float64TileGo},
	Int16Tile: Tile[int16, int32]{
		Rows: portableRows, Cols: portableCols, step: 2, run: int16TileGo, transpose: transposePairsGo,
	},
	Int7Tile: Tile[int16, int32]{
		Rows: portableRows, Cols: portableCols, step: 2, run: int7TileGo, transpose: transposePairsGo,
	},
	sparseInt16Tile:    sparseInt16TileGo,
	sparseInt16Row:     sparseInt16RowGo,
	filterByLowerBound: filterByLowerBoundGo,
	kthLowerBound:      kthLowerBoundGo,
	center32:           centerGo[float32],
	center64:           centerGo[float64],
	quantize:           quantizeGo,
	squaredDistances:   squaredDistancesGo,
	boxWithinRadius:    boxWithinRadiusGo,
	pairDistances32:    pairDistancesGo[float32],
	pairDistances64:    pairDistancesGo[float64],
	exp:                expGo,
	normalizeZeros:     normalizeZerosGo,
	toFloat64:          toFloat64Go,
	toFloat32:          toFloat32Go,
	sumDeviations:      sumDeviationsGo,
	findMaximum:        findMaximumGo,
	findMinimum:        findMinimumGo,
	sortNetwork8:       sortNetwork8Go[float64],
	findNearestTwo:     findNearestTwoGo,
	clippedL1:          clippedL1Go,
	maskAtMost:         maskAtMostGo,
	algebra:            algebraGo,
}

var available = append(detectImplementations(), &portable)

// Available lists the implementations that this processor supports, fastest first.
func Available() []*Implementation { return available }

// Best returns the fastest available implementation. GODEBUG=cpu.avx512f=off or cpu.avx2=off disables one.
func Best() *Implementation { return available[0] }

// RoundUp returns the smallest multiple of step that is at least n.
func RoundUp(n, step int) int { return (n + step - 1) / step * step }

// checkedPointer returns &s[0], and panics unless s has n elements.
func checkedPointer[T any](s []T, n int) *T {
	_ = s[n-1]
	return &s[0]
}
