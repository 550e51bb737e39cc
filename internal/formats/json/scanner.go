// Package json reads JSON and JSON Lines files, and JSON request bodies, as they stream in. It has its own scanner,
// which is several times faster on numbers than the standard library's and accepts Python's NaN and Infinity.
package json

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"github.com/genscore/genscore/internal/formats/source"
)

const (
	// maxTokenBytes bounds a string or a number.
	maxTokenBytes = 1 << 20
	// endOfInput is the result of peekByte if no byte remains.
	endOfInput = -1
)

// scanner tokenizes a stream.
type scanner struct{ *source.Stream }

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func isDelimiter(c byte) bool { return c == ',' || c == ']' || c == '}' || isSpace(c) }

// peekByte skips whitespace, and returns the byte after it.
func (s scanner) peekByte() int {
	for {
		for ; s.Position < len(s.Buffer); s.Position++ {
			if c := s.Buffer[s.Position]; !isSpace(c) {
				return int(c)
			}
		}
		if !s.Fill() {
			return endOfInput
		}
	}
}

// acceptByte consumes c if it follows after any whitespace.
func (s scanner) acceptByte(c byte) bool {
	found := s.peekByte() == int(c)
	if found {
		s.Position++
	}
	return found
}

func (s scanner) newSyntaxError(expected string) error {
	if s.peekByte() == endOfInput {
		return source.Unreadablef("the JSON is truncated after %d bytes, where %s should follow; send all of it",
			s.Offset(), expected)
	}
	return source.Unreadablef("the JSON has %s on line %d (byte %d), where %s should be; correct the syntax",
		source.QuoteExcerpt(s.Peek(12)), s.LineNumber(), s.Offset(), expected)
}

// readSeparator consumes the comma or the closing bracket after an element.
func (s scanner) readSeparator(closing byte) (hasMore bool, err error) {
	if c := s.peekByte(); c == ',' || c == int(closing) {
		s.Position++
		return c == ',', nil
	}
	return false, s.newSyntaxError(fmt.Sprintf("',' or '%c'", closing))
}

// forEachElement calls read at every element of the array or object that opens with the next byte.
func (s scanner) forEachElement(closing byte, depth int, read func() error) error {
	if err := s.Limits.CheckNesting(depth); err != nil {
		return err
	}
	s.Position++
	for hasMore := !s.acceptByte(closing); hasMore; {
		err := read()
		if err == nil {
			hasMore, err = s.readSeparator(closing)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forEachMember calls read at every value of the object that opens with the next byte.
func (s scanner) forEachMember(depth int, read func(name string) error) error {
	return s.forEachElement('}', depth, func() error {
		name, err := s.readName()
		if err != nil {
			return err
		}
		return read(name)
	})
}

// readName consumes a member's name and its colon.
func (s scanner) readName() (string, error) {
	if s.peekByte() != '"' {
		return "", s.newSyntaxError("a name in double quotes")
	}
	token, err := s.peekToken()
	if err != nil {
		return "", err
	}
	name, err := jsontext.AppendUnquote(nil, token)
	if err != nil {
		return "", s.newSyntaxError("a string in the encoding UTF-8")
	}
	s.Position += len(token)
	if !s.acceptByte(':') {
		return "", s.newSyntaxError("':'")
	}
	return string(name), nil
}

// peekToken returns the next string, with its quotes, or the next literal or number.
func (s scanner) peekToken() ([]byte, error) {
	isString := s.peekByte() == '"'
	for n := 0; n <= maxTokenBytes; n++ {
		if n >= len(s.Buffered()) && len(s.Peek(n+1)) <= n {
			if isString || n == 0 {
				s.Position = len(s.Buffer)
				return nil, s.newSyntaxError("a value")
			}
			return s.Buffered(), nil
		}
		switch c := s.Buffer[s.Position+n]; {
		case isString && c == '\\':
			n++
		case isString && c == '"' && n > 0:
			return s.Buffered()[:n+1], nil
		case !isString && isDelimiter(c):
			return s.Buffered()[:n], nil
		}
	}
	return nil, source.TooLargef("has a string or number of more than %d bytes on line %d; shorten it",
		maxTokenBytes, s.LineNumber())
}

// readScalar consumes a string, a number or a literal.
func (s scanner) readScalar() ([]byte, error) {
	token, err := s.peekToken()
	if err != nil {
		return nil, err
	}
	if !isValidScalar(token) {
		if length := len(token); len(s.Peek(length+1)) == length && s.Offset() > 0 {
			s.Position = len(s.Buffer)
		}
		return nil, s.newSyntaxError("a value")
	}
	s.Position += len(token)
	return token, nil
}

func isValidScalar(token []byte) bool {
	switch {
	case len(token) == 0 || token[0] == '[' || token[0] == '{':
		return false
	case token[0] == '"' && !slices.ContainsFunc(token, func(c byte) bool { return c < ' ' || c == '\\' }):
		return true
	}
	return string(token) == "null" || string(token) == "true" || string(token) == "false" || isPythonLiteral(token) ||
		jsontext.Value(token).IsValid(jsontext.AllowInvalidUTF8(true))
}

func isPythonLiteral(token []byte) bool {
	return string(token) == "NaN" || string(token) == "Infinity" || string(token) == "-Infinity"
}

// copyValue consumes any value and passes it to emit in fragments, as strict JSON: Python's literals are quoted.
func (s scanner) copyValue(depth int, emit func(fragment []byte) error) error {
	opening := s.peekByte()
	if opening != '[' && opening != '{' {
		token, err := s.readScalar()
		if err != nil {
			return err
		}
		if isPythonLiteral(token) {
			token = fmt.Appendf(nil, "%q", token)
		}
		return emit(token)
	}
	closing := byte(opening) + ']' - '['
	if err := emit([]byte{byte(opening)}); err != nil {
		return err
	}
	var comma []byte
	err := s.forEachElement(closing, depth, func() error {
		prefix := comma
		comma = []byte{','}
		if opening == '{' {
			name, err := s.readName()
			if err != nil {
				return err
			}
			prefix, _ = jsontext.AppendQuote(prefix, name) // The name is valid UTF-8.
			prefix = append(prefix, ':')
		}
		if err := emit(prefix); err != nil {
			return err
		}
		return s.copyValue(depth+1, emit)
	})
	if err != nil {
		return err
	}
	return emit([]byte{closing})
}

func (s scanner) skipValue(depth int) error {
	return s.copyValue(depth, func([]byte) error { return nil })
}

// bufferValue consumes a value and returns what copyValue emits.
func (s scanner) bufferValue(depth int) (text []byte, err error) {
	reservedBytes := source.MaxUnreservedBytes
	err = s.copyValue(depth, func(fragment []byte) error {
		if len(text)+len(fragment) > reservedBytes {
			reservedBytes = 2 * (len(text) + len(fragment))
			if err := s.Reserve(int64(reservedBytes)); err != nil {
				return err
			}
		}
		text = append(text, fragment...)
		return s.Limits.CheckRowBytes(len(text))
	})
	return text, err
}
