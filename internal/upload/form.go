package upload

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

const (
	// maxFieldBytes bounds a form field that holds no array.
	maxFieldBytes = 1 << 20
	// namePrefixBytes exceeds the length of any dataset name.
	namePrefixBytes = 512
)

// Body is a score request whose arrays have been read.
type Body struct {
	// Members are the options, and the inputs that name a stored dataset.
	Members engine.Options
	Inputs  map[string]engine.Input
}

// ReadForm reads a form whose fields are the members of a score request. isInput classifies the name of a field, and
// isDatasetName the text of an input that has no file name.
func (r Reader) ReadForm(ctx context.Context, form Form, isInput, isDatasetName func(string) bool) (Body, error) {
	body := Body{Members: engine.Options{}, Inputs: map[string]engine.Input{}}
	files, isInline := r.newFormFiles(form.ContentLength), map[string]bool{}
	fileNames := map[string][]string{}
	err := form.ForEachPart(func(name, fileName string, content io.Reader) (err error) {
		isFile := fileName != ""
		if _, isMember := body.Members[name]; isMember || isInline[name] || !isFile && fileNames[name] != nil {
			return NewDuplicateError(name)
		}
		if !isInput(name) {
			body.Members[name], err = r.readOption(ctx, content)
			return problem.In(name, err)
		}
		if !isFile {
			var datasetName string
			if datasetName, content, err = r.readInlineInput(name, content, isDatasetName); content == nil {
				body.Members[name] = estimators.Value{Text: datasetName}
				return problem.In(name, err)
			}
		}
		if isInline[name] = !isFile; isFile {
			fileNames[name] = append(fileNames[name], fileName)
		}
		if reference, ok := files.getSoleFile(estimators.Real); ok && r.OnReference != nil && name != estimators.Real {
			r.OnReference(reference, body.Members)
		}
		return files.read(ctx, name, content)
	})
	filesByInput, filesErr := files.wait()
	if err := cmp.Or(filesErr, err); err != nil {
		return Body{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(filesByInput)) {
		if body.Inputs[name], err = r.JoinFiles(ctx, name, filesByInput[name]); err != nil {
			return Body{}, err
		}
		body.Inputs[name].Read.SetFileNames(fileNames[name])
	}
	return body, r.Params.CheckUsed(body.Inputs)
}

// NewDuplicateError is the error for a member that a request has twice.
func NewDuplicateError(name string) error {
	return problem.New(problem.Invalid, name, "was sent twice; send it once, with commas between the items of a list")
}

func (r Reader) readOption(ctx context.Context, content io.Reader) (estimators.Value, error) {
	text, err := io.ReadAll(io.LimitReader(content, maxFieldBytes+1))
	if len(text) > maxFieldBytes {
		err = problem.New(problem.Invalid, "",
			"is not the name of an input, and is too long for an option; GET /v1/estimators lists both")
	} else if err == nil && len(text) > namePrefixBytes {
		err = r.Memory.ReserveUpload(ctx, 2*int64(len(text)))
	}
	return estimators.Value{Text: string(text)}, err
}

// readInlineInput returns either the name of a dataset or the content of a file.
func (r Reader) readInlineInput(
	name string, content io.Reader, isDatasetName func(string) bool,
) (datasetName string, file io.Reader, err error) {
	prefix, err := io.ReadAll(io.LimitReader(content, namePrefixBytes))
	if err != nil {
		return "", nil, err
	}
	text := strings.TrimSpace(string(prefix))
	if len(prefix) == namePrefixBytes || !isDatasetName(text) {
		return "", io.MultiReader(bytes.NewReader(prefix), content), nil
	}
	// low=0 is one number, but generated=7 is the dataset named 7.
	if _, err := strconv.ParseFloat(text, 64); err == nil && !r.hasRole(name, estimators.Samples) {
		return "", strings.NewReader(text), nil
	}
	return text, nil, nil
}
