package cli

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var killCount = flag.Int("kills", 3, "how many times the crash test kills the server")

// acknowledgedWrite is a write that the server acknowledged, with a check that it is durable.
type acknowledgedWrite struct {
	kind   string
	verify func(p process) error
}

// writer repeats one kind of request until the server is killed.
type writer struct {
	process
	random       *rand.Rand
	name         string
	acknowledged []acknowledgedWrite
}

// buildConstantNPY is an .npy of up to 1 MB whose mean is the value.
func (w *writer) buildConstantNPY(value float32) *sizedBody {
	rows := 2 + w.random.IntN(1<<w.random.IntN(19))
	return joinBody(encodeNPYHeader("<f4", rows, 1), bytes.Repeat(encodeFloat32(value), rows))
}

func checkEstimate(a *response, expected float32) error {
	if a == nil || math.Abs(a.Metrics["monte_carlo"].Estimate-float64(expected)) > 1e-6 {
		return fmt.Errorf("got %+v, expected the estimate %v", a, expected)
	}
	return nil
}

func (w *writer) putDataset(name string, value float32) error {
	_, err := w.call("PUT", "/v1/datasets/"+name, w.buildConstantNPY(value))
	if err != nil {
		return err
	}
	w.acknowledged = append(w.acknowledged, acknowledgedWrite{kind: "datasets", verify: func(p process) error {
		// A server that has just started must read the blob, and checks it against its id.
		scored, err := p.call("POST", "/v1/score/monte_carlo", strings.NewReader(fmt.Sprintf(`{"values":%q}`, name)))
		return errors.Join(err, checkEstimate(&scored, value))
	}})
	return nil
}

// putAndDeleteDataset creates garbage for the collector from content that other writers also upload.
func (w *writer) putAndDeleteDataset(name string, _ float32) error {
	_, err := w.call("PUT", "/v1/datasets/"+name, strings.NewReader(fmt.Sprintf("[%d]", w.random.IntN(3))))
	if err != nil {
		return err
	}
	if _, err := w.call("DELETE", "/v1/datasets/"+name, nil); err != nil {
		return err
	}
	w.acknowledged = append(w.acknowledged, acknowledgedWrite{kind: "deletions", verify: func(p process) error {
		if a, err := p.send("GET", "/v1/datasets/"+name, nil); a.Status != http.StatusNotFound {
			return errors.Join(err, fmt.Errorf("the deleted dataset %s still exists", name))
		}
		return nil
	}})
	return nil
}

func (w *writer) score(name string, value float32) error {
	scored, err := w.call("POST", "/v1/score/monte_carlo",
		strings.NewReader(fmt.Sprintf(`{"values":[%v,%[1]v],"run":%q,"step":1}`, value, name)))
	if err != nil {
		return err
	}
	w.acknowledged = append(w.acknowledged, acknowledgedWrite{kind: "scores", verify: func(p process) error {
		stored, err := p.call("GET", "/v1/results/"+scored.ID, nil)
		return errors.Join(err, checkEstimate(&stored, value), p.checkRunHasOnePoint(name))
	}})
	return nil
}

func (p process) checkRunHasOnePoint(name string) error {
	run, err := p.call("GET", "/v1/runs/"+name, nil)
	if err == nil && len(run.Points) != 1 {
		err = fmt.Errorf("the run %s has %d points", name, len(run.Points))
	}
	return err
}

func (w *writer) submitJob(name string, value float32) error {
	values := strings.Repeat(fmt.Sprint(value, ","), 1+w.random.IntN(20000)) + fmt.Sprint(value)
	job, err := w.call("POST", "/v1/jobs",
		strings.NewReader(fmt.Sprintf(`{"metrics":["monte_carlo"],"values":[%s],"run":%q,"step":1}`, values, name)))
	if err != nil {
		return err
	}
	w.acknowledged = append(w.acknowledged, acknowledgedWrite{kind: "jobs", verify: func(p process) error {
		done, err := p.waitForJob(job.ID)
		return errors.Join(err, checkEstimate(done.Result, value), p.checkRunHasOnePoint(name))
	}})
	return nil
}

func (p process) waitForJob(id string) (response, error) {
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); {
		job, err := p.call("GET", "/v1/jobs/"+id+"?wait=10", nil)
		if err != nil || job.State != "queued" && job.State != "running" {
			return job, err
		}
	}
	return response{}, fmt.Errorf("timed out waiting for the job %s", id)
}

func TestAcknowledgedWritesSurviveKill(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	flags := []string{"--collect-interval=10ms", "--max-jobs=1000000"}
	var writers []*writer
	for round := range *killCount {
		if round%10 == 1 {
			killWhileStarting(t, dir, random)
		}
		p := startServer(t, dir, flags...)
		var writing, warm sync.WaitGroup
		var requestCount atomic.Int64
		for i, request := range []func(*writer, string, float32) error{
			(*writer).putDataset, (*writer).putDataset, (*writer).putAndDeleteDataset, (*writer).putAndDeleteDataset,
			(*writer).score, (*writer).submitJob,
		} {
			w := &writer{
				process: p,
				random:  rand.New(rand.NewPCG(uint64(round), uint64(i))),
				name:    fmt.Sprint(round, "-", i),
			}
			writers = append(writers, w)
			warm.Add(1)
			writing.Go(func() {
				for n := 0; ; n++ {
					err := request(w, fmt.Sprint(w.name, "-", n), float32(w.random.IntN(1<<19)))
					if requestCount.Add(1); n == 0 {
						warm.Done()
					}
					if errors.Is(err, errRefused) {
						t.Error(err)
					}
					if err != nil {
						return
					}
				}
			})
		}
		warm.Wait()
		killAt := requestCount.Load() + random.Int64N(100)
		waitUntil(t, "enough requests are sent", func() bool { return requestCount.Load() >= killAt || t.Failed() })
		p.kill()
		writing.Wait()
	}

	p, counts := startServer(t, dir, flags...), map[string]int{}
	for _, w := range writers {
		for _, write := range w.acknowledged {
			counts[write.kind]++
			if err := write.verify(p); err != nil {
				t.Errorf("%s: %v", write.kind, err)
			}
		}
	}
	if t.Logf("%d kills; acknowledged and kept: %v", *killCount, counts); len(counts) != 4 {
		t.Error("some kind of request was never acknowledged")
	}
	waitUntilNoBlobs(t, p, filepath.Join(dir, "blobs"))
}

func killWhileStarting(t *testing.T, dir string, random *rand.Rand) {
	cmd := newServerCommand(dir)
	must(t, cmd.Start())
	time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond) // Selects the crash point; any value must pass.
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
}

// waitUntilNoBlobs deletes every dataset, and waits for the collector to delete every file that the crashes left.
func waitUntilNoBlobs(t *testing.T, p process, directory string) {
	for more := true; more; {
		page, err := p.call("GET", "/v1/datasets", nil)
		must(t, err)
		for _, dataset := range page.Datasets {
			_, err := p.call("DELETE", "/v1/datasets/"+dataset.Name, nil)
			must(t, err)
		}
		more = len(page.Datasets) > 0
	}
	waitUntil(t, "no blob is left", func() bool {
		files, err := os.ReadDir(directory)
		must(t, err)
		return len(files) == 0
	})
}
