package handlers_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"mime"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/service/runs"
)

// logGap records a gap of that size in a run. extraMembers are added to the body.
func (s testServer) logGap(run string, step int, gap float64, extraMembers ...string) testResponse {
	s.t.Helper()
	name, err := json.Marshal(run)
	requireNoError(s.t, err)
	members := append([]string{fmt.Sprintf(`"real":[0],"generated":[%v],"run":%s,"step":%d`, gap, name, step)},
		extraMembers...)
	return s.sendRequest("POST", "/v1/score/gap", "{"+strings.Join(members, ",")+"}").expectStatus(200)
}

// getColumn returns the member at a dotted path of each item of a list.
func (r testResponse) getColumn(list, path string) []any {
	r.t.Helper()
	values := []any{}
	for _, item := range r.get(list).([]any) {
		text, err := json.Marshal(item)
		requireNoError(r.t, err)
		values = append(values, testResponse{t: r.t, body: string(text)}.get(path))
	}
	return values
}

func (r testResponse) expectColumn(list, path string, expected ...any) testResponse {
	r.t.Helper()
	if got := r.getColumn(list, path); len(got)+len(expected) > 0 && !reflect.DeepEqual(got, expected) {
		r.t.Errorf("%s of %s = %v, expected %v", path, list, got, expected)
	}
	return r
}

func TestScoringAStepAgainReplacesOnlyItsMetrics(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	s.logGap("a", 10, 1)
	both := s.sendRequest("POST", "/v1/score", `{"real":[0],"generated":[7],"offset":[-2],"metrics":["gap","twin"],
		"run":"a","step":2.0,
		"tags":{"seed":1,"note":"old"},"logged":{"loss":3,"seconds":9}}`).expectStatus(200).getID()
	again := s.logGap("a", 2, 7, `"tags":{"note":null,"rate":1e-3}`, `"logged":{"loss":2}`).getID()
	s.logGap("a", 2, 7).expectValue("cached", true)

	run := s.sendRequest("GET", "/v1/runs/a", "").expectStatus(200, `"tags":{"rate":1e-3,"seed":1}`).
		expectValue("steps", 2.0).expectValue("last_step", 10.0)
	run.expectColumn("points", "step", 2.0, 10.0).expectColumn("points", "metrics.gap.gap", 7.0, 1.0).
		expectColumn("points", "metrics.twin.gap", 5.0, nil)
	run.expectColumn("points", "logged", map[string]any{"loss": 2.0, "seconds": 9.0}, map[string]any{})
	if ids := run.getColumn("points", "result_ids")[0]; !reflect.DeepEqual(ids, []any{both, again}) {
		t.Errorf("result_ids = %v, expected %s and %s", ids, both, again)
	}

	s.logGap("b", 0, 7).expectValue("cached", true).expectValue("id", again)
	s.sendRequest("GET", "/v1/runs", "").expectStatus(200).expectColumn("runs", "name", "b", "a").
		expectColumn("runs", "latest.metrics.gap.gap", 7.0, 1.0)
	cursor := s.sendRequest("GET", "/v1/runs?limit=1", "").expectColumn("runs", "name", "b").get("next_cursor").(string)
	s.sendRequest("GET", "/v1/runs?limit=1&cursor="+cursor, "").expectColumn("runs", "name", "a").
		expectValue("next_cursor", nil)

	for _, name := range []string{"a", "b"} {
		s.sendRequest("DELETE", "/v1/results/"+again, "").expectStatus(409, "delete the run")
		s.sendRequest("DELETE", "/v1/runs/"+name, "").expectStatus(204)
		s.sendRequest("GET", "/v1/runs/"+name, "").expectStatus(404)
		s.sendRequest("DELETE", "/v1/runs/"+name, "").expectStatus(404)
	}
	s.sendRequest("DELETE", "/v1/results/"+again, "").expectStatus(204)
}

func TestConcurrentRunWritesAreNotLost(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			for step := range 5 {
				s.logGap("shared", step, 1, fmt.Sprintf(`"logged":{"w%d":1},"tags":{"w%[1]d":1}`, writer))
			}
		})
	}
	writers.Wait()
	run := s.sendRequest("GET", "/v1/runs/shared", "").expectStatus(200).expectValue("steps", 5.0)
	for _, members := range append(run.getColumn("points", "logged"), run.get("tags")) {
		if len(members.(map[string]any)) != 8 {
			t.Errorf("8 writers left %v", members)
		}
	}
}

