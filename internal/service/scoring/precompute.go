package scoring

import (
	"context"
	"reflect"
	"sync"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/service/memory"
)

// minPrecomputedBytes is the size of real from which its pass outlasts the start of a goroutine many times.
const minPrecomputedBytes = 4 << 20

// Precomputation runs the pass of an uploaded real while the rest of the request arrives. Its methods accept nil.
type Precomputation struct {
	request engine.Request
	cancel  context.CancelFunc
	// wait returns the computed values, and releases their memory for the computation that uses them to reserve.
	wait func() *estimators.Workspace
}

// StartPrecomputation takes the members that have arrived, as in ParseRequest. It returns nil if there is nothing to
// compute, or if memory is scarce. The caller must close the result.
func (s *Service) StartPrecomputation(
	ctx context.Context, reservation *memory.Reservation, metric string, members engine.Options, reference engine.Input,
) *Precomputation {
	request, err := s.ParseRequest(metric, members)
	if err != nil || request.GetShard() != nil || reference.Data.Footprint() < minPrecomputedBytes {
		return nil
	}
	pass := s.Engine.PrepareReferencePass(ctx, request.Request, reference)
	if pass == nil {
		return nil
	}
	bytes := pass.EstimatePeakMemory()
	if !reservation.ReserveIfPlentiful(bytes) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	var workspace *estimators.Workspace
	wait := parallel.Start(func() error {
		workspace = pass.Run(ctx)
		return nil
	})
	return &Precomputation{request: request.Request, cancel: cancel, wait: sync.OnceValue(
		func() *estimators.Workspace {
			_ = wait() // A panic recurs when the request is scored.
			reservation.Release(bytes)
			return workspace
		})}
}

// AttachTo passes the results to the complete request. It stops the pass if options have arrived since its start, since
// they may change what is needed.
func (p *Precomputation) AttachTo(request *Request) {
	if request.Precomputation = p; p != nil && !reflect.DeepEqual(p.request, request.Request) {
		p.cancel()
	}
}

// Close stops the pass, which is unfinished if the result came from the cache or the request failed.
func (p *Precomputation) Close() {
	if p != nil {
		p.cancel()
		p.wait()
	}
}

// finish waits for the pass, and returns its workspace or nil.
func (p *Precomputation) finish() *estimators.Workspace {
	if p == nil {
		return nil
	}
	return p.wait()
}
