package scoring

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
)

// shardDocument is the Document of a store.ShardPart.
type shardDocument struct {
	Inputs    map[string]Reference      `json:"inputs"`
	Requested time.Time                 `json:"requested"`
	Tags      map[string]jsontext.Value `json:"tags,omitempty"`
	Logged    map[string]float64        `json:"logged,omitempty"`
	Sequence  int64                     `json:"sequence,omitzero"`

	index int64
}

// GetShard returns nil unless the request holds one part of a step's samples.
func (r Request) GetShard() *store.Shard {
	if r.RunStep == nil {
		return nil
	}
	return r.RunStep.Shard
}

// StoreShard validates one shard and makes it durable. The request that it returns needs no uploads, and scores
// all the shards that the step has when it runs.
func (s *Service) StoreShard(
	ctx context.Context, reservation *memory.Reservation, request Request, uploads map[string]engine.Input,
) (Request, error) {
	call, err := s.Prepare(ctx, reservation, request, uploads)
	if err != nil {
		return Request{}, err
	}
	release, err := s.PutBlobs(ctx, uploads)
	defer release()
	if err != nil {
		return Request{}, err
	}
	step := *request.RunStep
	document := shardDocument{
		Inputs: map[string]Reference{}, Requested: step.Requested, Tags: step.Tags, Logged: step.Logged,
		Sequence: step.Shard.Sequence, index: step.Shard.Index,
	}
	upload := store.ShardUpload{RunStep: step, CheckCompatible: document.checkCompatible}
	contentHash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(call.Inputs)) {
		data := call.Inputs[name].Data
		document.Inputs[name] = Reference{
			Name: cmp.Or(call.Inputs[name].Name, data.ID()), ID: data.ID(), Meta: dataset.GetMeta(data),
		}
		upload.BlobIDs = append(upload.BlobIDs, data.ID())
		fmt.Fprintln(contentHash, name, data.ID())
		if store.IsModelOutput(name) {
			upload.InputNames += name + " "
		}
	}
	upload.Part = store.ShardPart{Index: step.Shard.Index, ContentID: fmt.Sprintf("%x", contentHash.Sum(nil))}
	if upload.Part.Document, err = json.Marshal(document, documentOptions); err != nil {
		return Request{}, err
	}
	shard, err := s.Store.AddShard(ctx, upload)
	if err != nil {
		return Request{}, err
	}
	for _, upload := range uploads {
		cacheDataset(reservation, stripMetadata(upload.Data))
	}
	step.Shard = &shard
	request.RunStep, request.Datasets = &step, document.Inputs
	return request, nil
}

// checkCompatible refuses a shard before it is stored if joining it would fail for the whole step.
func (d shardDocument) checkCompatible(part store.ShardPart) error {
	var other shardDocument
	if err := json.Unmarshal(part.Document, &other); err != nil {
		return err
	}
	names, otherNames := slices.Sorted(maps.Keys(d.Inputs)), slices.Sorted(maps.Keys(other.Inputs))
	if !slices.Equal(names, otherNames) {
		return problem.New(problem.Invalid, "shard",
			"shard %d has the inputs %s but shard %d of this step has %s; send the same inputs with every shard",
			d.index, strings.Join(names, ", "), part.Index, strings.Join(otherNames, ", "))
	}
	for _, name := range names {
		if own, others := d.Inputs[name], other.Inputs[name]; own.ID != others.ID {
			err := dataset.CheckJoinable(formatShard(d.index), own.Meta, formatShard(part.Index), others.Meta)
			if err != nil {
				return problem.In(name, err)
			}
		}
	}
	return nil
}

func formatShard(index int64) string { return fmt.Sprint("shard ", index) }

// IncompleteStepError reports that a shard is stored, but that its step cannot be scored until more shards arrive.
type IncompleteStepError struct {
	Run   string `json:"run"`
	Step  int64  `json:"step"`
	Shard int64  `json:"shard"`
	// MissingShards is an estimate if the request has no shard_count.
	MissingShards int64                `json:"missing_shards"`
	Warnings      []estimators.Warning `json:"warnings,omitempty"`
}

func (e *IncompleteStepError) Error() string {
	return fmt.Sprintf("step %d of run %q lacks %d shards", e.Step, e.Run, e.MissingShards)
}

// runShard scores the step of a stored shard.
func (s *Service) runShard(ctx context.Context, call *Call) (*engine.Result, error) {
	shard := call.Request.GetShard()
	if shard.MissingCount > 0 {
		return nil, s.deferStep(ctx, call, shard.MissingCount)
	}
	group, err := s.Store.GetShardGroup(ctx, *call.Request.RunStep)
	if err != nil {
		return nil, err
	}
	result, err := s.scoreShardGroup(ctx, call, group)
	// Without shard_count, a later shard may supply the rows that a metric needs.
	missingCount := shard.WorldSize - int64(len(group.Parts))
	if problem.KindOf(err) == problem.Undefined && shard.Count == 0 && (shard.WorldSize == 0 || missingCount > 0) {
		return nil, s.deferStep(ctx, call, max(1, missingCount), estimators.Warning{
			Code: "step_incomplete",
			Message: fmt.Sprintf("the step is not scored until more shards arrive (%d so far): %v", len(group.Parts),
				err),
		})
	}
	return result, err
}

