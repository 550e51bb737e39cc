package handlers_test

import (
	"testing"

	"github.com/getkin/kin-openapi/openapi3filter"

	"github.com/genscore/genscore/internal/estimators/catalog"
)

func TestInspectDescribesOneInput(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	s.postForm("/v1/inspect", "@real", "size;color\n1,5;red\n;blue\n2;red\n").expectStatus(200,
		`"rows":3,"dims":2`, `"file_names":["file"]`, `{"name":"color","type":"categorical"}`,
		`"first_rows":[["1.5","red"],["","blue"],["2","red"]]`)
	s.postForm("/v1/inspect", "@real_labels", "cat\ndog\ncat\n").expectStatus(200, `["dog"]`)
	s.postForm("/v1/inspect", "@real", "1\n2\n", "@test", "1\n2\n").expectStatus(422, "exactly one")
}

func TestResultHTMLIsAnAttachmentWithEscapedData(t *testing.T) {
	openapi3filter.RegisterBodyDecoder("text/html", openapi3filter.PlainBodyDecoder)
	s := newTestServer(t, catalog.Registry())
	const table = "</script>,b\n1,x\n2,y\n3,x\n"
	id := s.postForm("/v1/score", "@real", table, "@generated", table, "metrics", "column_shapes").getID()
	s.sendRequest("GET", "/v1/results/"+id+"/preview", "").expectStatus(200, `"counts":[1,`)
	response := s.sendRequest("GET", "/v1/results/"+id+"/html", "").expectStatus(200, `"\u003c/script\u003e"`)
	if got := response.header.Get("Content-Disposition"); got != "attachment; filename=genscore-"+id[:8]+".html" {
		t.Errorf("Content-Disposition is %q", got)
	}
	s.sendRequest("GET", "/v1/results/none/html", "").expectStatus(404)
}

func TestRunFilterPagesOverMatches(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	for _, run := range []string{`"a","tags":{"lr":1e-3}`, `"b","tags":{"lr":0.0015}`, `"c","tags":{"lr":0.001}`} {
		s.sendRequest("POST", "/v1/score/monte_carlo", `{"values":[1,2],"step":1,"run":`+run+`}`).expectStatus(200)
	}
	first := s.sendRequest("GET", "/v1/runs?tag=lr%3D.001&limit=1", "").expectStatus(200, `"name":"c"`)
	s.sendRequest("GET", "/v1/runs?tag=lr%3D.001&limit=1&cursor="+first.get("next_cursor").(string), "").
		expectStatus(200, `"name":"a"`)
	s.sendRequest("GET", "/v1/runs?tag=lr", "").expectStatus(422, "NAME=VALUE")
	s.sendRequest("GET", "/v1/runs/a?checks=true", "").expectStatus(200, `"skipped_steps":[],"warnings":{}`)
}
