package estimators

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/genscore/genscore/internal/problem"
)

// OptionLimits are the maxima of the options that multiply the work of a request, by name.
type OptionLimits map[string]int

// DefaultLimits are overridden by the flags --max-NAME. They must not be modified.
var DefaultLimits = OptionLimits{
	"k": 1000, "permutations": 10_000, "projections": 100_000, "components": 1000, "count": 10_000_000,
}

// Describe returns copies of the metrics whose options show these limits.
func (l OptionLimits) Describe(metrics []*Estimator) []Estimator {
	described := make([]Estimator, len(metrics))
	for i, metric := range metrics {
		described[i] = *metric
		described[i].Options = slices.Clone(metric.Options)
		for j, option := range metric.Options {
			if maximum, isLimited := l.getMaximum(option); isLimited {
				described[i].Options[j].Maximum = new(float64(maximum))
			}
		}
	}
	return described
}

func (l OptionLimits) getMaximum(option Option) (maximum int, isLimited bool) {
	maximum, isLimited = DefaultLimits[option.Name]
	return cmp.Or(l[option.Name], maximum), isLimited
}

func (l OptionLimits) check(option Option, request reflect.Value) error {
	maximum, isLimited := l.getMaximum(option)
	value := reflect.Indirect(request.FieldByIndex(option.index))
	if isLimited && value.CanInt() && value.Int() > int64(maximum) {
		return problem.New(problem.Invalid, option.Name, "got %d; send at most %d, or raise --max-%s",
			value.Int(), maximum, option.Name)
	}
	return nil
}
