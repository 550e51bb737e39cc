package handlers_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/service/jobs"
	"github.com/genscore/genscore/internal/service/scoring"
)

// newQueue runs no job until it is started.
func newQueue(service *scoring.Service, maxJobs int) *jobs.Queue {
	return jobs.New(jobs.Config{Scoring: service, Log: slog.New(slog.DiscardHandler), WorkerCount: 1, MaxJobs: maxJobs,
		LeaseDuration: 400 * time.Millisecond})
}

// newJobServer has a queue capacity of three. Jobs stay queued until start is called.
func newJobServer(t *testing.T) (s testServer, start func(), service *scoring.Service) {
	var queue *jobs.Queue
	s = newTestServer(t, newGapRegistry(), func(c *handlers.Config) {
		queue, service = newQueue(c.Scoring, 3), c.Scoring
		c.Jobs = queue
	})
	return s, func() { startWorkers(t, queue) }, service
}

func startWorkers(t *testing.T, queue *jobs.Queue) {
	stop := queue.Start(t.Context())
	t.Cleanup(stop)
}

func (s testServer) submitJob(members string) string {
	s.t.Helper()
	return s.sendRequest("POST", "/v1/jobs", `{"metrics":["gap"],`+members+`}`).expectStatus(202).
		expectValue("state", "queued").getID()
}

func (s testServer) waitForJob(id, state string) testResponse {
	s.t.Helper()
	// Long polling returns when the job ends, so a non-terminal state needs a short timeout.
	for deadline := time.Now().Add(time.Minute); ; {
		job := s.sendRequest("GET", "/v1/jobs/"+id+"?wait=0.02", "").expectStatus(200)
		if job.get("state") == state || job.get("finished") != nil || time.Now().After(deadline) {
			return job.expectValue("state", state)
		}
	}
}

func TestJobResultEqualsSynchronousResult(t *testing.T) {
	s, start, _ := newJobServer(t)
	start()
	fields := []string{"@real", "x,y\n1,2\n", "@generated", "y,x\n9,5\n", "offset", "0.5", "metrics", "gap", "factor",
		"2", "run", "1e-3", "step", "4"}
	accepted := s.postForm("/v1/jobs", fields...).expectStatus(202).expectValue("run", "1e-3").expectValue("step", 4.0)
	if location := accepted.header.Get("Location"); location != "/v1/jobs/"+accepted.getID() {
		t.Errorf("Location is %q", location)
	}
	job := s.waitForJob(accepted.getID(), "done").expectValue("progress", 1.0).expectValue("attempts", 1.0).
		expectValue("result.metrics.gap.gap", 8.5).expectValue("result.cached", false)
	direct := s.postForm("/v1/score", fields...).expectStatus(200).expectValue("id", job.get("result_id")).
		expectValue("cached", true)
	if !reflect.DeepEqual(direct.get("inputs"), job.get("result.inputs")) {
		t.Errorf("the job describes its inputs as %v, the call as %v", job.get("result.inputs"), direct.get("inputs"))
	}
	s.waitForJob(s.postForm("/v1/jobs", fields...).getID(), "done").expectValue("result.cached", true)
	s.sendRequest("GET", "/v1/runs/1e-3", "").expectColumn("points", "metrics.gap.gap", 8.5)
	s.sendRequest("GET", "/v1/datasets", "").expectColumn("datasets", "name")
	s.sendRequest("GET", "/v1/jobs/"+job.getID(), "", "If-None-Match", job.header.Get("ETag")).expectStatus(304)

	s.sendRequest("DELETE", "/v1/jobs/"+job.getID(), "").expectStatus(200).expectValue("state", "done")
	s.sendRequest("DELETE", "/v1/runs/1e-3", "").expectStatus(204)
	s.sendRequest("DELETE", "/v1/results/"+direct.getID(), "").expectStatus(204)
	s.waitForJob(job.getID(), "done").expectValue("result", nil)
}

