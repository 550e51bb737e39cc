package handlers

import (
	"io"
	"net/http"
	"strings"

	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
)

// getContentCoding returns the coding of the request body in lower case, or "" if there is none.
func getContentCoding(r *http.Request) string {
	coding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ", "))
	switch {
	case r.ContentLength == 0 || coding == "identity":
		return ""
	case coding == "x-gzip":
		return "gzip"
	}
	return coding
}

// decodeBody wraps the body in a decompressor according to Content-Encoding.
func (s *server) decodeBody(w http.ResponseWriter, r *request) error {
	coding := getContentCoding(r.Request)
	if coding == "" {
		return nil
	}
	if coding != "gzip" && coding != "zstd" {
		w.Header().Set("Accept-Encoding", "gzip, zstd")
		return problem.New(problem.UnsupportedEncoding, "Content-Encoding",
			"got %.60q; send gzip or zstd, or no such header with an uncompressed body", coding)
	}
	encoded := r.Body
	r.Body = &decodedBody{Closer: encoded, maxBytes: s.MaxBody, open: func() (io.Reader, error) {
		return formats.Decompress(r.Context(), encoded, coding, s.buildFormatOptions(r, nil))
	}}
	r.ContentLength = -1
	return nil
}

// decodedBody applies the body's size limit to the decompressed bytes. It opens the decompressor at the first Read,
// so that a request with Expect: 100-continue can still be refused before its body is sent.
type decodedBody struct {
	io.Closer
	decoded             io.Reader
	open                func() (io.Reader, error)
	maxBytes, byteCount int64
	err                 error
}

func (b *decodedBody) Read(buffer []byte) (count int, err error) {
	if b.decoded == nil && b.err == nil {
		b.decoded, b.err = b.open()
	}
	if b.err == nil {
		count, b.err = b.decoded.Read(buffer)
	}
	if b.byteCount += int64(count); b.byteCount > b.maxBytes {
		count, b.err = 0, newBodyTooLargeError(b.maxBytes)
	}
	return count, problem.In("Content-Encoding", b.err)
}
