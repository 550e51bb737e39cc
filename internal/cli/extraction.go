package cli

import (
	"archive/zip"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"mime"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
)

// pythonVariable is set by the Python package's genscore command to its interpreter.
const pythonVariable = "GENSCORE_PYTHON"

// extractionFlags are passed to the Python package, which validates them.
type extractionFlags struct {
	Extractor     string    `env:"-" group:"Images and text" json:"extractor,omitzero" placeholder:"NAME"`
	Preprocessing string    `env:"-" group:"Images and text" json:"preprocessing,omitzero" placeholder:"NAME"`
	Weights       string    `env:"-" group:"Images and text" json:"weights,omitzero" placeholder:"PATH"`
	Device        string    `env:"-" group:"Images and text" json:"device,omitzero" placeholder:"NAME"`
	Precision     string    `env:"-" group:"Images and text" json:"precision,omitzero" placeholder:"TYPE"`
	BatchSize     *int      `env:"-" group:"Images and text" json:"batch_size,omitzero" placeholder:"N"`
	ValueRange    []float64 `env:"-" group:"Images and text" json:"value_range,omitzero" placeholder:"BLACK,WHITE"`
	WithLabels    bool      `env:"-" group:"Images and text" json:"with_labels,omitzero"`
	NoCache       bool      `env:"-" group:"Images and text" json:"no_cache,omitzero"`
}

// extractedFile is an inputFile in the protocol of genscore/_extraction/command.py.
type extractedFile struct {
	Input        string   `json:"input"`
	Path         string   `json:"path"`
	RowNames     []string `json:"row_names,omitzero"`
	FeatureSpace string   `json:"feature_space,omitzero"`
}

func (f *extractionFlags) needsExtraction(files []inputFile) bool {
	return f.Extractor != "" || slices.ContainsFunc(files, func(file inputFile) bool { return holdsImages(file.path) })
}

// addLogitsInput lets inception_score take its logits from the images of generated.
func (r *fileRequest) addLogitsInput() {
	_, isRequested := r.Metrics["inception_score"]
	inputs := r.listInputs()
	if !isRequested || slices.Contains(inputs, "logits") || slices.Contains(inputs, "probabilities") {
		return
	}
	for _, file := range r.files {
		if file.input == estimators.Generated {
			r.files = append(r.files, inputFile{input: "logits", path: file.path})
		}
	}
	if len(r.Metrics) == 1 {
		r.files = slices.DeleteFunc(r.files, func(file inputFile) bool { return file.input != "logits" })
	}
}

// extractFeatures replaces the request's images and texts by temporary files of features, which cleanup deletes.
// cleanup is never nil.
func (f *extractionFlags) extractFeatures(
	ctx context.Context, request *fileRequest, stderr io.Writer,
) (cleanup func(), err error) {
	cleanup = func() {}
	if !f.needsExtraction(request.files) {
		if encoded, _ := json.Marshal(f); string(encoded) != "{}" {
			err = errors.New("the flags for images and text need a directory, an archive or --extractor; see --help")
		}
		return cleanup, err
	}
	if err := checkPaths(request.files); err != nil {
		return cleanup, err
	}
	if os.Getenv(pythonVariable) == "" {
		return cleanup, errors.New("a directory or an archive of images, or --extractor, needs the Python package: " +
			"pip install 'genscore[images]' or 'genscore[text]', and run the genscore command that it installs")
	}
	directory, err := os.MkdirTemp("", "genscore-features-")
	if err != nil {
		return cleanup, err
	}
	cleanup = func() { _ = os.RemoveAll(directory) }
	request.extractionDirectory = directory
	files, err := f.runExtractor(ctx, directory, request.files, stderr)
	if err != nil {
		return cleanup, err
	}
	request.files = nil
	for _, file := range files {
		request.files = append(request.files, inputFile{input: file.Input, path: file.Path, rowNames: file.RowNames})
		if file.FeatureSpace != "" {
			request.params[file.Input+".feature_space"] = file.FeatureSpace
		}
	}
	return cleanup, nil
}

func (f *extractionFlags) runExtractor(
	ctx context.Context, directory string, files []inputFile, stderr io.Writer,
) ([]extractedFile, error) {
	var requested []extractedFile
	for _, file := range files {
		requested = append(requested, extractedFile{Input: file.input, Path: file.path})
	}
	var reply struct {
		Files []extractedFile `json:"files"`
	}
	err := callPython(ctx, directory, map[string]any{"flags": f, "files": requested}, &reply, stderr)
	return reply.Files, err
}

// describeEvidence adds the names, texts and thumbnails of the rows that were extracted.
func (r fileRequest) describeEvidence(ctx context.Context, result *engine.Result, stderr io.Writer) error {
	if result.Evidence == nil || r.extractionDirectory == "" {
		return nil
	}
	var reply struct {
		Evidence engine.EvidencePatch `json:"evidence"`
	}
	request := map[string]any{"evidence": result.Evidence}
	if err := callPython(ctx, r.extractionDirectory, request, &reply, stderr); err != nil {
		return err
	}
	return result.Evidence.ApplyPatch(reply.Evidence)
}

// callPython exchanges a request and its reply with genscore/_extraction/command.py, through files in directory.
func callPython(ctx context.Context, directory string, request, reply any, stderr io.Writer) error {
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(directory, "request.json"), encoded, 0o600); err != nil {
		return err
	}
	python := os.Getenv(pythonVariable)
	command := exec.CommandContext(ctx, python, "-m", "genscore._extraction.command", directory)
	// A script in the working directory must not shadow a module, nor a library's output mix with the result.
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), "PYTHONSAFEPATH=1"), stderr, stderr
	if err := command.Run(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("extracting features with %s: %w", python, err)
	}
	if encoded, err = os.ReadFile(filepath.Join(directory, "reply.json")); err != nil {
		return err
	}
	var failure struct {
		Error string `json:"error"`
	}
	// A file name need not be UTF-8.
	options := jsontext.AllowInvalidUTF8(true)
	if json.Unmarshal(encoded, &failure, options) == nil && failure.Error != "" {
		return errors.New(failure.Error)
	}
	return json.Unmarshal(encoded, reply, options)
}

var tarSuffixPattern = regexp.MustCompile(`(?i)\.(tgz|tar(\.\w+)?)$`)

// holdsImages reports whether path is a directory, a tar archive, or a zip archive with an image.
func holdsImages(path string) bool {
	if info, err := os.Stat(path); err == nil && info.IsDir() || tarSuffixPattern.MatchString(path) {
		return true
	}
	if !strings.EqualFold(filepath.Ext(path), ".zip") {
		return false
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer archive.Close()
	return slices.ContainsFunc(archive.File, func(file *zip.File) bool {
		return strings.HasPrefix(mime.TypeByExtension(filepath.Ext(file.Name)), "image/")
	})
}