func TestJobResultEqualsSynchronousResultForEveryMetric(t *testing.T) {
	var queue *jobs.Queue
	s := newTestServer(t, catalog.Registry(), func(c *handlers.Config) {
		queue = newQueue(c.Scoring, 100)
		c.Jobs = queue
	})
	rows, err := json.Marshal(estimatortest.DrawGaussian(1, 60, 2, 0))
	requireNoError(t, err)
	bodies := []string{
		fmt.Sprintf(`{"real":%s,"generated":%[1]s,"baseline":true,"per_sample":true,"run":"a","step":0}`, rows),
		`{"metrics":"frechet","real":{"mu":[0,1],"sigma":[[2,0],[0,1]]},"generated":[[0,1],[2,3],[1,0.1]]}`,
		`{"metrics":"log_likelihood","log_probs":["-Infinity",-1]}`,
	}
	for _, metric := range catalog.Registry().All() {
		bodies = append(bodies, strings.Replace(metric.Example, "{", `{"metrics":"`+metric.Name+`",`, 1))
	}
	var ids []string
	for _, body := range bodies {
		ids = append(ids, s.sendRequest("POST", "/v1/jobs", body).expectStatus(202).getID())
	}
	startWorkers(t, queue)
	for i, id := range ids {
		job := s.waitForJob(id, "done")
		direct := s.sendRequest("POST", "/v1/score", bodies[i]).expectStatus(200).
			expectValue("id", job.get("result_id"))
		for _, member := range []string{"metrics", "baseline", "diagnosis", "warnings"} {
			if !reflect.DeepEqual(direct.get(member), job.get("result."+member)) {
				t.Errorf("the job's %s differ from the call's for %.200s", member, bodies[i])
			}
		}
	}
	baseline := s.waitForJob(ids[0], "done").get("result.baseline.frechet.distance").(float64)
	s.sendRequest("GET", "/v1/runs/a", "").expectColumn("points", "baseline.frechet.distance", baseline)
	s.sendRequest("GET", "/v1/runs/a?format=csv&fields=frechet.distance", "").
		expectStatus(200, "step,time,frechet.distance,matched.frechet.distance,baseline.frechet.distance,run\n")
}

func TestInvalidJobIsRejectedOnSubmit(t *testing.T) {
	s, _, _ := newJobServer(t)
	for body, status := range map[string]int{
		`{"metrics":["gap"],"real":[1]`: 400, `{"metrics":["nope"],"real":[1]}`: 404,
		`{"metrics":["gap"],"real":"nope","generated":[1]}`:           404,
		`{"metrics":["gap"],"real":[1]}`:                              422,
		`{"metrics":["gap"],"real":[1],"generated":[[1,2]]}`:          422,
		`{"metrics":["gap"],"real":[1],"generated":[1],"factor":"x"}`: 422,
		`{"metrics":["gap"],"real":[1],"generated":[1],"run":"a"}`:    422,
	} {
		s.sendRequest("POST", "/v1/jobs", body).expectStatus(status)
	}
	s.sendRequest("GET", "/v1/jobs", "").expectStatus(200).expectColumn("jobs", "id")
	s.sendRequest("GET", "/v1/jobs?state=lost", "").expectStatus(422).expectValue("field", "state")
	s.sendRequest("GET", "/v1/jobs/nope", "").expectStatus(404)
	s.sendRequest("DELETE", "/v1/jobs/nope", "").expectStatus(404)
}

func TestLongPollBlocksUntilJobEnds(t *testing.T) {
	s, start, _ := newJobServer(t)
	path := "/v1/jobs/" + s.submitJob(`"real":[0],"generated":[3]`)
	s.sendRequest("GET", path+"?wait=0.02", "").expectStatus(200).expectValue("state", "queued")
	for _, wait := range []string{"-1", "11", "NaN", "soon"} {
		s.sendRequest("GET", path+"?wait="+wait, "").expectStatus(422).expectValue("field", "wait")
	}
	start()
	s.sendRequest("GET", path+"?wait=10", "").expectStatus(200).expectValue("state", "done").
		expectValue("result.metrics.gap.gap", 3.0)
}

func TestQueueIsBoundedAndListed(t *testing.T) {
	s, start, _ := newJobServer(t)
	const sets = `"real":[0],"generated":[1]`
	a, b, c := s.submitJob(sets), s.submitJob(sets+`,"run":"r","step":0`), s.submitJob(sets)
	s.sendRequest("POST", "/v1/jobs", `{"metrics":["gap"],`+sets+`}`).expectStatus(503, "--max-jobs")
	s.sendRequest("DELETE", "/v1/jobs/"+a, "").expectStatus(200).expectValue("state", "cancelled")
	d := s.submitJob(sets)
	s.sendRequest("GET", "/v1/jobs?run=r", "").expectColumn("jobs", "id", b)
	s.sendRequest("GET", "/v1/jobs?state=cancelled,failed", "").expectColumn("jobs", "id", a)
	cursor := s.sendRequest("GET", "/v1/jobs?state=queued&limit=2", "").expectColumn("jobs", "id", d, c).
		get("next_cursor").(string)
	s.sendRequest("GET", "/v1/jobs?state=queued&limit=2&cursor="+cursor, "").expectColumn("jobs", "id", b)

	s.sendRequest("DELETE", "/v1/runs/r", "").expectStatus(204)
	start()
	s.waitForJob(d, "done")
	s.waitForJob(a, "cancelled").expectValue("attempts", 0.0)
	s.waitForJob(b, "cancelled")
	s.sendRequest("GET", "/v1/runs/r", "").expectStatus(404)
}

