package source

import (
	"errors"
	"fmt"
	"io"

	"github.com/genscore/genscore/internal/problem"
)

// ErrEmpty is the error for a file without values.
var ErrEmpty = Invalidf("is empty; send at least one row with one value")

// Unreadablef formats the error for input that does not parse.
func Unreadablef(format string, args ...any) error {
	return problem.New(problem.Unreadable, "", format, args...)
}

// Invalidf formats the error for input that parses but cannot be used.
func Invalidf(format string, args ...any) error {
	return problem.New(problem.Invalid, "", format, args...)
}

// TooLargef formats the error for input that exceeds a limit.
func TooLargef(format string, args ...any) error {
	return problem.New(problem.TooLarge, "", format, args...)
}

// NewCorruptionError wraps the error of a decoder.
func NewCorruptionError(format string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return Unreadablef("is a truncated %s file; save or send it again", format)
	}
	return Unreadablef("is a corrupt or incomplete %s file (%.200s); save or send it again", format, err.Error())
}

// NewEncodingError is the error for text that is not valid UTF-8.
func NewEncodingError[T string | []byte](text T) error {
	return Invalidf("has the text %s, which is not valid UTF-8; save the file as UTF-8, or name its character set "+
		"with the parameter encoding, as in encoding=windows-1252", QuoteExcerpt(text))
}

// QuoteExcerpt quotes a prefix of user input for an error message.
func QuoteExcerpt[T string | []byte](text T) string {
	const maxBytes = 40
	if len(text) > maxBytes {
		return fmt.Sprintf("%q…", text[:maxBytes])
	}
	return fmt.Sprintf("%q", text)
}
