package handlers

import (
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"strings"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
)

// computeETag returns a strong entity tag. It depends on state alone, so it holds across restarts and replicas.
func computeETag(state any) string {
	hash := sha256.New()
	_ = json.MarshalWrite(hash, state, estimators.JSONOptions) // An encoding error also fails the response.
	return fmt.Sprintf(`"%x"`, hash.Sum(nil)[:12])
}

// matchesETag reports whether the named header lists tag or "*". As in RFC 9110, only If-None-Match ignores W/.
func matchesETag(r *request, header, tag string) bool {
	for listed := range strings.SplitSeq(strings.Join(r.Header.Values(header), ","), ",") {
		listed = strings.TrimSpace(listed)
		if listed == "*" || listed == tag || header == "If-None-Match" && listed == "W/"+tag {
			return true
		}
	}
	return false
}

// parsePrecondition returns the check that If-Match and If-None-Match ask for, or nil if there is neither.
func parsePrecondition(r *request) store.Precondition {
	hasIfMatch := r.Header.Values("If-Match") != nil
	if !hasIfMatch && r.Header.Values("If-None-Match") == nil {
		return nil
	}
	return func(current *store.Dataset) error {
		switch {
		case hasIfMatch && current == nil:
			return problem.New(problem.PreconditionFailed, "If-Match",
				"there is no such dataset; remove the header to create it")
		case hasIfMatch && !matchesETag(r, "If-Match", computeETag(current)):
			return problem.New(problem.PreconditionFailed, "If-Match",
				"does not list the dataset's current ETag, %s, so nothing was changed; GET the dataset and try again",
				computeETag(current))
		case current != nil && matchesETag(r, "If-None-Match", computeETag(current)):
			return problem.New(problem.PreconditionFailed, "If-None-Match",
				"the dataset exists, so nothing was changed; choose another name, or remove the header")
		}
		return nil
	}
}
