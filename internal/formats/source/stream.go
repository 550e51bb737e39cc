package source

import (
	"bytes"
	"fmt"
	"io"
)

const (
	// InitialBufferBytes is the size of a stream's buffer until it has been refilled several times.
	InitialBufferBytes = 16 << 10
	// MaxUnreservedBytes is the size up to which a buffer is not accounted for.
	MaxUnreservedBytes = 64 << 10
	// ByteOrderMark is that of UTF-8.
	ByteOrderMark = "\xef\xbb\xbf"
)

// Stream is a buffered reader whose buffer parsers access directly.
type Stream struct {
	*Session
	// Buffer[Position:] is read but not consumed.
	Buffer   []byte
	Position int

	reader  io.Reader
	isAtEOF bool
	// discardedBytes precede Buffer, and contain discardedLines line feeds.
	discardedBytes int64
	discardedLines int
}

// NewStream returns a stream that reads from reader.
func (s *Session) NewStream(reader io.Reader) *Stream { return &Stream{Session: s, reader: reader} }

// NewMemoryStream returns a stream of text, which begins on line lineNumber of the file.
func (s *Session) NewMemoryStream(text []byte, lineNumber int) *Stream {
	return &Stream{Session: s, Buffer: text, isAtEOF: true, discardedLines: lineNumber - 1}
}

// Buffered returns the bytes that are read but not consumed.
func (s *Stream) Buffered() []byte { return s.Buffer[s.Position:] }

// Offset returns the number of consumed bytes.
func (s *Stream) Offset() int64 { return s.discardedBytes + int64(s.Position) }

// LineNumber returns the line of the next byte, counted from 1.
func (s *Stream) LineNumber() int {
	return 1 + s.discardedLines + bytes.Count(s.Buffer[:s.Position], []byte{'\n'})
}

// readUnbuffered reads at least one byte, unless the input has ended.
func (s *Stream) readUnbuffered(p []byte) (n int) {
	for n == 0 && !s.isAtEOF {
		err := s.Context.Err()
		if err == nil {
			n, err = s.reader.Read(p)
		}
		s.isAtEOF = err != nil
		if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
			_ = s.Fail(fmt.Errorf("reading the input: %w", err))
		}
	}
	return n
}

// Fill extends Buffered, which may move, and reports whether there was more input.
func (s *Stream) Fill() bool {
	if s.isAtEOF {
		return false
	}
	if len(s.Buffer) == cap(s.Buffer) {
		s.discardedBytes, s.discardedLines = s.Offset(), s.LineNumber()-1
		unconsumed, buffer := s.Buffered(), s.Buffer
		isLongInput := cap(buffer) < MaxUnreservedBytes && s.discardedBytes >= 8*int64(cap(buffer))
		if len(unconsumed) > cap(buffer)/2 || isLongInput {
			size := max(InitialBufferBytes, 2*cap(buffer))
			if size > MaxUnreservedBytes && s.Reserve(int64(size)) != nil {
				s.isAtEOF = true
				return false
			}
			buffer = make([]byte, 0, size)
		}
		s.Buffer, s.Position = append(buffer[:0], unconsumed...), 0 //nolint:gocritic // The bytes move to buffer.
	}
	n := s.readUnbuffered(s.Buffer[len(s.Buffer):cap(s.Buffer)])
	s.Buffer = s.Buffer[:len(s.Buffer)+n]
	return n > 0
}

// Peek returns the next n bytes, or all that remain.
func (s *Stream) Peek(n int) []byte {
	for len(s.Buffered()) < n {
		if !s.Fill() {
			return s.Buffered()
		}
	}
	return s.Buffered()[:n]
}

// Consume is Peek, but advances past the bytes.
func (s *Stream) Consume(n int) []byte {
	consumed := s.Peek(n)
	s.Position += len(consumed)
	return consumed
}

// HasPrefix reports whether prefix comes next.
func (s *Stream) HasPrefix(prefix string) bool { return string(s.Peek(len(prefix))) == prefix }

// SkipPrefix consumes prefix, and reports whether it came next.
func (s *Stream) SkipPrefix(prefix string) bool {
	found := s.HasPrefix(prefix)
	if found {
		s.Position += len(prefix)
	}
	return found
}

// Read bypasses the buffer once that is drained.
func (s *Stream) Read(p []byte) (int, error) {
	if len(s.Buffered()) > 0 || len(p) == 0 {
		n := copy(p, s.Buffered())
		s.Position += n
		return n, nil
	}
	n := s.readUnbuffered(p)
	s.discardedBytes += int64(n)
	if n == 0 {
		return 0, s.ResolveError(io.EOF)
	}
	return n, nil
}
