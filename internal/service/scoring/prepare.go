package scoring

import (
	"context"
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
)

// Call is a prepared request and the destination of its result.
type Call struct {
	*engine.Call
	// Request has its references resolved.
	Request Request

	reservation *memory.Reservation
	// attempt is nil unless a job makes the call.
	attempt *store.JobAttempt
	// shardGroup is nil unless the inputs were joined from shards.
	shardGroup *store.ShardGroup
}

// Prepare loads the stored inputs and performs all validation that needs no metric to be computed. reservation must
// stay open until the call has run.
func (s *Service) Prepare(
	ctx context.Context, reservation *memory.Reservation, request Request, uploads map[string]engine.Input,
) (*Call, error) {
	if err := s.Engine.Validate(request.Request, request.listInputNames(uploads)); err != nil {
		return nil, err
	}
	inputs, err := s.loadInputs(ctx, reservation, &request, uploads)
	if err != nil {
		return nil, err
	}
	prepare := s.Engine.Prepare
	if request.GetShard() != nil {
		prepare = s.Engine.PreparePartial
	}
	call, err := prepare(ctx, request.Request, inputs, engine.Resources{Memory: reservation})
	if err != nil {
		return nil, err
	}
	return &Call{Call: call, Request: request, reservation: reservation}, nil
}

func (c *Call) isSingleShard() bool { return c.Request.GetShard() != nil && c.shardGroup == nil }

func (r Request) listInputNames(uploads map[string]engine.Input) []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(uploads)), maps.Keys(r.Datasets))
}

// loadInputs returns the uploads and the stored datasets of a request, and resolves its references.
func (s *Service) loadInputs(
	ctx context.Context, reservation *memory.Reservation, request *Request, uploads map[string]engine.Input,
) (map[string]engine.Input, error) {
	inputs := map[string]engine.Input{}
	maps.Copy(inputs, uploads)
	request.Datasets = maps.Clone(request.Datasets)
	for _, name := range slices.Sorted(maps.Keys(request.Datasets)) {
		reference := request.Datasets[name]
		if reference.ID == "" {
			stored, err := s.Store.ResolveDataset(ctx, reference.Name)
			if err != nil {
				return nil, problem.In(name, err)
			}
			reference.ID, reference.Meta = stored.ID, stored.Meta
			request.Datasets[name] = reference
		}
		data, err := s.loadDataset(ctx, reservation, reference.ID)
		if err != nil {
			return nil, problem.In(name, err)
		}
		input := engine.Input{Data: dataset.ApplyMeta(data, reference.Meta)}
		if reference.Name != reference.ID {
			input.Name = reference.Name
		}
		inputs[name] = input
	}
	return inputs, nil
}
