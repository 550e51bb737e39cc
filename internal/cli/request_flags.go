package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/upload"
)

// requestFlags select the metrics, their options and the inputs that are not positional arguments.
type requestFlags struct {
	Test   []string `env:"-" sep:"none" placeholder:"FILE"`
	Input  []string `env:"-" sep:"none" placeholder:"NAME=FILE"`
	Metric []string `env:"-" placeholder:"NAME"`
	Set    []string `env:"-" sep:"none" placeholder:"KEY=VALUE"`

	extractionFlags
}

// inputFile is one file of an input.
type inputFile struct {
	input, path string
	// rowNames are the files from which the rows were extracted, or nil.
	rowNames []string
}

// fileRequest is a request whose inputs are still in files.
type fileRequest struct {
	engine.Request
	// extractionDirectory holds the extracted features, if there are any.
	extractionDirectory string

	files  []inputFile
	params upload.Params
}

// buildRequest validates every name, so that a usage error is reported before any file is read.
func (f *requestFlags) buildRequest(e *engine.Engine, files []inputFile, needsBaseline bool) (fileRequest, error) {
	request, err := f.parseRequest(e.Registry, files)
	if err != nil {
		return request, err
	}
	if err := request.enableBaseline(e.Registry, needsBaseline); err != nil {
		return request, err
	}
	return request, e.Validate(request.Request, request.listInputs())
}

// parseRequest adds the flags to the files of the positional arguments.
func (f *requestFlags) parseRequest(registry *estimators.Registry, files []inputFile) (fileRequest, error) {
	request := fileRequest{
		Request: engine.Request{Metrics: map[string]engine.Options{}, Options: engine.Options{}},
		files:   files, params: upload.Params{},
	}
	for _, path := range f.Test {
		request.files = append(request.files, inputFile{input: estimators.Test, path: path})
	}
	for _, assignment := range f.Input {
		name, path, _ := strings.Cut(assignment, "=")
		if path == "" {
			return request, fmt.Errorf("--input %.80q has no file; write NAME=FILE, as real_labels=y.npy", assignment)
		}
		if !registry.IsInput(name) {
			return request, fmt.Errorf("--input: no metric has an input %.80q; use one of %s",
				name, strings.Join(listInputNames(registry), ", "))
		}
		request.files = append(request.files, inputFile{input: name, path: path})
	}
	for _, name := range f.Metric {
		if _, err := registry.Find(name); err != nil {
			return request, fmt.Errorf("--metric: %w", err)
		}
		request.Metrics[name] = engine.Options{}
	}
	if f.needsExtraction(request.files) {
		request.addLogitsInput()
	}
	for _, assignment := range f.Set {
		if err := request.applySetting(registry, assignment); err != nil {
			return request, fmt.Errorf("--set %.80q: %w", assignment, err)
		}
	}
	return request, request.checkRequiredInputs(registry)
}

// applySetting takes OPTION=VALUE, METRIC.OPTION=VALUE, PARAM=VALUE or INPUT.PARAM=VALUE. The last of a key wins.
func (r *fileRequest) applySetting(registry *estimators.Registry, assignment string) error {
	key, text, ok := strings.Cut(assignment, "=")
	if !ok || key == "" {
		return errors.New("write KEY=VALUE, as k=3")
	}
	prefix, option, hasPrefix := strings.Cut(key, ".")
	_, notMetric := registry.Find(prefix)
	switch value := (estimators.Value{Text: text}); {
	case hasPrefix && notMetric == nil:
		if !slices.Contains(r.listMetrics(), prefix) {
			return fmt.Errorf("%s is not among the requested metrics; add --metric %[1]s", prefix)
		}
		switch {
		case !r.IsStandardReport():
			r.Metrics[prefix][option] = value
		case slices.Equal(r.listMetricsWithOption(registry, option), []string{prefix}):
			r.Options[option] = value
		default:
			return fmt.Errorf("%.80q is not an option of %s alone, and the standard report shares its options; "+
				"omit the prefix, or name the metrics with --metric", option, prefix)
		}
	case upload.IsParamKey(key):
		if hasPrefix && !slices.Contains(r.listInputs(), prefix) {
			return fmt.Errorf("there is no input %.80q; the inputs are %s", prefix, strings.Join(r.listInputs(), ", "))
		}
		r.params[key] = text
	case hasPrefix:
		return errors.New("the key is neither METRIC.OPTION nor INPUT.FILE_PARAMETER")
	case registry.IsInput(key) && r.listMetricsWithOption(registry, key) == nil:
		return fmt.Errorf("%s is an input; use --input %[1]s=FILE", key)
	default:
		r.Options[key] = value
	}
	return nil
}

// checkRequiredInputs names the argument to add, where the engine would name a member of the request.
func (r *fileRequest) checkRequiredInputs(registry *estimators.Registry) error {
	for _, metric := range r.findMetrics(registry) {
		for _, input := range metric.Inputs {
			if !input.Required || slices.Contains(r.listInputs(), input.Name) {
				continue
			}
			if r.IsStandardReport() {
				return errors.New("score needs two files: genscore score REAL GENERATED; see genscore score --help")
			}
			return fmt.Errorf("%s needs the input %s; add --input %[2]s=FILE", metric.Name, input.Name)
		}
	}
	return nil
}

// enableBaseline makes the baseline the default for the standard report, and where only it can use real or test.
func (r *fileRequest) enableBaseline(registry *estimators.Registry, isRequired bool) error {
	isUnused := func(input string) bool {
		takesInput := func(metric *estimators.Estimator) bool { return metric.HasInput(input) }
		return slices.Contains(r.listInputs(), input) && !slices.ContainsFunc(r.findMetrics(registry), takesInput)
	}
	value, isSet := r.Options["baseline"]
	if isOn, err := strconv.ParseBool(strings.TrimSpace(value.Text)); isRequired && err == nil && !isOn {
		return errors.New("--require-pass and requirements on baseline or matched need the baseline; " +
			"remove --set baseline=false")
	}
	if !isSet && (r.IsStandardReport() || isRequired || isUnused(estimators.Test) || isUnused(estimators.Real)) {
		r.Options["baseline"] = estimators.Value{Text: "true"}
	}
	return nil
}

func (r *fileRequest) listMetrics() []string {
	if r.IsStandardReport() {
		return engine.StandardReport()
	}
	return slices.Collect(maps.Keys(r.Metrics))
}

func (r *fileRequest) findMetrics(registry *estimators.Registry) []*estimators.Estimator {
	return slices.DeleteFunc(slices.Clone(registry.All()), func(metric *estimators.Estimator) bool {
		return !slices.Contains(r.listMetrics(), metric.Name)
	})
}

func (r *fileRequest) listMetricsWithOption(registry *estimators.Registry, option string) (names []string) {
	for _, metric := range r.findMetrics(registry) {
		if metric.HasOption(option) {
			names = append(names, metric.Name)
		}
	}
	return names
}

// listInputs returns each input's name once, in the order of the arguments.
func (r *fileRequest) listInputs() (names []string) {
	for _, file := range r.files {
		if !slices.Contains(names, file.input) {
			names = append(names, file.input)
		}
	}
	return names
}

func listInputNames(registry *estimators.Registry) (names []string) {
	for _, metric := range registry.All() {
		for _, input := range metric.Inputs {
			names = append(names, input.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
