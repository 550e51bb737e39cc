package handlers_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/handlers"
)

// scoreJSON posts members and requires status.
func (s testServer) scoreJSON(path string, status int, members map[string]any) gjson.Result {
	s.t.Helper()
	body, err := json.Marshal(members)
	requireNoError(s.t, err)
	r := s.sendRequest(http.MethodPost, path, string(body))
	if r.status != status {
		s.t.Fatalf("%s: status %d, expected %d: %.400s", path, r.status, status, r.body)
	}
	return gjson.Parse(r.body)
}

func TestBaselineIsCachedAndStored(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	training, err := json.Marshal(et.DrawGaussian(1, 600, 4, 0))
	requireNoError(t, err)
	s.sendRequest(http.MethodPut, "/v1/datasets/train", string(training))
	request := map[string]any{
		"real": "train", "generated": et.DrawGaussian(2, 400, 4, 2), "baseline": true, "per_sample": true,
	}
	first := s.scoreJSON("/v1/score", http.StatusOK, request)
	if first.Get("baseline.@keys").Raw != first.Get("metrics.@keys").Raw ||
		first.Get("matched.@keys").Raw != first.Get("metrics.@keys").Raw ||
		first.Get("baseline_sizes.frechet").Raw != `{"source":"real","real":300,"generated":300}` ||
		first.Get("diagnosis.0.code").Str != "low_fidelity" || first.Get("baseline.memorization.suspects").Exists() {
		t.Errorf("got %s", first.Get("{baseline,matched,baseline_sizes,diagnosis}"))
	}
	const lasting = "{id,metrics,baseline,matched,baseline_sizes,diagnosis,warnings}"
	again, stored := s.scoreJSON("/v1/score", http.StatusOK, request),
		gjson.Parse(s.sendRequest(http.MethodGet, "/v1/results/"+first.Get("id").Str, "").body)
	if expected := first.Get(lasting).Raw; !again.Get("cached").Bool() || again.Get(lasting).Raw != expected ||
		stored.Get(lasting).Raw != expected {
		t.Error("the repeat was computed, or it or the stored result differs")
	}
	s.sendRequest(http.MethodGet, "/v1/results", "")

	// Another model computes only its own two scores.
	computed := func() string {
		_, rest, _ := strings.Cut(s.sendRequest(http.MethodGet, "/metrics", "").body, `_count{metric="frechet"} `)
		count, _, _ := strings.Cut(rest, "\n")
		return count
	}
	before := computed()
	request["generated"] = et.DrawGaussian(3, 400, 4, 0)
	if other := s.scoreJSON("/v1/score", http.StatusOK, request); before != "3" || computed() != "5" ||
		other.Get("diagnosis").Raw != "[]" {
		t.Errorf("frechet was computed %s times, then %s; diagnosis %s", before, computed(), other.Get("diagnosis"))
	}
}

func TestBaselineOfOneMetric(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	request := map[string]any{"real": et.DrawGaussian(1, 300, 2, 0), "generated": et.DrawGaussian(1, 250, 2, 0),
		"test": et.DrawGaussian(3, 250, 2, 0)}
	s.scoreJSON("/v1/score/frechet", http.StatusUnprocessableEntity, request)
	request["baseline"] = true
	r := s.scoreJSON("/v1/score/frechet", http.StatusOK, request)
	direct := s.scoreJSON("/v1/score/frechet", http.StatusOK,
		map[string]any{"real": request["real"], "generated": request["test"]})
	if r.Get("baseline").Raw != direct.Get("metrics").Raw || !direct.Get("cached").Bool() ||
		r.Get("matched").Raw != r.Get("metrics").Raw ||
		r.Get("diagnosis.#.code").Raw != `["memorization"]` {
		t.Errorf("got %s", r)
	}
	request["test"] = et.DrawGaussian(3, 250, 3, 0)
	s.scoreJSON("/v1/score/frechet", http.StatusUnprocessableEntity, request)
	request["baseline"] = "maybe"
	if r := s.scoreJSON("/v1/score/frechet", http.StatusUnprocessableEntity, request); r.Get("field").
		Str != "baseline" {
		t.Errorf("got %s", r)
	}
}

