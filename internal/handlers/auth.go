package handlers

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/genscore/genscore/internal/problem"
)

// requireToken rejects a request without the bearer token, if one is configured.
func (s *server) requireToken(next http.Handler) http.Handler {
	if s.Token == "" {
		return next
	}
	// Comparing fixed-length hashes does not leak the length of the token.
	expected := sha256.Sum256([]byte(s.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(token)))
		if subtle.ConstantTimeCompare(got[:], expected[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
			s.writeError(w, r, problem.New(problem.Unauthorized, "Authorization",
				"the token is missing or wrong; send the header Authorization: Bearer TOKEN"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// rejectCrossOrigin protects a server without a token from cross-site requests and DNS rebinding.
func (s *server) rejectCrossOrigin(next http.Handler) http.Handler {
	if s.Token != "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.Loopback && !isLoopbackHost(r.Host):
			s.writeError(w, r, problem.New(problem.Forbidden, "Host",
				"%.100q is not a loopback name; call the server as localhost, or start it with --token", r.Host))
		case isCrossOrigin(r):
			s.writeError(w, r, problem.New(problem.Forbidden, "Origin",
				"the request comes from a web page of another origin; "+
					"call the server from outside a browser, or start it with --token"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopbackHost(host string) bool {
	name := strings.TrimSuffix((&url.URL{Host: host}).Hostname(), ".")
	// Browsers always send a Host; HTTP/1.0 health checks may not.
	return host == "" || strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// isCrossOrigin also covers safe methods, which http.CrossOriginProtection allows.
func isCrossOrigin(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin":
		return false
	case "cross-site", "same-site":
		isNavigation := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
		return !isNavigation
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return false
	}
	parsed, err := url.Parse(origin)
	return err != nil || parsed.Host == "" || !strings.EqualFold(parsed.Host, r.Host)
}
