package handlers

import (
	"fmt"
	"mime"
	"net/http"

	"github.com/genscore/genscore/internal/web"
)

func (s *server) getResult(r *request) (any, error) {
	return s.Scoring.GetResult(r.Context(), r.reservation, getPathValue(r, "id"))
}

func (s *server) getPreview(r *request) (any, error) {
	return s.Scoring.Store.GetPreview(r.Context(), getPathValue(r, "id"))
}

func (s *server) deleteResult(r *request) (any, error) {
	return nil, s.Scoring.Store.DeleteResult(r.Context(), getPathValue(r, "id"))
}

func (s *server) getResultHTML(w http.ResponseWriter, r *request) error {
	id := getPathValue(r, "id")
	result, err := s.Scoring.GetResult(r.Context(), r.reservation, id)
	if err != nil {
		return err
	}
	preview, err := s.Scoring.Store.GetPreview(r.Context(), id)
	if err != nil {
		return err
	}
	// As an attachment, the file never runs in the server's origin, whose storage holds the token.
	parameters := map[string]string{"filename": fmt.Sprintf("genscore-%.8s.html", result.ID)}
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", parameters))
	report := web.Report{Result: result, Preview: preview, Estimators: s.Scoring.Engine.Registry.All()}
	return s.streamResponse(w, r, "text/html; charset=utf-8", report.WriteHTML)
}
