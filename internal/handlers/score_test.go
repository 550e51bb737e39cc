package handlers_test

import (
	"fmt"
	"strings"
	"testing"
)

const inputPair = `"real":[1,2],"generated":[4,5]`

func TestEquivalentRequestsHitCache(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	first := s.sendRequest("POST", "/v1/score/gap", `{`+inputPair+`}`, "Content-Type",
		"application/x-www-form-urlencoded").
		expectStatus(200).expectValue("cached", false).expectValue("metrics.gap.gap", 3.0).
		expectValue("metrics.gap.factor", 1.0).expectValue("inputs.real.rows", 2.0)
	id := s.sendRequest("PUT", "/v1/datasets/7", "[1,2]").expectStatus(200).
		expectValue("id", first.get("inputs.real.id")).getID()
	generated := encodeNPY(t, []float64{4}, []float64{5})
	for _, r := range []testResponse{
		s.sendRequest("POST", "/v1/score/gap", `{"factor":1.0,"generated":[[4],[5]],"real":"7","seed":3}`).
			expectValue("inputs.real.name", "7"),
		s.sendRequest("POST", "/v1/score", `{"real":"`+id+`","generated":[4,5],"metrics":["gap","gap"]}`),
		s.sendRequest("POST", "/v1/score", `{`+inputPair+`,"metrics":{"gap":{"factor":1}}}`).
			expectValue("id", first.getID()),
		s.postForm("/v1/score/gap", "@generated", generated, "real", "7").
			expectValue("inputs.generated.read.format", "npy"),
		s.postForm("/v1/score", "real", " [1, 2]", "generated", generated, "metrics", "gap"),
		s.postForm("/v1/score", "real", id, "generated", "[4,5]", "metrics", `{"gap":null}`),
	} {
		r.expectStatus(200).expectValue("cached", true).expectValue("metrics.gap.gap", 3.0).
			expectStatus(200, "first_value")
	}
	s.sendRequest("GET", "/v1/datasets", "").expectStatus(200, `"name":"7"`)
	s.sendRequest("GET", "/v1/datasets/"+first.get("inputs.generated.id").(string), "").expectStatus(404)
}

func TestSeveralMetricsShareOptionsAndWarnings(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	r := s.sendRequest("POST", "/v1/score", `{`+inputPair+`,"factor":2,"metrics":{"gap":{},"twin":{"factor":10}}}`).
		expectStatus(200).expectValue("metrics.gap.gap", 6.0).expectValue("metrics.twin.gap", 30.0)
	if n := strings.Count(r.body, "first_value"); n != 1 {
		t.Errorf("the warning comes %d times", n)
	}
	s.postForm("/v1/score", "real", "[1,2]", "generated", "[4,5]", "metrics", "twin, gap", "factor", "2").
		expectStatus(200).expectValue("cached", false).expectValue("metrics.twin.gap", 6.0)
}

func TestFormFieldsTakeTheirTypeFromTheField(t *testing.T) {
	newTestServer(t, newGapRegistry()).
		postForm("/v1/score/gap", "real", "[1]", "generated", "[2]", "label", "1e-3", "factor", "1e3", "offset", "5").
		expectStatus(200).expectValue("metrics.gap.label", "1e-3").expectValue("metrics.gap.gap", 1005.0)
}

func TestRefusalsNameTheirCause(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for _, c := range []struct {
		path, body string
		status     int
		word       string
	}{
		{path: "/v1/score/gip", body: `{}`, status: 404, word: "gap, twin"},
		{path: "/v1/score/gap", body: ``, status: 400, word: ""},
		{path: "/v1/score/gap", body: `{"real":[1,`, status: 400, word: ""},
		{path: "/v1/score/gap", body: `{"real":[1]}`, status: 422, word: "generated"},
		{path: "/v1/score/gap", body: `{"real":[1],"generated":"nowhere"}`, status: 404,
			word: "generated: there is no dataset"},
		{path: "/v1/score/gap", body: `{` + inputPair + `,"metrics":["gap"]}`, status: 422, word: "metrics"},
		{path: "/v1/score/gap", body: `{` + inputPair + `,"factor":"big"}`, status: 422, word: "factor"},
		{path: "/v1/score/gap?factor=2", body: `{` + inputPair + `}`, status: 422, word: "options go in the body"},
		{path: "/v1/score/gap?real.columns=a", body: `{` + inputPair + `}`, status: 422, word: "no such file"},
		{path: "/v1/score", body: `{` + inputPair + `,"metrics":[]}`, status: 422, word: "metrics"},
		{path: "/v1/score", body: `{` + inputPair + `,"metrics":7}`, status: 422, word: "metrics"},
		{path: "/v1/score", body: `{` + inputPair + `,"metrics":["gip"]}`, status: 404, word: "gip"},
		{path: "/v1/score", body: `{` + inputPair + `,"metrics":["gap"],"fuctor":1}`, status: 422, word: "fuctor"},
		{path: "/v1/score", body: `{` + inputPair + `,"metrics":{"gap":{"fuctor":1}}}`, status: 422, word: "fuctor"},
		{path: "/v1/score", body: `{` + inputPair + `,"metrics":{"gap":{"real":[3]}}}`, status: 422,
			word: "beside metrics"},
		{path: "/v1/nothing", body: ``, status: 404, word: "openapi.yaml"},
		{path: "/v1/datasets/a", body: ``, status: 405, word: "GET or PUT or DELETE"},
	} {
		r := s.sendRequest("POST", c.path, c.body).expectStatus(c.status, c.word)
		if got := r.header.Get("Content-Type"); got != "application/problem+json" {
			t.Errorf("%s: Content-Type %s", c.path, got)
		}
	}
}

