package handlers

import (
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/problem"
)

// inspectInput reads the body of a score that has one input, and stores nothing.
func (s *server) inspectInput(r *request) (any, error) {
	body, err := s.readScoreBody(r, "")
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(body.Inputs))
	if len(names) != 1 {
		return nil, problem.New(problem.Invalid, "",
			"the request has %d uploaded inputs; send exactly one, as -F real=@train.csv", len(names))
	}
	resources := engine.Resources{Memory: r.reservation}
	return engine.Inspect(r.Context(), names[0], body.Inputs[names[0]], body.Members, resources)
}
