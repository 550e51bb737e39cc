package estimators

import (
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/problem"
)

// Registry is an immutable list of metrics.
type Registry struct {
	all []*Estimator
}

// NewRegistry keeps the given order in listings.
func NewRegistry(all ...*Estimator) *Registry { return &Registry{all: all} }

// All lists the metrics.
func (r *Registry) All() []*Estimator { return r.all }

// Find returns the named metric, or a NotFound error that lists the valid names.
func (r *Registry) Find(name string) (*Estimator, error) {
	names := make([]string, len(r.all))
	for i, e := range r.all {
		if e.Name == name {
			return e, nil
		}
		names[i] = e.Name
	}
	return nil, problem.New(problem.NotFound, "", "there is no metric %q; use one of %s", name,
		strings.Join(names, ", "))
}

// OtherGenerated is the input that holds the second model's samples in a comparison.
const OtherGenerated = "other_generated"

// IsInput reports whether any metric, or a comparison, takes an array under that name.
func (r *Registry) IsInput(name string) bool {
	return name == OtherGenerated || slices.ContainsFunc(r.all, func(e *Estimator) bool { return e.HasInput(name) })
}

// HasInput reports whether the metric takes an array under that name.
func (e *Estimator) HasInput(name string) bool {
	return slices.ContainsFunc(e.Inputs, func(in Input) bool { return in.Name == name })
}

// HasOption reports whether the metric takes an option of that name.
func (e *Estimator) HasOption(name string) bool {
	return slices.ContainsFunc(e.Options, func(o Option) bool { return o.Name == name })
}
