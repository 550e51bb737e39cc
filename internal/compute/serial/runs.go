package serial

import (
	"math"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

// Many short runs of similar rows are either groups (augmentations of one example) or sorted classes. One matrix
// cannot tell which. An independent sample can: it has new groups, but the same classes.

// isExchangeableWithinRuns reports whether rows a third of a run apart are about as close as adjacent rows. The
// lower quartile leaves out the pairs that span two runs.
func (v *variogram) isExchangeableWithinRuns(runLength int) bool {
	const minRunLength, maxRatio = 6, 1.6
	return runLength >= minRunLength &&
		stats.Percentile(v.measureDistances(runLength/3), 25) < maxRatio*stats.Percentile(v.adjacent, 25)
}

// SharesRuns reports whether the rows of other, which has the same columns, fall into the runs
// of matrix: whether they
// are about as close to matrix as its own rows are to each other, and closer than those are to the other runs.
func SharesRuns(matrix, other *dataset.Matrix, runLength int) bool {
	const probeCount = 128
	v := newVariogram(matrix)
	var toAnyRun, toOtherRuns, fromOther []float64
	for _, probe := range sampleIndices(matrix.Rows(), probeCount) {
		toAnyRun = append(toAnyRun, v.findNearestDistance(matrix, probe, 1))
		toOtherRuns = append(toOtherRuns, v.findNearestDistance(matrix, probe, runLength))
	}
	for _, probe := range sampleIndices(other.Rows(), probeCount) {
		fromOther = append(fromOther, v.findNearestDistance(other, probe, 0))
	}
	// The lower quartile holds even if matrix lacks some of the classes.
	getQuartile := func(distances []float64) float64 { return stats.Percentile(distances, 25) }
	return getQuartile(fromOther) < (getQuartile(toAnyRun)+getQuartile(toOtherRuns))/2
}

// findNearestDistance returns the squared distance from row probe of source to the nearest row of v.matrix whose
// index differs from probe by at least minLag.
func (v *variogram) findNearestDistance(source *dataset.Matrix, probe, minLag int) float64 {
	nearest, values := math.Inf(1), source.GatherRow(make([]float64, len(v.columns)), probe, v.columns)
	for row := range v.matrix.Rows() {
		if max(row-probe, probe-row) < minLag {
			continue
		}
		var distance float64
		for j := 0; j < len(values) && distance < nearest; j++ {
			distance += computeSquaredDifference(values[j], v.matrix.At(row, v.columns[j]), v.scales[j])
		}
		nearest = min(nearest, distance)
	}
	return nearest
}
