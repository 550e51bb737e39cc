package handlers

import (
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/munnerz/goautoneg"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/runs"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/store"
)

func (s *server) runReader() runs.Reader {
	return runs.Reader{Store: s.Scoring.Store, Registry: s.Scoring.Engine.Registry}
}

// escapeRunName allows unescaped slashes in a run name, since many clients and proxies do not escape them.
func escapeRunName(next http.Handler) http.Handler {
	const prefix, suffix = "/v1/runs/", "/best"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutPrefix(r.URL.EscapedPath(), prefix); ok {
			name := strings.TrimSuffix(rest, suffix)
			r.URL.RawPath = prefix + strings.ReplaceAll(name, "/", "%2F") + rest[len(name):]
		}
		next.ServeHTTP(w, r)
	})
}

// acceptRequest reads the body of a score or a job. A shard is durable once it returns.
func (s *server) acceptRequest(r *request, metric string) (scoring.Request, map[string]engine.Input, error) {
	arrived := time.Now().UTC().Truncate(time.Microsecond)
	body, err := s.readScoreBody(r, metric)
	if err != nil {
		return scoring.Request{}, nil, err
	}
	request, err := s.Scoring.ParseRequest(metric, body.Members)
	if err != nil || request.RunStep == nil {
		return request, body.Inputs, err
	}
	request.RunStep.Requested = arrived // Writes are ordered by arrival, not by the end of the upload.
	if request.GetShard() == nil {
		return request, body.Inputs, nil
	}
	request, err = s.Scoring.StoreShard(r.Context(), r.reservation, request, body.Inputs)
	return request, nil, err
}

func (s *server) listRuns(w http.ResponseWriter, r *request) error {
	nameParts, rest := extractRepeatedParam(r, "name")
	tags, rest := extractRepeatedParam(rest, "tag")
	page, err := parsePage(rest, "name", "tag")
	if err != nil {
		return err
	}
	listed, next, err := s.runReader().ListRuns(r.Context(), runs.Filter{NameParts: nameParts, Tags: tags}, page)
	if err != nil {
		return err
	}
	if !checkModified(w, r, []any{listed, next}) {
		return nil
	}
	return s.streamPage(w, r, "runs", func(encodeItem itemEncoder) (string, error) {
		return next, s.runReader().ForEachRun(r.Context(), listed, func(run store.Run) error {
			return encodeItem(run, 1)
		})
	})
}

func (s *server) deleteRun(r *request) (any, error) {
	return nil, s.Scoring.Store.DeleteRun(r.Context(), getPathValue(r, "run"))
}

// runQuery holds the parameters of GET /v1/runs/{run}.
type runQuery struct {
	run   store.Run
	view  runs.View
	isCSV bool
}

func (s *server) parseRunQuery(r *request) (q runQuery, err error) {
	query, err := parseKnownQuery(r, "since", "fields", "last", "format", "superseded", "checks")
	if err != nil {
		return q, err
	}
	switch format := query["format"]; format {
	case "":
		q.isCSV = goautoneg.Negotiate(r.Header.Get("Accept"), []string{"application/json", "text/csv"}) == "text/csv"
	case "json", "csv":
		q.isCSV = format == "csv"
	default:
		return q, problem.New(problem.Invalid, "format", "got %.60q; send json or csv", format)
	}
	if text, ok := query["last"]; ok {
		if q.view.LastStepCount, err = strconv.ParseInt(text, 10, 64); err != nil || q.view.LastStepCount < 1 {
			return q, problem.New(problem.Invalid, "last", "got %.60q; send a whole number from 1", text)
		}
	}
	if text := query["fields"]; text != "" {
		if q.view.Fields, err = s.runReader().ParseSelection(text); err != nil {
			return q, err
		}
	}
	if q.view.HasChecks, err = parseBooleanParam(r, "checks"); err != nil {
		return q, err
	}
	if q.view.Superseded, err = parseBooleanParam(r, "superseded"); err != nil {
		return q, err
	}
	if q.view.Superseded && (q.view.LastStepCount > 0 || query["since"] != "") {
		return q, problem.New(problem.Invalid, "superseded", "cannot be combined with since or last; remove them")
	}
	if q.run, err = s.Scoring.Store.GetRun(r.Context(), getPathValue(r, "run")); err != nil {
		return q, err
	}
	q.view.SinceRevision, err = s.Scoring.Store.FindRevision(r.Context(), q.run, query["since"])
	return q, err
}

func (s *server) getRun(w http.ResponseWriter, r *request) error {
	q, err := s.parseRunQuery(r)
	if err != nil {
		return err
	}
	w.Header().Set("Vary", "Accept")
	// The ETag excludes since, so that a poller that advances it still receives 304.
	state := []any{q.run.Version, q.isCSV, q.view.LastStepCount, q.view.Fields, q.view.Superseded, q.view.HasChecks}
	if !checkModified(w, r, state) {
		return nil
	}
	write, contentType := s.runReader().WriteJSON, jsonContentType
	if q.isCSV {
		write, contentType = s.runReader().WriteCSV, "text/csv; charset=utf-8"
		file := strings.NewReplacer("/", "_", `\`, "_").Replace(q.run.Name) + ".csv"
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file}))
	}
	return s.streamResponse(w, r, contentType, func(out io.Writer) error {
		return write(r.Context(), out, q.run, q.view)
	})
}

func (s *server) getBestStep(r *request) (any, func() (any, error), error) {
	query, err := parseKnownQuery(r, "field", "ideal")
	if err != nil {
		return nil, nil, err
	}
	run, err := s.Scoring.Store.GetRun(r.Context(), getPathValue(r, "run"))
	if err != nil {
		return nil, nil, err
	}
	field, err := s.runReader().ParseField(query["field"], query["ideal"])
	return []any{run.Version, field}, func() (any, error) {
		return s.runReader().FindBest(r.Context(), run.Name, field)
	}, err
}

func (s *server) compareRuns(r *request) (any, func() (any, error), error) {
	names, rest := extractRepeatedParam(r, "run")
	query, err := parseKnownQuery(rest, "run", "field", "ideal", "group_by")
	if err != nil {
		return nil, nil, err
	}
	field, err := s.runReader().ParseField(query["field"], query["ideal"])
	if err != nil {
		return nil, nil, err
	}
	tag := query["group_by"]
	selected, err := s.runReader().SelectRuns(r.Context(), r.reservation, names, tag)
	state := []any{field, tag}
	for _, run := range selected {
		state = append(state, run.Name, run.Version)
	}
	return state, func() (any, error) {
		return s.runReader().Compare(r.Context(), r.reservation, selected, field, tag)
	}, err
}

// extractRepeatedParam returns the values of a repeatable query parameter, and the request without it.
func extractRepeatedParam(r *request, name string) ([]string, *request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, r // parseQuery reports the error.
	}
	values, rest := query[name], &request{Request: r.Clone(r.Context()), reservation: r.reservation}
	query.Del(name)
	rest.URL.RawQuery = query.Encode()
	return values, rest
}
