package handlers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
)

// evidenceInputs has a copy in generated row 1 and an outlier in row 2.
const evidenceInputs = `"real": [0, 10, 20, 30, 40, 50], "generated": [14, 30, 900], "metrics": "frechet"`

const thumbnail = "data:image/png;base64,AAAA"

func TestEvidenceHasTheCellsOfATable(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	realCSV := "key,city,age\n"
	for i := range 30 {
		realCSV += fmt.Sprintf("person-%d,%s,%d\n", i, []string{"Oslo", "Lima"}[i%2], 20+2*i)
	}
	longKey := strings.Repeat("é", 300)
	generatedCSV := "age,city,key\n23,Oslo,a\n34,Lima,b\n,Lima," + longKey + "\n"
	fields := []string{"@real", realCSV, "@generated", generatedCSV, "column_types", `{"key": "id"}`}

	result := s.postForm("/v1/score/frechet", append(fields, "evidence", "true")...).expectStatus(200)
	path := "/v1/results/" + result.getID()
	for _, response := range []testResponse{
		result, s.sendRequest("GET", path, ""), s.sendRequest("GET", path+"/preview", ""),
	} {
		response.expectStatus(200, `"copies":[{"generated":1,"real":7,"distance":0,`, `"columns":["key","city","age"]`,
			`"7":{"cells":["person-7","Lima","34"]}`, `"1":{"cells":["b","Lima","34"]}`,
			`"2":{"cells":["`+strings.Repeat("é", 126)+`…","Lima",null]}`)
	}

	plain := s.postForm("/v1/score/frechet", append(fields, "baseline", "true")...).expectStatus(200)
	for _, path := range []string{"", "/" + plain.getID(), "/" + plain.getID() + "/preview"} {
		response := s.sendRequest("GET", "/v1/results"+path, "").expectStatus(200)
		if strings.Contains(response.body, "person-") {
			t.Errorf("GET /v1/results%s quotes a key: %s", path, response.body)
		}
	}
}

func TestEvidencePatchesAreMergedAndDeletedWithTheResult(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	plain := s.sendRequest("POST", "/v1/score", `{`+evidenceInputs+`}`).expectStatus(200)
	s.sendRequest("PATCH", "/v1/results/"+plain.getID()+"/evidence", `{}`).expectStatus(409, "evidence: true")

	score := func() string {
		return s.sendRequest("POST", "/v1/score", `{"evidence": true, `+evidenceInputs+`}`).expectStatus(200).getID()
	}
	path := "/v1/results/" + score()
	for _, description := range []string{`"name": "<b>.png"`, `"thumbnail": "` + thumbnail + `"`} {
		s.sendRequest("PATCH", path+"/evidence", `{"generated": {"rows": {"1": {`+description+`}}}}`).expectStatus(204)
	}
	for _, path := range []string{path, path + "/preview"} {
		s.sendRequest("GET", path, "").expectValue("evidence.generated.rows.1.name", "<b>.png").
			expectValue("evidence.generated.rows.1.thumbnail", thumbnail)
	}

	s.sendRequest("DELETE", path, "").expectStatus(204)
	s.sendRequest("PATCH", path+"/evidence", `{}`).expectStatus(404)
	if stored := s.sendRequest("GET", "/v1/results/"+score(), ""); strings.Contains(stored.body, ".png") {
		t.Errorf("the evidence outlived its result: %s", stored.body)
	}
}

func TestInvalidEvidencePatchChangesNothing(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	path := "/v1/results/" + s.sendRequest("POST", "/v1/score", `{"evidence": true, `+evidenceInputs+`}`).getID()
	before := s.sendRequest("GET", path, "").expectStatus(200)
	for row, expected := range map[string]string{
		`"9": {"name": "x"}`: "generated.rows.9",
		`"2": {"nmae": "x"}`: "nmae",
		`"2": {"thumbnail": "data:image/svg+xml;base64,AAAA"}`:                   "data URL",
		`"2": {"thumbnail": "data:image/png;base64,\"x"}`:                        "data URL",
		`"2": {"thumbnail": "` + thumbnail + strings.Repeat("AAAA", 4096) + `"}`: "at most 16384 bytes",
	} {
		s.sendRequest("PATCH", path+"/evidence", `{"generated": {"rows": {"1": {"name": "valid"}, `+row+`}}}`).
			expectStatus(422, expected)
	}
	if after := s.sendRequest("GET", path, ""); after.body != before.body {
		t.Errorf("the result is %s, expected %s", after.body, before.body)
	}
}

func TestEvidenceWithoutSamplesIsReported(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	body := `{"real": {"mu": [0], "sigma": [[1]]}, "generated": [1, 2, 4], "evidence": true}`
	s.sendRequest("POST", "/v1/score/frechet", body).expectStatus(200, "no_evidence")
}

func TestComparisonRefusesEvidence(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	body := `{"evidence": true, "other_generated": [1, 2, 3], ` + evidenceInputs + `}`
	s.sendRequest("POST", "/v1/compare", body).expectStatus(422).expectValue("field", "evidence")
}
