package scoring

import (
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
)

// Request is a scoring request without its uploads. It round-trips through JSON.
type Request struct {
	engine.Request
	// Datasets are the inputs that are stored, by input name.
	Datasets map[string]Reference `json:"datasets,omitempty"`
	// RunStep, if not nil, records the result in a run.
	RunStep *store.RunStep `json:"place,omitempty"`
	// Precomputation, if not nil, was started for this request.
	Precomputation *Precomputation `json:"-"`
}

// Reference identifies a stored dataset.
type Reference struct {
	// Name is the name or id that was sent.
	Name string `json:"name"`
	// ID and Meta are set by Prepare, after which the reference stays valid if the name is reassigned or deleted.
	ID   string       `json:"id,omitempty"`
	Meta dataset.Meta `json:"meta,omitzero"`
}

// ParseRequest classifies the members of a request body. metric is the route's metric, or empty if the members select
// the metrics.
func (s *Service) ParseRequest(metric string, members engine.Options) (Request, error) {
	request := Request{Options: engine.Options{}, Datasets: map[string]Reference{}}
	if metric != "" {
		request.Metrics = map[string]engine.Options{metric: nil}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var err error
		switch value := members[name]; {
		case name == "metrics" && metric == "":
			request.Metrics, err = engine.ParseMetrics(value)
		case s.IsInput(metric, name):
			err = request.addReference(name, value)
		default:
			request.Options[name] = value
		}
		if err != nil {
			return Request{}, err
		}
	}
	var err error
	request.RunStep, err = extractRunStep(request.Options)
	return request, err
}

// IsInput reports whether the member name holds an array. metric is as in ParseRequest.
func (s *Service) IsInput(metric, name string) bool {
	if e, err := s.Engine.Registry.Find(metric); err == nil && e.HasOption(name) {
		return false
	}
	return s.Engine.Registry.IsInput(name)
}

func (r Request) addReference(input string, value estimators.Value) error {
	name := &value.Text
	if value.IsJSON && json.Unmarshal([]byte(value.Text), &name, documentOptions) != nil {
		return problem.New(problem.Invalid, input, "got %.60s; send an array, a file or the name of a dataset",
			value.Text)
	}
	if name != nil {
		r.Datasets[input] = Reference{Name: *name}
	}
	return nil
}
