package handlers_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/density"
)

func TestSampleFormatsReturnEqualRows(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	s.sendRequest("POST", "/v1/sample", density.Sampler().Example).expectStatus(http.StatusOK).
		expectValue("fitted.model", "gaussian_mixture")
	const rows = `[[0, 1], [2, 3], [4, 4], [5, 9]]`
	s.sendRequest("PUT", "/v1/datasets/train", rows).expectStatus(http.StatusOK)
	inline := s.sendRequest("POST", "/v1/sample", `{"real": `+rows+`, "count": 7, "seed": 3}`).
		expectStatus(http.StatusOK).expectValue("rows", 7.0).expectValue("fitted.model", "kde")
	drawn, err := json.Marshal(inline.get("samples"))
	requireNoError(t, err)
	for _, file := range []string{
		string(drawn),
		s.postForm("/v1/sample", "@real", rows, "count", "7", "seed", "3", "format", "npy").
			expectStatus(http.StatusOK, "NUMPY").body,
		s.sendRequest("POST", "/v1/sample", `{"real": "train", "count": 7, "seed": 3}`, "Accept",
			"application/octet-stream").expectStatus(http.StatusOK, "NUMPY").body,
	} {
		s.sendRequest("PUT", "/v1/datasets/copy", file).expectStatus(http.StatusOK).expectValue("id", inline.getID())
	}
	s.postForm("/v1/sample", "real", "train", "count", "7", "seed", "3", "dataset", "7").expectStatus(http.StatusOK).
		expectValue("dataset", "7").expectValue("samples", nil)
	s.sendRequest("GET", "/v1/datasets/7", "").expectStatus(http.StatusOK).expectValue("id", inline.getID())
	if s.sendRequest("POST", "/v1/sample", `{"real": "train", "count": 7}`).expectStatus(http.StatusOK).
		getID() == inline.getID() {
		t.Error("another seed drew the same rows")
	}
}

func TestDrawnSequencesCanBeScored(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	const cycle = `"transitions": [[0, 1], [1, 0]]`
	s.sendRequest("POST", "/v1/sample", `{`+cycle+`, "length": 9, "count": 20, "dataset": "walks"}`).
		expectStatus(http.StatusOK).expectValue("dims", 9.0)
	s.sendRequest("POST", "/v1/score/log_likelihood", `{`+cycle+`, "test": "walks"}`).expectStatus(http.StatusOK).
		expectValue("metrics.log_likelihood.stderr", 0.0)
}

func TestSampleRefusals(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	for body, field := range map[string]string{
		`{}`:                                    "real",
		`{"real": [1, 2], "count": 0}`:          "count",
		`{"real": [1, 2], "generated": [1]}`:    "generated",
		`{"real": [1, 2], "format": "csv"}`:     "format",
		`{"real": [1, 2], "dataset": "a/b"}`:    "dataset",
		`{"real": [1, 2], "dataset": 4}`:        "dataset",
		`{"real": [1, 2], "components": 3}`:     "components",
		`{"real": [1, 1]}`:                      "bandwidth",
		`{"transitions": [[1]]}`:                "length",
		`{"transitions": [[0.5]], "length": 2}`: "transitions",
	} {
		s.sendRequest("POST", "/v1/sample", body).expectStatus(http.StatusUnprocessableEntity).
			expectValue("field", field)
	}
	s.sendRequest("POST", "/v1/sample", `{"real": "nothing"}`).expectStatus(http.StatusNotFound)
	s.sendRequest("POST", "/v1/sample", `{"transitions": [[1]], "length": 1e6, "count": 1e6}`).
		expectStatus(http.StatusRequestEntityTooLarge).expectValue("field", "count")
}
