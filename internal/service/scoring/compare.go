package scoring

import (
	"context"
	"slices"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
)

// ComparisonCall is a prepared comparison of two models.
type ComparisonCall struct {
	*engine.ComparisonCall
	// request has its references resolved.
	request     Request
	reservation *memory.Reservation
}

func (r Request) isComparison(uploads map[string]engine.Input) bool {
	return slices.Contains(r.listInputNames(uploads), estimators.OtherGenerated)
}

// PrepareComparison is Prepare for a comparison.
func (s *Service) PrepareComparison(
	ctx context.Context, reservation *memory.Reservation, request Request, uploads map[string]engine.Input,
) (*ComparisonCall, error) {
	if request.RunStep != nil {
		return nil, problem.New(problem.Invalid, "run",
			"is not an option of a comparison, which belongs to no single step; remove it")
	}
	if err := s.Engine.ValidateComparison(request.Request, request.listInputNames(uploads)); err != nil {
		return nil, err
	}
	inputs, err := s.loadInputs(ctx, reservation, &request, uploads)
	if err != nil {
		return nil, err
	}
	call, err := s.Engine.PrepareComparison(ctx, request.Request, inputs, engine.Resources{Memory: reservation})
	if err != nil {
		return nil, err
	}
	prepared := &ComparisonCall{ComparisonCall: call, request: request, reservation: reservation}
	if err := reservation.CheckFits(prepared.estimateWorkingMemory()); err != nil {
		return nil, problem.New(problem.TooLarge, "", "this comparison %v", err)
	}
	return prepared, nil
}

func (c *ComparisonCall) estimateWorkingMemory() int64 {
	return c.EstimatePeakMemory() + estimateResponseMemory(c.ListTasks())
}

// Run stores nothing, but values that are derived from stored datasets are cached.
func (c *ComparisonCall) Run(ctx context.Context) (*engine.Comparison, error) {
	if err := c.reservation.Reserve(ctx, estimateResponseMemory(c.ListTasks())); err != nil {
		return nil, err
	}
	return c.ComparisonCall.Run(ctx, engine.Resources{Memory: c.reservation, Cache: c.reservation})
}

// runComparisonJob keeps the comparison in the job's outcome, so it is deleted with the job.
func (s *Service) runComparisonJob(
	ctx context.Context, reservation *memory.Reservation, attempt store.JobAttempt, request Request,
	uploads map[string]engine.Input,
) error {
	call, err := s.PrepareComparison(ctx, reservation, request, uploads)
	if err != nil {
		return err
	}
	result, err := call.Run(ctx)
	if err != nil {
		return err
	}
	encoded, err := estimators.Marshal(result)
	if err != nil {
		return err
	}
	return s.finishJob(ctx, attempt, jobOutcome{Comparison: encoded}, store.Result{})
}
