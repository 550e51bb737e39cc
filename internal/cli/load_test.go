package cli

import (
	"encoding/json/v2"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

var (
	loadTime    = flag.Duration("load", 2*time.Second, "how long the load test's clients begin new requests")
	loadClients = flag.Int("clients", 16, "how many clients the load test has")
	limitMiB    = flag.Int("limit", 256, "the server's --memory-limit in the memory tests, in MiB")
)

func startWithMemoryLimit(t *testing.T, flags ...string) process {
	return startServer(t, t.TempDir(), append(flags, fmt.Sprintf("--memory-limit=%dMiB", *limitMiB))...)
}

// checkPeakMemory compares the server's peak resident size with its limit, where that can be measured.
func (p process) checkPeakMemory(t *testing.T) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	info, _ := debug.ReadBuildInfo()
	if err != nil || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Log("the peak resident size is not checked: that needs Linux, and no race detector")
		return
	}
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	must(t, err)
	if t.Logf("peak resident size: %d MiB of %d MiB", kib>>10, *limitMiB); kib>>10 >= *limitMiB {
		t.Error("the server exceeded its memory limit")
	}
}

// workload makes requests. Each has new content, so none is answered from the cache.
type workload struct {
	// values are float32 rows of loadDims with few degrees of freedom, as features have.
	values       []byte
	small        []byte
	requestCount atomic.Int32
}

// getLoadDims is 2048 under a limit of 1 GiB. Scratch space grows with it, so a lower limit takes fewer.
func getLoadDims() int { return 2 * *limitMiB }

func newWorkload(t *testing.T) *workload {
	w := &workload{}
	basis, weights := estimatortest.DrawGaussian(1, 4, getLoadDims(), 0), estimatortest.DrawGaussian(
		2,
		computeRowCount(6)+1,
		4,
		0,
	)
	for _, weight := range weights {
		for j := range getLoadDims() {
			w.values = append(
				w.values,
				encodeFloat32(
					float32(weight[0]*basis[0][j]+weight[1]*basis[1][j]+
						weight[2]*basis[2][j]+weight[3]*basis[3][j]))...)
		}
	}
	var err error
	w.small, err = json.Marshal(estimatortest.DrawGaussian(3, 199, 8, 0))
	must(t, err)
	return w
}

// computeRowCount returns the number of rows that fill 1/parts of the memory limit.
func computeRowCount(parts int) int { return *limitMiB << 20 / parts / (4 * getLoadDims()) }

func (w *workload) buildNPY(from, rows int) [][]byte {
	return [][]byte{
		encodeNPYHeader("<f4", rows, getLoadDims()),
		encodeFloat32(float32(w.requestCount.Add(1)) / 4096),
		w.values[4*from*getLoadDims()+4 : 4*(from+rows)*getLoadDims()],
	}
}

// loadRequest is sent repeatedly until it succeeds.
type loadRequest struct {
	kind, method, path, contentType string
	body                            [][]byte
}

// buildFormRequest sends files, and then fields given as name, value, name, value.
func buildFormRequest(kind, path string, files map[string][][]byte, fields ...string) loadRequest {
	const boundary = "no-array-holds-this-text"
	r := loadRequest{kind: kind, method: "POST", path: path, contentType: "multipart/form-data; boundary=" + boundary}
	for name, file := range files {
		head := fmt.Appendf(nil, "--%s\r\nContent-Disposition: form-data; name=%q; filename=\"f\"\r\n\r\n", boundary,
			name)
		r.body = slices.Concat(r.body, [][]byte{head}, file, [][]byte{[]byte("\r\n")})
	}
	for field := range slices.Chunk(fields, 2) {
		r.body = append(
			r.body,
			fmt.Appendf(nil, "--%s\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", boundary, field[0],
				field[1]),
		)
	}
	r.body = append(r.body, []byte("--"+boundary+"--\r\n"))
	return r
}

