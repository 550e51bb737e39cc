// Package units infers from a matrix's values whether its columns are in different units, and which are constant.
// docs/scaling.md states the rules.
package units

import (
	"math"

	"github.com/genscore/genscore/internal/dataset"
)

// The fewest columns at which a matrix is taken for each kind of data.
const (
	minActivationColumns = 16
	minImageColumns      = 36
	minFeatureColumns    = 64
	// From minLargeFeatureColumns on, near-constant dimensions and large offsets are usual in network features.
	minLargeFeatureColumns = 256
)

const (
	// maxTableRatio bounds the largest scale over the smallest, in a table whose columns share a unit.
	maxTableRatio = 3
	// maxDecileRatio bounds the ninth decile of the scales over the first, in features.
	maxDecileRatio = 15
	// maxOutlierRatioPerColumn × columns bounds the largest scale over the median, in features:
	// the outlier dimensions of transformers grow with their width.
	maxOutlierRatioPerColumn = 2.0 / 3
	// maxMedianRatio bounds the median scale over the smallest, in signed features.
	maxMedianRatio = 100
)

// AreMixed reports whether the columns of set are in different units, so that some would decide every distance.
// It reads a deterministic sample of the rows and ignores names, shape and storage type.
// It is false for a mean and covariance, which are published for network features.
func AreMixed(set *dataset.Matrix) bool {
	if set.Statistics || set.Rows() < 2 || set.Dims() < 2 {
		return false
	}
	type areMixed bool
	return bool(dataset.Memoize(set, func() areMixed { return areMixed(buildProfile(set).hasMixedUnits()) }))
}

func (p profile) hasMixedUnits() bool {
	switch {
	case len(p.columns) < 2 || p.hasUnitLength:
		return false
	case p.hasIndicators():
		return p.exceedsTableLimit()
	case p.isImage() || p.isPrincipalComponents():
		return false
	case p.columnCount >= minFeatureColumns || p.isRectified():
		return p.exceedsFeatureLimits()
	default:
		return p.exceedsTableLimit()
	}
}

// getSamplingMargin is the factor by which sampling error can inflate a ratio of scales.
func (p profile) getSamplingMargin() float64 { return math.Exp(2 / math.Sqrt(float64(p.rowCount-1))) }

func (p profile) exceedsTableLimit() bool {
	scales := p.getSortedScales(0)
	return scales[len(scales)-1] > maxTableRatio*p.getSamplingMargin()*scales[0]
}

// exceedsFeatureLimits tolerates what networks produce: a few outlier dimensions, and nearly dead units.
func (p profile) exceedsFeatureLimits() bool {
	last, median := len(p.columns)-1, p.getMedianScale()
	scales, margin := p.getSortedScales(median), p.getSamplingMargin()
	decileRatio := scales[last-last/10] / scales[last/10]
	if decileRatio > maxDecileRatio*margin ||
		scales[last] > maxOutlierRatioPerColumn*float64(p.columnCount)*margin*median {
		return true
	}
	if p.columnCount >= minLargeFeatureColumns {
		return false
	}
	// Measurements such as heights and years lie many standard deviations from 0; activations do not.
	hasOffsets := p.getFraction(func(c columnProfile) bool { return math.Abs(c.mean) > 3*c.std }) > 0.5
	return hasOffsets && decileRatio > maxTableRatio*margin || !p.isNonNegative() && median > maxMedianRatio*scales[0]
}

// hasIndicators reports whether there are flags or one-hot columns, which networks do not produce.
// The limits exclude border pixels and nearly dead units that take a second value in a few rows.
func (p profile) hasIndicators() bool {
	const minMinorityCount = 5
	total := 0
	for _, column := range p.columns {
		if count := min(column.minCount, column.maxCount); column.isBinary && count >= minMinorityCount {
			total += count
		}
	}
	return float64(total)/float64(p.rowCount) >= min(0.5, float64(p.columnCount)/200)
}

// isImage reports whether many columns span the range of the whole matrix, as pixels from black to white do.
// Unbounded columns of one scale span less of it.
func (p profile) isImage() bool {
	low, high := math.Inf(1), math.Inf(-1)
	for _, column := range p.columns {
		low, high = min(low, column.min), max(high, column.max)
	}
	return p.columnCount >= minImageColumns &&
		p.getFraction(func(c columnProfile) bool { return c.max-c.min >= 0.85*(high-low) }) >= 0.4 &&
		!p.hasScaleGap()
}

// hasScaleGap reports whether the scales form separate groups. In images they fall gradually towards the border.
func (p profile) hasScaleGap() bool {
	const minGapRatio = 20
	scales := p.getSortedScales(p.getMedianScale())
	for j := 1; j < len(scales); j++ {
		if scales[j] > minGapRatio*scales[j-1] {
			return true
		}
	}
	return false
}

func (p profile) getMedianScale() float64 { return p.getSortedScales(0)[(len(p.columns)-1)/2] }

// isPrincipalComponents reports whether the columns are centered and their scales decay with the column index.
func (p profile) isPrincipalComponents() bool {
	// Comparing across a lag tolerates sampling error between adjacent columns.
	lag, decreasingCount := (len(p.columns)+3)/4, 0
	for j, column := range p.columns[lag:] {
		if column.std < p.columns[j].std {
			decreasingCount++
		}
	}
	return p.columnCount >= minImageColumns && 20*decreasingCount >= 19*(len(p.columns)-lag) &&
		p.getFraction(func(c columnProfile) bool { return math.Abs(c.mean) < c.std/2 }) >= 0.95
}

// isRectified reports whether the columns look like ReLU outputs: non-negative, and most of them repeatedly 0.
func (p profile) isRectified() bool {
	return p.columnCount >= minActivationColumns && p.isNonNegative() &&
		p.getFraction(func(c columnProfile) bool { return c.min == 0 && c.minCount > 1 }) > 0.5
}

func (p profile) isNonNegative() bool {
	return p.getFraction(func(c columnProfile) bool { return c.min < 0 }) == 0
}
