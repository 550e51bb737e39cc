package handlers

import (
	"encoding/json/v2"
	"io"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/problem"
)

func (s *server) patchEvidence(r *request) (any, error) {
	// The body is held as bytes, as decoded values, and in the encoded preview.
	const copyCount = 3
	if err := r.reservation.Reserve(r.Context(), copyCount*engine.MaxEvidencePatchBytes); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, engine.MaxEvidencePatchBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > engine.MaxEvidencePatchBytes {
		return nil, problem.New(problem.TooLarge, "",
			"the body exceeds %d bytes; send smaller thumbnails and texts", engine.MaxEvidencePatchBytes)
	}
	var patch engine.EvidencePatch
	if err := json.Unmarshal(body, &patch, json.RejectUnknownMembers(true)); err != nil {
		return nil, problem.New(problem.Invalid, "",
			`%.300v; send JSON such as {"generated": {"rows": {"17": {"name": "17.png"}}}}`, err)
	}
	return nil, s.Scoring.PatchEvidence(r.Context(), r.reservation, getPathValue(r, "id"), patch)
}
