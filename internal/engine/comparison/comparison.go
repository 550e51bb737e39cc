// Package comparison tests whether two models' scores differ, given the influence of each row on them.
package comparison

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators"
)

const (
	// SignificanceLevel bounds the probability that equal models get a winner on any field.
	SignificanceLevel = 0.05
	// relativeAccuracy is the numerical accuracy of a score. A smaller difference is no evidence.
	relativeAccuracy = 5e-7
)

// Model names one of the two generated inputs. The zero value means neither, and encodes as null.
type Model string

// The two models.
const (
	Generated      Model = estimators.Generated
	OtherGenerated Model = estimators.OtherGenerated
)

// MarshalJSON encodes the name, or null.
func (m Model) MarshalJSON() ([]byte, error) {
	if m == "" {
		return []byte("null"), nil
	}
	return []byte(`"` + m + `"`), nil
}

// Score is one model's value of a field.
type Score struct {
	Value, Stderr float64
	// Influences is nil if the metric records none.
	Influences *estimators.FieldInfluences
}

// Difference is the test of one field. NaN marks what is undefined.
type Difference struct {
	Generated      float64 `json:"generated"`
	OtherGenerated float64 `json:"other_generated"`
	// Difference is Generated minus OtherGenerated.
	Difference float64 `json:"difference"`
	Stderr     float64 `json:"stderr"`
	// PValue is two-sided. AdjustedPValue accounts for the number of fields.
	PValue         float64 `json:"p_value"`
	AdjustedPValue float64 `json:"adjusted_p_value"`
	Better         Model   `json:"better"`
	// Disqualified is the model that would be Better if it did not copy real.
	Disqualified Model `json:"disqualified,omitzero"`

	// favored is the model that wins if the difference is significant.
	favored Model
}

// Test compares the scores of Generated and OtherGenerated on a field with the given estimators.Field.Ideal.
// DecideWinners completes the result.
func (d Design) Test(generated, other Score, ideal any) *Difference {
	result := &Difference{
		Generated: generated.Value, OtherGenerated: other.Value, Difference: generated.Value - other.Value,
		Stderr: math.NaN(), PValue: math.NaN(), AdjustedPValue: math.NaN(),
	}
	if sum := result.Difference + generated.Stderr + other.Stderr; math.IsNaN(sum) || math.IsInf(sum, 0) {
		return result
	}
	accuracy := relativeAccuracy * max(math.Abs(generated.Value), math.Abs(other.Value))
	result.Stderr = math.Hypot(d.computeStderr(generated, other), accuracy)
	result.PValue = ComputePValue(result.Difference, result.Stderr, d.DegreesOfFreedom)
	if gain := ComputeGain(generated, other, ideal, d.DegreesOfFreedom); gain > 0 {
		result.favored = Generated
	} else if gain < 0 {
		result.favored = OtherGenerated
	}
	return result
}

// ComputeGain returns how much nearer to the ideal a is than b, or 0 if the direction is unknown.
func ComputeGain(a, b Score, ideal any, degreesOfFreedom float64) float64 {
	switch ideal {
	case "higher":
		return a.Value - b.Value
	case "lower":
		return b.Value - a.Value
	}
	target, isNumber := ideal.(float64)
	// Which is nearer to a number depends on the side of it that their midpoint lies on. The mean of the standard
	// errors bounds that of the midpoint.
	if !isNumber ||
		ComputePValue((a.Value+b.Value)/2-target, (a.Stderr+b.Stderr)/2, degreesOfFreedom) > SignificanceLevel {
		return 0
	}
	return math.Abs(b.Value-target) - math.Abs(a.Value-target)
}

// ComputePValue returns the two-sided p-value of a t-test.
func ComputePValue(difference, stderr, degreesOfFreedom float64) float64 {
	if difference == 0 {
		return 1
	}
	return 2 * distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.CDF(-math.Abs(difference)/stderr)
}

// DecideWinners sets AdjustedPValue and Better, treating the differences as one family of tests.
func DecideWinners(differences []*Difference) {
	var tested []*Difference
	var pValues []float64
	for _, difference := range differences {
		if !math.IsNaN(difference.PValue) {
			tested, pValues = append(tested, difference), append(pValues, difference.PValue)
		}
	}
	for i, adjusted := range AdjustHolm(pValues) {
		if tested[i].AdjustedPValue = adjusted; adjusted <= SignificanceLevel {
			tested[i].Better = tested[i].favored
		}
	}
}

// AdjustHolm returns Holm's step-down adjusted p-values, which control the family-wise error rate under any dependence.
func AdjustHolm(pValues []float64) []float64 {
	adjusted, runningMax := make([]float64, len(pValues)), 0.0
	for rank, i := range new(stats.Sorter).Order(pValues) {
		runningMax = max(runningMax, min(1, float64(len(pValues)-rank)*pValues[i]))
		adjusted[i] = runningMax
	}
	return adjusted
}
