//go:build !purego

package simd

//go:noescape
func gemvTNEON(dst []float64, rows *float64, stride int, weights []float64)

//go:noescape
func dotNEON(x []float64, y *float64) (sum float64)

//go:noescape
func gemvNEON(dst []float64, rows *float64, stride int, x []float64)

//go:noescape
func rank2NEON(rows *float64, stride int, a []float64, x []float64, b *float64, y *float64)

//go:noescape
func transposeNEON(dst *float64, dstStride int, src *float64, srcStride int, cols int)

//go:noescape
func butterfliesNEON(x []float64, span int)

//go:noescape
func toFloat64NEON(dst []float64, x *float32)

//go:noescape
func toFloat32NEON(dst []float32, x *float64) (exact int)

//go:noescape
func squaredDistancesNEON(
	out *float64, masks *[32]uint32, selected uint32, rows *float64, panel *float64, depth int, radius *[32]float64,
)

//go:noescape
func boxWithinRadiusNEON(box *float64, panel *float64, depth int, radius *[32]float64) uint32

//go:noescape
func pairDistances32NEON(sums *[4]float64, rows *[8]*float32, depth int)

//go:noescape
func pairDistances64NEON(sums *[4]float64, rows *[8]*float64, depth int)

//go:noescape
func float64TileNEON(
	a *float64, strideA int, rows int, panel *float64, depth int, out *float64, strideOut int, add bool,
)

//go:noescape
func int16TileNEON(a *int16, strideA int, rows int, panel *int16, depth int, out *int32, strideOut int, add bool)

//go:noescape
func transposePairsNEON(panel *[2]int16, cols int, rows *[2]int16, stride int, depth int)

//go:noescape
func sparseInt16TileNEON(
	out *int32, strideOut int, rows *[4]*int16, prefetch *[8]*int16, columns **int16, depth int, indices []int32,
)

//go:noescape
func expNEON(dst []float64, x *float64, table *float64)

//go:noescape
func expSumNEON(x []float64, from float64, rate float64, floor float64, table *float64) (sum float64)

//go:noescape
func sumXLogXNEON(x []float64, table *float64) (sum float64)

//go:noescape
func center32NEON(dst []float64, x *float32, center *float64) (squares float64, maxAbs float64)

//go:noescape
func center64NEON(dst []float64, x *float64, center *float64) (squares float64, maxAbs float64)

//go:noescape
func quantizeNEON(dst []int16, x *float64, factor float64) (squares float64, squaredError float64)

//go:noescape
func filterByLowerBoundNEON(
	masks *uint64, dots *int32, rows int, rowBase *float32, rowScale *float32, rowRadius *float32, cols int,
	colBase *float32, colScale *float32, colRadius *float32,
)

//go:noescape
func kthLowerBoundNEON(
	dots *int32, rows int, rowBase *float32, rowScale *float32, cols int, colBase *float32, colScale *float32,
	out *float32,
)

//go:noescape
func addOuterProductsNEON(out *float64, stride int, a *float32, b *float32, depth int)

//go:noescape
func packFloat32NEON(panels *float32, stride int, x []float64, sums *float64, squares *float64)

//go:noescape
func dequantizeNEON(dst []float64, dots *int32, scales *float64, terms *float64, scale float64, term float64)

//go:noescape
func cubeNEON(x []float64)

//go:noescape
func accumulateMomentsNEON(totals []float64, x *float64) (sum float64, squares float64)

//go:noescape
func addSignedNEON(totals []float64, dots *int32, signs *int8, scale float64)

//go:noescape
func affineNEON(dst []float64, x *float64, slopes *float64, terms *float64) (minimum float64)

//go:noescape
func addWeightedResidualsNEON(totals []float64, weights *float64, x *float64, terms *float64, weight float64)

//go:noescape
func sortNetwork8NEON(x *float64, span int, groups int, ordering int)

//go:noescape
func sortNetwork8Float32NEON(x *float32, span int, groups int, ordering int)

//go:noescape
func findNearestTwoNEON(result *NearestTwo, values *float64, offsets []float64)
