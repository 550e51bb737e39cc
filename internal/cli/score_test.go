package cli

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// newCommand returns the genscore command with that working directory.
func newCommand(t *testing.T, directory string, args ...string) *exec.Cmd {
	executable, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), executable, args...)
	cmd.Dir, cmd.Env = directory, append(os.Environ(), runMainVariable+"=1")
	return cmd
}

type commandOutput struct {
	stdout, stderr string
	status         int
}

func runToCompletion(t *testing.T, cmd *exec.Cmd) commandOutput {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return commandOutput{stdout: stdout.String(), stderr: stderr.String(), status: cmd.ProcessState.ExitCode()}
}

func runScore(t *testing.T, directory, args string) commandOutput {
	t.Helper()
	return runToCompletion(t, newCommand(t, directory, strings.Fields("score "+args)...))
}

// writeTestFiles returns a directory with the input files of the tests.
func writeTestFiles(t *testing.T) string {
	encodeCSV := func(seed uint64, shift float64) string {
		text := "a,b,c\n"
		for _, row := range estimatortest.DrawGaussian(seed, 500, 3, shift) {
			text += fmt.Sprintf("%v,%v,%v\n", row[0], row[1], row[2])
		}
		return text
	}
	directory := t.TempDir()
	for name, content := range map[string]string{
		"real.csv": encodeCSV(1, 0), "good.csv": encodeCSV(2, 0), "test.csv": encodeCSV(3, 0),
		"shifted.csv": encodeCSV(4, 2), "labels.txt": "label\n" + strings.Repeat("St. Bernard\ncat\n", 250),
		"four.csv": "0.0\n1.0\n3.0\n7.0\n", "two.csv": "0.4\n0.6\n",
		"broken.csv": "a,b,c\n1,2,3\n4,5\n", "empty.csv": "",
		"escape.csv": "a,b,\x1b[31m\u009b0m\n1,2,3\n4,5,7\n",
		"escape.txt": "label\n" + strings.Repeat("cat\n\u009b31m\u202edog\n", 250),
		"huge.npy":   string(encodeNPYHeader("<f8", 1e6, 1e6)),
	} {
		must(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600))
	}
	return directory
}

// decodeRepeatableMembers omits the members that differ between two executions of a request.
func decodeRepeatableMembers(t *testing.T, text []byte) (members map[string]any) {
	t.Helper()
	if err := json.Unmarshal(text, &members); err != nil || members["metrics"] == nil {
		t.Fatalf("%q is not a result: %v", text, err)
	}
	for _, name := range []string{"time", "elapsed_ms", "cached"} {
		if _, ok := members[name]; !ok {
			t.Errorf("the result has no %s", name)
		}
		delete(members, name)
	}
	return members
}

// postForm takes fields as curl's -F does.
func postForm(t *testing.T, url, directory string, fields []string) []byte {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		if path, isFile := strings.CutPrefix(value, "@"); isFile {
			content, err := os.ReadFile(filepath.Join(directory, path))
			must(t, err)
			part, err := writer.CreateFormFile(name, path)
			must(t, err)
			_, err = part.Write(content)
			must(t, err)
		} else {
			must(t, writer.WriteField(name, value))
		}
	}
	must(t, writer.Close())
	request, err := http.NewRequest("POST", url, &body)
	must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {writer.FormDataContentType()}}
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return text
}

