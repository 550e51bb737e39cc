package scoring

import (
	"context"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/service/memory"
)

// Score is Prepare, then Run.
func (s *Service) Score(
	ctx context.Context, reservation *memory.Reservation, request Request, uploads map[string]engine.Input,
) (*engine.Result, error) {
	call, err := s.Prepare(ctx, reservation, request, uploads)
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, call)
}

// Run scores a call and reports its progress to ctx. The result is durable once it returns. For a shard that does not
// complete its step, the result is nil, and the error is an *IncompleteStepError unless a job made the call.
func (s *Service) Run(ctx context.Context, call *Call) (*engine.Result, error) {
	reservation := call.reservation
	if call.isSingleShard() {
		return s.runShard(ctx, call)
	}
	executor := &cachingExecutor{service: s, reservation: reservation, precomputation: call.Request.Precomputation}
	defer executor.close()
	result, err := call.Run(ctx, engine.Resources{Memory: reservation, Cache: reservation, Executor: executor})
	if err != nil {
		return nil, err
	}
	if err := s.saveResult(ctx, call, result); err != nil {
		return nil, err
	}
	return result, nil
}
