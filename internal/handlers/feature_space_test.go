package handlers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/service/jobs"
)

func TestFeatureSpaceIsStoredComparedAndCited(t *testing.T) {
	var queue *jobs.Queue
	s := newTestServer(t, catalog.Registry(), func(config *handlers.Config) {
		queue = newQueue(config.Scoring, 1)
		config.Jobs = queue
	})
	const path, rows = "/v1/score/kid", "[0.5,2,3]"
	id := s.sendRequest("PUT", "/v1/datasets/train?feature_space=net+v1", "[0,1,4]").expectStatus(200).getID()
	s.sendRequest("GET", "/v1/datasets/train", "").expectValue("feature_space", "net v1")

	s.postForm(path+"?generated.feature_space=net+v2", "real", "train", "@generated", "[[1,2],[3,4]]").
		expectStatus(422, "generated", "feature_space", "net v2", "real has", "net v1")
	s.postForm(path, "real", "train", "@generated", rows, "feature_space", "net v2").expectStatus(422, "real", "net v1")
	s.postForm(path, "real", "train", "@generated", rows, "feature_space", "a\tb").expectStatus(422, "one line")
	unknown := s.postForm(path, "real", "train", "@generated", rows).expectStatus(200, "feature_space_unknown")
	if _, found := unknown.lookup("citation"); found {
		t.Error("a result with an unknown feature space has a citation")
	}
	declared := s.sendRequest("POST", path, `{"real":"train","generated":`+rows+`,"feature_space":"net v1"}`).
		expectStatus(200, "3 real samples, 3 generated samples. Features: net v1.").
		expectValue("feature_space", "net v1")
	s.sendRequest("GET", "/v1/results/"+declared.getID(), "").expectValue("citation", declared.get("citation"))

	job := s.postForm("/v1/jobs?feature_space=net+v1", "metrics", "kid", "real", "train", "@generated", rows)
	startWorkers(t, queue)
	s.waitForJob(job.expectStatus(202).getID(), "done").expectValue("result.feature_space", "net v1")

	shard := func(index, space string) testResponse {
		return s.postForm(path+"?feature_space="+space, "@real", "[0,1,4]", "@generated", "[1,2,"+index+"]",
			"run", "r", "step", "1", "shard", index)
	}
	shard("0", "a").expectStatus(200)
	shard("1", "b").expectStatus(422, "feature_space")
	shard("1", "a").expectStatus(200, "6 generated samples")

	s.sendRequest("PUT", "/v1/datasets/other?feature_space=net+v2", "[0,1,4]").expectStatus(200)
	s.postForm(path, "real", id, "@generated", rows).expectStatus(409, "feature_space")
}

func TestRawImagesGetAWarning(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	for _, c := range []struct {
		shape   []int
		isImage bool
	}{
		{shape: []int{28, 28}, isImage: true}, {shape: []int{3, 8, 9}, isImage: true},
		{shape: []int{8, 9, 3}, isImage: true}, {shape: []int{784}}, {shape: []int{50, 3}}, {shape: []int{4, 8, 8}},
	} {
		encode := func(values ...int) string {
			var rows []string
			for _, value := range values {
				row := fmt.Sprint(value)
				for i := range c.shape {
					row = "[" + strings.Repeat(row+",", c.shape[len(c.shape)-1-i]-1) + row + "]"
				}
				rows = append(rows, row)
			}
			return "[" + strings.Join(rows, ",") + "]"
		}
		response := s.postForm("/v1/score/kid", "@real", encode(1, 2, 4), "@generated", encode(2, 3)).expectStatus(200)
		if strings.Contains(fmt.Sprint(response.get("warnings")), "raw_images") != c.isImage {
			t.Errorf("shape %v has the warnings %v", c.shape, response.get("warnings"))
		}
	}
}
