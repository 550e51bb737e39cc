//go:build !purego

package simd

// detectImplementations needs no detection, because every arm64 processor has NEON.
// A kernel without NEON assembly keeps its reference implementation.
func detectImplementations() []*Implementation {
	neon := portable
	neon.Name = "neon"
	neon.Float64Tile = Tile[float64, float64]{Rows: 6, Cols: 8, step: 1, run: float64TileNEON}
	neon.Int16Tile = Tile[int16, int32]{Rows: 6, Cols: 16, step: 2, run: int16TileNEON, transpose: transposePairsNEON}
	neon.sparseInt16Tile, neon.filterByLowerBound, neon.kthLowerBound = sparseInt16TileNEON, filterByLowerBoundNEON,
		kthLowerBoundNEON
	neon.sparseInt16Row = nil // The NEON tile is faster than the reference implementation.
	neon.center32, neon.center64, neon.quantize = center32NEON, center64NEON, quantizeNEON
	neon.squaredDistances, neon.boxWithinRadius = squaredDistancesNEON, boxWithinRadiusNEON
	neon.pairDistances32, neon.pairDistances64 = pairDistances32NEON, pairDistances64NEON
	neon.exp = expNEON
	neon.toFloat64, neon.toFloat32 = toFloat64NEON, toFloat32NEON
	neon.sortNetwork8, neon.findNearestTwo = sortNetwork8NEON, findNearestTwoNEON

	a := &neon.algebra
	a.gemvT, a.dot, a.gemv, a.rank2 = gemvTNEON, dotNEON, gemvNEON, rank2NEON
	a.transpose, a.butterflies, a.sumXLogX = transposeNEON, butterfliesNEON, sumXLogXNEON
	a.butterflies8 = composeButterflies8(butterfliesNEON)
	a.float32Kernels.rows, a.float32Kernels.cols, a.float32Kernels.addOuterProducts, a.float32Kernels.packFloat32 = 8,
		12, addOuterProductsNEON, packFloat32NEON
	a.float32Kernels.sortNetwork8 = sortNetwork8Float32NEON

	s := &a.sums
	s.dequantize, s.cube, s.expSum, s.accumulateMoments = dequantizeNEON, cubeNEON, expSumNEON, accumulateMomentsNEON
	s.addSigned, s.affine, s.addWeightedResiduals = addSignedNEON, affineNEON, addWeightedResidualsNEON
	return []*Implementation{&neon}
}
