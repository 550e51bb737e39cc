package source

import (
	"fmt"
	"io"
)

// MappedReader is a file that is also mapped into memory. Readers may keep the mapping and write to it, which must
// change neither the file nor the result of Read.
type MappedReader interface {
	io.ReadSeeker
	// Mapping returns the whole content.
	Mapping() []byte
}

// PeekMapped returns the remaining input without a copy, or nil unless the stream reads a MappedReader.
func (s *Stream) PeekMapped() []byte {
	if reader, isMapped := s.reader.(MappedReader); isMapped && s.Offset() <= int64(len(reader.Mapping())) {
		return reader.Mapping()[s.Offset():]
	}
	return nil
}

// SkipMapped consumes the first n bytes of PeekMapped.
func (s *Stream) SkipMapped(n int) error {
	s.discardedBytes, s.Buffer, s.Position = s.Offset()+int64(n), s.Buffer[:0], 0
	if _, err := s.reader.(MappedReader).Seek(s.discardedBytes, io.SeekStart); err != nil {
		return s.Fail(fmt.Errorf("reading the input: %w", err))
	}
	return nil
}
