package source

import (
	"bytes"
	"io"
)

const spoolBlockBytes = 256 << 10

// spool stores a stream in blocks, so that it grows without copying.
type spool struct {
	blocks [][]byte
	size   int64
}

// Spool reads up to maxBytes into memory, for formats that need random access.
func (s *Stream) Spool(maxBytes int64) (*io.SectionReader, error) {
	if mapped := s.PeekMapped(); mapped != nil {
		size := min(int64(len(mapped)), maxBytes)
		return io.NewSectionReader(bytes.NewReader(mapped), 0, size), s.SkipMapped(int(size))
	}
	content := &spool{}
	for content.size < maxBytes && len(s.Peek(1)) > 0 {
		size := min(spoolBlockBytes, maxBytes-content.size)
		if content.size == 0 {
			size = int64(len(s.Peek(int(size)))) // A small file needs no full block.
		}
		if err := s.Reserve(size); err != nil {
			return nil, err
		}
		block := make([]byte, size)
		n, _ := io.ReadFull(s, block) // The session records the error.
		content.blocks, content.size = append(content.blocks, block[:n]), content.size+int64(n)
	}
	return io.NewSectionReader(content, 0, content.size), s.failure
}

func (s *spool) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset < 0 || offset >= s.size {
			return n, io.EOF
		}
		copied := copy(p[n:], s.blocks[offset/spoolBlockBytes][offset%spoolBlockBytes:])
		n, offset = n+copied, offset+int64(copied)
	}
	return n, nil
}
