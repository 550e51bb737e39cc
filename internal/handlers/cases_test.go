package handlers_test

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
)

// scoreCase is a request, as JSON or as a raw body, and its expected response.
type scoreCase struct {
	Name, Metric, Body string
	Request            json.RawMessage
	Status             int
	// Expect holds values, or {"between": [low, high]}, by dotted path.
	Expect    map[string]any
	Tolerance float64
	// Mentions are words of a refusal's detail, in lower case.
	Mentions []string
	// Warns maps a warning code to whether it must be present or absent.
	Warns map[string]bool
}

func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/cases/*.json")
	requireNoError(t, err)
	server := newTestServer(t, catalog.Registry()).Server
	for _, file := range files {
		text, err := os.ReadFile(file)
		requireNoError(t, err)
		var cases []scoreCase
		requireNoError(t, json.Unmarshal(text, &cases))
		for _, c := range cases {
			t.Run(filepath.Base(file)+"/"+c.Metric+"/"+c.Name, func(t *testing.T) {
				c.check(testServer{Server: server, t: t})
			})
		}
	}
}

func (c scoreCase) check(s testServer) {
	body := cmp.Or(c.Body, string(c.Request))
	// The expected values are of unscaled rows unless the case sets scaling.
	if c.Request != nil && !strings.Contains(body, `"scaling"`) && strings.HasPrefix(body, `{"`) {
		body = `{"scaling":"none",` + body[1:]
	}
	r := s.sendRequest("POST", "/v1/score/"+c.Metric, body).expectStatus(cmp.Or(c.Status, http.StatusOK))
	detail, _ := r.get("detail").(string)
	for _, word := range c.Mentions {
		if !strings.Contains(strings.ToLower(detail), word) {
			s.t.Errorf("%q is not in %q", word, detail)
		}
	}
	warnings, _ := r.get("warnings").([]any)
	for code, expected := range c.Warns {
		if slices.ContainsFunc(warnings, func(w any) bool { return w.(map[string]any)["code"] == code }) != expected {
			s.t.Errorf("warning %s wanted: %t, in %v", code, expected, warnings)
		}
	}
	for field, expected := range c.Expect {
		got, found := r.lookup("metrics." + c.Metric + "." + field)
		if !found || !isMatch(got, expected, cmp.Or(c.Tolerance, 1e-6)) {
			s.t.Errorf("%s = %v (present: %t), expected %v", field, got, found, expected)
		}
	}
}

func isMatch(got, expected any, tolerance float64) bool {
	number, isNumber := got.(float64)
	switch expected := expected.(type) {
	case []any:
		list, isList := got.([]any)
		return isList && slices.EqualFunc(list, expected, func(g, w any) bool { return isMatch(g, w, tolerance) })
	case map[string]any:
		bounds := expected["between"].([]any)
		return isNumber && bounds[0].(float64) <= number && number <= bounds[1].(float64)
	case float64:
		return isNumber && math.Abs(number-expected) <= tolerance*max(1, math.Abs(expected))
	default:
		return got == expected
	}
}

func TestMetricExamplesConformToSpec(t *testing.T) {
	server := newTestServer(t, catalog.Registry()).Server
	for _, metric := range catalog.Registry().All() {
		t.Run(metric.Name, func(t *testing.T) {
			s := testServer{Server: server, t: t}
			s.sendRequest("POST", "/v1/score/"+metric.Name, metric.Example).expectStatus(200, `"`+metric.Name+`":{`)
		})
	}
	testServer{Server: server, t: t}.sendRequest("GET", "/v1/estimators", "").expectStatus(200)
}
