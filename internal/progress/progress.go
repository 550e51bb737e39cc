// Package progress reports the completed fraction of a computation to a listener in the context. Without a listener, a
// report costs one context lookup.
package progress

import (
	"context"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
)

type contextKey struct{}

type listener struct {
	mu       sync.Mutex
	fraction float64
	notify   func(float64)
}

// span is the interval of the total progress that a context represents.
type span struct {
	*listener
	from, width float64
}

// Listen returns a context whose reports call notify with an increasing fraction from 0 to 1. Calls are serialized and
// come from hot loops, so notify must be fast.
func Listen(ctx context.Context, notify func(fraction float64)) context.Context {
	return context.WithValue(ctx, contextKey{}, span{listener: &listener{notify: notify}, width: 1})
}

// Span returns a context whose progress maps to the interval [from, to] of ctx.
func Span(ctx context.Context, from, to float64) context.Context {
	outer, ok := ctx.Value(contextKey{}).(span)
	if !ok {
		return ctx
	}
	inner := span{listener: outer.listener, from: outer.from + from*outer.width, width: (to - from) * outer.width}
	return context.WithValue(ctx, contextKey{}, inner)
}

// Step returns the Span of step i of n equal steps.
func Step(ctx context.Context, i, n int) context.Context {
	return Span(ctx, float64(i)/float64(n), float64(i+1)/float64(n))
}

// Split returns a context for each of n concurrent steps of equal weight.
func Split(ctx context.Context, n int) []context.Context {
	steps := slices.Repeat([]context.Context{ctx}, n)
	if ctx.Value(contextKey{}) == nil {
		return steps
	}
	var mu sync.Mutex
	fractions := make([]float64, n)
	for i := range steps {
		steps[i] = Listen(ctx, func(fraction float64) {
			mu.Lock()
			defer mu.Unlock()
			fractions[i] = fraction
			Report(ctx, floats.Sum(fractions)/float64(n))
		})
	}
	return steps
}

// Report sets the completed fraction of the span of ctx.
func Report(ctx context.Context, fraction float64) {
	s, ok := ctx.Value(contextKey{}).(span)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if fraction = min(1, s.from+fraction*s.width); fraction > s.fraction {
		s.fraction = fraction
		s.notify(fraction)
	}
}
