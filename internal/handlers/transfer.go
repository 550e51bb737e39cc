package handlers

import (
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/genscore/genscore/internal/problem"
)

const (
	// drainTimeout bounds the time spent discarding the remainder of a rejected upload.
	drainTimeout = 30 * time.Second
	// writeChunkBytes of a response must be written within each stall timeout.
	writeChunkBytes = 64 << 10
	// readChunkBytes of an upload must arrive within each stall timeout. Before the first chunk is complete, any byte
	// resets the timeout, since the upload holds little memory.
	readChunkBytes = 64 << 10
)

// deadlineWriter is a ResponseWriter that extends the connection's deadlines whenever data is transferred, so only a
// stall times out. Errors from setting a deadline are ignored, because the next read or write also fails.
type deadlineWriter struct {
	http.ResponseWriter
	body   *limitedBody
	status int
}

// limitedBody is a request body with a size limit and a stall timeout. Its errors are problems.
type limitedBody struct {
	io.ReadCloser
	controller   *http.ResponseController
	stallTimeout time.Duration

	maxBytes, contentLength, receivedBytes int64
	hasStarted, hasEnded                   bool
	// remainingTimeout is the time left to receive the chunk that begins at the offset chunkStart.
	remainingTimeout time.Duration
	chunkStart       int64
	// readErr is the first error from the connection.
	readErr error
}

func (s *server) newDeadlineWriter(w http.ResponseWriter, r *http.Request) *deadlineWriter {
	return &deadlineWriter{ResponseWriter: w, status: http.StatusOK, body: &limitedBody{
		ReadCloser: r.Body, controller: http.NewResponseController(w), stallTimeout: s.StallTimeout,
		maxBytes: s.MaxBody, contentLength: r.ContentLength, hasEnded: r.ContentLength == 0,
	}}
}

func (b *limitedBody) Read(p []byte) (int, error) {
	switch {
	case max(b.contentLength, b.receivedBytes) > b.maxBytes:
		return 0, newBodyTooLargeError(b.maxBytes)
	case b.readErr != nil:
		return 0, b.readErr
	case b.hasEnded:
		// net/http now reads in the background to detect a disconnect, and would mistake a timeout for one.
		return 0, io.EOF
	}
	b.hasStarted = true
	if b.receivedBytes < readChunkBytes || b.receivedBytes >= b.chunkStart+readChunkBytes {
		b.remainingTimeout, b.chunkStart = b.stallTimeout, b.receivedBytes
	}
	// Only the time spent on the client counts, not a wait for memory between reads.
	startTime := time.Now()
	_ = b.controller.SetReadDeadline(startTime.Add(b.remainingTimeout))
	n, err := b.ReadCloser.Read(p)
	b.remainingTimeout -= time.Since(startTime)
	b.receivedBytes += int64(n)
	b.hasEnded = err == io.EOF
	switch {
	case b.receivedBytes > b.maxBytes:
		return 0, newBodyTooLargeError(b.maxBytes)
	case err == nil || b.hasEnded:
		return n, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.readErr = problem.New(problem.Unreadable, "",
			"the upload stalled for %v; retry it, or raise --stall-timeout", b.stallTimeout)
	default:
		b.readErr = problem.New(problem.Unreadable, "",
			"the upload was interrupted after %d bytes; retry it", b.receivedBytes)
	}
	return n, b.readErr
}

func newBodyTooLargeError(maxBytes int64) error {
	return problem.New(problem.TooLarge, "",
		"the body is over the limit of %s; send .npy instead of text, "+
			"store each input as a dataset, or raise --max-body",
		humanize.IBytes(uint64(maxBytes)))
}

func (t *deadlineWriter) WriteHeader(status int) {
	t.status = status
	t.prepareWrite()
	t.ResponseWriter.WriteHeader(status)
}

func (t *deadlineWriter) Write(p []byte) (written int, err error) {
	for step := range slices.Chunk(p, writeChunkBytes) {
		t.prepareWrite()
		n, err := t.ResponseWriter.Write(step)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (t *deadlineWriter) prepareWrite() {
	if !t.body.hasEnded {
		// Otherwise net/http would read more of the body before it responds.
		t.Header().Set("Connection", "close")
	}
	_ = t.body.controller.SetWriteDeadline(time.Now().Add(t.body.stallTimeout))
}

// Unwrap is used by http.ResponseController.
func (t *deadlineWriter) Unwrap() http.ResponseWriter { return t.ResponseWriter }

// drain discards the remainder of a rejected upload. Many clients do not read the response until they have sent the
// whole body, and would otherwise see only a connection reset.
func (t *deadlineWriter) drain(r *http.Request) {
	b := t.body
	if b.hasEnded {
		return
	}
	if awaitsContinue := !b.hasStarted && r.Header.Get("Expect") != ""; awaitsContinue || b.readErr != nil {
		_ = b.controller.SetReadDeadline(time.Now())
		return
	}
	_ = b.controller.Flush()
	_ = b.controller.SetReadDeadline(time.Now().Add(min(drainTimeout, b.stallTimeout)))
	_, _ = io.Copy(io.Discard, b.ReadCloser)
}