func TestReportOmitsUndefinedMetrics(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	flat := et.DrawGaussian(2, 50, 2, 0)
	for _, row := range flat {
		row[1] = 0
	}
	r := s.scoreJSON("/v1/score", http.StatusOK,
		map[string]any{"real": et.DrawGaussian(1, 50, 2, 0), "generated": flat, "scaling": "whiten", "baseline": true})
	if r.Get("metrics.log_likelihood").Exists() || !r.Get("baseline.frechet").Exists() ||
		!r.Get(`warnings.#(code=="metric_left_out")`).Exists() {
		t.Errorf("got %s", r)
	}
	s.scoreJSON("/v1/score", http.StatusUnprocessableEntity,
		map[string]any{"real": flat, "generated": et.DrawGaussian(1, 50, 2, 0), "scaling": "whiten"})

	moments := map[string]any{"mu": []int{0}, "sigma": [][]int{{1}}}
	for _, reference := range []any{[]int{0, 1, 3}, []int{1, 1, 1}, moments} {
		r := s.scoreJSON("/v1/score", http.StatusOK,
			map[string]any{"real": reference, "generated": []int{1, 2}, "baseline": true})
		if r.Get("diagnosis").Raw != "[]" || !r.Get(`warnings.#(code=="no_baseline")`).Exists() ||
			!r.Get(`warnings.#(code=="no_diagnosis")`).Exists() {
			t.Errorf("got %s", r)
		}
	}
}

func TestPerClassFollowsTheSpec(t *testing.T) {
	labels := make([][]float64, 60)
	for i := range labels {
		labels[i] = []float64{float64(i % 2)}
	}
	r := newTestServer(t, catalog.Registry()).scoreJSON("/v1/score", http.StatusOK, map[string]any{
		"real": et.DrawGaussian(1, 60, 2, 0), "generated": et.DrawGaussian(2, 60, 2, 0), "real_labels": labels,
		"generated_labels": labels, "baseline": true,
	})
	for metric, fields := range r.Get("metrics").ForEach {
		if fields.Get("per_class.1.real_rows").Int() != 30 {
			t.Errorf("%s: %s", metric, fields)
		}
	}
}

func TestJobRecordsBaselineInRun(t *testing.T) {
	s := newTestServer(t, catalog.Registry(), func(c *handlers.Config) {
		c.Jobs = newQueue(c.Scoring, 1)
		stop := c.Jobs.Start(t.Context())
		t.Cleanup(stop)
	})
	fields := []string{
		"@real", "0.5\n1\n3\n7\n8\n9\n", "@generated", "2\n4\n5\n6\n", "@test", "1.5\n2.5\n4.5\n", "@real_labels",
		"class\n0\n0\n0\n1\n1\n1\n",
		"generated_labels", "[0.0, 0.0, 1.0, 1.0]", "metrics", "frechet", "baseline", "true", "seed", "3", "run", "vae",
		"step", "1",
	}
	job := s.waitForJob(s.postForm("/v1/jobs", fields...).expectStatus(202).getID(), "done").
		expectValue("result.baseline_sizes.frechet.source", "test")
	direct := s.postForm("/v1/score", fields...).expectStatus(200).expectValue("id", job.get("result_id")).
		expectValue("cached", true).expectValue("metrics.frechet.per_class.1.real_rows", 3.0)
	s.sendRequest("GET", "/v1/runs/vae", "").
		expectColumn("points", "baseline.frechet.distance", direct.get("baseline.frechet.distance")).
		expectColumn("points", "matched.frechet.distance", direct.get("matched.frechet.distance"))
}
