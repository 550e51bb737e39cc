package tabular

import (
	"cmp"
	"context"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

const (
	// maxOneHotCount bounds the categories of a column that get a dimension each.
	maxOneHotCount = 24
	// hashedDimensionCount is the number of dimensions that the remaining categories share.
	hashedDimensionCount = 6
	// linearRange is the robust z-score beyond which values are compressed logarithmically.
	linearRange = 3
	// mismatchDistance is the distance between two categories. Two draws of a standardized number have the same mean
	// squared distance, so every column has about the same weight.
	mismatchDistance = math.Sqrt2
)

// Encoder maps aligned tables to matrices. Equal rows get equal vectors, and identifier columns are left out.
type Encoder struct {
	reference *dataset.Table
	columns   []columnEncoder
	// offsets has the first dimension of each column, and columnIndices the column of each dimension.
	offsets, columnIndices []int
}

// columnEncoder defines one column's dimensions.
type columnEncoder interface {
	getWidth() int
	// bind returns the function that encodes a value of the column.
	bind(column dataset.Column) func(value float64) sparseVector
}

// sparseVector is scale × values from the dimension offset of a column on, and zero elsewhere.
type sparseVector struct {
	offset int
	scale  float64
	values []float64
}

var unitVector = []float64{1}

func newScalarVector(offset int, value float64) sparseVector {
	return sparseVector{offset: offset, scale: value + 0, values: unitVector}
}

// FitEncoder learns the encoding from an aligned table.
func FitEncoder(ctx context.Context, reference *dataset.Table) (*Encoder, error) {
	features := reference.Features()
	e := &Encoder{reference: reference, columns: make([]columnEncoder, len(features))}
	err := parallel.For(ctx, len(features), func(j int) error {
		if features[j].IsContinuous() {
			e.columns[j] = newContinuousEncoder(features[j].Values)
		} else {
			e.columns[j] = fitCategoricalEncoder(features[j])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for j, column := range e.columns {
		e.offsets = append(e.offsets, len(e.columnIndices))
		e.columnIndices = append(e.columnIndices, slices.Repeat([]int{j}, column.getWidth())...)
	}
	return e, nil
}

// Encode returns the deferred matrix of a table that is aligned with the reference. The table is its Source.
func (e *Encoder) Encode(table *dataset.Table) *dataset.Matrix {
	encoding := &tableEncoding{Encoder: e, table: table, features: table.Features()}
	for j, column := range encoding.features {
		encoding.encodeCell = append(encoding.encodeCell, e.columns[j].bind(column))
	}
	return dataset.NewDeferred(table, len(e.columnIndices), encoding)
}

// tableEncoding is the dataset.Encoding of one table. encodeCell is parallel to features.
type tableEncoding struct {
	*Encoder
	table      *dataset.Table
	features   []dataset.Column
	encodeCell []func(value float64) sparseVector
}

func (t *tableEncoding) ID() string { return t.table.ID() + " encoded by " + t.reference.ID() }

func (t *tableEncoding) EncodeValue(row, dimension int) float64 {
	j := t.columnIndices[dimension]
	vector := t.encodeCell[j](t.features[j].Values[row])
	if k := dimension - t.offsets[j] - vector.offset; uint(k) < uint(len(vector.values)) {
		return vector.scale * vector.values[k]
	}
	return 0
}

func (t *tableEncoding) EncodeRow(dst []float64, row int) {
	clear(dst)
	for j, encode := range t.encodeCell {
		vector := encode(t.features[j].Values[row])
		for k, value := range vector.values {
			dst[t.offsets[j]+vector.offset+k] = vector.scale * value
		}
	}
}

// continuousEncoder standardizes a column after compressing its tails. The mapping is strictly increasing.
type continuousEncoder struct {
	median, robustScale float64
	mean, deviation     float64
	// hasIndicator adds a dimension that marks missing cells. Otherwise they are encoded as missingValue.
	hasIndicator bool
	missingValue float64
	// ensureFitted computes the statistics on first use, because a deferred matrix may never be read.
	ensureFitted func()
}

func newContinuousEncoder(values []float64) *continuousEncoder {
	e := &continuousEncoder{robustScale: 1, deviation: 1, hasIndicator: slices.ContainsFunc(values, math.IsNaN)}
	e.ensureFitted = sync.OnceFunc(func() { e.fit(SortPresent(values)) })
	return e
}

func (e *continuousEncoder) fit(sorted []float64) {
	if len(sorted) == 0 {
		return
	}
	e.median = stats.PercentileOfSorted(sorted, 50)
	// Differences under this are rounding errors.
	resolution := 1e-14 * math.Abs(e.median)
	deviations := make([]float64, 0, len(sorted))
	for _, value := range sorted {
		if deviation := math.Abs(value - e.median); deviation > resolution {
			deviations = append(deviations, deviation)
		}
	}
	if len(deviations) == 0 {
		// In a constant column, a change by the constant's own size counts as one standard deviation.
		e.robustScale, e.missingValue = cmp.Or(math.Abs(e.median), 1), -mismatchDistance
		return
	}
	// The median absolute deviation ignores the cells at the median, so a zero-inflated column has a scale too.
	const normalConsistency = 1.4826
	stats.Sort(deviations)
	e.robustScale = normalConsistency * stats.PercentileOfSorted(deviations, 50)
	for i, value := range sorted {
		sorted[i] = e.compress(value)
	}
	e.mean, e.deviation = stats.MeanStdDev(sorted)
	// Standardizing a column that is almost constant would let its few other cells dominate their rows.
	e.deviation = max(e.deviation, 0.25)
	e.missingValue = (sorted[0]-e.mean)/e.deviation - mismatchDistance
}

func (e *continuousEncoder) compress(value float64) float64 {
	z := max(-1e300, min(1e300, (value-e.median)/e.robustScale))
	if excess := math.Abs(z) - linearRange; excess > 0 {
		return math.Copysign(linearRange+math.Log1p(excess), z)
	}
	return z
}

func (e *continuousEncoder) getWidth() int {
	if e.hasIndicator {
		return 2
	}
	return 1
}

func (e *continuousEncoder) bind(dataset.Column) func(float64) sparseVector {
	return func(value float64) sparseVector {
		switch e.ensureFitted(); {
		case !math.IsNaN(value):
			return newScalarVector(0, (e.compress(value)-e.mean)/e.deviation)
		case e.hasIndicator:
			return newScalarVector(1, mismatchDistance)
		}
		return newScalarVector(0, e.missingValue)
	}
}

// categoricalEncoder is an unstandardized one-hot encoding of the frequent categories, with missing as a category.
type categoricalEncoder struct {
	// dimensions maps a level to its dimension. The empty string is the missing level.
	dimensions map[string]int
	// isHashed gives every other level a pseudorandom unit vector. Otherwise they are encoded as zeros.
	isHashed bool
}

func fitCategoricalEncoder(column dataset.Column) *categoricalEncoder {
	counts, missingCount := map[string]int{}, len(column.Values)
	for code, count := range CountLevels(column) {
		if missingCount -= count; count > 0 {
			counts[column.Levels[code]] = count
		}
	}
	if missingCount > 0 {
		counts[""] = missingCount
	}
	levels := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	e := &categoricalEncoder{dimensions: map[string]int{}, isHashed: len(levels) > maxOneHotCount+hashedDimensionCount}
	if e.isHashed {
		levels = levels[:maxOneHotCount]
	}
	for dimension, level := range levels {
		e.dimensions[level] = dimension
	}
	return e
}

func (e *categoricalEncoder) getWidth() int {
	if e.isHashed {
		return len(e.dimensions) + hashedDimensionCount
	}
	return len(e.dimensions)
}

func (e *categoricalEncoder) bind(column dataset.Column) func(float64) sparseVector {
	vectors := make([]sparseVector, len(column.Levels)+1)
	for code, level := range append(slices.Clip(column.Levels), "") {
		if dimension, found := e.dimensions[level]; found {
			vectors[code] = newScalarVector(dimension, 1)
		} else if e.isHashed {
			vectors[code] = sparseVector{offset: len(e.dimensions), scale: 1, values: hashToUnitVector(level)}
		}
	}
	return func(code float64) sparseVector {
		if math.IsNaN(code) {
			return vectors[len(vectors)-1]
		}
		return vectors[int(code)]
	}
}

func hashToUnitVector(level string) []float64 {
	hash := fnv.New64a()
	hash.Write([]byte(level))
	random, vector := rand.New(rand.NewPCG(hash.Sum64(), 0)), make([]float64, hashedDimensionCount)
	for k := range vector {
		vector[k] = random.NormFloat64()
	}
	floats.Scale(1/floats.Norm(vector, 2), vector)
	return vector
}

// SortPresent returns the values that are not missing, in ascending order.
func SortPresent(values []float64) []float64 {
	present := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	stats.Sort(present)
	return present
}
