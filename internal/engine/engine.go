// Package engine scores one request: it aligns the inputs, binds the metrics, runs them with shared passes, and adds
// the baseline and the diagnosis. It has no store, no HTTP and no telemetry. The server, its jobs and the command
// line all call it.
package engine

import (
	"context"

	"github.com/genscore/genscore/internal/estimators"
)

// Engine is safe for concurrent use.
type Engine struct {
	Registry *estimators.Registry
	// Limits override the default maxima of options. It may be nil.
	Limits estimators.OptionLimits
	// Version is the release that citations name.
	Version string
}

// Allocator accounts for the memory of one request.
type Allocator interface {
	// Reserve is called before an allocation of that size. An error ends the request.
	Reserve(ctx context.Context, bytes int64) error
}

// Resources are the optional services of a request. The zero value computes everything in the calling goroutine, with
// no memory limit and no cache.
type Resources struct {
	Memory Allocator
	// Cache keeps values that are derived from stored datasets.
	Cache estimators.Cache
	// Executor replaces the direct execution of tasks, for example to add a result cache.
	Executor Executor
}

// bindReserve returns the allocation callback that the dataset and diagnosis packages take.
func (r Resources) bindReserve(ctx context.Context) func(bytes int64) error {
	return func(bytes int64) error {
		if r.Memory == nil {
			return nil
		}
		return r.Memory.Reserve(ctx, bytes)
	}
}

// Score is Prepare, then Run.
func (e *Engine) Score(ctx context.Context, request Request, inputs map[string]Input, r Resources) (*Result, error) {
	call, err := e.Prepare(ctx, request, inputs, r)
	if err != nil {
		return nil, err
	}
	return call.Run(ctx, r)
}
