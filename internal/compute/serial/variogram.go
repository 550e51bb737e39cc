package serial

import (
	"math"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

const (
	maxAnchorCount = 1024
	maxColumnCount = 32
	// maxSquaredStep bounds one column's part of a squared distance, so that outliers do not decide a mean.
	maxSquaredStep = 16
)

// variogram measures squared distances between rows as a function of their lag, on standardized columns.
type variogram struct {
	matrix *dataset.Matrix
	// anchors are the rows that distances are measured from. None is the last row.
	anchors []int
	// columns excludes constant columns and sort keys. scales holds their inverse standard deviations.
	columns    []int
	scales     []float64
	hasSortKey bool
	// anchorValues has the columns of each anchor, in row-major order.
	anchorValues []float64
	// adjacent is the squared distance from each anchor to the next row.
	adjacent []float64
}

// sampleIndices returns one index from each of count equal strata of [0, length). The offset within a stratum
// varies, to avoid aliasing with periodic data.
func sampleIndices(length, count int) []int {
	indices := make([]int, min(length, count))
	for i := range indices {
		start, end := i*length/len(indices), (i+1)*length/len(indices)
		_, offset := math.Modf(float64(i) * math.Phi)
		indices[i] = start + int(offset*float64(end-start))
	}
	return indices
}

func newVariogram(matrix *dataset.Matrix) *variogram {
	v := &variogram{matrix: matrix, anchors: sampleIndices(matrix.Rows()-1, maxAnchorCount)}
	candidates := sampleIndices(matrix.Dims(), maxColumnCount)
	v.anchorValues = v.gatherAnchors(0, candidates)
	nextValues, values := v.gatherAnchors(1, candidates), make([]float64, len(v.anchors))
	for j, column := range candidates {
		var rises, falls float64
		for i := range values {
			values[i] = v.anchorValues[i*len(candidates)+j]
			next := nextValues[i*len(candidates)+j]
			rises, falls = rises+float64(countIf(next > values[i])), falls+float64(countIf(next < values[i]))
		}
		_, deviation := stats.MeanStdDev(values)
		switch steps := rises + falls; {
		case !(deviation > 1e-300):
		case min(rises, falls) == 0 || math.Abs(rises-falls) > max(steps/2, 4*math.Sqrt(steps)):
			// A secondary sort key reverses direction only where the primary key changes.
			v.hasSortKey = v.hasSortKey || steps > minGroupCount
		default:
			v.columns, v.scales = append(v.columns, column), append(v.scales, 1/deviation)
		}
	}
	if len(v.columns) < len(candidates) {
		v.anchorValues = v.gatherAnchors(0, v.columns)
	}
	v.adjacent = v.measureDistances(1)
	return v
}

// countIf compiles to code without a branch.
func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// gatherAnchors returns the given columns of the row at offset from each anchor, in row-major order.
func (v *variogram) gatherAnchors(offset int, columns []int) []float64 {
	values := make([]float64, len(v.anchors)*len(columns))
	for i, row := range v.anchors {
		v.matrix.GatherRow(values[i*len(columns):], row+offset, columns)
	}
	return values
}

// measureDistances returns the squared distance from each anchor to the row lag rows after it, or before it at the
// end of the matrix. lag must not exceed half the row count.
func (v *variogram) measureDistances(lag int) []float64 {
	distances, buffer := make([]float64, len(v.anchors)), make([]float64, len(v.columns))
	for i, row := range v.anchors {
		other := row + lag
		if other >= v.matrix.Rows() {
			other = row - lag
		}
		distances[i] = v.measureDistance(v.matrix.GatherRow(buffer, other, v.columns), v.anchorValues[i*len(buffer):])
	}
	return distances
}

// measureDistance returns the squared distance between two rows, given their values in v.columns.
func (v *variogram) measureDistance(x, y []float64) (distance float64) {
	for j, scale := range v.scales {
		distance += computeSquaredDifference(x[j], y[j], scale)
	}
	return distance
}

// computeSquaredDifference returns one column's part of a squared distance. The values may be -Inf.
func computeSquaredDifference(a, b, scale float64) float64 {
	step := (a - b) * scale
	switch square := float64(step * step); {
	case square <= maxSquaredStep:
		return square
	case a == b:
		return 0
	}
	return maxSquaredStep
}

// hasCloseNeighbors is a sign test: is the next row closer than a row a few positions later? In sorted data the
// probability exceeds 1/2 only through the rows at class boundaries, which tolerance allows for.
func (v *variogram) hasCloseNeighbors() bool {
	const tolerance, minZ = 0.08, 3
	var closerCount, trialCount float64
	for i, distance := range v.measureDistances(min(max(v.matrix.Rows()/80, 3), 8)) {
		// Exact duplicates are handled as duplicates, wherever they are.
		if adjacent := v.adjacent[i]; adjacent > 0 && adjacent != distance {
			if trialCount++; adjacent < distance {
				closerCount++
			}
		}
	}
	return closerCount > (0.5+tolerance)*trialCount+minZ*math.Sqrt(trialCount)/2
}

// hasNearDuplicateNeighbors reports whether adjacent rows differ, but by much less than distant rows do.
func (v *variogram) hasNearDuplicateNeighbors() bool {
	const maxRatio = 0.15
	adjacent := stats.Percentile(v.adjacent, 50)
	return adjacent > 0 && adjacent < maxRatio*stats.Percentile(v.measureDistances(v.matrix.Rows()/3), 50)
}

// isSortedLexicographically reports whether rows are ordered by all columns, with ties in the first.
func (v *variogram) isSortedLexicographically() bool {
	var tieCount, riseCount, fallCount int
	for _, row := range v.anchors {
		for column := range v.matrix.Dims() {
			if value, next := v.matrix.At(row, column), v.matrix.At(row+1, column); value < next {
				riseCount++
				break
			} else if value > next {
				fallCount++
				break
			} else if column == 0 {
				tieCount++
			}
		}
	}
	return min(riseCount, fallCount) == 0 && 2*tieCount > len(v.anchors)
}

// estimateRange finds the first lag at which the variogram levels off at minSill or above, up to maxLag. Its value at
// twice that lag is the sill, so slower structure, such as sorted classes, does not count as dependence.
func (v *variogram) estimateRange(maxLag int, minSill float64) (dependence Dependence, levelsOff bool) {
	const maxGrowth = 1.15
	lags, values := []int{0, 1}, []float64{0, stats.Mean(v.adjacent)}
	var sill float64
	for lag := 2; lag <= maxLag && !levelsOff; lag = max(lag+1, lag*4/3) {
		value := stats.Mean(v.measureDistances(lag))
		lags, values = append(lags, lag), append(values, value)
		sill = max(value, stats.Mean(v.measureDistances(2*lag)))
		levelsOff = sill >= minSill && sill-values[1] <= maxGrowth*(value-values[1])
	}
	dependence.Range = lags[len(lags)-1]
	// The trapezoid rule over ρ(lag) = 1 − value/sill, doubled, is 1 + 2Σρ.
	for i := 1; i < len(lags); i++ {
		dependence.AutocorrelationTime += float64(lags[i]-lags[i-1]) * (2 - (values[i]+values[i-1])/sill)
	}
	return dependence, levelsOff
}