func TestBadFormsAreRefused(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	s.postForm("/v1/score/gap", "real", "[1]", "real", "[2]").expectStatus(422, "twice")
	s.postForm("/v1/score/gap", "real", "[1]", "generated", "./epoch.npy").expectStatus(404, "@FILE")
	s.postForm("/v1/score/gap", "real", "[1]", "@genrated", strings.Repeat("x", 2<<20)).expectStatus(422, "genrated")
	s.postForm("/v1/score/gap", "real", "[1]", "@generated", "[1,null]").expectStatus(422, "generated")
	body, contentType := encodeForm(t, "real", "[1]", "@generated", encodeNPY(t, []float64{1}))
	s.sendRequest("POST", "/v1/score/gap", body, "Content-Type", "multipart/form-data").expectStatus(400, "boundary")
	for _, missing := range []int{10, 70, 100} {
		s.sendRequest("POST", "/v1/score/gap", body[:len(body)-missing], "Content-Type", contentType).
			expectStatus(400, "cut short")
	}
}

func TestPanicFailsOnlyOneRequest(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	r := s.sendRequest("POST", "/v1/score/gap", `{`+inputPair+`,"panic":true}`, "X-Request-Id", "mine-1").
		expectStatus(500).expectValue("request_id", "mine-1")
	if strings.Contains(r.body, "planted") {
		t.Errorf("the response shows the panic: %s", r.body)
	}
	s.sendRequest("POST", "/v1/score/gap", `{`+inputPair+`}`).expectStatus(200)
}

func TestResultsAreListedFetchedAndDeleted(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	var scored []testResponse
	for factor := range 3 {
		body := fmt.Sprintf(`{%s,"factor":%d}`, inputPair, factor)
		scored = append(scored, s.sendRequest("POST", "/v1/score/gap", body).expectStatus(200))
		s.sendRequest("POST", "/v1/score/gap", body).expectValue("id", scored[factor].getID())
	}
	if got := s.sendRequest("GET", "/v1/results/"+scored[0].getID(), "").expectStatus(200); got.body != scored[0].body {
		t.Errorf("stored %s, sent %s", got.body, scored[0].body)
	}
	page := s.sendRequest("GET", "/v1/results?limit=2", "").
		expectStatus(200, scored[2].getID(), scored[1].getID(), `"metric_names":["gap"]`)
	last := s.sendRequest("GET", "/v1/results?cursor="+page.get("next_cursor").(string), "").
		expectStatus(200, scored[0].getID()).expectValue("next_cursor", nil)
	if n := len(last.get("results").([]any)); n != 1 {
		t.Errorf("the last page has %d results", n)
	}
	for _, query := range []string{"limit=0", "limit=x", "cursor=x", "page=2"} {
		s.sendRequest("GET", "/v1/results?"+query, "").expectStatus(422, query[:4])
	}
	s.sendRequest("DELETE", "/v1/results/"+scored[1].getID(), "").expectStatus(204)
	s.sendRequest("DELETE", "/v1/results/"+scored[1].getID(), "").expectStatus(404)
	s.sendRequest("GET", "/v1/results/"+scored[1].getID(), "").expectStatus(404)
}

func TestPrometheusLabelsUseRoutePatterns(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for range 2 {
		s.sendRequest("POST", "/v1/score/gap", `{`+inputPair+`}`)
	}
	s.sendRequest("GET", "/v1/results/private", "")
	s.sendRequest("GET", "/private", "")
	s.sendRequest("PRIVATE", "/healthz", "")
	r := s.sendRequest("GET", "/metrics", "").expectStatus(200,
		`genscore_http_request_duration_seconds_count{code="200",method="POST",route="/v1/score/{metric}"} 2`,
		`genscore_http_request_duration_seconds_count{code="404",method="GET",route="unmatched"} 1`,
		`genscore_estimator_duration_seconds_bucket{metric="gap",le="600"} 1`,
		`genscore_cache_requests_total{outcome="hit"} 1`, `genscore_cache_requests_total{outcome="miss"} 1`,
		"genscore_http_requests_in_flight", "genscore_build_info", "go_goroutines")
	if strings.Contains(strings.ToLower(r.body), "private") {
		t.Error("a label holds a part of a request")
	}
}
