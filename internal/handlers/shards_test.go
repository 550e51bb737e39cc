package handlers_test

import (
	"net/http"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/service/jobs"
)

func TestShardJobsScoreTheJoinedStep(t *testing.T) {
	s, startWorker, service := newJobServer(t)
	const common = `"real":[0],"run":"a","step":0,"shard_count":3,"offset":0.5,`
	s.sendRequest(http.MethodPost, "/v1/score/gap", `{`+common+`"shard":2,"generated":[7]}`).
		expectStatus(202).expectValue("missing_shards", 2.0)
	first, last := s.submitJob(common+`"shard":1,"generated":[5,6]`), s.submitJob(common+`"shard":0,"generated":[3,4]`)
	_, err := service.BlobManager().CollectGarbage(t.Context(), 0)
	requireNoError(t, err)
	startWorker()
	s.waitForJob(first, "done").expectValue("result", nil)
	s.waitForJob(last, "done").expectValue("result.inputs.generated.rows", 5.0).
		expectValue("result.metrics.gap.gap", 3.5)
	s.sendRequest(http.MethodGet, "/v1/runs/a", "").expectStatus(200).
		expectColumn("points", "shards", []any{0.0, 1.0, 2.0})

	for _, query := range []string{"superseded=maybe", "superseded=true&last=1"} {
		s.sendRequest(http.MethodGet, "/v1/runs/a?"+query, "").expectStatus(422).expectValue("field", "superseded")
	}
}

func TestShardWithTooFewRowsWaitsForMoreShards(t *testing.T) {
	var queue *jobs.Queue
	s := newTestServer(t, catalog.Registry(), func(c *handlers.Config) {
		queue = newQueue(c.Scoring, 10)
		c.Jobs = queue
	})
	startWorkers(t, queue)
	const common = `{"metrics":{"precision_recall":{"k":3}},"real":[1,2,3,4,5,6],"run":"a","world_size":2,`
	runJob := func(members, state string) testResponse {
		return s.waitForJob(s.sendRequest(http.MethodPost, "/v1/jobs", common+members+`}`).expectStatus(202).getID(),
			state)
	}
	runJob(`"step":0,"shard":0,"generated":[1,2,3]`, "done").expectValue("result", nil).
		expectStatus(200, "step_incomplete")
	runJob(`"step":0,"shard":1,"generated":[4,5,6]`, "done").expectValue("result.inputs.generated.rows", 6.0)

	s.sendRequest(http.MethodPost, "/v1/score", common+`"step":1,"shard":0,"generated":[1]}`).
		expectStatus(202, "step_incomplete").expectValue("missing_shards", 1.0)
	// All world_size shards have arrived, so the error is final.
	runJob(`"step":1,"shard":1,"generated":[2]`, "failed").expectValue("error.status", 422.0)
}

func TestStreamedShardsAreScoredOnceAndAllCount(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	send := func(members string) testResponse {
		const common = `{"real":[0,1,2],"generated":[3,5],"run":"a","step":0,`
		return s.sendRequest(http.MethodPost, "/v1/score/frechet", common+members+`}`)
	}
	send(`"shard":0,"has_more":true`).expectStatus(202)
	s.sendRequest(http.MethodGet, "/v1/runs/a", "").expectStatus(404)
	send(`"shard":1,"sequence":1`).expectStatus(200).expectValue("inputs.generated.rows", 4.0).
		expectValue("inputs.real.rows", 3.0)
	// Another process sends the same gathered rows.
	send(`"shard":2`).expectStatus(200).expectValue("inputs.generated.rows", 4.0)

	send(`"shard":3,"has_more":"soon"`).expectStatus(422).expectValue("field", "has_more")
	send(`"has_more":true`).expectStatus(422).expectValue("field", "shard")
}