func TestInvalidRunStepsAreRejected(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for members, field := range map[string]string{
		`"run":"a"`: "step", `"step":1`: "run", `"tags":{"a":1}`: "run", `"logged":{"a":1}`: "run",
		`"run":null,"step":1`: "run",
		`"run":"","step":1`:   "run", `"run":"..","step":1`: "run", `"run":7,"step":1`: "run",
		`"run":"a\u0000","step":1`: "run",
		`"run":"a","step":-1`:      "step", `"run":"a","step":1.5`: "step", `"run":"a","step":"1"`: "step",
		`"run":"a","step":1e30`:           "step",
		`"run":"a","step":1,"tags":["x"]`: "tags", `"run":"a","step":1,"tags":{"x":[1]}`: "tags",
		`"run":"a","step":1,"tags":{"":1}`:      "tags",
		`"run":"a","step":1,"logged":{"x":NaN}`: "logged", `"run":"a","step":1,"logged":{"x":null}`: "logged",
		`"run":"a","step":1,"logged":{"x":"1"}`: "logged", `"run":"a","step":1,"logged":{"x":1e999}`: "logged",
	} {
		s.sendRequest("POST", "/v1/score/gap", `{"real":[0],"generated":[1],`+members+`}`).expectStatus(422).
			expectValue("field", field)
	}
	s.postForm("/v1/score/gap", "real", "[0]", "generated", "[1]", "run", "a", "step", "NaN").expectStatus(422).
		expectValue("field", "step")
	s.postForm("/v1/score/gap", "real", "[0]", "generated", "[1]", "run", "\xff", "step", "1").expectStatus(422).
		expectValue("field", "run")
	s.sendRequest("GET", "/v1/runs", "").expectColumn("runs", "name")

	s.logGap("a", 0, 1)
	for path, field := range map[string]string{
		"/v1/runs/a?fields=gap.nope": "fields", "/v1/runs/a?fields=nope": "fields", "/v1/runs/a?last=0": "last",
		"/v1/runs/a?format=xml": "format",
		"/v1/runs/a/best":       "field", "/v1/runs/a/best?field=gap": "field",
		"/v1/runs/a/best?field=gap.gap":           "ideal",
		"/v1/runs/a/best?field=gap.gap&ideal=NaN": "ideal", "/v1/compare?field=gap.gap": "run",
		"/v1/compare?run=a&field=gap.gap&by=x": "by",
	} {
		s.sendRequest("GET", path, "").expectStatus(422).expectValue("field", field)
	}
	for _, path := range []string{"/v1/runs/b/best?field=gap.gap", "/v1/runs/a/best?field=twin.gap&ideal=0",
		"/v1/compare?run=a&run=b&field=gap.gap"} {
		s.sendRequest("GET", path, "").expectStatus(404)
	}
}

