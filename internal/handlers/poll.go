package handlers

import "net/http"

// versionedEndpoint returns a cheap state that changes whenever the response would, and a function that builds the
// response.
type versionedEndpoint func(r *request) (state any, build func() (any, error), err error)

// serveWithETag is serveJSON for a resource that clients poll with If-None-Match.
func serveWithETag(serve versionedEndpoint) handler {
	return func(w http.ResponseWriter, r *request) error {
		state, build, err := serve(r)
		if err != nil || !checkModified(w, r, state) {
			return err
		}
		value, err := build()
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, value)
	}
}

// versionByContent adapts an endpoint whose response is cheap enough to be its own state.
func versionByContent(serve endpoint) versionedEndpoint {
	return func(r *request) (any, func() (any, error), error) {
		value, err := serve(r)
		return value, func() (any, error) { return value, nil }, err
	}
}

// checkModified sets the ETag. If If-None-Match lists it, it responds with 304 and returns false.
func checkModified(w http.ResponseWriter, r *request, state any) bool {
	tag := computeETag(state)
	w.Header().Set("ETag", tag)
	w.Header().Set("Cache-Control", "private, no-cache")
	if matchesETag(r, "If-None-Match", tag) {
		w.WriteHeader(http.StatusNotModified)
		return false
	}
	return true
}
