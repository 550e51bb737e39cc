package runs

import (
	"context"
	"encoding/json/jsontext"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
)

// Filter selects the runs that satisfy all of its conditions.
type Filter struct {
	// NameParts are substrings of the name, in any case.
	NameParts []string
	// Tags have the form NAME=VALUE.
	Tags []string
}

// ListRuns returns a page of the runs that match filter, and the next page's cursor.
func (r Reader) ListRuns(ctx context.Context, filter Filter, page store.PageRequest) ([]store.Run, string, error) {
	for _, condition := range filter.Tags {
		if !strings.Contains(condition, "=") {
			return nil, "", problem.New(problem.Invalid, "tag", "got %.60q; send NAME=VALUE, as lr=0.001", condition)
		}
	}
	if len(filter.NameParts)+len(filter.Tags) == 0 {
		return r.Store.ListRuns(ctx, page)
	}
	return r.Store.SearchRuns(ctx, page, filter.matchRun)
}

func (f Filter) matchRun(name, tags string) bool {
	for _, part := range f.NameParts {
		if !strings.Contains(strings.ToLower(name), strings.ToLower(part)) {
			return false
		}
	}
	for _, condition := range f.Tags {
		tag, expected, _ := strings.Cut(condition, "=")
		if !matchTag(gjson.Get(tags, gjson.Escape(tag)), expected) {
			return false
		}
	}
	return true
}

// matchTag compares numbers by value, so 1e-3 equals 0.001, and other tags as text.
func matchTag(tag gjson.Result, expected string) bool {
	if tag.Type != gjson.Number {
		return tag.Exists() && tag.String() == expected
	}
	// An integer stays as it is, since it may exceed the precision of float64.
	if number, err := strconv.ParseFloat(expected, 64); err == nil && strings.ContainsAny(expected, ".eE") {
		expected = strconv.FormatFloat(number, 'f', -1, 64)
	}
	return formatGroupKey(jsontext.Value(tag.Raw)) == expected
}
