package handlers_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawMixedUnits returns a table whose first largeCount columns are in large units.
// Its last column is a category that the column before it determines.
func drawMixedUnits(seed uint64, largeCount int) [][]float64 {
	rows := et.DrawGaussian(seed, 800, 7, 0)
	for _, row := range rows {
		for column := range largeCount {
			row[column] = 6e4 + 4e4*row[column]
		}
		row[6] = min(2, max(-2, math.Round(row[5])))
	}
	return rows
}

func TestDefaultScalingFindsFaultsInSmallColumns(t *testing.T) {
	s, random := newTestServer(t, catalog.Registry()), rand.New(rand.NewPCG(1, 0))
	for _, largeCount := range []int{1, 3} {
		training := drawMixedUnits(1, largeCount)
		for name, testCase := range map[string]struct {
			corrupt      func(row, trainingRow []float64)
			expectedCode string
		}{
			"fresh rows": {corrupt: func(_, _ []float64) {}},
			"six copied": {
				corrupt: func(row, from []float64) { copy(row[1:], from[1:]) }, expectedCode: "memorization",
			},
			"doubled column": {corrupt: func(row, _ []float64) { row[4] *= 2 }, expectedCode: "low_fidelity"},
			"random categories": {
				corrupt: func(row, _ []float64) { row[6] = float64(random.IntN(5) - 2) }, expectedCode: "low_fidelity",
			},
		} {
			generated := drawMixedUnits(2, largeCount)
			for i, row := range generated {
				testCase.corrupt(row, training[i])
			}
			// The diagnosis resolves auto although the named frechet keeps none.
			response := s.scoreJSON("/v1/score/frechet", http.StatusOK, map[string]any{
				"real": training, "generated": generated, "test": drawMixedUnits(3, largeCount), "baseline": true,
			})
			codes := response.Get("diagnosis.#.code").Raw
			if !strings.Contains(codes, testCase.expectedCode) || (codes == "[]") != (testCase.expectedCode == "") {
				t.Errorf("%s, %d large columns: got %s, expected %q", name, largeCount, codes, testCase.expectedCode)
			}
		}
	}
}

func TestReplyEchoesResolvedScaling(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	mixed := map[string]any{"real": drawMixedUnits(1, 1)[:100], "generated": drawMixedUnits(2, 1)[:100]}
	for _, testCase := range []struct {
		route, metric, expected string
		overrides               map[string]any
	}{
		{route: "/v1/score", metric: "frechet", expected: "standardize"},
		{route: "/v1/score", metric: "log_likelihood", expected: "standardize"},
		{route: "/v1/score", metric: "c2st", expected: "none", overrides: map[string]any{"scaling": "none"}},
		{route: "/v1/score", metric: "c2st", expected: "none",
			overrides: map[string]any{"real": et.DrawGaussian(1, 100, 7, 0)}},
		{route: "/v1/score/frechet", metric: "frechet", expected: "none"},
		{route: "/v1/score/kid", metric: "kid", expected: "none", overrides: map[string]any{"scaling": "auto"}},
		{route: "/v1/score/cmmd", metric: "cmmd", expected: "none"},
		{route: "/v1/score/mmd", metric: "mmd", expected: "standardize",
			overrides: map[string]any{"bandwidth": "median"}},
		{route: "/v1/score/mmd", metric: "mmd", expected: "none", overrides: map[string]any{"bandwidth": 4e4}},
	} {
		request := maps.Clone(mixed)
		maps.Copy(request, testCase.overrides)
		request["baseline"] = true
		response := s.scoreJSON(testCase.route, http.StatusOK, request)
		for _, member := range []string{"metrics", "baseline", "matched"} {
			if actual := response.Get(member + "." + testCase.metric + ".scaling").Str; actual != testCase.expected {
				t.Errorf("%s: %s.%s has scaling %q, expected %q",
					testCase.route, member, testCase.metric, actual, testCase.expected)
			}
		}
	}
}
