// Package problem defines the error type that is reported to users. Its kind determines the HTTP status, and its text
// names the field, the cause and the remedy.
package problem

import (
	"errors"
	"fmt"
)

// Kind classifies an error.
type Kind int

const (
	// Internal is a server fault, and the kind of every error that is not an *Error.
	Internal Kind = iota
	// Unreadable input does not parse.
	Unreadable
	// Invalid input parses but cannot be used.
	Invalid
	// Undefined input is valid, but too small or too degenerate for one metric. The standard report omits that metric;
	// a request that names it fails as for Invalid.
	Undefined
	// NotFound means that a metric, dataset or id does not exist.
	NotFound
	// Conflict means that the request contradicts the stored state.
	Conflict
	// TooLarge exceeds a limit; a retry would fail too.
	TooLarge
	// Unavailable is transient; a retry may succeed.
	Unavailable
	// Unauthorized lacks the token.
	Unauthorized
	// Forbidden is a request from a disallowed origin or host.
	Forbidden
	// Full means that storage space is exhausted.
	Full
	// PreconditionFailed is a conditional write whose condition does not hold.
	PreconditionFailed
	// UnsupportedEncoding is a body in an unknown content coding.
	UnsupportedEncoding
)

// Error is a failure whose text is safe to show to the user.
type Error struct {
	Kind Kind
	// Field is the request member at fault, if there is one.
	Field string
	// Message states the cause and the remedy.
	Message string

	// cause is only logged.
	cause error
}

func (e *Error) Unwrap() error { return e.cause }

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// New formats an error about field, which may be empty.
func New(kind Kind, field, format string, args ...any) error {
	return &Error{Kind: kind, Field: field, Message: fmt.Sprintf(format, args...)}
}

// KindOf is the kind of the Error in err's chain, or Internal.
func KindOf(err error) Kind {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	return Internal
}

// In attributes a problem that has no field to field. It returns other errors, and nil, unchanged.
func In(field string, err error) error {
	if known, ok := errors.AsType[*Error](err); ok && known.Field == "" {
		return &Error{Kind: known.Kind, Field: field, Message: known.Message, cause: err}
	}
	return err
}
