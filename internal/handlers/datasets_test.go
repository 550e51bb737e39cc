package handlers_test

import (
	"net/url"
	"strings"
	"testing"
)

func TestPutReassignsName(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	const score = `{"real":"train","generated":[10]}`
	old := s.sendRequest("PUT", "/v1/datasets/train", "[1]").expectStatus(200).expectValue("name", "train").
		expectValue("rows", 1.0).expectValue("read.format", "json").getID()
	s.sendRequest("POST", "/v1/score/gap", score).expectValue("metrics.gap.gap", 9.0)
	body, contentType := encodeForm(t, "@file", encodeNPY(t, []float64{2}))
	s.sendRequest("PUT", "/v1/datasets/train", body, "Content-Type", contentType).expectStatus(200).
		expectValue("read.format", "npy")
	s.sendRequest("POST", "/v1/score/gap", score).expectValue("metrics.gap.gap", 8.0).expectValue("cached", false)
	s.sendRequest("GET", "/v1/datasets/"+old, "").expectStatus(404)
	s.sendRequest("DELETE", "/v1/datasets/train", "").expectStatus(204)
	s.sendRequest("POST", "/v1/score/gap", score).expectStatus(404, "train")
}

func TestDatasetIDWithSeveralNames(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	id := s.sendRequest("PUT", "/v1/datasets/flat", "[[1,2,3,4]]").getID()
	s.sendRequest("PUT", "/v1/datasets/same", "[[1,2,3,4]]").expectValue("id", id)
	byID := `{"real":"` + id + `","generated":"flat"}`
	s.sendRequest("POST", "/v1/score/gap", byID).expectStatus(200)
	s.sendRequest("DELETE", "/v1/datasets/"+id, "").expectStatus(409, "flat", "same")

	s.sendRequest("PUT", "/v1/datasets/square", "[[[1,2],[3,4]]]").expectValue("id", id)
	s.sendRequest("POST", "/v1/score/gap", byID).expectStatus(409, "flat", "square")
	s.sendRequest("POST", "/v1/score/gap", `{"real":"square","generated":"flat"}`).expectStatus(200)
	s.sendRequest("GET", "/v1/datasets/"+id, "").expectStatus(200, `"names":["flat","same","square"]`)
	s.sendRequest("GET", "/v1/datasets/square", "").expectStatus(200, `"shape":[1,2,2]`)

	next := s.sendRequest("GET", "/v1/datasets?limit=2", "").expectStatus(200, "flat", "same").
		get("next_cursor").(string)
	s.sendRequest("GET", "/v1/datasets?limit=2&cursor="+next, "").expectStatus(200, "square").
		expectValue("next_cursor", nil)

	s.sendRequest("DELETE", "/v1/datasets/flat", "").expectStatus(204)
	s.sendRequest("DELETE", "/v1/datasets/same", "").expectStatus(204)
	s.sendRequest("DELETE", "/v1/datasets/"+id, "").expectStatus(204)
	s.sendRequest("GET", "/v1/datasets/square", "").expectStatus(404)
}

func TestDatasetNamesRoundTrip(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for _, name := range []string{"训练 集", `<b>'"; DROP`, "100%", "%41", "a,b?c", "v1.2.npy"} {
		s.sendRequest("PUT", "/v1/datasets/"+url.PathEscape(name), "[1]").expectStatus(200).expectValue("name", name)
		s.postForm("/v1/score/gap", "real", name, "generated", "[2]").expectStatus(200).
			expectValue("inputs.real.name", name)
	}
	for _, name := range []string{
		"a/b", "[1]", " a", "a\n", "..", "\xff", strings.Repeat("a", 64), strings.Repeat("x", 201),
	} {
		s.sendRequest("PUT", "/v1/datasets/"+url.PathEscape(name), "[1]").expectStatus(422, "name")
	}
}

func TestPutKeepsMinusInfinityAndRefusesNaN(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for _, body := range []string{"[1,NaN]", "[1,null]", "[]"} {
		s.sendRequest("PUT", "/v1/datasets/x", body).expectStatus(422)
	}
	s.sendRequest("PUT", "/v1/datasets/x?colums=a", "[1]").expectStatus(422, "colums")
	s.sendRequest("PUT", "/v1/datasets/x", "[1,-Infinity]").expectStatus(200)
	s.sendRequest("POST", "/v1/score/gap", `{"real":"x","generated":[1]}`).expectStatus(422, "-Infinity")
}
