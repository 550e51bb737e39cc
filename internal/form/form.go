// Package form reads multipart/form-data as it streams in. mime/multipart scans 4 KB at a time, which took a third of
// the time of a large upload.
package form

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/textproto"
	"slices"
	"strings"
)

// maxHeaderBytes bounds the header of a part, and the preamble.
const maxHeaderBytes = 16 << 10

// minBufferBytes is several times the longest boundary that RFC 2046 allows.
const minBufferBytes = 1 << 10

// Reader iterates over the parts of a form.
type Reader struct {
	// source buffers body.
	source *bufio.Reader
	body   *pushbackReader
	// dashBoundary is "--" and the boundary.
	dashBoundary string
	// delimiter is nil until the first boundary line is read.
	delimiter *delimiter

	// contentBytes at the front of the buffer belong to the current part. With isAtPartEnd, they are its last.
	contentBytes int
	isAtPartEnd  bool
}

// Part is a field of a form. Its content is readable until the next call of Next.
type Part struct {
	io.Reader
	// Name is empty unless the part has one, and is form-data.
	Name string
	// FileName is empty unless the part is a file.
	FileName string
}

// NewReader returns a Reader with a buffer of at least bufferBytes. Reads of twice that size bypass the buffer.
func NewReader(source io.Reader, boundary string, bufferBytes int) *Reader {
	bufferBytes = max(bufferBytes, minBufferBytes+len(boundary))
	body := &pushbackReader{source: source}
	return &Reader{source: bufio.NewReaderSize(body, bufferBytes), body: body, dashBoundary: "--" + boundary}
}

// Next returns an unwrapped io.EOF after the last part, and another error for a truncated form.
func (r *Reader) Next() (Part, error) {
	if r.delimiter != nil {
		if _, err := io.Copy(io.Discard, partReader{reader: r}); err != nil {
			return Part{}, err
		}
	}
	if err := r.skipBoundary(); err != nil {
		return Part{}, err
	}
	header, err := r.readHeader()
	if err != nil {
		return Part{}, err
	}
	// Some clients omit the line break after an empty part.
	lookahead, _ := r.source.Peek(len(r.dashBoundary) + 2)
	suffix, found := bytes.CutPrefix(lookahead, []byte(r.dashBoundary))
	r.contentBytes, r.isAtPartEnd = 0, found && isBoundarySuffix(suffix)

	part := Part{Reader: partReader{reader: r}}
	disposition, params, err := mime.ParseMediaType(header.Get("Content-Disposition"))
	if err == nil && disposition == "form-data" {
		part.Name, part.FileName = params["name"], params["filename"]
	}
	return part, nil
}

// skipBoundary consumes the input up to and including the next boundary line.
func (r *Reader) skipBoundary() error {
	for skipped := 0; skipped < maxHeaderBytes; {
		line, err := r.source.ReadSlice('\n')
		skipped += len(line)
		suffix, found := bytes.CutPrefix(line, []byte(r.dashBoundary))
		switch suffix = bytes.TrimRight(suffix, " \t\r\n"); {
		case found && string(suffix) == "--":
			return io.EOF
		case err != nil:
			return convertEOF(err)
		case found && len(suffix) == 0:
			if r.delimiter == nil {
				r.delimiter = newDelimiter(getLineBreak(line) + r.dashBoundary)
			}
			return nil
		case found && r.delimiter != nil:
			return fmt.Errorf("a boundary is followed by %.20q", suffix)
		}
	}
	return errors.New("the boundary of Content-Type does not occur at its start")
}

func getLineBreak(line []byte) string {
	if bytes.HasSuffix(line, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func (r *Reader) readHeader() (textproto.MIMEHeader, error) {
	var text []byte
	for len(text) < maxHeaderBytes {
		line, err := r.source.ReadSlice('\n')
		if err != nil {
			return nil, convertEOF(err)
		}
		if text = append(text, line...); string(line) == getLineBreak(line) {
			return textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(text), len(text))).ReadMIMEHeader()
		}
	}
	return nil, fmt.Errorf("the header of a part exceeds %d bytes", maxHeaderBytes)
}

func convertEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // io.Reader returns it unwrapped.
		return io.ErrUnexpectedEOF
	}
	return err
}

// isBoundarySuffix reports whether the bytes after dashBoundary make it a boundary and not content.
func isBoundarySuffix(after []byte) bool {
	return bytes.HasPrefix(after, []byte("--")) || len(after) > 0 && strings.IndexByte(" \t\r\n", after[0]) >= 0
}

// partReader reads the current part.
type partReader struct{ reader *Reader }

func (c partReader) Read(p []byte) (int, error) {
	r := c.reader
	if r.contentBytes == 0 && !r.isAtPartEnd {
		if len(p) >= 2*r.source.Size() {
			return r.readUnbuffered(p)
		}
		if _, err := r.source.Peek(r.delimiter.getWindowLength()); err != nil {
			return 0, convertEOF(err)
		}
		window, _ := r.source.Peek(r.source.Buffered())
		r.contentBytes, r.isAtPartEnd = r.delimiter.measureContent(window)
	}
	if r.contentBytes == 0 {
		return 0, io.EOF
	}
	n, err := r.source.Read(p[:min(len(p), r.contentBytes)])
	r.contentBytes -= n
	return n, err
}

// readUnbuffered reads straight into p, and puts back what may not be content. p must be long enough to drain source.
func (r *Reader) readUnbuffered(p []byte) (contentBytes int, err error) {
	n, err := io.ReadAtLeast(r.source, p, r.delimiter.getWindowLength())
	if err != nil {
		return 0, convertEOF(err)
	}
	contentBytes, r.isAtPartEnd = r.delimiter.measureContent(p[:n])
	r.body.unread = slices.Concat(p[contentBytes:n], r.body.unread)
	r.source.Reset(r.body)
	if contentBytes == 0 {
		return 0, io.EOF
	}
	return contentBytes, nil
}

// pushbackReader reads unread, and then source.
type pushbackReader struct {
	unread []byte
	source io.Reader
	// err is the first error of source, which recurs after a pushback.
	err error
}

func (r *pushbackReader) Read(p []byte) (n int, _ error) {
	if len(r.unread) > 0 {
		n = copy(p, r.unread)
		r.unread = r.unread[n:]
		return n, nil
	}
	if r.err == nil {
		n, r.err = r.source.Read(p)
	}
	return n, r.err
}
