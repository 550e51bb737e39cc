package cli

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestDemoServesRunsAndPrintsWorkingCommands(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send SIGINT")
	}
	directory, temporaryDirectory := t.TempDir(), t.TempDir()
	demo := newCommand(t, directory, "demo", "--addr=127.0.0.1:0", "--token="+token)
	demo.Env = append(demo.Env, "TMPDIR="+temporaryDirectory, "GENSCORE_DATA_DIR=production")
	stdout, err := demo.StdoutPipe()
	must(t, err)
	must(t, demo.Start())
	instructions := ""
	for lines := bufio.NewScanner(stdout); !strings.Contains(instructions, "Ctrl-C") && lines.Scan(); {
		instructions += lines.Text() + "\n"
	}
	url := regexp.MustCompile(`http://[\d.:]+`).FindString(instructions)

	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	var verdicts []string
	for _, match := range regexp.MustCompile(`(?m) score (genscore-demo/.*)$`).FindAllStringSubmatch(instructions, -1) {
		verdict, _, _ := strings.Cut(runScore(t, directory, match[1]).stdout, "]")
		verdicts = append(verdicts, strings.Join(strings.Fields(verdict)[:3], " "))
	}
	expected := []string{"Verdict: pass field", "Verdict: fail [mode_dropping", "Verdict: fail [memorization"}
	if !slices.Equal(verdicts, expected) {
		t.Errorf("the commands in\n%s\nreturned %q, expected %q", instructions, verdicts, expected)
	}
	for _, path := range regexp.MustCompile(`genscore-demo/\w+\.\w+`).FindAllString(string(readme)+instructions, -1) {
		_, err := os.Stat(filepath.Join(directory, path))
		must(t, err)
	}
	for _, model := range listDemoModels() {
		if run := fetchJSON[response](t, "GET", url+"/v1/runs/"+model.name, nil); len(run.Points) != demoStepCount {
			t.Errorf("the run %s has %d points", model.name, len(run.Points))
		}
	}

	must(t, demo.Process.Signal(os.Interrupt))
	must(t, demo.Wait())
	written, _ := filepath.Glob(filepath.Join(directory, "*"))
	if remaining, _ := os.ReadDir(temporaryDirectory); len(remaining) != 0 || len(written) != 1 {
		t.Errorf("the demo left %v and %v, expected only its example files", remaining, written)
	}
}

func TestExampleFileNeverReplacesOtherContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "examples", "real.npy")
	must(t, writeExampleFile(path, drawDemoReal(1)))
	if writeExampleFile(path, drawDemoReal(2)) == nil {
		t.Error("a file with other content was accepted")
	}
	must(t, writeExampleFile(path, drawDemoReal(1)))
}
