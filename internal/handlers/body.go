package handlers

import (
	"maps"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/upload"
)

// readScoreBody reads a JSON body or a form, for one metric or, if that is empty, for any.
func (s *server) readScoreBody(r *request, metric string) (upload.Body, error) {
	params, err := readFileParams(r)
	if err != nil {
		return upload.Body{}, err
	}
	isInput := func(name string) bool { return s.Scoring.IsInput(metric, name) }
	if isForm(r) {
		return s.newUploadReader(r, params).ReadForm(r.Context(), getForm(r), isInput, scoring.IsPossibleName)
	}
	body, err := s.readJSON(r, isInput)
	if err != nil {
		return upload.Body{}, err
	}
	return body, params.CheckUsed(body.Inputs)
}

func isForm(r *request) bool {
	return strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/")
}

func getForm(r *request) upload.Form {
	return upload.Form{Body: r.Body, ContentType: r.Header.Get("Content-Type"), ContentLength: r.ContentLength}
}

func (s *server) newUploadReader(r *request, params upload.Params) upload.Reader {
	return upload.Reader{
		Registry: s.Scoring.Engine.Registry, Limits: s.Limits, Params: params,
		Memory: r.reservation, Drafts: r.drafts, OnReference: r.onReference,
	}
}

// readJSON ignores the content type, since curl -d claims to send a form.
func (s *server) readJSON(r *request, isInput func(string) bool) (upload.Body, error) {
	releaseBuffers := r.beginReading()
	parsed, err := formats.ReadRequest(r.Context(), r.Body, isInput, s.buildFormatOptions(r, nil))
	if err != nil {
		return upload.Body{}, err
	}
	body := upload.Body{Members: engine.WrapJSONOptions(parsed.Members), Inputs: map[string]engine.Input{}}
	for name, data := range parsed.Arrays {
		body.Inputs[name] = engine.Input{Data: data, Read: parsed.Readings[name]}
	}
	for name, data := range parsed.Tables {
		body.Inputs[name] = engine.Input{Data: data, Read: parsed.Readings[name]}
	}
	releaseBuffers(body.Inputs)
	return body, upload.Drain(r.Body)
}

// readFileParams reads them from the query, because a form field could follow its file.
func readFileParams(r *request) (upload.Params, error) {
	query, err := parseQuery(r)
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if !upload.IsParamKey(key) {
			return nil, problem.New(problem.Invalid, key, "is not a query parameter of this route; options go in the "+
				"body, and the query says how to read files: %s", strings.Join(formats.ParamNames, ", "))
		}
	}
	return query, err
}
