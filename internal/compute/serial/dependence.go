// Package serial detects serial dependence between the rows of a matrix, as in sliding windows, video frames and
// adjacent augmentations, and estimates its effect on variances.
package serial

import (
	"math"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

const (
	// minRows is the row count below which dependence cannot be told from chance.
	minRows = 48
	// maxRangeFraction caps Range, so that a block split always leaves rows on both sides.
	maxRangeFraction = 8
	// minGroupCount is the number of runs of near-duplicates from which they are groups, not sorted classes.
	minGroupCount = 30
)

// Dependence describes how rows depend on their neighbors in order. The zero value means independent rows.
type Dependence struct {
	// Range is the lag from which rows are approximately independent.
	Range int
	// AutocorrelationTime is 1 + 2Σρ(lag): the factor on the variance of a mean over the rows.
	AutocorrelationTime float64
	// HasRuns means runs of about Range exchangeable rows, which may be sorted classes: see SharesRuns.
	HasRuns bool
	// HasNearDuplicates means that adjacent rows are much closer than distant ones.
	HasNearDuplicates bool
}

// Found reports whether the rows are dependent.
func (d Dependence) Found() bool { return d.Range > 0 }

// VarianceInflation is the row count divided by the effective sample size.
func (d Dependence) VarianceInflation() float64 { return max(1, d.AutocorrelationTime) }

// Subsample returns the dependence within count rows drawn at random, and kept in order, from total rows.
func (d Dependence) Subsample(count, total int) Dependence {
	if !d.Found() {
		return d
	}
	fraction := float64(count) / float64(total)
	return Dependence{
		Range:               int(math.Ceil(float64(d.Range) * fraction)),
		AutocorrelationTime: 1 + (d.VarianceInflation()-1)*fraction,
	}
}

// Thin returns the dependence within every stride-th row.
func (d Dependence) Thin(stride int) Dependence {
	return Dependence{
		Range:               (d.Range + stride - 1) / stride,
		AutocorrelationTime: d.AutocorrelationTime / float64(stride),
	}
}

// Detect estimates the dependence from a bounded sample of rows and columns. Rows that are only sorted, by class or
// by columns, count as independent: within a short range they are exchangeable.
func Detect(matrix *dataset.Matrix) Dependence {
	if matrix.Statistics || matrix.Rows() < minRows {
		return Dependence{}
	}
	v := newVariogram(matrix)
	windowRows := countOverlappingWindows(matrix, v.anchors)
	var dependence Dependence
	if len(v.columns) > 0 {
		dependence = v.estimateDependence()
	}
	if windowRows > 0 {
		// Windows of white noise are no closer than other rows, yet they share their values.
		windowRows = min(windowRows, matrix.Rows()/maxRangeFraction)
		dependence.HasRuns = false
		dependence.Range = max(dependence.Range, windowRows)
		dependence.AutocorrelationTime = max(dependence.AutocorrelationTime, float64(windowRows))
	}
	return dependence
}

func (v *variogram) estimateDependence() Dependence {
	rowCount := v.matrix.Rows()
	hasCloseNeighbors, hasNearDuplicates := v.hasCloseNeighbors(), v.hasNearDuplicateNeighbors()
	if !hasCloseNeighbors && !hasNearDuplicates || v.isSortedLexicographically() {
		return Dependence{}
	}
	// Within a sorted class, or along a sort key, the variogram is flat at short lags, but far below its sill.
	var minSill float64
	if v.hasSortKey || !hasCloseNeighbors {
		minSill = stats.Mean(v.measureDistances(rowCount/3)) / 2
	}
	dependence, levelsOff := v.estimateRange(rowCount/maxRangeFraction, minSill)
	// Functions of a sort key vary slowly over the whole matrix.
	if v.hasSortKey && (!levelsOff || dependence.Range > rowCount/minGroupCount) {
		return Dependence{}
	}
	// Long exchangeable runs are groups (frames of a static scene) if they are many and short, and else classes.
	runCount := rowCount / dependence.Range
	if !hasCloseNeighbors && runCount < max(minGroupCount, dependence.Range/2) {
		return Dependence{}
	}
	dependence.HasRuns, dependence.HasNearDuplicates = v.isExchangeableWithinRuns(dependence.Range), hasNearDuplicates
	return dependence
}

// countOverlappingWindows returns the number of consecutive rows that share a value if each row is the previous
// one shifted by a fixed number of columns, and else 0.
func countOverlappingWindows(matrix *dataset.Matrix, anchors []int) int {
	// Sparse or constant columns match by accident, so only rows at which the first column changes are evidence.
	const minChangeCount, maxChangeCount = 16, 64
	var changes []int
	for _, row := range anchors {
		if len(changes) < maxChangeCount && matrix.At(row, 0) != matrix.At(row+1, 0) {
			changes = append(changes, row)
		}
	}
	if len(changes) < minChangeCount {
		return 0
	}
	// A fifth of the rows may be the last window of their series.
	isShifted := func(rows []int, column, shift int) bool {
		mismatchCount := 0
		for index, row := range rows {
			if matrix.At(row+1, column) != matrix.At(row, column+shift) {
				if mismatchCount++; mismatchCount > min(len(rows)/5, 4+index/2) {
					return false
				}
			}
		}
		return true
	}
	for shift := 1; shift < matrix.Dims(); shift++ {
		if !isShifted(changes, 0, shift) || !isShifted(anchors, 0, shift) {
			continue
		}
		overlap := 1
		for overlap+shift < matrix.Dims() && isShifted(changes, overlap, shift) {
			overlap++
		}
		return 1 + int(math.Ceil(float64(overlap)/float64(shift)))
	}
	return 0
}
