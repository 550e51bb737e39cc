package handlers

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/scoring"
)

const npyContentType = "application/octet-stream"

// sampleResponse is the body of POST /v1/sample.
type sampleResponse struct {
	*engine.Draw
	// Dataset is the name that the rows were stored under, if any.
	Dataset    string    `json:"dataset,omitempty"`
	SampleRows *rowArray `json:"samples,omitzero"`
	format     string
}

// sample streams its response, since the rows can be far larger than the request.
func (s *server) sample(w http.ResponseWriter, r *request) error {
	response, err := s.drawSample(r)
	if err != nil {
		return err
	}
	if response.format == "npy" {
		w.Header().Set("Content-Disposition", `attachment; filename="samples.npy"`)
		for _, warning := range response.Warnings {
			w.Header().Add("X-Genscore-Warning", warning.Code)
		}
		return s.streamResponse(w, r, npyContentType, func(out io.Writer) error {
			return formats.WriteNPY(out, response.Samples)
		})
	}
	if response.format == "json" || response.Dataset == "" {
		response.SampleRows = &rowArray{matrix: response.Samples}
	}
	return s.streamJSON(w, r, response)
}

func (s *server) drawSample(r *request) (response sampleResponse, err error) {
	body, err := s.readScoreBody(r, "")
	if err != nil {
		return response, err
	}
	if response.format, _, err = extractString(body.Members, "format"); err != nil {
		return response, err
	}
	accept := r.Header.Get("Accept")
	if response.format == "" &&
		(strings.HasPrefix(accept, npyContentType) || strings.HasPrefix(accept, "application/x-npy")) {
		response.format = "npy"
	}
	if response.format != "" && response.format != "json" && response.format != "npy" {
		return response, problem.New(problem.Invalid, "format", "got %.60q; send json or npy", response.format)
	}
	var shouldStore bool
	if response.Dataset, shouldStore, err = extractString(body.Members, "dataset"); err != nil {
		return response, err
	}
	if shouldStore {
		if err := scoring.ValidateName(response.Dataset); err != nil {
			return response, problem.New(problem.Invalid, "dataset", "%s", strings.TrimPrefix(err.Error(), "name: "))
		}
	}
	if response.Draw, err = s.Scoring.Sample(r.Context(), r.reservation, body.Members, body.Inputs); err == nil &&
		shouldStore {
		_, err = s.Scoring.PutDataset(r.Context(), r.reservation, response.Dataset, response.Samples, nil)
	}
	return response, err
}

// extractString removes a string member and reports whether it was present.
func extractString(members engine.Options, name string) (text string, sent bool, err error) {
	value, sent := members[name]
	delete(members, name)
	if !value.IsJSON {
		return value.Text, sent, nil
	}
	if json.Unmarshal([]byte(value.Text), &text) != nil {
		return "", false, problem.New(problem.Invalid, name, "got %.60s; send a string", value.Text)
	}
	return text, value.Text != "null", nil
}

// rowArray encodes a matrix as an array of rows, one row at a time.
type rowArray struct{ matrix *dataset.Matrix }

// MarshalJSONTo implements json.MarshalerTo.
func (a *rowArray) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	row := make([]float64, a.matrix.Dims())
	for i := range a.matrix.Rows() {
		// Samples are finite, so they can bypass the slower marshaler for non-finite values.
		if err := json.MarshalEncode(encoder, a.matrix.CopyRow(row, i), json.WithMarshalers(nil)); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}