// buildRequest assigns each client one kind of request, so that every kind is sent even while others are queued.
func (w *workload) buildRequest(client int, random *rand.Rand) loadRequest {
	const scorePath = "/v1/score/precision_recall"
	pair := func(kind string, rows int) loadRequest {
		return buildFormRequest(kind, scorePath,
			map[string][][]byte{"real": w.buildNPY(0, rows), "generated": w.buildNPY(rows, rows)})
	}
	switch client % 8 {
	case 0:
		return pair("a sixth of the limit", computeRowCount(12))
	case 1, 2:
		return pair("up to a 25th", 6+random.IntN(computeRowCount(50)))
	case 3:
		return loadRequest{
			kind:        "PUT, up to a sixth",
			method:      "PUT",
			path:        fmt.Sprint("/v1/datasets/set", random.IntN(3)),
			contentType: "",
			body:        w.buildNPY(0, 6+random.IntN(computeRowCount(6)-6)),
		}
	case 4:
		return buildFormRequest("against a dataset", scorePath,
			map[string][][]byte{"generated": w.buildNPY(7, computeRowCount(100))}, "real", "reference")
	default:
		first := fmt.Appendf(nil, "[[%v,0,0,0,0,0,0,0],", float64(w.requestCount.Add(1))/(1<<20))
		return loadRequest{
			kind:        "small report",
			method:      "POST",
			path:        "/v1/score",
			contentType: "",
			body: [][]byte{
				[]byte(`{"real":`),
				first,
				w.small[1:],
				[]byte(`,"generated":`),
				first,
				w.small[1:],
				[]byte("}"),
			},
		}
	}
}

// latencyStats summarizes the requests of one kind.
type latencyStats struct {
	rejectionCount, maxAttempts int
	latencies                   []time.Duration
}

func (t *latencyStats) String() string {
	slices.Sort(t.latencies)
	getPercentile := func(percent int) time.Duration {
		return t.latencies[(len(t.latencies)-1)*percent/100].Round(time.Millisecond)
	}
	return fmt.Sprintf("%d × 200, %d × 503, at most %d attempts; median %v, 99%% %v, slowest %v", len(t.latencies),
		t.rejectionCount, t.maxAttempts, getPercentile(50), getPercentile(99), getPercentile(100))
}

// sendWithRetry honors Retry-After. Every second attempt sends Expect: 100-continue.
func (p process) sendWithRetry(r loadRequest) (attemptCount int, err error) {
	for attemptCount = 1; ; attemptCount++ {
		headers := []string{"Content-Type", r.contentType, "Expect", "100-continue"}
		a, err := p.send(r.method, r.path, joinBody(r.body...), headers[:4-attemptCount%2*2]...)
		seconds, _ := strconv.Atoi(a.RetryAfter)
		switch {
		case err != nil || a.Status == http.StatusOK:
			return attemptCount, err
		case a.Status != http.StatusServiceUnavailable || seconds < 1:
			return attemptCount, fmt.Errorf("%s: %+v", r.kind, a)
		}
		time.Sleep(time.Duration(seconds) * time.Second)
	}
}

func TestConcurrentClientsSucceedWithinMemoryLimit(t *testing.T) {
	p, w := startWithMemoryLimit(t), newWorkload(t)
	_, err := p.call("PUT", "/v1/datasets/reference", joinBody(w.buildNPY(0, computeRowCount(20))...))
	must(t, err)

	var mu sync.Mutex
	statsByKind, end := map[string]*latencyStats{}, time.Now().Add(*loadTime)
	repeat := func(next func() loadRequest, pause time.Duration) {
		for first := true; first || time.Now().Before(end); first = false {
			r, startTime := next(), time.Now()
			attemptCount, err := p.sendWithRetry(r)
			if err != nil {
				t.Error(err)
				return
			}
			mu.Lock()
			if statsByKind[r.kind] == nil {
				statsByKind[r.kind] = &latencyStats{}
			}
			kind := statsByKind[r.kind]
			kind.rejectionCount, kind.maxAttempts, kind.latencies = kind.rejectionCount+attemptCount-1, max(
				kind.maxAttempts, attemptCount), append(
				kind.latencies,
				time.Since(startTime),
			)
			mu.Unlock()
			time.Sleep(pause)
		}
	}
	var clients sync.WaitGroup
	for client := range *loadClients {
		random := rand.New(rand.NewPCG(uint64(client), 0))
		clients.Go(func() { repeat(func() loadRequest { return w.buildRequest(client, random) }, 0) })
	}
	repeat(func() loadRequest { return loadRequest{kind: "/healthz", method: "GET", path: "/healthz"} },
		50*time.Millisecond)
	clients.Wait()
	for kind, stats := range statsByKind {
		t.Logf("%s: %v", kind, stats)
	}
	p.checkPeakMemory(t)
}