func TestScoreJSONEqualsServerResponse(t *testing.T) {
	directory, server := writeTestFiles(t), startServer(t, t.TempDir())
	const pair = "real=@real.csv generated=@shifted.csv "
	for _, c := range []struct{ args, query, fields string }{
		{args: "real.csv shifted.csv", fields: pair + "baseline=true"},
		{args: "real.csv shifted.csv --set kid.subsets=3", fields: pair + "subsets=3 baseline=true"},
		{args: "real.csv shifted.csv --set baseline=false --set per_sample=true", fields: pair + "per_sample=true"},
		{
			args:   "real.csv shifted.csv --test test.csv --metric frechet",
			fields: pair + "test=@test.csv metrics=frechet baseline=true",
		},
		{
			args:   "real.csv shifted.csv --metric kid,precision_recall --set precision_recall.k=2 --set seed=4",
			fields: pair + `seed=4 metrics={"kid":{},"precision_recall":{"k":2}}`,
		},
		{
			args:   "real.csv shifted.csv --input real_labels=labels.txt --input generated_labels=labels.txt",
			fields: pair + "real_labels=@labels.txt generated_labels=@labels.txt baseline=true",
		},
		{
			args:   "four.csv two.csv --input generated=four.csv --metric frechet --set real.header=true",
			query:  "?real.header=true",
			fields: "real=@four.csv generated=@two.csv generated=@four.csv metrics=frechet",
		},
		{
			args:   "--metric mcmc --input draws=real.csv --input draws=good.csv",
			fields: "metrics=mcmc draws=@real.csv draws=@good.csv",
		},
	} {
		output := runScore(t, directory, c.args+" --format json")
		if output.status != 0 || output.stderr != "" {
			t.Fatalf("%s: %+v", c.args, output)
		}
		expected := postForm(t, server.url+"/v1/score"+c.query, directory, strings.Fields(c.fields))
		if !reflect.DeepEqual(decodeRepeatableMembers(t, []byte(output.stdout)), decodeRepeatableMembers(t, expected)) {
			t.Errorf("%s printed\n%s\nand the server returned\n%s", c.args, output.stdout, expected)
		}
	}
}

func TestScoreTextHasVerdictThenTableThenWarningsAndWritesNoFile(t *testing.T) {
	directory := writeTestFiles(t)
	before, _ := filepath.Glob(filepath.Join(directory, "*"))
	output := runScore(t, directory, "real.csv shifted.csv --input generated=shifted.csv")
	if !strings.HasPrefix(output.stdout, "Verdict: fail\n  [low_fidelity]") || output.stderr != "" {
		t.Fatalf("got %+v", output)
	}
	rest := strings.Join(strings.Fields(output.stdout), " ")
	for _, expected := range []string{
		"field score stderr matched baseline ideal", "frechet.distance", "generated 1000 × 3",
		"Warnings:", "[duplicate_rows]",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, expected); !found {
			t.Fatalf("%q is missing or out of order in\n%s", expected, output.stdout)
		}
	}
	if after, _ := filepath.Glob(filepath.Join(directory, "*")); !slices.Equal(before, after) {
		t.Errorf("the directory had %v and has %v", before, after)
	}
}

func TestScoreTableRowMatchesJSON(t *testing.T) {
	directory := writeTestFiles(t)
	const args = "real.csv shifted.csv --metric kid --set baseline=true"
	var result struct {
		Metrics, Matched, Baseline map[string]struct{ Distance, Stderr float64 }
	}
	must(t, decodeJSON([]byte(runScore(t, directory, args+" --format json").stdout), &result))
	expected := fmt.Sprintf("kid.distance %.5g %.2g %.5g %.5g ", result.Metrics["kid"].Distance,
		result.Metrics["kid"].Stderr, result.Matched["kid"].Distance, result.Baseline["kid"].Distance)
	text := runScore(t, directory, args).stdout
	if !strings.Contains(strings.Join(strings.Fields(text), " "), expected) {
		t.Errorf("expected the row %q in\n%s", expected, text)
	}
}