// deferStep finishes the call's job without a result, or returns an *IncompleteStepError if there is no job.
func (s *Service) deferStep(ctx context.Context, call *Call, missingCount int64, warnings ...estimators.Warning) error {
	if call.attempt != nil {
		return s.finishJob(ctx, *call.attempt, jobOutcome{Warnings: warnings}, store.Result{})
	}
	step := call.Request.RunStep
	return &IncompleteStepError{
		Run: step.Run, Step: step.Step, Shard: step.Shard.Index, MissingShards: missingCount, Warnings: warnings,
	}
}

func (s *Service) scoreShardGroup(ctx context.Context, call *Call, group *store.ShardGroup) (*engine.Result, error) {
	documents := make([]shardDocument, len(group.Parts))
	for i, part := range group.Parts {
		if err := json.Unmarshal(part.Document, &documents[i]); err != nil {
			return nil, err
		}
		documents[i].index = part.Index
	}
	request, uploads := call.Request, map[string]engine.Input{}
	request.RunStep, request.Datasets = nil, map[string]Reference{}
	for name, parts := range selectDistinctParts(documents) {
		if len(parts) == 1 {
			request.Datasets[name] = parts[0].Inputs[name]
			continue
		}
		joined, err := s.joinInput(ctx, call.reservation, name, parts)
		if err != nil {
			return nil, problem.In(name, err)
		}
		input := engine.Input{Data: joined}
		for _, part := range parts {
			rowCount := part.Inputs[name].Meta.Shape[0]
			input.Shards = append(input.Shards, engine.ShardRange{Shard: part.index, Rows: rowCount})
		}
		uploads[name] = input
	}
	joinedCall, err := s.Prepare(ctx, call.reservation, request, uploads)
	if err != nil {
		return nil, err
	}
	joinedCall.Request.RunStep = mergeAnnotations(*call.Request.RunStep, documents)
	joinedCall.attempt, joinedCall.shardGroup = call.attempt, group
	return s.Run(ctx, joinedCall)
}

// selectDistinctParts returns, by input name, the shards whose rows make up the input. Inputs whose rows correspond,
// such as generated and generated_labels, are selected together: shards that agree on all of them count once,
// unless they are generated rows with different sequence numbers.
func selectDistinctParts(documents []shardDocument) map[string][]shardDocument {
	namesByRole := map[string][]string{}
	for name := range documents[0].Inputs {
		role := strings.TrimSuffix(name, "_labels")
		if role != estimators.Real && role != estimators.Test {
			role = estimators.Generated
		}
		namesByRole[role] = append(namesByRole[role], name)
	}
	partsByName := map[string][]shardDocument{}
	for role, names := range namesByRole {
		var distinct []shardDocument
		seen := map[string]bool{}
		for _, document := range documents {
			var key strings.Builder
			for _, name := range names {
				key.WriteString(document.Inputs[name].ID)
			}
			if role == estimators.Generated {
				fmt.Fprint(&key, " ", document.Sequence)
			}
			if !seen[key.String()] {
				seen[key.String()], distinct = true, append(distinct, document)
			}
		}
		first := distinct[0].Inputs
		varies := func(name string) bool {
			differs := func(d shardDocument) bool {
				isRepeatedBatch := name == estimators.Generated && d.Sequence != distinct[0].Sequence
				return isRepeatedBatch || d.Inputs[name].ID != first[name].ID
			}
			return slices.ContainsFunc(distinct, differs)
		}
		for _, name := range names {
			// A constant input of another length, such as the bounds low and high, has no row for each sample.
			hasRowPerSample := slices.ContainsFunc(names, func(other string) bool {
				return first[other].Meta.Shape[0] == first[name].Meta.Shape[0] && varies(other)
			})
			if partsByName[name] = distinct; !hasRowPerSample {
				partsByName[name] = distinct[:1]
			}
		}
	}
	return partsByName
}

func (s *Service) joinInput(
	ctx context.Context, reservation *memory.Reservation, name string, documents []shardDocument,
) (dataset.Dataset, error) {
	parts, labels := make([]dataset.Dataset, len(documents)), make([]string, len(documents))
	for i, document := range documents {
		reference := document.Inputs[name]
		part, err := s.loadDataset(ctx, reservation, reference.ID)
		if err != nil {
			return nil, err
		}
		parts[i], labels[i] = dataset.ApplyMeta(part, reference.Meta), formatShard(document.index)
	}
	return dataset.Join(parts, labels, func(bytes int64) error { return reservation.Reserve(ctx, bytes) })
}

// mergeAnnotations merges the tags and logged values of all shards. On a conflict, the later request wins.
func mergeAnnotations(step store.RunStep, documents []shardDocument) *store.RunStep {
	step.Tags, step.Logged = map[string]jsontext.Value{}, map[string]float64{}
	byArrival := func(a, b shardDocument) int { return a.Requested.Compare(b.Requested) }
	for _, document := range slices.SortedStableFunc(slices.Values(documents), byArrival) {
		maps.Copy(step.Tags, document.Tags)
		maps.Copy(step.Logged, document.Logged)
	}
	return &step
}
