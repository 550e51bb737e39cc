package handlers_test

import (
	"testing"

	"github.com/genscore/genscore/internal/handlers"
)

func TestTokenIsRequiredExceptForProbes(t *testing.T) {
	s := newTestServer(t, newGapRegistry(), func(c *handlers.Config) { c.Token = "secret" })
	for _, path := range []string{"/v1/datasets", "/v1/results", "/v1/estimators", "/metrics", "/openapi.yaml"} {
		for _, wrong := range []string{"", "Bearer", "Bearer secre", "Basic secret", "secret"} {
			s.sendRequest("GET", path, "", "Authorization", wrong).expectStatus(401)
		}
		s.sendRequest("GET", path, "", "Authorization", "bearer secret", "Host", "scores.example", "Origin",
			"https://other.example").expectStatus(200)
	}
	s.sendRequest("GET", "/nothing", "").expectStatus(401)
	s.sendRequest("POST", "/v1/score", "{}").expectStatus(401)
	s.sendRequest("GET", "/healthz", "").expectStatus(200)
	s.sendRequest("GET", "/readyz", "").expectStatus(200)
}

func TestCrossOriginRequestsAreRejectedWithoutToken(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for _, headers := range [][]string{
		{"Origin", "https://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "other.example"}, {"Host", "127.0.0.1.other.example"},
		{"Host", "other.example", "Origin", "http://other.example", "Sec-Fetch-Site", "same-origin"},
	} {
		s.sendRequest("GET", "/v1/datasets", "", headers...).expectStatus(403)
		s.sendRequest("POST", "/v1/score/gap", `{`+inputPair+`}`, headers...).expectStatus(403)
	}
	for _, headers := range [][]string{
		{"Origin", s.URL}, {"Host", "localhost:8080"}, {"Host", "[::1]:8080"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"},
	} {
		s.sendRequest("GET", "/v1/datasets", "", headers...).expectStatus(200)
	}
}

func TestAnyHostIsAcceptedOnNonLoopbackAddress(t *testing.T) {
	s := newTestServer(t, newGapRegistry(), func(c *handlers.Config) { c.Loopback = false })
	s.sendRequest("GET", "/v1/datasets", "", "Host", "scores.example").expectStatus(200)
	s.sendRequest("GET", "/v1/datasets", "", "Host", "scores.example", "Origin", "https://other.example").
		expectStatus(403)
}

func TestProfilerIsOffByDefaultAndRequiresToken(t *testing.T) {
	newTestServer(t, newGapRegistry()).sendRequest("GET", "/debug/pprof/heap", "").expectStatus(404)
	for _, isWorker := range []bool{false, true} {
		s := newTestServer(t, newGapRegistry(), func(c *handlers.Config) {
			c.Token, c.Pprof, c.Worker = "secret", true, isWorker
		})
		for _, name := range []string{"", "heap", "profile", "trace"} {
			s.sendRequest("GET", "/debug/pprof/"+name, "").expectStatus(401)
		}
		for name, status := range map[string]int{"": 200, "heap": 200, "trace?seconds=0.01": 200, "cmdline": 404} {
			s.sendRequest("GET", "/debug/pprof/"+name, "", "Authorization", "Bearer secret").expectStatus(status)
		}
	}
}
