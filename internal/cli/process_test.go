package cli

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	// runMainVariable makes the test binary run main, so that tests can signal a real process.
	runMainVariable = "RUN_AS_GENSCORE_SERVER"
	token           = "a-token-for-tests"
)

func TestMain(m *testing.M) {
	if os.Getenv(runMainVariable) != "" {
		Main()
		return
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decodeJSON(text []byte, target any) error {
	return json.Unmarshal(text, target, json.MatchCaseInsensitiveNames(true))
}

type process struct {
	*exec.Cmd
	url string
	// log receives the lines after "listening", and closes when the process ends.
	log chan string
}

func newServerCommand(dir string, flags ...string) *exec.Cmd {
	cmd := exec.Command(
		os.Args[0],
		append([]string{"--addr=127.0.0.1:0", "--data-dir", dir, "--log-format=json"}, flags...)...)
	// A killed server reports no data race, so a race must terminate it.
	cmd.Env = append(os.Environ(), runMainVariable+"=1", "GENSCORE_TOKEN="+token, "GORACE=halt_on_error=1")
	return cmd
}

func startServer(t *testing.T, dir string, flags ...string) process {
	t.Helper()
	p := process{Cmd: newServerCommand(dir, flags...), log: make(chan string, 1<<16)}
	stderr, err := p.StderrPipe()
	must(t, err)
	must(t, p.Start())
	go func() {
		defer close(p.log)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if strings.Contains(lines.Text(), token) {
				t.Errorf("the token is in the log: %s", lines.Text())
			}
			if !jsontext.Value(lines.Bytes()).IsValid() {
				t.Errorf("the log line is not JSON: %s", lines.Text())
			}
			select {
			case p.log <- lines.Text():
			default: // A test that does not read the log must not block the server.
			}
		}
	}()
	t.Cleanup(p.kill)
	var listening struct{ URL string }
	for listening.URL == "" {
		if line := <-p.log; decodeJSON([]byte(line), &listening) != nil {
			t.Fatalf("the first log line is %q", line)
		}
	}
	p.url = listening.URL
	return p
}

func (p process) kill() {
	_ = p.Process.Kill()
	_ = p.wait()
}

func (p process) wait() error {
	for range p.log { //nolint:revive // The pipe must be read to its end before Wait.
	}
	return p.Wait()
}

// response has the members of any response that the tests inspect.
type response struct {
	Status     int
	RetryAfter string
	Detail     string
	ID, State  string
	Cached     bool
	Metrics    map[string]struct{ Estimate float64 }
	Result     *response
	Points     []struct{}
	Jobs       []struct{}
	Datasets   []struct{ Name string }
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, ExpectContinueTimeout: time.Minute}}

// send fails only if there is no reply. Headers are given as name, value, name, value.
func (p process) send(method, path string, body io.Reader, headers ...string) (a response, err error) {
	request, err := http.NewRequest(method, p.url+path, body)
	if err != nil {
		return a, err
	}
	if sized, ok := body.(*sizedBody); ok {
		request.ContentLength = sized.length
	}
	request.Header.Set("Authorization", "Bearer "+token)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && len(text) > 0 && path != "/healthz" {
		err = decodeJSON(text, &a)
	}
	a.Status, a.RetryAfter = response.StatusCode, response.Header.Get("Retry-After")
	return a, err
}

// call is send for a request that must succeed.
func (p process) call(method, path string, body io.Reader) (response, error) {
	a, err := p.send(method, path, body, "Expect", "100-continue")
	if err == nil && a.Status >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %w: %d %s", method, path, errRefused, a.Status, a.Detail)
	}
	return a, err
}

var errRefused = errors.New("refused")

// sizedBody is a body of known length whose parts may be shared between requests.
type sizedBody struct {
	io.Reader
	length int64
}

func joinBody(parts ...[]byte) *sizedBody {
	body, readers := &sizedBody{}, make([]io.Reader, len(parts))
	for i, part := range parts {
		readers[i], body.length = bytes.NewReader(part), body.length+int64(len(part))
	}
	body.Reader = io.MultiReader(readers...)
	return body
}

func encodeNPYHeader(descr string, rows, dims int) []byte {
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d), }\n", descr, rows, dims)
	return append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(dict))), dict...)
}

func encodeFloat32(value float32) []byte {
	return binary.LittleEndian.AppendUint32(nil, math.Float32bits(value))
}

func TestInFlightRequestCompletesAfterSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	p := startServer(t, t.TempDir())
	body, upload := io.Pipe()
	done := make(chan error)
	go func() {
		_, err := p.call("PUT", "/v1/datasets/late", body)
		done <- err
	}()
	// With Expect: 100-continue, this write returns only once the handler reads the body.
	fmt.Fprint(upload, "[1,")
	must(t, p.Process.Signal(syscall.SIGTERM))
	if line := <-p.log; !strings.Contains(line, "shutting down") {
		t.Errorf("the log line is %s", line)
	}
	fmt.Fprint(upload, "2]")
	must(t, upload.Close())
	must(t, <-done)
	must(t, p.wait())
}

func TestSecondServerDoesNotModifyLockedDataDirectory(t *testing.T) {
	dir := t.TempDir()
	p := startServer(t, dir)
	partialUpload := filepath.Join(dir, "blobs", "upload.partial")
	must(t, os.WriteFile(partialUpload, nil, 0o600))
	if output, err := newServerCommand(dir).CombinedOutput(); err == nil ||
		!strings.Contains(string(output), "another genscore server") {
		t.Errorf("the second server returned %v: %s", err, output)
	}
	_, err := os.Stat(partialUpload)
	must(t, err)

	_, err = p.call("PUT", "/v1/datasets/kept", strings.NewReader("[1,2]"))
	must(t, err)
	backup := filepath.Join(t.TempDir(), "backup")
	must(t, newServerCommand(dir, "--backup-to", backup).Run())
	_, err = startServer(t, backup).call("POST", "/v1/score/monte_carlo", strings.NewReader(`{"values":"kept"}`))
	must(t, err)
}
