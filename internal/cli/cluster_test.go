package cli

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/store/storetest"
)

// clusterFlags select one database and one bucket.
type clusterFlags []string

func newClusterFlags(databaseURL, blobURL string) clusterFlags {
	return clusterFlags{"--database-url=" + databaseURL, "--blob-url=" + blobURL}
}

func (s clusterFlags) start(t *testing.T, role string, flags ...string) process {
	t.Helper()
	return startServer(t, t.TempDir(), append(append(flags, "--role="+role), s...)...)
}

func (p process) mustSend(t *testing.T, method, path, body string) response {
	t.Helper()
	a, err := p.send(method, path, strings.NewReader(body))
	if path != "/readyz" && path != "/metrics" || a.Status == 0 { // Their bodies do not decode into a response.
		must(t, err)
	}
	return a
}

func buildStepRequest(step, projections int) map[string]any {
	return map[string]any{
		"real":      "train",
		"generated": estimatortest.DrawGaussian(uint64(1+step), 300, 4, 0),
		"metrics": []string{
			"sliced_wasserstein",
			"precision_recall",
		},
		"projections": projections,
		"run":         "vae",
		"step":        step,
	}
}

func (p process) putTrainingSet(t *testing.T) {
	fetch(t, "PUT", p.url+"/v1/datasets/train", estimatortest.DrawGaussian(0, 300, 4, 0))
}

type scoredPoint struct {
	Step      int
	Metrics   map[string]any
	ResultIDs []string `json:"result_ids"`
}

func (p process) listPoints(t *testing.T) []scoredPoint {
	return fetchJSON[struct{ Points []scoredPoint }](t, "GET", p.url+"/v1/runs/vae", nil).Points
}

// submitWithRetry resends a job, alternating between the replicas, until one accepts it.
func submitWithRetry(t *testing.T, replicas *[2]atomic.Pointer[process], step int) (id string, err error) {
	body, err := json.Marshal(buildStepRequest(step, 2000))
	for try := step; err == nil; try++ {
		job, failure := replicas[try%2].Load().send("POST", "/v1/jobs", bytes.NewReader(body))
		if failure == nil && job.Status == http.StatusAccepted {
			return job.ID, nil
		} else if failure == nil && job.Status != http.StatusServiceUnavailable {
			return "", fmt.Errorf("step %d got %d: %s", step, job.Status, job.Detail)
		}
		time.Sleep(20 * time.Millisecond)
		err = t.Context().Err()
	}
	return "", err
}

