package scoring

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/preview"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
)

// loadEvidence completes a stored result from its preview. Evidence is stored only there, to keep lists small.
func (s *Service) loadEvidence(ctx context.Context, result *engine.Result) error {
	encoded, err := s.Store.GetPreview(ctx, result.ID)
	if err != nil {
		return err
	}
	var stored struct {
		Examples *preview.Examples `json:"examples"`
		Evidence engine.Evidence   `json:"evidence"`
	}
	err = json.Unmarshal(encoded, &stored, estimators.JSONOptions)
	result.EvidenceExamples, result.Evidence = stored.Examples, stored.Evidence
	return err
}

// PatchEvidence adds a client's descriptions to the evidence of a stored result.
func (s *Service) PatchEvidence(
	ctx context.Context, reservation *memory.Reservation, id string, patch engine.EvidencePatch,
) error {
	if err := s.reserveStoredResult(ctx, reservation, id); err != nil {
		return err
	}
	return s.Store.UpdatePreview(ctx, id, func(encoded []byte) ([]byte, error) {
		var members map[string]jsontext.Value
		if err := json.Unmarshal(encoded, &members); err != nil {
			return nil, err
		}
		if members["evidence"] == nil {
			return nil, problem.New(problem.Conflict, "", "result %q keeps no evidence; score with evidence: true", id)
		}
		var evidence engine.Evidence
		err := json.Unmarshal(members["evidence"], &evidence)
		if err != nil {
			return nil, err
		}
		if err := evidence.ApplyPatch(patch); err != nil {
			return nil, err
		}
		if members["evidence"], err = estimators.Marshal(evidence); err != nil {
			return nil, err
		}
		return estimators.Marshal(members)
	})
}
