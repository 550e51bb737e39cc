package scoring

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
)

// jobPayload is the serialized request of a job. Its uploads are stored as blobs.
type jobPayload struct {
	Request Request                 `json:"request"`
	Uploads map[string]storedUpload `json:"uploads,omitempty"`
}

type storedUpload struct {
	ID   string           `json:"id"`
	Meta dataset.Meta     `json:"meta"`
	Read *formats.Reading `json:"read,omitempty"`
}

// PrepareJob validates a request as a synchronous call does. It returns a job with MetricNames and Sources set, and
// what RunJob needs on any worker, apart from the blobs of the uploads.
func (s *Service) PrepareJob(
	ctx context.Context, reservation *memory.Reservation, request Request, uploads map[string]engine.Input,
) (job store.Job, payload store.JobPayload, err error) {
	if request.isComparison(uploads) {
		call, err := s.PrepareComparison(ctx, reservation, request, uploads)
		if err != nil {
			return job, payload, err
		}
		payload, err = s.buildJobPayload(call.request, call.Inputs, uploads, call.estimateWorkingMemory())
		job.MetricNames, job.Sources = listMetricNames(call.ListTasks(), nil), engine.ListSources(call.Inputs)
		return job, payload, err
	}
	call, err := s.Prepare(ctx, reservation, request, uploads)
	if err != nil {
		return job, payload, err
	}
	if err := checkEachTaskFits(reservation, call.Tasks, estimateResponseMemory(call.Tasks)); err != nil {
		return job, payload, err
	}
	if call.isSingleShard() {
		job.MetricNames = call.ListOmittedMetrics()
	}
	payload, err = s.buildJobPayload(call.Request, call.Inputs, uploads, call.estimateMinMemory())
	job.MetricNames, job.Sources = listMetricNames(call.Tasks, job.MetricNames), engine.ListSources(call.Inputs)
	return job, payload, err
}

// listMetricNames returns the sorted union of names and the tasks' metrics.
func listMetricNames(tasks []*estimators.Task, names []string) []string {
	for _, task := range tasks {
		names = append(names, task.Estimator.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Service) buildJobPayload(
	request Request, inputs, uploads map[string]engine.Input, workingBytes int64,
) (payload store.JobPayload, err error) {
	payload = store.JobPayload{RequiredMemoryBytes: workingBytes, MemoryLimitBytes: s.budget.MaxRequestBytes()}
	document := jobPayload{Request: request, Uploads: map[string]storedUpload{}}
	for _, input := range inputs {
		payload.BlobIDs = append(payload.BlobIDs, input.Data.ID())
		payload.RequiredMemoryBytes += input.Data.Footprint()
	}
	for name, upload := range uploads {
		document.Uploads[name] = storedUpload{
			ID: upload.Data.ID(), Meta: dataset.GetMeta(upload.Data), Read: upload.Read,
		}
	}
	payload.Request, err = json.Marshal(document, documentOptions)
	return payload, err
}

// estimateMinMemory returns the memory, beyond the inputs, needed to run the metrics one at a time.
func (c *Call) estimateMinMemory() (bytes int64) {
	for _, task := range c.Tasks {
		bytes = max(bytes, task.EstimatePeakMemory())
	}
	return bytes + estimateResponseMemory(c.Tasks)
}

// PutBlobs writes the uploads concurrently, so that they share disk syncs. Call release even after an error.
func (s *Service) PutBlobs(ctx context.Context, uploads map[string]engine.Input) (release func(), err error) {
	releases := make([]func(), len(uploads))
	var writes errgroup.Group
	for i, upload := range slices.Collect(maps.Values(uploads)) {
		writes.Go(func() (err error) {
			releases[i], err = s.putBlob(ctx, upload.Data)
			return err
		})
	}
	return func() {
		var releasing sync.WaitGroup
		for _, release := range releases {
			if release != nil {
				releasing.Go(release)
			}
		}
		releasing.Wait()
	}, writes.Wait()
}

// RunJob waits for memory and runs one attempt of a job. The job is done if it returns nil.
func (s *Service) RunJob(ctx context.Context, attempt store.JobAttempt) error {
	var document jobPayload
	if err := json.Unmarshal(attempt.Request, &document); err != nil {
		return err
	}
	return s.budget.RunWithRetry(ctx, func(reservation *memory.Reservation) error {
		uploads := map[string]engine.Input{}
		for _, name := range slices.Sorted(maps.Keys(document.Uploads)) {
			upload := document.Uploads[name]
			data, err := s.readBlob(ctx, reservation, upload.ID)
			if err != nil {
				return problem.In(name, err)
			}
			uploads[name] = engine.Input{Data: dataset.ApplyMeta(data, upload.Meta), Read: upload.Read}
		}
		if document.Request.isComparison(uploads) {
			return s.runComparisonJob(ctx, reservation, attempt, document.Request, uploads)
		}
		call, err := s.Prepare(ctx, reservation, document.Request, uploads)
		if err != nil {
			return err
		}
		call.attempt = &attempt
		_, err = s.Run(ctx, call)
		return err
	})
}

// jobOutcome holds the members that are specific to one job, since an equal result may already be stored.
type jobOutcome struct {
	Time      time.Time `json:"time"`
	Cached    bool      `json:"cached"`
	ElapsedMS float64   `json:"elapsed_ms"`
	// Warnings explain why a job has no result.
	Warnings []estimators.Warning `json:"warnings,omitempty"`
	// Comparison is the whole result of a comparison.
	Comparison jsontext.Value `json:"comparison,omitzero"`
}

func (s *Service) finishJob(
	ctx context.Context, attempt store.JobAttempt, outcome jobOutcome, stored store.Result,
) error {
	encoded, err := json.Marshal(outcome, documentOptions)
	if err != nil {
		return err
	}
	if stored.PointUpdate != nil && stored.PointUpdate.Requested.IsZero() {
		stored.PointUpdate.Requested = attempt.QueuedAt
	}
	return s.Store.CompleteJob(ctx, attempt, stored, encoded)
}

// JobDetails is a job with its outcome.
type JobDetails struct {
	store.Job
	// Result is an *engine.Result or an encoded comparison. It is nil unless the job is done and it is still stored.
	Result any `json:"result,omitzero"`
	// Warnings explain why the job of a shard is done without a result.
	Warnings []estimators.Warning `json:"warnings,omitempty"`
}

// GetJobDetails loads the outcome of job.
func (s *Service) GetJobDetails(
	ctx context.Context, reservation *memory.Reservation, job store.Job,
) (JobDetails, error) {
	details := JobDetails{Job: job}
	if job.State != store.JobDone {
		return details, nil
	}
	var outcome jobOutcome
	if err := json.Unmarshal(job.ResultOverrides, &outcome); err != nil {
		return details, err
	}
	if details.Warnings = outcome.Warnings; outcome.Comparison != nil {
		details.Result = outcome.Comparison
		return details, reservation.Reserve(ctx, responseCopyCount*int64(len(outcome.Comparison)))
	}
	result, err := s.GetResult(ctx, reservation, job.ResultID)
	if problem.KindOf(err) == problem.NotFound {
		return details, nil
	} else if err != nil {
		return details, err
	}
	result.Time, result.Cached, result.ElapsedMS = outcome.Time, outcome.Cached, outcome.ElapsedMS
	details.Result = result
	return details, nil
}
