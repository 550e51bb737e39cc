//go:build !purego

package simd

var (
	algebraAVX2 = algebra{gemvT: gemvTAVX2, dot: dotAVX2, gemv: gemvAVX2, rank2: rank2AVX2, transpose: transposeAVX2,
		butterflies: butterfliesAVX2, butterflies8: butterflies8AVX2, sumXLogX: sumXLogXAVX2,
		float32Kernels: float32Kernels{
			rows: 4, cols: 24, addOuterProducts: addOuterProductsAVX2, packFloat32: packFloat32AVX2,
			roundLanes: roundLanesAVX2, sortNetwork8: sortNetwork8Float32AVX2,
			sumSquaredDifferences: sumSquaredDifferencesAVX2,
		},
		sums: sums{dequantize: dequantizeAVX2, cube: cubeAVX2, expSum: expSumAVX2,
			accumulateMoments: accumulateMomentsAVX2, addSigned: addSignedAVX2, affine: affineAVX2,
			addWeightedResiduals: addWeightedResidualsAVX2, extendRanges: extendRangesAVX2}}
	algebraAVX512 = algebra{gemvT: gemvTAVX512, dot: dotAVX512, gemv: gemvAVX512, rank2: rank2AVX512,
		transpose: transposeAVX512, butterflies: butterfliesAVX512, butterflies8: butterflies8AVX512,
		sumXLogX: sumXLogXAVX512,
		float32Kernels: float32Kernels{
			rows: 8, cols: 48, addOuterProducts: addOuterProductsAVX512, packFloat32: packFloat32AVX512,
			roundLanes: roundLanesAVX512, sortNetwork8: sortNetwork8Float32AVX512,
			sumSquaredDifferences: sumSquaredDifferencesAVX512,
		},
		sums: sums{dequantize: dequantizeAVX512, cube: cubeAVX512, expSum: expSumAVX512,
			accumulateMoments: accumulateMomentsAVX512, addSigned: addSignedAVX512, affine: affineAVX512,
			addWeightedResiduals: addWeightedResidualsAVX512, extendRanges: extendRangesAVX512}}
)
