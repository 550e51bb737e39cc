package handlers

import (
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/service/scoring"
)

func (s *server) score(r *request) (any, error) {
	metric := getPathValue(r, "metric")
	if metric != "" {
		if _, err := s.Scoring.Engine.Registry.Find(metric); err != nil {
			return nil, err
		}
	}
	var precomputation *scoring.Precomputation
	defer func() { precomputation.Close() }()
	r.onReference = func(reference engine.Input, members engine.Options) {
		precomputation = s.Scoring.StartPrecomputation(r.Context(), r.reservation, metric, members, reference)
	}
	request, uploads, err := s.acceptRequest(r, metric)
	if err != nil {
		return nil, err
	}
	precomputation.AttachTo(&request)
	return s.Scoring.Score(r.Context(), r.reservation, request, uploads)
}
