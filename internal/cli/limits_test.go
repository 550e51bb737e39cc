package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/service/memory"
)

// bombMiB is the decompressed size of a decompression bomb.
const bombMiB = 8 << 10

// buildDecompressionBomb concatenates a compressed head and bombMiB frames of 1 MiB of filler.
func buildDecompressionBomb(t *testing.T, format string, head []byte, filler string) []byte {
	compress := func(plain []byte) []byte {
		if format == "zstd" {
			return zstd.EncodeTo(nil, plain)
		}
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, err := w.Write(plain)
		must(t, err)
		must(t, w.Close())
		return compressed.Bytes()
	}
	return append(compress(head), bytes.Repeat(compress(bytes.Repeat([]byte(filler), 1<<20/len(filler))), bombMiB)...)
}

func TestOversizedInputsAreRejectedWithinMemoryLimit(t *testing.T) {
	const put, score = "PUT /v1/datasets/x", "POST /v1/score"
	deep := strings.Repeat("[", 1e6) + "1" + strings.Repeat("]", 1e6)
	// Its float32 values would fit, but these are not float32.
	doubles := *limitMiB << 20 / 8
	p := startWithMemoryLimit(t)
	for _, c := range []struct {
		name, route, remedy string
		body                []byte
	}{
		{
			name: "gzip of text", route: put, remedy: "--max-decompressed-bytes",
			body: buildDecompressionBomb(t, "gzip", []byte("0,0\n"), "0,0\n"),
		},
		{
			name: "zstd of JSON", route: put, remedy: "--max-decompressed-bytes",
			body: buildDecompressionBomb(t, "zstd", []byte("["), "0,"),
		},
		{
			name: "gzip of blanks", route: put, remedy: "--max-decompressed-bytes",
			body: buildDecompressionBomb(t, "gzip", []byte("[1,"), " "),
		},
		{
			name: "gzip of .npy", route: put, remedy: "--memory-limit",
			body: buildDecompressionBomb(t, "gzip", encodeNPYHeader("<f4", bombMiB, 1<<18), "\x00"),
		},
		{
			name: "zstd of .npy", route: put, remedy: "--memory-limit",
			body: buildDecompressionBomb(t, "zstd", encodeNPYHeader("|u1", bombMiB, 1<<20), "\x00"),
		},
		{
			name: "a header that claims terabytes", route: put, remedy: "--memory-limit",
			body: append(encodeNPYHeader("<f8", 1e6, 1e6), make([]byte, 64)...),
		},
		{
			name: "float64 that fills the limit", route: put, remedy: "--memory-limit",
			body: append(encodeNPYHeader("<f8", doubles, 1), bytes.Repeat([]byte{0x11}, 1<<16)...),
		},
		{name: "a deep file", route: put, remedy: "--max-nesting", body: []byte(deep)},
		{name: "a deep input", route: score, remedy: "--max-nesting", body: []byte(`{"real":` + deep + "}")},
		{name: "a deep option", route: score, remedy: "--max-nesting", body: []byte(`{"metrics":` + deep + "}")},
		{
			name: "a huge draw", route: "POST /v1/sample", remedy: "--memory-limit",
			body: []byte(`{"real":[[` + strings.Repeat("1,", 12) + `1],[` +
				strings.Repeat("2,", 12) + `2]],"count":10000000}`),
		},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		startTime := time.Now()
		a, err := p.send(method, path, bytes.NewReader(c.body))
		if err != nil || a.Status != http.StatusRequestEntityTooLarge || !strings.Contains(a.Detail, c.remedy) {
			t.Errorf("%s: got %+v, %v", c.name, a, err)
		}
		t.Logf("%s (%d KiB): %v: %s", c.name, len(c.body)>>10, time.Since(startTime).Round(time.Millisecond), a.Detail)
	}
	p.checkPeakMemory(t)
}

// startLargeUpload begins an upload that takes most of the memory, and leaves it unfinished.
func (p process) startLargeUpload(t *testing.T) (body *io.PipeWriter, outcome <-chan response) {
	rows := int(memory.HeapLimit(int64(*limitMiB)<<20)) * 5 / 7 / 4
	reader, body := io.Pipe()
	done := make(chan response, 1)
	go func() {
		a, _ := p.send("PUT", "/v1/datasets/hog", reader)
		done <- a
	}()
	_, err := io.Copy(body, joinBody(encodeNPYHeader("<f4", rows, 1), make([]byte, 4*rows-1000)))
	must(t, err)
	t.Cleanup(func() { body.CloseWithError(io.ErrUnexpectedEOF) })
	return body, done
}

