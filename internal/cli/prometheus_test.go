package cli

import (
	"bufio"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

const deployDirectory = "../../deploy"

// requireProgram skips the test without the program, but not in CI.
func requireProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not installed", name)
	}
}

func readDeployFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(deployDirectory, name))
	must(t, err)
	return string(text)
}

func TestAlertRulesPassPromtoolTests(t *testing.T) {
	requireProgram(t, "promtool")
	if output, err := exec.Command("promtool", "test", "rules", filepath.Join(deployDirectory, "alerts_test.yml")).
		CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	alerts := readDeployFile(t, "alerts.yml")
	for _, match := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(alerts, -1) {
		if !strings.Contains(readDeployFile(t, "alerts_test.yml"), "- alertname: "+match[1]+"\n") {
			t.Errorf("no test makes %s fire", match[1])
		}
	}
}

// prometheusURL is the base URL of a running Prometheus.
type prometheusURL string

// startPrometheus runs the deployed configuration, pointed at the process.
func startPrometheus(t *testing.T, target process) prometheusURL {
	dir := t.TempDir()
	config := strings.NewReplacer("15s", "500ms", "127.0.0.1:8080", strings.TrimPrefix(target.url, "http://"),
		"# authorization:", "authorization:", "#   credentials_file: /etc/prometheus/genscore-token",
		"  credentials: "+token).Replace(readDeployFile(t, "prometheus.yml"))
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "alerts.yml"), []byte(readDeployFile(t, "alerts.yml")), 0o600))

	server := exec.Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
		"--web.listen-address=127.0.0.1:0")
	server.Dir = dir
	stderr, err := server.StderrPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	var log strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		log.WriteString(lines.Text() + "\n")
		address := regexp.MustCompile(`address=(127\.0\.0\.1:[1-9]\d*)`).FindStringSubmatch(log.String())
		if address != nil && strings.Contains(log.String(), "ready to receive web requests") {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return prometheusURL("http://" + address[1])
		}
	}
	t.Fatalf("Prometheus did not start:\n%s", &log)
	return ""
}

type sample struct {
	Metric map[string]string
	Value  [2]any
}

func (p prometheusURL) query(t *testing.T, expression string) []sample {
	t.Helper()
	return fetchJSON[struct{ Data struct{ Result []sample } }](t, "GET",
		string(p)+"/api/v1/query?query="+url.QueryEscape(expression), nil).Data.Result
}

// listDashboardQueries returns the query of every panel and variable, with the variables substituted.
func listDashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	text := strings.NewReplacer("$run", ".+", "$metric", "precision_recall", "$field", "coverage",
		"$__rate_interval", "1m").
		Replace(readDeployFile(t, "grafana-dashboard.json"))
	must(t, decodeJSON([]byte(text), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) != strings.Count(text, `"expr"`) {
		t.Fatal("the dashboard has queries outside its top-level panels")
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).
				ReplaceAllString(variable.Query, `($1) unless on ($2) vector(1)`))
		}
	}
	return queries
}

func TestEveryGrafanaQueryReturnsData(t *testing.T) {
	requireProgram(t, "prometheus")
	const name = `sweep/模型 "1e-3" \n`
	dir := t.TempDir()
	p := startServer(t, dir)
	for _, step := range []int{7, 3} {
		fetchJSON[any](t, "POST", p.url+"/v1/score", map[string]any{
			"real": estimatortest.DrawGaussian(0, 200, 2, 0), "generated": estimatortest.DrawGaussian(1, 200, 2, 0),
			"baseline": true, "run": name, "step": step, "logged": map[string]int{"loss": step},
		})
	}
	p.kill()
	p = startServer(t, dir)
	server := startPrometheus(t, p)
	waitUntil(t, "a rate of scrapes can be taken", func() bool {
		return len(server.query(t, `rate(genscore_http_request_duration_seconds_count{route="/metrics"}[1m]) > 0`)) > 0
	})

	for _, query := range listDashboardQueries(t) {
		found := false
		for _, s := range server.query(t, query) {
			found = found || s.Value[1] != "NaN"
		}
		if !found {
			t.Errorf("no data for %s", query)
		}
	}
	alerts := readDeployFile(t, "alerts.yml")
	for _, series := range regexp.MustCompile(`genscore_\w+(\{metric=.*?\})?`).FindAllString(alerts, -1) {
		if len(server.query(t, series)) == 0 {
			t.Errorf("an alert reads %s, which the server does not have", series)
		}
	}
	for _, series := range []string{"genscore_run_step", "genscore_run_logged"} {
		if got := server.query(t, series); len(got) != 1 || got[0].Metric["run"] != name || got[0].Value[1] != "7" {
			t.Errorf("%s is %v after a restart", series, got)
		}
	}
}

func TestGaugesCoverMostRecentRuns(t *testing.T) {
	t.Setenv("GENSCORE_GAUGE_RUNS", "2")
	t.Setenv("GENSCORE_JOB_WORKERS", "0")
	p := startServer(t, t.TempDir())
	body := map[string]any{
		"real":      []float64{0, 1, 3, 7},
		"generated": []float64{0.4, 0.6},
		"metrics":   "precision_recall",
		"k":         1,
	}
	for step, run := range []string{"a", "b", "c", "a"} {
		body["run"], body["step"] = run, step
		fetchJSON[any](t, "POST", p.url+"/v1/score", body)
	}
	fetchJSON[any](t, "POST", p.url+"/v1/jobs", body)
	fetchJSON[any](t, "POST", p.url+"/v1/score/log_likelihood",
		map[string]any{"log_probs": []any{"-Infinity", 0}, "run": "a", "step": 3})

	text := string(fetch(t, "GET", p.url+"/metrics", nil))
	for line, expected := range map[string]bool{
		`genscore_run_step{run="a"} 3`: true, `genscore_run_step{run="c"} 2`: true, `run="b"`: false,
		`genscore_score{field="coverage",metric="precision_recall",run="a"} 0.5`: true, `field="k"`: false,
		`genscore_score{field="mean",metric="log_likelihood",run="a"} -Inf`: true,
		`field="stderr",metric="log_likelihood"`:                            false,
		"genscore_queue_depth 1\n":                                          true,
		"genscore_queue_age_seconds 0\n":                                    false, "genscore_store_up 1\n": true,
	} {
		if strings.Contains(text, line) != expected {
			t.Errorf("/metrics has %q: %t", line, !expected)
		}
	}
}
