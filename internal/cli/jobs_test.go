package cli

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// fetchJSON is fetch with the reply decoded.
func fetchJSON[T any](t *testing.T, method, url string, value any) (reply T) {
	t.Helper()
	must(t, decodeJSON(fetch(t, method, url, value), &reply))
	return reply
}

// fetch sends a value as JSON, and requires a 2xx status.
func fetch(t *testing.T, method, url string, value any) []byte {
	t.Helper()
	var body bytes.Buffer
	if value != nil {
		must(t, json.MarshalWrite(&body, value))
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, &body)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s %s", method, url, response.Status, text)
	}
	return text
}

const waitTimeout = 2 * time.Minute

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}

type listedJob struct {
	State    string
	Step     int
	Attempts int
	ResultID string `json:"result_id"`
}

func (p process) listJobs(t *testing.T, states string) []listedJob {
	return fetchJSON[struct{ Jobs []listedJob }](t, "GET", p.url+"/v1/jobs?state="+states, nil).Jobs
}

func TestQueuedJobsSurviveKill(t *testing.T) {
	const steps = 20
	dir := t.TempDir()
	checkpoint := func(step int) map[string]any {
		return map[string]any{
			"real": "train", "generated": estimatortest.DrawGaussian(uint64(1+step), 500, 4, 0),
			"metrics": []string{"sliced_wasserstein"}, "projections": 4000, "run": "vae", "step": step,
		}
	}
	// Without workers, so that every job is still queued at the kill.
	t.Setenv("GENSCORE_JOB_WORKERS", "0")
	p := startServer(t, dir)
	fetchJSON[any](t, "PUT", p.url+"/v1/datasets/train", estimatortest.DrawGaussian(0, 500, 4, 0))
	for step := range steps {
		fetchJSON[any](t, "POST", p.url+"/v1/jobs", checkpoint(step))
	}
	p.kill()

	t.Setenv("GENSCORE_JOB_WORKERS", "2")
	p = startServer(t, dir)
	waitUntil(t, "some jobs are done", func() bool { return len(p.listJobs(t, "done")) >= 5 })
	p.kill()

	p = startServer(t, dir)
	restarted := time.Now()
	waitUntil(t, "all jobs have ended", func() bool { return len(p.listJobs(t, "queued,running")) == 0 })
	t.Logf("the last job ended %v after the restart", time.Since(restarted))

	type point struct {
		Step      int
		ResultIDs []string `json:"result_ids"`
	}
	expected, attempts := make([]point, steps), 0
	for _, job := range p.listJobs(t, "done") {
		expected[job.Step] = point{Step: job.Step, ResultIDs: []string{job.ResultID}}
		attempts += job.Attempts
	}
	if got := fetchJSON[struct{ Points []point }](t, "GET", p.url+"/v1/runs/vae", nil).Points; !reflect.DeepEqual(
		got,
		expected,
	) {
		t.Fatalf("the run has %v, and the finished jobs have %v", got, expected)
	}
	if attempts == steps {
		t.Log("no job was running at the kill")
	}
	for step, point := range expected {
		direct := fetchJSON[response](t, "POST", p.url+"/v1/score", checkpoint(step))
		if !direct.Cached || direct.ID != point.ResultIDs[0] {
			t.Errorf("step %d is %+v as a call, and %v as a job", step, direct, point.ResultIDs)
		}
	}
}