// buildMemoryIntensiveRequest returns a small request that needs about a fifth of the memory limit.
func buildMemoryIntensiveRequest(route string) (method, path string, body io.Reader) {
	return "POST", route, buildPerSampleRequest(*limitMiB << 20 / 1000)
}

// buildPerSampleRequest requests per-sample output, whose memory grows with rows for any metric.
func buildPerSampleRequest(rows int) io.Reader {
	return strings.NewReader(
		fmt.Sprintf(`{"metrics":["log_likelihood"],"per_sample":true,"log_probs":[%s2]}`, strings.Repeat("1,", rows)))
}

func TestJobWaitsForMemoryWhileRequestGets503(t *testing.T) {
	p := startWithMemoryLimit(t, "--memory-wait=10ms")
	upload, _ := p.startLargeUpload(t)
	a, err := p.send(buildMemoryIntensiveRequest("/v1/score"))
	if err != nil || a.Status != http.StatusServiceUnavailable || a.RetryAfter == "" {
		t.Fatalf("the call got %+v, %v", a, err)
	}
	_, err = p.call("POST", "/v1/score/monte_carlo", strings.NewReader(`{"values":[1,2]}`))
	must(t, err)
	job, err := p.call(buildMemoryIntensiveRequest("/v1/jobs"))
	must(t, err)
	job, err = p.call("GET", "/v1/jobs/"+job.ID+"?wait=0.3", nil)
	if err != nil || job.State != "queued" && job.State != "running" {
		t.Fatalf("the job did not wait: %+v, %v", job, err)
	}
	upload.CloseWithError(io.ErrUnexpectedEOF)
	if job, err = p.waitForJob(job.ID); err != nil || job.State != "done" {
		t.Errorf("after the upload was aborted: %+v, %v", job, err)
	}

	a, err = p.send("POST", "/v1/jobs", buildPerSampleRequest(*limitMiB<<20/200))
	if a.Status != http.StatusRequestEntityTooLarge || !strings.Contains(a.Detail, "--memory-limit") {
		t.Errorf("a job that can never fit got %+v, %v", a, err)
	}
}

func TestStalledUploadReleasesItsMemory(t *testing.T) {
	p := startWithMemoryLimit(t, "--stall-timeout=1s")
	upload, outcome := p.startLargeUpload(t)
	for waiting := true; waiting; {
		select {
		case a := <-outcome:
			if waiting = false; a.Status == http.StatusOK {
				t.Fatal("the upload was allowed to finish")
			}
		case <-time.After(20 * time.Millisecond):
			_, _ = upload.Write([]byte{0}) // It fails once the server has closed the connection.
		}
	}
	_, err := p.call(buildMemoryIntensiveRequest("/v1/score"))
	must(t, err)
}

func TestFlagsSetOptionLimits(t *testing.T) {
	p := startServer(t, t.TempDir(), "--max-k=1200", "--max-count=10")
	var values []string
	for i := range 1300 {
		values = append(values, fmt.Sprint(i))
	}
	sets := fmt.Sprintf(`"real":[%s],"generated":[%[1]s]`, strings.Join(values, ","))
	for _, c := range []struct{ path, members, expectedError string }{
		{path: "score/precision_recall", members: sets + `,"k":1200`, expectedError: ""},
		{path: "score/precision_recall", members: sets + `,"k":1201`, expectedError: "at most 1200, or raise --max-k"},
		{path: "score/mmd", members: sets + `,"permutations":1e9`, expectedError: "--max-permutations"},
		{path: "score/sliced_wasserstein", members: sets + `,"projections":1e9`, expectedError: "--max-projections"},
		{
			path: "score/log_likelihood", members: sets + `,"model":"gaussian_mixture","components":1e9`,
			expectedError: "--max-components",
		},
		{path: "sample", members: `"real":[1,2,4],"count":10`, expectedError: ""},
		{path: "sample", members: `"real":[1,2,4],"count":11`, expectedError: "--max-count"},
	} {
		a, err := p.send("POST", "/v1/"+c.path, strings.NewReader("{"+c.members+"}"))
		if err != nil || (a.Status == http.StatusOK) != (c.expectedError == "") ||
			!strings.Contains(a.Detail, c.expectedError) {
			t.Errorf("%s, where %q is expected: %+v, %v", c.path, c.expectedError, a, err)
		}
	}
	rows := estimatortest.DrawGaussian(1, 2100, 1, 0)
	reply := fetch(t, "POST", p.url+"/v1/score/precision_recall",
		map[string]any{"real": rows, "generated": rows[:1050], "k": 1001, "baseline": true})
	if bytes.Contains(reply, []byte("--max-k")) {
		t.Errorf("the diagnosis keeps the default limit: %s", reply)
	}
}
