package estimators

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
)

// Influence is the sampling error that one input causes in one field, decomposed by row. Two models' influences on the
// same rows can be subtracted, which cancels the error that they share.
type Influence struct {
	// Values are centered jackknife influences, whose sum of squares estimates the variance. Their indices may depend
	// on the shared inputs and on row counts, but must be the same for both models.
	Values []float64
	// Correction is the fraction of that sum of squares to add, or to subtract if negative, for terms that only
	// cancel between paired models: the jackknife's double counting of pairs of rows, for example.
	Correction float64
	// IsBound marks Values that bound the variance from generated, but are not indexed by its rows.
	IsBound bool
}

// NewInfluence centers values, and multiplies them by scale. correction is a variance in the unit of values.
func NewInfluence[T int | float64](values []T, scale, correction float64) Influence {
	influence := Influence{Values: make([]float64, len(values))}
	for i, value := range values {
		influence.Values[i] = float64(value)
	}
	floats.AddConst(-floats.Sum(influence.Values)/float64(len(values)), influence.Values)
	if sumSquares := floats.Dot(influence.Values, influence.Values); sumSquares > 0 {
		influence.Correction = correction / sumSquares
	}
	floats.Scale(scale, influence.Values)
	return influence
}

// NewMeanInfluence returns the influence of at least two independent values on their mean.
func NewMeanInfluence(values []float64) Influence {
	n := float64(len(values))
	return NewInfluence(values, 1/math.Sqrt(n*(n-1)), 0)
}

// NewProportionInfluence returns the influence of flags on the fraction of them that is true.
func NewProportionInfluence(flags []bool) Influence {
	values := make([]float64, len(flags))
	for i, flag := range flags {
		if flag {
			values[i] = 1
		}
	}
	return NewMeanInfluence(values)
}

// FieldInfluences decompose the sampling error of one field, assuming independent rows.
type FieldInfluences struct {
	// Reference is from real or test, which both models share.
	Reference, Generated Influence
	// Resolution is the smallest step of a discrete field, and 0 for a continuous one.
	Resolution float64
}

// InfluenceRecorder collects the influences of the task that is running in a comparison of two models.
type InfluenceRecorder struct {
	// Paired is the other model's generated input if its rows are paired with this one's, and otherwise nil.
	Paired *dataset.Matrix
	// Fields is indexed by field name.
	Fields map[string]FieldInfluences
}

// GetRecorder returns nil unless the task is part of a comparison. A field with a standard error that records no
// influences is compared as if the two models' errors were independent.
func (w *Workspace) GetRecorder() *InfluenceRecorder { return w.recorder }

// SetRecorder sets the recorder of the next task that is planned or run in the workspace.
func (w *Workspace) SetRecorder(recorder *InfluenceRecorder) { w.recorder = recorder }