func TestJobRetainsInputsUntilFinished(t *testing.T) {
	s, start, service := newJobServer(t)
	s.sendRequest("PUT", "/v1/datasets/moved", "[1]").expectStatus(200)
	s.sendRequest("PUT", "/v1/datasets/deleted", "[5]").expectStatus(200)
	id := s.submitJob(`"real":"moved","generated":"deleted","offset":[100]`)
	s.sendRequest("PUT", "/v1/datasets/moved", "[2]").expectStatus(200)
	s.sendRequest("DELETE", "/v1/datasets/deleted", "").expectStatus(204)
	collects := func(expected int64) {
		t.Helper()
		if freed, err := service.BlobManager().CollectGarbage(t.Context(), 0); err != nil || freed != expected {
			t.Errorf("collected %d bytes (%v), expected %d", freed, err, expected)
		}
	}
	collects(0)
	start()
	s.waitForJob(id, "done").expectValue("result.metrics.gap.gap", 104.0).
		expectValue("result.inputs.real.name", "moved")
	collects(3 * 4)
}

func TestDelayedJobDoesNotOverwriteNewerScore(t *testing.T) {
	s, start, _ := newJobServer(t)
	s.logGap("a", 0, 0, `"tags":{"seed":0},"logged":{"seconds":0}`)
	id := s.sendRequest("POST", "/v1/jobs", `{"metrics":["gap","twin"],"real":[0],"generated":[1],"run":"a","step":0,
		"tags":{"try":1,"seed":7},"logged":{"loss":1,"seconds":3}}`).expectStatus(202).getID()
	s.logGap("a", 0, 2, `"tags":{"try":2},"logged":{"loss":2}`)
	start()
	s.waitForJob(id, "done")
	s.sendRequest("GET", "/v1/runs/a", "").
		expectStatus(200, `"tags":{"seed":7,"try":2}`, `"logged":{"loss":2,"seconds":3}`).
		expectColumn("points", "metrics.gap.gap", 2.0).expectColumn("points", "metrics.twin.gap", nil)
	s.sendRequest("GET", "/v1/runs/a?superseded=true", "").expectColumn("points", "metrics.twin.gap", nil, 1.0)
}

func TestDelayedJobsDoNotRestoreRemovedTag(t *testing.T) {
	s, start, _ := newJobServer(t)
	const tagged = `"real":[0],"generated":[1],"run":"a","step":0,"tags":{"seed":7,"try":1}`
	first, second := s.submitJob(tagged), s.submitJob(tagged)
	s.logGap("a", 1, 2, `"tags":{"try":null}`)
	start()
	s.waitForJob(first, "done")
	s.waitForJob(second, "done")
	s.sendRequest("GET", "/v1/runs/a", "").expectStatus(200, `"tags":{"seed":7}`)
}

func TestCancellingRunningJobReleasesWorker(t *testing.T) {
	s, start, _ := newJobServer(t)
	start()
	long, next := s.submitJob(`"real":[0],"generated":[1],"sleep_ms":3600000,"run":"a","step":0`),
		s.submitJob(`"real":[0],"generated":[2]`)
	s.waitForJob(long, "running")
	s.sendRequest("DELETE", "/v1/jobs/"+long, "").expectStatus(200).expectValue("state", "cancelled")
	s.waitForJob(next, "done")
	s.waitForJob(long, "cancelled")
	s.sendRequest("GET", "/v1/runs/a", "").expectStatus(404)
}

func TestJobFailsWithCauseAfterMaxAttempts(t *testing.T) {
	s, start, _ := newJobServer(t)
	start()
	s.waitForJob(s.submitJob(`"real":[0],"generated":[1],"panic":true`), "failed").expectStatus(200, "planted").
		expectValue("attempts", 3.0).expectValue("error.status", 500.0)
}
