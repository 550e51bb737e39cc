package handlers_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/handlers"
)

func TestTextLabelsMatchByTextWhenAClassIsAbsent(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	score := func(realLabels, generatedLabels any) string {
		return s.scoreJSON("/v1/score/frechet", http.StatusOK, map[string]any{
			"real": et.DrawGaussian(1, 60, 2, 0), "generated": et.DrawGaussian(2, 60, 2, 0),
			"real_labels": realLabels, "generated_labels": generatedLabels,
		}).Get("metrics.frechet.per_class").Raw
	}
	numeric := score(slices.Repeat([]int{0, 1, 2}, 20), slices.Repeat([]int{2, 1}, 30))
	// Both pairs have the same codes, so a cache key without the texts would return the first pair's names.
	for _, names := range [][]string{{"ant", "bee", "cat"}, {"a.b", "c<d", "é"}, {"0", "1", "2"}} {
		var actual, expected map[string]map[string]any
		text := score(slices.Repeat(names, 20), slices.Repeat([]string{names[2], names[1]}, 30))
		requireNoError(t, json.Unmarshal([]byte(text), &actual))
		requireNoError(t, json.Unmarshal([]byte(numeric), &expected))
		if len(actual) != 2 || actual[names[1]]["distance"] != expected["1"]["distance"] ||
			actual[names[2]]["distance"] != expected["2"]["distance"] {
			t.Errorf("%q: got %s, expected the scores of %s", names, text, numeric)
		}
	}
	if mixed := score(slices.Repeat([]int{0, 1, 2}, 20), slices.Repeat([]string{"2", "1"}, 30)); mixed != numeric {
		t.Errorf("numbers against text: got %s, expected %s", mixed, numeric)
	}
}

func TestOnlyLabelsMayBeText(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	text, latents := slices.Repeat([]string{"dog", "cat"}, 10), et.DrawGaussian(1, 20, 1, 0)
	refusal := s.scoreJSON("/v1/score/frechet", http.StatusUnprocessableEntity,
		map[string]any{"real": latents, "generated": text})
	if refusal.Get("field").Str != "generated" || !strings.Contains(refusal.Get("detail").Str, `"cat"`) {
		t.Errorf("got %s", refusal)
	}
	s.scoreJSON("/v1/score/probe", http.StatusUnprocessableEntity, map[string]any{"latents": latents, "targets": text})
	probe := func(labels any) string {
		return s.scoreJSON("/v1/score/probe", http.StatusOK, map[string]any{"latents": latents, "labels": labels}).
			Get("metrics").Raw
	}
	if actual, expected := probe(text), probe(slices.Repeat([]int{1, 0}, 10)); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestTextLabelsInDatasetsAndJobs(t *testing.T) {
	s := newTestServer(t, catalog.Registry(), func(c *handlers.Config) {
		c.Jobs = newQueue(c.Scoring, 1)
		stop := c.Jobs.Start(t.Context())
		t.Cleanup(stop)
	})
	s.sendRequest(http.MethodPut, "/v1/datasets/species", "species\ncat\ncat\ncat\n9\n9\ncat\n").expectStatus(200).
		expectValue("rows", 6.0)
	job := s.postForm("/v1/jobs", "metrics", "frechet", "@real", "0.5\n1\n3\n7\n8\n9\n", "real_labels", "species",
		"@generated", "2\n4\n5\n6\n1\n", "@generated_labels", "9\n9\n9\ncat\ncat\n").expectStatus(202)
	s.waitForJob(job.getID(), "done").expectValue("result.metrics.frechet.per_class.cat.real_rows", 4.0).
		expectValue("result.metrics.frechet.per_class.9.generated_rows", 3.0)
}

func TestRunPointsKeepPerClassScores(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	labels := []string{"St. Bernard", "St. Bernard", "cat", "cat"}
	// Each class is shifted as a whole, so its Fréchet distance is the squared shift.
	for step, generated := range [][]float64{{1, 2, 13, 14}, {2, 3, 12, 13}} {
		s.scoreJSON("/v1/score/frechet", http.StatusOK, map[string]any{
			"real": []float64{0, 1, 10, 11}, "generated": generated, "real_labels": labels, "generated_labels": labels,
			"run": "a", "step": step,
		})
	}
	const cat, dog = "frechet.per_class.cat.distance", "frechet.per_class.St.+Bernard.distance"
	s.sendRequest("GET", "/v1/runs/a", "").expectStatus(200).expectColumn("points", "metrics."+cat, 9.0, 4.0)
	s.sendRequest("GET", "/v1/runs/a/best?field="+cat, "").expectStatus(200).expectValue("step", 1.0).
		expectValue("value", 4.0)
	s.sendRequest("GET", "/v1/runs/a/best?field="+dog, "").expectStatus(200).expectValue("step", 0.0).
		expectValue("value", 1.0)
	s.sendRequest("GET", "/v1/compare?run=a&field="+cat, "").expectStatus(200).expectColumn("runs", "best.value", 4.0)
	s.sendRequest("GET", "/v1/runs/a?fields="+cat, "").
		expectStatus(200, `"metrics":{"frechet":{"per_class":{"cat":{"distance":9}}}}`)
	s.sendRequest("GET", "/v1/runs/a?format=csv&fields="+cat, "").
		expectStatus(200, "step,time,"+cat+",run\n", ",9,a\n", ",4,a\n")
	s.sendRequest("GET", "/v1/runs/a/best?field=frechet.per_class.cat", "").
		expectStatus(422, "frechet.per_class.CLASS.FIELD")
}
