package handlers

import (
	"net/http"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/upload"
)

const (
	// maxSmallBodyBytes is the maximum body size of a request that may bypass the memory queue.
	maxSmallBodyBytes = 1 << 20
	// Reading a body uses buffers that no parser reserves, between minBufferBytes and maxSmallBodyBytes.
	minBufferBytes = 64 << 10
)

// request is an HTTP request that has been admitted.
type request struct {
	*http.Request
	reservation *memory.Reservation
	// drafts is nil unless the handler stores the uploads.
	drafts upload.Drafts
	// onReference is that of upload.Reader.
	onReference func(reference engine.Input, members engine.Options)
}

// handler serves an admitted request. It returns an error only if it has written nothing.
type handler func(w http.ResponseWriter, r *request) error

// admit creates the memory reservation of a request. It precedes the first read of the body, so a client that sent
// Expect: 100-continue is refused before it uploads.
func (s *server) admit(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		isSmall := r.ContentLength >= 0 && r.ContentLength <= maxSmallBodyBytes && getContentCoding(r) == ""
		admitted := &request{
			Request: r.WithContext(r.Context()), reservation: s.Scoring.MemoryBudget().NewReservation(isSmall),
		}
		defer admitted.reservation.Close()
		bufferBytes := int64(maxSmallBodyBytes)
		if isSmall {
			bufferBytes = min(minBufferBytes+4*r.ContentLength, bufferBytes)
		}
		var err error
		if r.ContentLength != 0 && r.ContentLength <= s.MaxBody {
			err = admitted.reserveUpload(bufferBytes)
		}
		if err == nil {
			err = s.decodeBody(w, admitted)
		}
		if err == nil {
			err = handle(w, admitted)
		}
		if err != nil {
			s.writeError(w, r, err)
		}
	}
}

// withDrafts is for a handler that stores its uploads: it writes them to disk while they arrive.
func (s *server) withDrafts(handle handler) handler {
	return func(w http.ResponseWriter, r *request) error {
		drafts := s.Scoring.NewDrafts()
		defer drafts.Close()
		r.drafts = drafts
		return handle(w, r)
	}
}

func (r *request) reserveUpload(bytes int64) error {
	return r.reservation.ReserveUpload(r.Context(), bytes)
}

// buildFormatOptions returns options that charge an upload to the request's reservation as it arrives.
func (s *server) buildFormatOptions(r *request, params map[string]string) formats.Options {
	return formats.Options{Limits: s.Limits, Params: params, Fits: r.reservation.CheckFits, Reserve: r.reserveUpload}
}

// beginReading returns a function that releases everything reserved since this call, except the given matrices.
func (r *request) beginReading() (releaseBuffers func(retained map[string]engine.Input)) {
	retainedBytes := r.reservation.OwnedBytes()
	return func(retained map[string]engine.Input) {
		for _, input := range retained {
			retainedBytes += input.Data.Footprint()
		}
		r.reservation.ShrinkTo(retainedBytes)
	}
}