func TestScoreExitStatusAndErrorLine(t *testing.T) {
	directory := writeTestFiles(t)
	const small = "four.csv two.csv --metric precision_recall --set k=1 "
	for _, c := range []struct {
		args, message string
		status        int
	}{
		{args: small + "--require precision_recall.precision>=1 --require precision_recall.recall==0"},
		{args: "real.csv good.csv --require-pass --require baseline.frechet.distance<1"},
		{args: "real.csv good.csv --metric frechet --require-pass"},
		{args: small + "--require precision_recall.coverage>0.5", status: 1, message: "coverage is 0.5"},
		{args: small + "--require precision_recall.typo!=1", status: 1, message: "no field precision_recall.typo"},
		{args: small + "--require frechet.distance<5", status: 1, message: "no metric frechet"},
		{args: small + "--require-pass", status: 1, message: "verdict is inconclusive"},
		{args: "real.csv shifted.csv --require-pass", status: 1, message: "verdict is fail"},

		{args: small + "--require frechett.distance<5", status: 2, message: `--require: there is no metric "frechett"`},
		{args: "", status: 2, message: "REAL GENERATED"},
		{args: "real.csv", status: 2, message: "REAL GENERATED"},
		{args: "real.csv good.csv test.csv", status: 2, message: "unexpected argument"},
		{args: "real.csv absent.csv", status: 2, message: `generated: cannot open "absent.csv"`},
		{args: "real.csv .", status: 2, message: "genscore[images]"},
		{args: "real.csv broken.csv", status: 2, message: "broken.csv: generated:"},
		{args: "real.csv empty.csv", status: 2, message: "empty.csv: generated:"},
		{args: "real.csv huge.npy", status: 2, message: "--memory-limit"},
		{args: "real.csv two.csv", status: 2, message: "generated"},
		{args: "- -", status: 2, message: "standard input"},
		{args: small + "--max-rows 3", status: 2, message: "--max-rows"},
		{args: small + "--format xml", status: 2, message: "--format"},
		{args: small + "--data-dir x", status: 2, message: "--data-dir does not apply"},
		{args: small + "--metric fid", status: 2, message: "frechet"},
		{args: small + "--set k", status: 2, message: "KEY=VALUE"},
		{args: small + "--set k=many", status: 2, message: "k: got"},
		{args: small + "--set kk=1", status: 2, message: "kk"},
		{args: small + "--set kid.subsets=3", status: 2, message: "--metric kid"},
		{args: small + "--set test.header=true", status: 2, message: `no input "test"`},
		{args: small + "--set real_labels=labels.txt", status: 2, message: "--input real_labels=FILE"},
		{args: small + "--input two.csv", status: 2, message: "NAME=FILE"},
		{args: small + "--input drws=two.csv", status: 2, message: "draws"},
		{args: small + "--require recall", status: 2, message: "METRIC.FIELD"},
		{args: small + "--require-pass --set baseline=false", status: 2, message: "baseline=false"},
		{args: "real.csv good.csv --set kid.seed=1", status: 2, message: "shares its options"},
		{args: small + "--html ./two.csv", status: 2, message: "is the input generated"},
		{args: small + "--html absent/report.html", status: 2, message: "--html"},
		{args: "--metric mcmc", status: 2, message: "--input draws=FILE"},
	} {
		output := runScore(t, directory, c.args)
		if output.status != c.status || !strings.Contains(output.stderr, c.message) ||
			strings.Count(output.stderr, "\n") != min(c.status, 1) || (output.stdout == "") != (c.status == 2) {
			t.Errorf("%s: expected status %d and %q, got %+v", c.args, c.status, c.message, output)
		}
	}
}

func TestScoreIgnoresServerEnvironment(t *testing.T) {
	cmd := newCommand(t, writeTestFiles(t), "score", "-", "two.csv", "--metric=frechet")
	cmd.Env, cmd.Stdin = append(cmd.Env, "GENSCORE_ROLE=worker", "GENSCORE_TEST=x"), strings.NewReader("[0.4, 0.6]")
	if output := runToCompletion(t, cmd); output.status != 0 {
		t.Errorf("got %+v", output)
	}
}

func TestScoreEscapesControlCharacters(t *testing.T) {
	directory := writeTestFiles(t)
	const labeled = "real.csv good.csv --input real_labels=escape.txt --input generated_labels=labels.txt"
	for _, args := range []string{
		"real.csv escape.csv", "real.csv \x1b[31m", "--\x1b[31m", labeled, labeled + " --format json",
		"escape.csv escape.csv --metric frechet --require frechet.\x1b[31m<1",
	} {
		output := runScore(t, directory, args)
		text := output.stdout + output.stderr
		if strings.ContainsAny(text, "\x1b\u009b\u202e") || !strings.Contains(text, "31m") {
			t.Errorf("%q printed %q", args, text)
		}
	}
}

func TestScoreStopsOnInterruptWhileReadIsBlocked(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send SIGINT")
	}
	cmd := newCommand(t, writeTestFiles(t), "score", "real.csv", "-")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	// The write exceeds a pipe's buffer, so it returns only once the command is reading.
	_, err = io.WriteString(stdin, strings.Repeat("1,2,3\n", 1<<16))
	must(t, err)
	must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signal() != syscall.SIGINT && status.ExitStatus() != 130 {
		t.Errorf("the command ended with %v", cmd.ProcessState)
	}
}

func TestScoreReportsBadFileWhileAnotherReadIsBlocked(t *testing.T) {
	cmd := newCommand(t, writeTestFiles(t), "score", "-", "broken.csv")
	_, err := cmd.StdinPipe()
	must(t, err)
	if output := runToCompletion(t, cmd); output.status != 2 || !strings.Contains(output.stderr, "broken.csv") {
		t.Errorf("got %+v", output)
	}
}
