package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestScoreWritesHTMLEvenIfARequirementFails(t *testing.T) {
	directory := writeTestFiles(t)
	output := runScore(t, directory, "real.csv shifted.csv --require-pass --html report.html")
	document, err := os.ReadFile(filepath.Join(directory, "report.html"))
	if err != nil || output.status != statusFailure {
		t.Fatalf("got status %d and the error %v: %s", output.status, err, output.stderr)
	}
	for _, expected := range []string{`"verdict":"fail"`, `"file_names":["shifted.csv"]`, `"uncovered":[{`} {
		if !strings.Contains(string(document), expected) {
			t.Errorf("the file lacks %s", expected)
		}
	}
	// A write that fails only after scoring must not lose the result.
	output = runScore(t, directory, "real.csv shifted.csv --metric frechet --html .")
	if output.status != statusBadInput || !strings.Contains(output.stderr, "--html") || output.stdout == "" {
		t.Errorf("with a directory as the file, got %+v", output)
	}
}
