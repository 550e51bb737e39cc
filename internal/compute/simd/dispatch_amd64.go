//go:build !purego

package simd

import "golang.org/x/sys/cpu"

func detectImplementations() []*Implementation {
	var sets []*Implementation
	x := cpu.X86
	if !x.HasAVX2 || !x.HasFMA {
		return nil
	}
	if x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL {
		if x.HasAVX512VNNI {
			// Only the int16 tiles use VNNI.
			vnni := avx512
			vnni.Name, vnni.Int16Tile.run, vnni.sparseInt16Tile = "avx512vnni", int16TileVNNI, sparseInt16TileVNNI
			vnni.HasFastInt7 = false
			sets = append(sets, &vnni)
		}
		sets = append(sets, &avx512)
	}
	return append(sets, &avx2)
}

var avx2 = Implementation{
	Name:        "avx2",
	Float64Tile: Tile[float64, float64]{Rows: 6, Cols: 8, step: 1, run: float64TileAVX2},
	Int16Tile: Tile[int16, int32]{
		Rows: 6, Cols: 16, step: 2, run: int16TileAVX2, transpose: transposePairsAVX2,
	},
	Int7Tile: Tile[int16, int32]{
		Rows: 6, Cols: 16, step: 2, run: int7TileAVX2, transpose: transposePairsAVX2,
	},
	HasFastInt7:        true,
	sparseInt16Tile:    sparseInt16TileAVX2,
	sparseInt16Row:     sparseInt16RowAVX2,
	filterByLowerBound: filterByLowerBoundAVX2,
	kthLowerBound:      kthLowerBoundAVX2,
	center32:           center32AVX2,
	center64:           center64AVX2,
	quantize:           quantizeAVX2,
	squaredDistances:   squaredDistancesAVX2,
	boxWithinRadius:    boxWithinRadiusAVX2,
	pairDistances32:    pairDistances32AVX2,
	pairDistances64:    pairDistances64AVX2,
	exp:                expAVX2,
	addPanelGaussians:  addPanelGaussiansAVX2,
	countSignChanges:   countSignChangesAVX2,
	normalizeZeros:     normalizeZerosAVX2,
	toFloat64:          toFloat64AVX2,
	toFloat32:          toFloat32AVX2,
	sumDeviations:      sumDeviationsAVX2,
	findMaximum:        findMaximumAVX2,
	findMinimum:        findMinimumAVX2,
	sortNetwork8:       sortNetwork8AVX2,
	findNearestTwo:     findNearestTwoAVX2,
	clippedL1:          clippedL1AVX2,
	maskAtMost:         maskAtMostAVX2,
	algebra:            algebraAVX2,
}

var avx512 = Implementation{
	Name:        "avx512",
	Float64Tile: Tile[float64, float64]{Rows: 12, Cols: 16, step: 1, run: float64TileAVX512},
	Int16Tile: Tile[int16, int32]{
		Rows: 12, Cols: 32, step: 2, run: int16TileAVX512, transpose: transposePairsAVX512,
	},
	Int7Tile: Tile[int16, int32]{
		Rows: 12, Cols: 32, step: 2, run: int7TileAVX512, transpose: transposePairsAVX512,
	},
	HasFastInt7:        true,
	sparseInt16Tile:    sparseInt16TileAVX512,
	sparseInt16Row:     sparseInt16RowAVX512,
	filterByLowerBound: filterByLowerBoundAVX512,
	kthLowerBound:      kthLowerBoundAVX512,
	center32:           center32AVX512,
	center64:           center64AVX512,
	quantize:           quantizeAVX512,
	squaredDistances:   squaredDistancesAVX512,
	boxWithinRadius:    boxWithinRadiusAVX512,
	pairDistances32:    pairDistances32AVX512,
	pairDistances64:    pairDistances64AVX512,
	exp:                expAVX512,
	addPanelGaussians:  addPanelGaussiansAVX512,
	countSignChanges:   countSignChangesAVX512,
	normalizeZeros:     normalizeZerosAVX512,
	toFloat64:          toFloat64AVX512,
	toFloat32:          toFloat32AVX512,
	sumDeviations:      sumDeviationsAVX512,
	findMaximum:        findMaximumAVX512,
	findMinimum:        findMinimumAVX512,
	sortNetwork8:       sortNetwork8AVX512,
	findNearestTwo:     findNearestTwoAVX512,
	clippedL1:          clippedL1AVX512,
	maskAtMost:         maskAtMostAVX512,
	algebra:            algebraAVX512,
}
