package handlers_test

import (
	"reflect"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
)

func TestPreviewIsStoredAndOutlivesCache(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	const inputs = `"real": [[0,1,2],[1,0,2],[3,1,0],[7,2,1]], "generated": [[1,1,1],[90,0,0]], "bandwidth": 1`
	first := s.sendRequest("POST", "/v1/score/outliers", `{`+inputs+`}`).expectStatus(200)
	preview := s.sendRequest("GET", "/v1/results/"+first.getID()+"/preview", "").
		expectStatus(200, `"principal axis 2"`, `"below":1`).
		expectValue("histograms.outliers.threshold", first.get("metrics.outliers.threshold"))

	// Stored under a name, the same samples produce a new result from the existing cache entry.
	s.sendRequest("PUT", "/v1/datasets/train", `[[0,1,2],[1,0,2],[3,1,0],[7,2,1]]`).expectStatus(200)
	hit := s.sendRequest("POST", "/v1/score/outliers",
		`{"real": "train", "generated": [[1,1,1],[90,0,0]], "bandwidth": 1}`).expectStatus(200).
		expectValue("cached", true)
	if hit.getID() == first.getID() {
		t.Fatal("the result is not new")
	}
	s.sendRequest("DELETE", "/v1/results/"+first.getID(), "").expectStatus(204)
	s.sendRequest("GET", "/v1/results/"+first.getID()+"/preview", "").expectStatus(404)
	if again := s.sendRequest("GET", "/v1/results/"+hit.getID()+"/preview", "").
		expectStatus(200); again.body != preview.body {
		t.Errorf("after a cache hit the preview is %s, expected %s", again.body, preview.body)
	}
}

func TestPreviewHasNoScatterWithoutTwoSetsOfSamples(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	result := s.sendRequest("POST", "/v1/score/frechet",
		`{"real": {"mu": [0], "sigma": [[1]]}, "generated": [1, 2, 4]}`).expectStatus(200)
	if got := s.sendRequest("GET", "/v1/results/"+result.getID()+"/preview", "").
		expectStatus(200); got.get("scatter") != nil {
		t.Errorf("statistics were drawn as samples: %s", got.body)
	}
}

func TestPreviewMatchesColumnsByName(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	result := s.postForm("/v1/score/frechet", "@real", "a,b\n1,50\n2,70\n4,60\n", "@generated",
		"b,a\n50,1\n70,2\n60,4\n").expectStatus(200)
	got := s.sendRequest("GET", "/v1/results/"+result.getID()+"/preview", "").expectStatus(200, `"name":"b"`)
	if !reflect.DeepEqual(got.get("scatter.real"), got.get("scatter.generated")) {
		t.Errorf("equal samples lie apart: %s", got.body)
	}
}
