package handlers_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestVerdictPassesOnlyCompleteChecks(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	type members = map[string]any
	draw := func(seed uint64, rowCount int) [][]float64 { return et.DrawGaussian(seed, rowCount, 2, 0) }
	oneClass := slices.Repeat([]int{0}, 500)
	rareClass := slices.Concat([]int{1}, oneClass[1:])
	for name, c := range map[string]struct {
		overrides        members
		verdict, warning string
	}{
		"fresh rows":      {verdict: "pass"},
		"no baseline":     {overrides: members{"baseline": false}},
		"shifted":         {overrides: members{"generated": et.DrawGaussian(2, 500, 2, 3)}, verdict: "fail"},
		"few and shifted": {overrides: members{"generated": et.DrawGaussian(2, 60, 2, 9)}, verdict: "fail"},
		"small generated": {
			overrides: members{"generated": draw(2, 60)}, verdict: "inconclusive", warning: "weak_diagnosis",
		},
		"small test": {
			overrides: members{"test": draw(3, 20)}, verdict: "inconclusive", warning: "weak_diagnosis",
		},
		"small real": {
			overrides: members{"real": draw(1, 30), "test": draw(3, 500)}, verdict: "inconclusive",
			warning: "weak_diagnosis",
		},
		"statistics": {
			overrides: members{"real": members{"mu": []int{0, 0}, "sigma": [][]int{{1, 0}, {0, 1}}}},
			verdict:   "inconclusive", warning: "no_diagnosis",
		},
		"class too small": {
			overrides: members{"real_labels": rareClass, "generated_labels": rareClass},
			verdict:   "inconclusive", warning: "class_left_out",
		},
		"class only in generated": {
			overrides: members{"real_labels": oneClass, "generated_labels": rareClass},
			verdict:   "inconclusive", warning: "class_missing",
		},
	} {
		request := members{"real": draw(1, 500), "generated": draw(2, 500), "baseline": true}
		maps.Copy(request, c.overrides)
		response := s.scoreJSON("/v1/score/frechet", http.StatusOK, request)
		if response.Get("verdict").Str != c.verdict ||
			!strings.Contains(response.Get("warnings.#.code").Raw, c.warning) {
			t.Errorf("%s: expected %q with %q, got %s", name, c.verdict, c.warning,
				response.Get("{verdict,diagnosis,warnings}"))
		}
		if c.verdict != "" {
			s.sendRequest(http.MethodGet, "/v1/results/"+response.Get("id").Str, "").expectValue("verdict", c.verdict)
		}
	}
}

func TestVerdictIsInconclusiveWithSkippedRows(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	formatCSV := func(seed uint64) (text string) {
		for _, row := range et.DrawGaussian(seed, 250, 2, 0) {
			text += fmt.Sprintf("%g,%g\n", row[0], row[1])
		}
		return text
	}
	for gap, expected := range map[string]string{"": "pass", ",\n": "inconclusive"} {
		s.postForm("/v1/score/frechet?skip_empty_rows=true", "baseline", "true",
			"@real", formatCSV(1)+formatCSV(2), "@generated",
			formatCSV(3)+gap+formatCSV(4)).expectStatus(200).expectValue("verdict", expected)
		s.sendRequest("PUT", "/v1/datasets/stored", formatCSV(3)+formatCSV(4)+gap).expectStatus(200)
		s.postForm("/v1/score/frechet", "baseline", "true", "@real", formatCSV(1)+formatCSV(2), "generated", "stored").
			expectStatus(200).expectValue("verdict", expected)
	}
}

func TestSwappedTextLabelsFail(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	draw := func(seed uint64) [][]float64 {
		return slices.Concat(et.DrawGaussian(seed, 250, 2, 0), et.DrawGaussian(seed+1, 250, 2, 4))
	}
	label := func(first, second string) []string {
		return slices.Concat(slices.Repeat([]string{first}, 250), slices.Repeat([]string{second}, 250))
	}
	for expected, labels := range map[string][]string{
		`["pass",[]]`: label("cat", "dog"), `["fail",[2]]`: label("dog", "cat"),
	} {
		response := s.scoreJSON("/v1/score/frechet", http.StatusOK, map[string]any{
			"real": draw(1), "generated": draw(3), "real_labels": label("cat", "dog"), "generated_labels": labels,
			"baseline": true,
		})
		if actual := response.Get("[verdict,diagnosis.#.classes.#]").Raw; actual != expected {
			t.Errorf("got %s, expected %s: %s", actual, expected, response.Get("{diagnosis,warnings}"))
		}
	}
}
