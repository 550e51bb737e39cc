package handlers

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/upload"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// requireValidURL refuses NUL and invalid UTF-8 in the path and the query, which PostgreSQL rejects and SQLite accepts.
func (s *server) requireValidURL(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := validateURL(r); err != nil {
			s.writeError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func validateURL(r *http.Request) error {
	const cause = "contains a NUL byte or invalid UTF-8; send percent-encoded UTF-8 text"
	isInvalid := func(text string) bool { return !utf8.ValidString(text) || strings.Contains(text, "\x00") }
	switch {
	case isInvalid(r.URL.Path) && r.Method == http.MethodPut:
		return problem.New(problem.Invalid, "name", cause)
	case isInvalid(r.URL.Path):
		return problem.New(problem.NotFound, "", "the path %.200q %s", r.URL.Path, cause)
	}
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if isInvalid(name) {
			return problem.New(problem.Invalid, "", "the query parameter %.60q %s", name, cause)
		}
		if slices.ContainsFunc(query[name], isInvalid) {
			return problem.New(problem.Invalid, name, cause)
		}
	}
	return nil
}

// parseQuery returns the query parameters, and rejects repeated ones.
func parseQuery(r *request) (map[string]string, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, problem.New(problem.Unreadable, "", "the query string is malformed (%v); percent-encode its values",
			err)
	}
	query := map[string]string{}
	for name, all := range values {
		if len(all) > 1 {
			return nil, upload.NewDuplicateError(name)
		}
		query[name] = all[0]
	}
	return query, nil
}

// parseKnownQuery is readQuery for a route with a fixed set of parameters.
func parseKnownQuery(r *request, known ...string) (map[string]string, error) {
	query, err := parseQuery(r)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			return nil, problem.New(problem.Invalid, name, "is not a query parameter of this route; use one of %s",
				strings.Join(known, ", "))
		}
	}
	return query, err
}

// parseBooleanParam returns false if the query lacks the parameter.
func parseBooleanParam(r *request, name string) (bool, error) {
	query := r.URL.Query()
	value, err := strconv.ParseBool(query.Get(name))
	if err != nil && query.Has(name) {
		return false, problem.New(problem.Invalid, name, "got %.60q; send true or false", query.Get(name))
	}
	return value, nil
}

func parsePage(r *request, filters ...string) (store.PageRequest, error) {
	query, err := parseKnownQuery(r, append(filters, "cursor", "limit")...)
	if err != nil {
		return store.PageRequest{}, err
	}
	page := store.PageRequest{Cursor: query["cursor"], Limit: defaultPageSize}
	if text, ok := query["limit"]; ok {
		if page.Limit, err = strconv.Atoi(text); err != nil || page.Limit < 1 || page.Limit > maxPageSize {
			return store.PageRequest{},
				problem.New(problem.Invalid, "limit", "got %.60q; send a whole number from 1 to %d", text, maxPageSize)
		}
	}
	return page, nil
}
