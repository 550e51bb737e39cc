package scoring

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
)

// Summary is a result without its metrics' fields, which can be large. It is the item of result lists.
type Summary struct {
	engine.Result
	MetricNames []string `json:"metric_names"`
	// Run and Step identify a result that is in a run. They are not stored, since a run can claim a result later.
	Run  string `json:"run,omitzero"`
	Step *int64 `json:"step,omitzero"`
}

// resultDocument is the stored form of a result.
type resultDocument struct {
	Summary
	BaselineKeys []string `json:"baseline_keys,omitempty"`
	HasEvidence  bool     `json:"has_evidence,omitzero"`
}

// saveResult stores a result unless it is already stored.
func (s *Service) saveResult(ctx context.Context, call *Call, result *engine.Result) (err error) {
	if result.Cached && call.Request.RunStep == nil && call.attempt == nil {
		if isStored, err := s.Store.HasResult(ctx, result.ID); isStored || err != nil {
			return err
		}
	}
	stored, err := encodeResult(result)
	if err != nil {
		return err
	}
	if err := reserveResponseExcess(ctx, call.reservation, stored.Entries, estimateResponseMemory(call.Tasks)); err !=
		nil {
		return err
	}
	if stored.PointUpdate, err = buildPointUpdate(ctx, call, result); err != nil {
		return err
	}
	if call.attempt != nil {
		outcome := jobOutcome{Time: result.Time, Cached: result.Cached, ElapsedMS: result.ElapsedMS}
		return s.finishJob(ctx, *call.attempt, outcome, stored)
	}
	return s.Store.SaveResult(ctx, stored)
}

func encodeResult(result *engine.Result) (stored store.Result, err error) {
	encode := func(value any) []byte {
		encoded, encodeErr := estimators.Marshal(value)
		err = cmp.Or(err, encodeErr)
		return encoded
	}
	document := resultDocument{Result: *result, MetricNames: slices.Sorted(maps.Keys(result.Metrics))}
	document.Metrics, document.EvidenceExamples, document.Evidence = nil, nil, nil
	document.HasEvidence = result.Evidence != nil
	for _, taskResult := range result.AuxiliaryTasks {
		document.BaselineKeys = append(document.BaselineKeys, taskResult.Task.Key())
	}
	stored = store.Result{
		ID: result.ID, Time: result.Time, Document: encode(document), Preview: encode(result.BuildPreview()),
	}
	for _, taskResult := range slices.Concat(result.MetricTasks, result.AuxiliaryTasks) {
		stored.Entries = append(stored.Entries, store.CacheEntry{
			Key: taskResult.Task.Key(), Metric: taskResult.Task.Estimator.Name,
			Fields: encode(taskResult.Fields), Warnings: encode(taskResult.Warnings), Histogram: taskResult.Histogram,
		})
	}
	return stored, err
}

// GetResult returns a stored result as it was first computed.
func (s *Service) GetResult(ctx context.Context, reservation *memory.Reservation, id string) (*engine.Result, error) {
	if err := s.reserveStoredResult(ctx, reservation, id); err != nil {
		return nil, err
	}
	stored, err := s.Store.GetResult(ctx, id)
	if err != nil {
		return nil, err
	}
	var document resultDocument
	if err := json.Unmarshal(stored.Document, &document); err != nil {
		return nil, err
	}
	document.Metrics = map[string]estimators.Fields{}
	for _, entry := range stored.Entries {
		if slices.Contains(document.BaselineKeys, entry.Key) {
			continue
		}
		var fields estimators.Fields
		if err := json.Unmarshal(entry.Fields, &fields); err != nil {
			return nil, err
		}
		document.Metrics[entry.Metric] = fields
	}
	if document.HasEvidence {
		if err := s.loadEvidence(ctx, &document.Result); err != nil {
			return nil, err
		}
	}
	return &document.Result, nil
}

// ListResults returns one page of results, newest first, and the cursor of the next page.
func (s *Service) ListResults(ctx context.Context, page store.PageRequest) ([]Summary, string, error) {
	stored, next, err := s.Store.ListResults(ctx, page)
	if err != nil {
		return nil, "", err
	}
	summaries, ids := make([]Summary, len(stored)), make([]string, len(stored))
	for i, result := range stored {
		if err := json.Unmarshal(result.Document, &summaries[i]); err != nil {
			return nil, "", err
		}
		ids[i] = result.ID
	}
	steps, err := s.Store.FindRunSteps(ctx, ids)
	for i, id := range ids {
		if found, isInRun := steps[id]; isInRun {
			summaries[i].Run, summaries[i].Step = found.Run, &found.Step
		}
	}
	return summaries, next, err
}