func TestRunNamesAndTagsRoundTrip(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for _, name := range []string{"1e-3", "sweep/lr=0.1/seed 2", "模型 é", "50%", "a%2Fb", "a/b", `say "hi"; a\b`,
		"a?b#c&d+e", "x/best", "=1+1", "null"} {
		s.postForm("/v1/score/gap", "real", "[0]", "generated", "[-1]", "run", name, "step", "3", "label", "@SUM(A1)",
			"tags", `{"rate":"1e-3","shift":-2,"note":"-2+3,\n\"x\""}`, "logged", `{"val.loss":0.5}`).expectStatus(200)
		path := "/v1/runs/" + url.PathEscape(name)
		s.getUnvalidated(path).expectStatus(200).expectValue("name", name).expectValue("tags.rate", "1e-3")
		s.getUnvalidated(path+"/best?field=logged.val.loss&ideal=lower").expectStatus(200).expectValue("run", name).
			expectValue("value", 0.5)
		s.sendRequest("GET", "/v1/compare?field=gap.gap&run="+url.QueryEscape(name), "").expectStatus(200).
			expectColumn("runs", "name", name)

		export := s.getUnvalidated(path + "?format=csv").expectStatus(200)
		_, params, err := mime.ParseMediaType(export.header.Get("Content-Disposition"))
		requireNoError(t, err)
		if expected := strings.NewReplacer("/", "_", `\`, "_").Replace(name) + ".csv"; params["filename"] != expected {
			t.Errorf("the file is named %q, expected %q", params["filename"], expected)
		}
		rows, err := csv.NewReader(strings.NewReader(export.body)).ReadAll()
		requireNoError(t, err)
		if expected := [][]string{
			{"step", "time", "gap.gap", "gap.factor", "gap.label", "logged.val.loss", "run", "tags.note", "tags.rate",
				"tags.shift"},
			{"3", rows[1][1], "-1", "1", "'@SUM(A1)", "0.5", strings.Replace(name, "=1", "'=1", 1), "'-2+3,\n\"x\"",
				"1e-3", "-2"},
		}; !reflect.DeepEqual(rows, expected) {
			t.Errorf("the CSV is %q, expected %q", rows, expected)
		}
	}
	s.getUnvalidated("/v1/runs/a/b").expectStatus(200).expectValue("name", "a/b")
	s.getUnvalidated("/v1/runs/a/b/best?field=gap.gap&ideal=0").expectStatus(200).expectValue("run", "a/b")
	s.sendRequest("GET", "/v1/runs/1e-3", "", "Accept", "text/csv").expectStatus(200, "step,time,")
}

// getUnvalidated is a GET without validation against the spec, whose router splits a path at an encoded slash.
func (s testServer) getUnvalidated(path string) testResponse {
	s.t.Helper()
	response, err := s.Client().Get(s.URL + path)
	requireNoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	requireNoError(s.t, err)
	return testResponse{t: s.t, status: response.StatusCode, header: response.Header, body: string(text)}
}

func TestPollingReturnsOnlyChanges(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for step := range 3 {
		s.logGap("a", step, float64(step), `"logged":{"loss":1,"rate":2}`)
	}
	version := s.sendRequest("GET", "/v1/runs/a", "").expectValue("partial", false).get("version").(string)
	tags := map[string]string{}
	for _, path := range []string{
		"/v1/runs", "/v1/runs/a", "/v1/runs/a?format=csv", "/v1/runs/a/best?field=gap.gap&ideal=0",
		"/v1/compare?run=a&field=gap.gap",
	} {
		tags[path] = s.sendRequest("GET", path, "").expectStatus(200).header.Get("ETag")
		s.sendRequest("GET", path, "", "If-None-Match", `"other", W/`+tags[path]).expectStatus(304)
	}
	s.sendRequest("GET", "/v1/runs/a?since="+version, "", "If-None-Match", tags["/v1/runs/a"]).expectStatus(304)
	s.sendRequest("GET", "/v1/runs/a", "", "If-None-Match", tags["/v1/runs/a"], "Accept", "text/csv").expectStatus(200)
	s.sendRequest("GET", "/v1/runs/a?since="+version, "").expectValue("partial", true).expectColumn("points", "step")

	s.logGap("a", 7, 7)
	s.logGap("a", 1, 1, `"factor":9`)
	for path, tag := range tags {
		s.sendRequest("GET", path, "", "If-None-Match", tag).expectStatus(200)
	}
	s.sendRequest("GET", "/v1/runs/a?since="+version, "").expectValue("partial", true).
		expectColumn("points", "metrics.gap.gap", 9.0, 7.0)
	s.sendRequest("GET", "/v1/runs/a?last=9", "").expectColumn("points", "step", 0.0, 1.0, 2.0, 7.0)
	s.sendRequest("GET", "/v1/runs/a?last=2&fields=gap.gap,logged.loss", "").
		expectStatus(200, `"metrics":{"gap":{"gap":2}},"logged":{"loss":1}`).expectColumn("points", "step", 2.0, 7.0)
	s.sendRequest("GET", "/v1/runs/a?last=1&fields=twin", "").expectStatus(200, `"metrics":{}`)

	s.sendRequest("DELETE", "/v1/runs/a", "").expectStatus(204)
	for step := range 3 {
		s.logGap("a", step, 5)
	}
	s.sendRequest("GET", "/v1/runs/a?since="+version, "", "If-None-Match", tags["/v1/runs/a"]).expectStatus(200).
		expectValue("partial", false).expectColumn("points", "step", 0.0, 1.0, 2.0)
}

func TestBestStepIsNearestToIdeal(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	for step, generated := range []string{"[50,60]", "[0.4,0.6]", "[0.4,30]", "[2,6]"} {
		s.sendRequest("POST", "/v1/score", fmt.Sprintf(`{"real":[0,1,3,7],"generated":%s,
			"run":"a","step":%d,"per_sample":true,
			"metrics":{"precision_recall":{"k":1},"frechet":{}}}`, generated, step)).expectStatus(200)
	}
	if run := s.sendRequest("GET", "/v1/runs/a", "").expectStatus(200); strings.Contains(run.body, "generated_inside") {
		t.Errorf("the points hold arrays: %s", run.body)
	}
	for query, step := range map[string]float64{
		"precision_recall.precision": 1, "precision_recall.density": 2, "frechet.distance": 3,
		"frechet.distance&ideal=higher": 0,
	} {
		s.sendRequest("GET", "/v1/runs/a/best?field="+query, "").expectStatus(200).expectValue("step", step).
			expectValue("point.step", step).expectColumn("warnings", "code")
	}
	for step, logs := range []string{`["-Infinity",0]`, "[-3,-5]"} {
		s.sendRequest("POST", "/v1/score/log_likelihood",
			fmt.Sprintf(`{"log_probs":%s,"run":"b","step":%d}`, logs, step)).expectStatus(200)
	}
	s.sendRequest("GET", "/v1/runs/b/best?field=log_likelihood.mean", "").expectStatus(200).expectValue("value", -4.0)
	s.sendRequest("GET", "/v1/runs/b/best?field=log_likelihood.mean&ideal=lower", "").expectStatus(200).
		expectValue("value", "-Infinity")
	s.sendRequest("GET", "/v1/compare?run=b&field=log_likelihood.mean", "").expectStatus(200, `"mean":"-Infinity"`)
}

func TestRunsAreComparedByTag(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	s.logGap("a", 0, 1, `"tags":{"rate":0.001}`)
	s.logGap("a", 1, 4)
	s.logGap("b", 0, 3, `"tags":{"rate":1e-3}`)
	s.logGap("c", 0, 9, `"tags":{"rate":0.1}`)
	compared := s.sendRequest("GET", "/v1/compare?field=gap.gap&ideal=lower&group_by=rate", "").expectStatus(200).
		expectColumn("warnings", "code")
	compared.expectColumn("groups", "runs", []any{"a", "b"}, []any{"c"}).
		expectColumn("runs", "best.value", 1.0, 3.0, 9.0)
	compared.expectColumn("groups", "best.mean", 2.0, 9.0).expectColumn("groups", "best.std", math.Sqrt2, nil).
		expectColumn("groups", "last.mean", 3.5, 9.0)
	compared.expectStatus(200, `{"step":1,"count":1,"mean":4,"std":null,"min":4,"max":4}`)
	s.sendRequest("GET", "/v1/compare?field=gap.gap&run=a&run=b&run=a", "").expectStatus(200).
		expectColumn("groups", "last.count", 2.0)

	s.logGap("options", 0, 1, `"factor":2`)
	s.sendRequest("POST", "/v1/score/gap", `{"real":[1],"generated":[1],"run":"reference","step":0}`).expectStatus(200)
	s.sendRequest("POST", "/v1/score/gap", `{"real":[0],"generated":[1,2],"run":"sizes","step":0}`).expectStatus(200)
	s.sendRequest("POST", "/v1/score/twin", `{"real":[0],"generated":[1],"run":"twin","step":0}`).expectStatus(200)
	for other, code := range map[string]string{
		"options": "different_options", "reference": "different_reference", "sizes": "different_sizes",
		"twin": "missing_field",
	} {
		s.sendRequest("GET", "/v1/compare?field=gap.gap&group_by=rate&run=a&run="+other, "").expectStatus(200).
			expectColumn("warnings", "code", code, "missing_tag")
	}
	s.logGap("options", 1, 1)
	s.sendRequest("GET", "/v1/runs/options/best?field=gap.gap&ideal=0", "").expectStatus(200, "factor=1", "factor=2")
}

func TestComparisonReservesResponseMemory(t *testing.T) {
	s, _, service := newJobServer(t)
	for step := range 20 {
		s.logGap("a", step, 1, `"tags":{"seed":0}`)
	}
	ctx, reservation := t.Context(), service.MemoryBudget().NewReservation(true)
	defer reservation.Close()
	reader := runs.Reader{Store: service.Store, Registry: service.Engine.Registry}
	field, err := reader.ParseField("gap.gap", "")
	requireNoError(t, err)
	selected, err := reader.SelectRuns(ctx, reservation, nil, "seed")
	requireNoError(t, err)
	comparison, err := reader.Compare(ctx, reservation, selected, field, "seed")
	requireNoError(t, err)
	response, err := estimators.Marshal(comparison)
	if requireNoError(t, err); reservation.OwnedBytes() < 2*int64(len(response)) {
		t.Errorf("%d bytes are reserved for a response of %d", reservation.OwnedBytes(), len(response))
	}
}
