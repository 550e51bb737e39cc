package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/service/scoring"
)

// demoCommand has the flags of genscore demo.
type demoCommand struct {
	OutputDir string `env:"-" default:"genscore-demo" placeholder:"DIR"`
}

const demoInstructions = `The dashboard has three example runs: %[1]s

Try these in another terminal:

    %[2]s score %[3]s %[5]s
    %[2]s score %[3]s %[6]s --test %[4]s
    %[2]s score %[3]s %[7]s --require-pass
    curl %[8]s -F real=@%[3]s -F generated=@%[6]s -F baseline=true

Ctrl-C stops the server. The example files stay in %[9]s.
`

// run serves a temporary store, unless useDataDir is set. The store that the environment names is never opened.
func (d *demoCommand) run(ctx context.Context, c config, useDataDir bool, stdout io.Writer) error {
	c.DatabaseURL, c.BlobURL, c.Role = "", "", roleAll
	if !useDataDir {
		directory, err := os.MkdirTemp("", "genscore-demo-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(directory)
		c.DataDir = directory
	}
	return runServer(ctx, &c, func(service *scoring.Service, url string) error {
		reference, test, models := drawDemoReal(1), drawDemoReal(2), listDemoModels()
		files := map[string]*dataset.Matrix{"real": reference, "test": test}
		for _, model := range models {
			for step := 1; step <= demoStepCount; step++ {
				files[model.name] = model.drawSamples(reference, step)
				if err := logDemoStep(ctx, service, model.name, step, reference, test, files[model.name]); err != nil {
					return err
				}
			}
		}
		for name, data := range files {
			if err := writeExampleFile(d.getPath(name), data); err != nil {
				return fmt.Errorf("%w; choose another --output-dir", err)
			}
		}
		curlArgs := quoteShellWord(url + "/v1/score")
		if c.Token != "" {
			curlArgs += ` -H "Authorization: Bearer $GENSCORE_TOKEN"`
		}
		quotePath := func(name string) string { return quoteShellWord(d.getPath(name)) }
		_, err := fmt.Fprintf(stdout, demoInstructions, url, quoteShellWord(getProgramName()), quotePath("real"),
			quotePath("test"), quotePath(models[0].name), quotePath(models[1].name), quotePath(models[2].name),
			curlArgs, quoteShellWord(d.OutputDir))
		return err
	})
}

func (d *demoCommand) getPath(name string) string { return filepath.Join(d.OutputDir, name+".npy") }

func logDemoStep(
	ctx context.Context, service *scoring.Service, run string, step int, reference, test, generated *dataset.Matrix,
) error {
	request, err := service.ParseRequest("", engine.Options{
		"run": {Text: run}, "step": {Text: strconv.Itoa(step)}, "baseline": {Text: "true"},
		"tags": {Text: `{"source": "demo"}`, IsJSON: true},
	})
	if err != nil {
		return err
	}
	reservation := service.MemoryBudget().NewReservation(false)
	defer reservation.Close()
	_, err = service.Score(ctx, reservation, request, map[string]engine.Input{
		estimators.Real: {Data: reference}, estimators.Test: {Data: test}, estimators.Generated: {Data: generated},
	})
	return err
}

// writeExampleFile never replaces a file, which may be the user's.
func writeExampleFile(path string, data *dataset.Matrix) error {
	var content bytes.Buffer
	if err := errors.Join(formats.WriteNPY(&content, data), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	existing, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.WriteFile(path, content.Bytes(), 0o644)
	case err == nil && !bytes.Equal(existing, content.Bytes()):
		return fmt.Errorf("%s exists with other content", path)
	}
	return err
}

// getProgramName returns the shortest command that starts this program.
func getProgramName() string {
	if path, err := exec.LookPath(filepath.Base(os.Args[0])); err == nil && path == os.Args[0] {
		return filepath.Base(path)
	}
	return os.Args[0]
}

var plainShellWord = regexp.MustCompile(`^[\w./:@+-]+$`)

func quoteShellWord(word string) string {
	if plainShellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(escapeText(word), "'", `'\''`) + "'"
}
