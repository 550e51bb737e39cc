// Package estimators is the registry of metrics. From the tags on a metric's
// request and result structs it derives validation, defaults, cache keys and
// the descriptions that the API serves. The metrics live in a package per
// family, and package catalog lists them.
//
// A request struct holds inputs and options side by side:
//
//	Real *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"…"`
//	K    int          `json:"k" default:"5" validate:"min=1" doc:"…"`
//
// An option whose JSON tag has omitzero is echoed only when it is set. One with
// an implied tag in place of default stays zero for Resolve to fill in. A result
// struct holds plain values; infinities and NaN are encoded as the API states:
//
//	Precision float64  `json:"precision" ideal:"higher" doc:"…"`
//	CopyZ     *float64 `json:"copy_z,omitzero" doc:"…"`
//
// The ideal is "higher", "lower", a number, or absent. The standard error of X is
// the member X_stderr, or one with the tag stderr_of:"X".
package estimators

import (
	"context"
	"reflect"
)

// Request is a pointer to a metric's request struct, with results of type R.
type Request[R any] interface {
	// EstimatePeakMemory bounds the memory that Estimate needs beyond its inputs.
	EstimatePeakMemory() int64
	// Estimate computes the metric. It must leave its inputs untouched.
	Estimate(ctx context.Context, env *Env) (R, error)
}

// Resolver is a request with checks that tags cannot state. Resolve runs before
// a job is accepted or the cache is asked, so it must be cheap. It also fills
// in defaults that depend on other members, and zeroes the members that will
// not be used, which keeps them out of the cache key and the reply.
type Resolver interface {
	Resolve() error
}

// Planner is a request that shares work with others. Plan runs for all the
// metrics of a call before any of them is estimated.
type Planner interface {
	Plan(workspace *Workspace)
}

// Precomputer is a request that can leave in the workspace what it derives from real alone. Precompute runs with
// real in place of generated.
type Precomputer interface {
	Precompute(ctx context.Context, env *Env) error
}

// Info describes a metric.
type Info struct {
	Name string `json:"name"`
	// Version is part of the cache key: raise it whenever an answer changes.
	Version int    `json:"version"`
	Summary string `json:"summary"`
	// Example is a small, valid JSON request body. The spec shows it and tests run it.
	Example string `json:"-"`
	// SizeSensitive marks scores that move with the sizes of real and generated.
	SizeSensitive bool `json:"-"`
	// ScoresColumns marks metrics that read the table behind a matrix, so its names and cells are in the cache key.
	ScoresColumns bool `json:"-"`
	// PublishedUnscaled marks scores that are compared with published values: scaling: auto is none for them,
	// except in the standard report.
	PublishedUnscaled bool `json:"-"`
}

// Estimator is a registered metric.
type Estimator struct {
	Info
	Inputs  []Input  `json:"inputs"`
	Options []Option `json:"options"`
	Fields  []Field  `json:"fields"`

	request  reflect.Type
	estimate func(ctx context.Context, env *Env, request any) (any, error)
}

// Define describes the metric with request struct Q and result struct R.
// It panics on malformed tags, as they are fixed at compile time.
func Define[Q, R any, P interface {
	*Q
	Request[R]
}](info Info) *Estimator {
	e := &Estimator{
		Info:    info,
		Fields:  describeFields(reflect.TypeFor[R]()),
		request: reflect.TypeFor[Q](),
		estimate: func(ctx context.Context, env *Env, request any) (any, error) {
			return request.(P).Estimate(ctx, env)
		},
	}
	e.Inputs, e.Options = describeRequest(e.request)
	if e.ComparesSets() {
		e.describeClasses()
	}
	return e
}

// Seeded is embedded by requests that draw random numbers.
type Seeded struct {
	Seed int64 `json:"seed" default:"0" doc:"The source of all randomness."`
}

// PerSampleOption is embedded by requests that can give a value for each sample. Their
// results hold those arrays in a struct under the name per_sample.
type PerSampleOption struct {
	PerSample bool `json:"per_sample,omitzero" default:"false" doc:"Adds the per_sample arrays, in input order."`
}
