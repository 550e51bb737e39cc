// Package backend has what the database and blob store clients share: outage errors, retries and connection timeouts.
package backend

import (
	"context"
	"errors"
	"time"

	"github.com/genscore/genscore/internal/problem"
)

// RetryInterval is the delay between attempts during an outage.
const RetryInterval = 250 * time.Millisecond

// OutageError means that the database or the blob store is unavailable. It unwraps to a problem without Cause, which
// may contain addresses that clients must not see.
type OutageError struct {
	// Component is "the database" or "the blob store".
	Component string
	Cause     error
}

func (o *OutageError) Error() string { return o.Component + " is unavailable: " + o.Cause.Error() }

func (o *OutageError) Unwrap() error {
	return problem.New(problem.Unavailable, "", "%s is unavailable, and the server's log has the cause; "+
		"send the request again", o.Component)
}

// IsOutage reports whether err wraps an OutageError.
func IsOutage(err error) bool {
	_, isOutage := errors.AsType[*OutageError](err)
	return isOutage
}

// UnwrapToOutageError returns the OutageError that err wraps, whose message includes the cause, or else err. It is for
// logs.
func UnwrapToOutageError(err error) error {
	if outage, ok := errors.AsType[*OutageError](err); ok {
		return outage
	}
	return err
}

// RetryWhileUnavailable calls operation until it returns something other than an outage, or ctx ends.
func RetryWhileUnavailable(ctx context.Context, operation func() error) error {
	for {
		err := operation()
		if !IsOutage(err) {
			return err
		}
		select {
		case <-time.After(RetryInterval):
		case <-ctx.Done():
			return err
		}
	}
}

// GetCause returns the cause of the OutageError that err wraps, or else err.
func GetCause(err error) error {
	if outage, ok := errors.AsType[*OutageError](err); ok {
		return outage.Cause
	}
	return err
}
