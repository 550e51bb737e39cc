package handlers

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/store/backend"
)

// statusClientClosedRequest is the nginx convention for logging a request whose client disconnected.
const statusClientClosedRequest = 499

const (
	jsonContentType    = "application/json"
	problemContentType = "application/problem+json"
)

// endpoint returns the value to send as JSON, nil for 204 No Content, or an error.
type endpoint func(r *request) (any, error)

func serveJSON(serve endpoint) handler {
	return func(w http.ResponseWriter, r *request) error {
		value, err := serve(r)
		if incomplete, ok := errors.AsType[*scoring.IncompleteStepError](err); ok {
			return writeJSON(w, http.StatusAccepted, incomplete)
		}
		if err != nil {
			return err
		}
		if value == nil {
			w.WriteHeader(http.StatusNoContent)
			return nil
		}
		return writeJSON(w, http.StatusOK, value)
	}
}

// writeJSON fails only if value cannot be encoded, and then writes nothing.
func writeJSON(w http.ResponseWriter, status int, value any) error {
	body, err := estimators.Marshal(value)
	if err != nil {
		return err
	}
	body = append(body, '\n')
	contentType := jsonContentType
	if _, isProblem := value.(problemDetails); isProblem {
		contentType = problemContentType
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // A write error cannot be reported to the client.
	return nil
}

// streamResponse sends a large body as write produces it. If write fails before any byte is sent, the error is
// returned. Otherwise the connection is aborted, so that the client cannot mistake a truncated body for a complete one.
func (s *server) streamResponse(
	w http.ResponseWriter, r *request, contentType string, write func(io.Writer) error,
) error {
	w.Header().Set("Content-Type", contentType)
	sent := &trackingWriter{Writer: w}
	buffered := bufio.NewWriterSize(sent, writeChunkBytes)
	err := write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if err == nil || !sent.hasWritten {
		return err
	}
	if r.Context().Err() == nil {
		s.Log.Error("response aborted", "request_id", w.Header().Get(requestIDHeader), "error", err)
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0))
	return nil
}

type trackingWriter struct {
	io.Writer
	hasWritten bool
}

func (w *trackingWriter) Write(data []byte) (int, error) {
	w.hasWritten = true
	return w.Writer.Write(data)
}

// streamJSON is streamResponse for a value that encodes incrementally.
func (s *server) streamJSON(w http.ResponseWriter, r *request, value any) error {
	return s.streamResponse(w, r, jsonContentType, func(out io.Writer) error {
		return json.MarshalEncode(jsontext.NewEncoder(out, estimators.JSONOptions), value, estimators.JSONOptions)
	})
}

// writeError responds with a problem. The text of any other error is only logged.
func (s *server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	known, ok := errors.AsType[*problem.Error](err)
	if !ok && r.Context().Err() != nil {
		writeProblem(w, statusClientClosedRequest,
			&problem.Error{Message: "the connection was closed before the response was ready; retry the request"})
		return
	}
	if !ok {
		known = &problem.Error{Message: "the server failed; its log has the cause, under this request_id"}
	}
	if known.Kind == problem.Internal || known.Kind == problem.Full || backend.IsOutage(err) {
		s.Log.Error("request failed", "request_id", w.Header().Get(requestIDHeader),
			"error", backend.UnwrapToOutageError(err))
	}
	writeProblem(w, known.Kind.Status(), known)
}

// problemDetails is the body of an error response, as in RFC 9457.
type problemDetails struct {
	Type      string `json:"type"`
	Title     string `json:"title"`
	Status    int    `json:"status"`
	Detail    string `json:"detail"`
	Field     string `json:"field,omitempty"`
	RequestID string `json:"request_id"`
}

func writeProblem(w http.ResponseWriter, status int, cause *problem.Error) {
	w.Header().Del("ETag")
	w.Header().Del("Content-Disposition")
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	// Strings and a number always encode.
	_ = writeJSON(w, status, problemDetails{
		Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: cause.Error(), Field: cause.Field,
		RequestID: w.Header().Get(requestIDHeader),
	})
}
