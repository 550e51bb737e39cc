package handlers

import (
	"cmp"
	"io"
	"net/http"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/store"
)

func (s *server) putDataset(w http.ResponseWriter, r *request) error {
	name, precondition := getPathValue(r, "name"), parsePrecondition(r)
	if r.Header.Values("Content-Range") != nil {
		return problem.New(problem.Unreadable, "Content-Range",
			"partial uploads are not supported; send the whole file without this header")
	}
	params, err := parseKnownQuery(r, formats.ParamNames...)
	if err = cmp.Or(scoring.ValidateName(name), err); err != nil {
		return err
	}
	// This avoids a useless upload. The write checks again, atomically.
	if err := s.Scoring.Store.CheckPrecondition(r.Context(), name, precondition); err != nil {
		return err
	}
	upload, err := s.readDataset(r, params)
	if err != nil {
		return err
	}
	dataset, err := s.Scoring.PutDataset(r.Context(), r.reservation, name, upload.Data, precondition)
	if err != nil {
		return err
	}
	w.Header().Set("ETag", computeETag(dataset))
	return writeJSON(w, http.StatusOK, struct {
		store.Dataset
		Read *formats.Reading `json:"read"`
	}{Dataset: dataset, Read: upload.Read})
}

// readDataset takes the body as a file, or joins the files of a form's only field.
func (s *server) readDataset(r *request, params map[string]string) (engine.Input, error) {
	reader := s.newUploadReader(r, params)
	if !isForm(r) {
		return reader.ReadFile(r.Context(), "", 0, r.Body)
	}
	errNotOneField := problem.New(problem.Invalid, "",
		"a dataset is one array; send it as the body, or as the only field of a form, repeated for several files")
	var files []engine.Input
	var fieldName string
	err := getForm(r).ForEachPart(func(name, _ string, content io.Reader) error {
		if files != nil && name != fieldName {
			return errNotOneField
		}
		fieldName = name
		file, err := reader.ReadFile(r.Context(), "", len(files), content)
		files = append(files, file)
		return err
	})
	if err != nil {
		return engine.Input{}, err
	}
	if files == nil {
		return engine.Input{}, errNotOneField
	}
	return reader.JoinFiles(r.Context(), "", files)
}

// getDataset describes an id by the first of its names, and lists them all.
func (s *server) getDataset(r *request) (any, error) {
	found, err := s.Scoring.Store.FindDatasets(r.Context(), getPathValue(r, "name"))
	if err != nil {
		return nil, err
	}
	response := struct {
		store.Dataset
		Names []string `json:"names,omitempty"`
	}{Dataset: found[0]}
	if byID := getPathValue(r, "name") == response.ID; byID {
		for _, dataset := range found {
			response.Names = append(response.Names, dataset.Name)
		}
	}
	return response, nil
}

func (s *server) deleteDataset(r *request) (any, error) {
	return nil, s.Scoring.DeleteDataset(r.Context(), getPathValue(r, "name"), parsePrecondition(r))
}
