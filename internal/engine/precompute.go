package engine

import (
	"context"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

// ReferencePass is the part of a request that depends on real alone, so it can run before the other inputs are known.
type ReferencePass struct{ tasks []*estimators.Task }

// PrepareReferencePass returns nil if the request has no such part, or needs other inputs to be valid.
func (e *Engine) PrepareReferencePass(ctx context.Context, request Request, reference Input) *ReferencePass {
	// The conversion of named columns depends on the other inputs.
	if matrix, ok := reference.Data.(*dataset.Matrix); !ok || isTable(matrix) {
		return nil
	}
	inputs := map[string]Input{estimators.Real: reference, estimators.Generated: reference}
	call, err := e.Prepare(ctx, request, inputs, Resources{})
	if err != nil || !slices.ContainsFunc(call.Tasks, (*estimators.Task).CanPrecompute) {
		return nil
	}
	return &ReferencePass{tasks: call.Tasks}
}

// EstimatePeakMemory bounds the memory of Run and of the values that it leaves.
func (p *ReferencePass) EstimatePeakMemory() int64 { return estimators.EstimateBatchMemory(p.tasks) }

// Run returns a workspace with the values that it has computed. An error recurs when the request is scored.
func (p *ReferencePass) Run(ctx context.Context) *estimators.Workspace {
	workspace := estimators.NewWorkspace(nil)
	// Every metric's queries share the scan, as they would later.
	for _, task := range p.tasks {
		task.Plan(workspace)
	}
	for _, task := range p.tasks {
		if task.Precompute(ctx, workspace) != nil {
			break
		}
	}
	return workspace
}