func TestClusterCompletesJobsAfterKillAndRestarts(t *testing.T) {
	const steps = 200
	restartDatabase := storetest.RequireEnv(t, "GENSCORE_TEST_SPARE_RESTART")
	databaseURL := storetest.CreateDatabaseOn(t, storetest.RequireEnv(t, "GENSCORE_TEST_SPARE_DATABASE_URL"))
	cluster := newClusterFlags(databaseURL, storetest.CreateBucketURL(t))
	cluster = append(cluster, "--collect-interval=200ms")
	var replicas [2]atomic.Pointer[process]
	steady, restarted := cluster.start(t, roleAPI), cluster.start(t, roleAPI)
	replicas[0].Store(&steady)
	replicas[1].Store(&restarted)
	steady.putTrainingSet(t)

	accepted := make([]string, steps)
	// submitDuring submits jobs concurrently with disrupt.
	submitDuring := func(from, to int, disrupt func()) {
		var clients errgroup.Group
		for step := from; step < to; step++ {
			clients.Go(func() (err error) {
				time.Sleep(time.Duration(step-from) * 10 * time.Millisecond) // Spreads the load over the disruption.
				accepted[step], err = submitWithRetry(t, &replicas, step)
				return err
			})
		}
		disrupt()
		must(t, clients.Wait())
	}
	submitDuring(0, 80, func() {})
	killedWorker := cluster.start(t, roleWorker)
	cluster.start(t, roleWorker)
	submitDuring(80, 120, func() {
		waitUntil(t, "both workers are busy",
			func() bool { return len(steady.listJobs(t, "running")) > 2 || len(steady.listJobs(t, "queued")) == 0 })
		killedWorker.kill()
		cluster.start(t, roleWorker)
	})
	submitDuring(120, 160, func() {
		must(t, restarted.Process.Signal(syscall.SIGTERM))
		must(t, restarted.wait())
		replicas[1].Store(new(cluster.start(t, roleAPI)))
	})
	submitDuring(160, steps, func() {
		if output, err := exec.Command("sh", "-c", restartDatabase).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
	waitUntil(t, "all jobs have ended", func() bool {
		unfinished, err := steady.call("GET", "/v1/jobs?state=queued,running", nil)
		return err == nil && len(unfinished.Jobs) == 0
	})
	repeated := 0
	for _, id := range accepted {
		job := fetchJSON[listedJob](t, "GET", steady.url+"/v1/jobs/"+id, nil)
		if repeated += job.Attempts - 1; job.State != "done" {
			t.Errorf("step %d is %s", job.Step, job.State)
		}
	}
	t.Logf("%d attempts were repeated", repeated)

	single := startServer(t, t.TempDir())
	single.putTrainingSet(t)
	for step := range steps {
		fetch(t, "POST", single.url+"/v1/score", buildStepRequest(step, 2000))
	}
	if got, expected := steady.listPoints(t), single.listPoints(
		t,
	); len(expected) != steps ||
		!reflect.DeepEqual(got, expected) {
		t.Errorf("the run has %v, and a single node's %v", got, expected)
	}
}

func TestStoreOutageReturns503AndRecovers(t *testing.T) {
	bucket := storetest.CreateBucketURL(t)
	database := storetest.NewProxy(t, storetest.CreateDatabase(t))
	blobs := storetest.NewProxy(t, os.Getenv("AWS_ENDPOINT_URL"))
	t.Setenv("AWS_ENDPOINT_URL", blobs.URL)
	p := newClusterFlags(database.URL, bucket).start(t, "all", "--log-level=debug")
	var messages []string
	for i, proxy := range []*storetest.Proxy{database, blobs} {
		name := fmt.Sprint("/v1/datasets/set", i)
		proxy.Disconnect()
		// The first request detects the outage, and the last is rejected without a store access.
		for _, request := range [][3]string{{"PUT", name, "[1,2]"}, {"GET", "/readyz"}, {"GET", "/v1/runs"}} {
			a := p.mustSend(t, request[0], request[1], request[2])
			if messages = append(messages, a.Detail); a.Status != http.StatusServiceUnavailable || a.RetryAfter == "" {
				t.Errorf("outage %d: %s returned %+v", i, request, a)
			}
		}
		for _, path := range []string{"/healthz", "/metrics"} {
			if a := p.mustSend(t, "GET", path, ""); a.Status != http.StatusOK {
				t.Errorf("outage %d: %s returned %+v", i, path, a)
			}
		}
		proxy.Reconnect()
		waitUntil(t, "the refused dataset is missing",
			func() bool { return p.mustSend(t, "GET", name, "").Status == http.StatusNotFound })
		waitUntil(t, "a job is accepted and done", func() bool {
			job, err := p.call("POST", "/v1/jobs",
				strings.NewReader(fmt.Sprintf(`{"metrics":["monte_carlo"],"values":[%d,5]}`, i)))
			if err == nil {
				job, err = p.waitForJob(job.ID)
			}
			return err == nil && job.State == "done"
		})
	}
	must(t, p.Process.Kill())
	for line := range p.log {
		messages = append(messages, line)
	}
	address, err := url.Parse(database.URL)
	must(t, err)
	password, _ := address.User.Password()
	for _, text := range messages {
		if strings.Contains(text, password) || strings.Contains(text, os.Getenv("AWS_SECRET_ACCESS_KEY")) {
			t.Errorf("a secret is in %s", text)
		}
	}
}

func TestWorkerRequeuesJobOnSIGTERM(t *testing.T) {
	cluster := newClusterFlags(storetest.CreateDatabase(t), storetest.CreateBucketURL(t))
	api, worker := cluster.start(t, roleAPI), cluster.start(t, roleWorker, "--shutdown-timeout=1ms")
	a := worker.mustSend(t, "GET", "/v1/runs", "")
	if a.Status != http.StatusNotFound || !strings.Contains(a.Detail, "--role worker") {
		t.Errorf("a worker returned %+v", a)
	}
	fetch(t, "POST", api.url+"/v1/jobs", map[string]any{
		"real": estimatortest.DrawGaussian(0, 20_000, 4, 0), "generated": estimatortest.DrawGaussian(1, 20_000, 4, 0),
		"metrics": []string{"sliced_wasserstein"}, "projections": 100_000,
	})
	waitUntil(t, "the job runs", func() bool { return len(api.listJobs(t, "running")) == 1 })
	must(t, worker.Process.Signal(syscall.SIGTERM))
	must(t, worker.wait())
	if queued := api.listJobs(t, "queued"); len(queued) != 1 || queued[0].Attempts != 1 {
		t.Errorf("the queue has %+v", queued)
	}
}

func TestInvalidClusterConfigurationIsRejected(t *testing.T) {
	const database = "postgres://user:hush@127.0.0.1:1/genscore"
	for flags, reason := range map[string]string{
		"--role=api": "needs --database-url",
		"--role=worker --database-url=" + database:                                   "needs --blob-url",
		"--role=worker --job-workers=0 --blob-url=s3://b --database-url=" + database: "would do nothing",
		"--backup-to=copy --database-url=" + database:                                "pg_dump",
		"--database-url=postgres://user:hush/@127.0.0.1/genscore":                    "--database-url is malformed",
		"--blob-url=s3://key:hush@bucket":                                            "--blob-url is malformed",
		"move --database-url=" + database:                                            "needs both",
		"move " + database:                                                           "unexpected argument",
	} {
		output, err := newServerCommand(t.TempDir(), strings.Fields(flags)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), reason) || strings.Contains(string(output), "hush") {
			t.Errorf("%s returned %v: %s", flags, err, output)
		}
	}
}
