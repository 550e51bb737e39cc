package scoring

import (
	"context"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/service/memory"
)

// Sample fits a model and draws rows from it. It stores nothing, but a model of a stored dataset is cached.
func (s *Service) Sample(
	ctx context.Context, reservation *memory.Reservation, members engine.Options, uploads map[string]engine.Input,
) (*engine.Draw, error) {
	request := Request{Options: engine.Options{}, Datasets: map[string]Reference{}}
	for name, value := range members {
		if !engine.IsSampleInput(name) {
			request.Options[name] = value
		} else if err := request.addReference(name, value); err != nil {
			return nil, err
		}
	}
	if err := engine.ValidateSample(request.Options, request.listInputNames(uploads)); err != nil {
		return nil, err
	}
	inputs, err := s.loadInputs(ctx, reservation, &request, uploads)
	if err != nil {
		return nil, err
	}
	return s.Engine.Sample(ctx, request.Options, inputs, engine.Resources{Memory: reservation, Cache: reservation})
}
