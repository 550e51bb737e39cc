package handlers

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
)

func (s *server) submitJob(w http.ResponseWriter, r *request) error {
	if err := s.Jobs.CheckCapacity(r.Context()); err != nil {
		return err
	}
	scoreRequest, uploads, err := s.acceptRequest(r, "")
	if err != nil {
		return err
	}
	job, err := s.Jobs.Submit(r.Context(), r.reservation, scoreRequest, uploads)
	if err != nil {
		return err
	}
	w.Header().Set("Location", "/v1/jobs/"+job.ID)
	return writeJSON(w, http.StatusAccepted, job)
}

// maxWaitSeconds is below the idle timeouts of proxies and the default --shutdown-timeout.
const maxWaitSeconds = 10

func parseWait(r *request) (time.Duration, error) {
	text := cmp.Or(r.URL.Query().Get("wait"), "0")
	seconds, err := strconv.ParseFloat(text, 64)
	if inRange := seconds >= 0 && seconds <= maxWaitSeconds; err != nil || !inRange {
		return 0, problem.New(problem.Invalid, "wait", "got %.60q; send a number of seconds from 0 to %d", text,
			maxWaitSeconds)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

func (s *server) getJob(r *request) (any, error) {
	wait, err := parseWait(r)
	if err != nil {
		return nil, err
	}
	return s.describeJob(r, wait)
}

func (s *server) describeJob(r *request, wait time.Duration) (any, error) {
	job, err := s.Jobs.WaitForJob(r.Context(), getPathValue(r, "id"), wait)
	if err != nil {
		return nil, err
	}
	return s.Scoring.GetJobDetails(r.Context(), r.reservation, job)
}

func (s *server) cancelJob(r *request) (any, error) {
	if err := s.Scoring.Store.CancelJob(r.Context(), getPathValue(r, "id")); err != nil {
		return nil, err
	}
	return s.describeJob(r, 0)
}

func (s *server) listJobs(r *request) (any, error) {
	page, err := parsePage(r, "state", "run", "unscored")
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	filter := store.JobFilter{Run: query.Get("run")}
	if filter.Unscored, err = parseBooleanParam(r, "unscored"); err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(query.Get("state"), ",", " ")) {
		state := store.JobState(name)
		if !slices.Contains([]store.JobState{
			store.JobQueued, store.JobRunning, store.JobDone, store.JobFailed, store.JobCancelled,
		}, state) {
			return nil, problem.New(problem.Invalid, "state",
				"got %.60q; send queued, running, done, failed or cancelled, or several separated by commas", name)
		}
		if !slices.Contains(filter.States, state) {
			filter.States = append(filter.States, state)
		}
	}
	jobs, next, err := s.Scoring.Store.ListJobs(r.Context(), filter, page)
	return struct {
		Jobs       []store.Job `json:"jobs"`
		NextCursor string      `json:"next_cursor,omitempty"`
	}{Jobs: jobs, NextCursor: next}, err
}
