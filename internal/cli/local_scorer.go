package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/mattn/go-isatty"
	"golang.org/x/sync/errgroup"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/upload"
)

const stdinPath = "-"

// localScorer scores in this process, with no store and no cache.
type localScorer struct {
	engine *engine.Engine
	limits formats.Limits
	memory *memoryCounter
	mapped *mappedFiles
}

func (c *config) newLocalScorer() localScorer {
	memory := &memoryCounter{limit: int64(c.MemoryLimit)}
	return localScorer{engine: c.newEngine(), limits: c.getFileLimits(), memory: memory, mapped: &mappedFiles{}}
}

func (s localScorer) newReader(params upload.Params) upload.Reader {
	return upload.Reader{Registry: s.engine.Registry, Limits: s.limits, Params: params, Memory: s.memory}
}

// runOnFiles reads the files of request and calls operation, with a progress bar if stderr is a terminal.
func runOnFiles[T any](
	ctx context.Context, s localScorer, request fileRequest, stderr io.Writer,
	operation func(context.Context, engine.Request, map[string]engine.Input, engine.Resources) (*T, error),
) (*T, error) {
	if file, ok := stderr.(*os.File); ok && isatty.IsTerminal(file.Fd()) {
		var eraseBar func()
		ctx, eraseBar = showProgressBar(ctx, stderr)
		defer eraseBar()
	}
	result, err := runUntilCanceled(ctx, func() (*T, error) {
		inputs, err := s.readInputs(ctx, request)
		if err != nil {
			return nil, err
		}
		return operation(ctx, request.Request, inputs, engine.Resources{Memory: s.memory})
	})
	return result, cmp.Or(s.mapped.checkUnchanged(), err)
}

// runUntilCanceled abandons work when ctx ends, because a read from a pipe or a terminal cannot be interrupted.
func runUntilCanceled[T any](ctx context.Context, work func() (T, error)) (zero T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		done <- parallel.RecoverPanic(func() (err error) {
			value, err = work()
			return err
		})
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}

// readInputs reads the files concurrently, and joins those of each input.
func (s localScorer) readInputs(ctx context.Context, request fileRequest) (map[string]engine.Input, error) {
	if err := checkPaths(request.files); err != nil {
		return nil, err
	}
	reader, parts := s.newReader(request.params), map[string][]engine.Input{}
	for _, file := range request.files {
		parts[file.input] = append(parts[file.input], engine.Input{})
	}
	// The first failure must not wait for a blocked read of another file.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	_, err := runUntilCanceled(ctx, func() (struct{}, error) {
		var reads errgroup.Group
		reads.SetLimit(max(4, runtime.GOMAXPROCS(0)))
		fileCounts := map[string]int{}
		for _, file := range request.files {
			index := fileCounts[file.input]
			fileCounts[file.input]++
			reads.Go(func() (err error) {
				if parts[file.input][index], err = s.readInputFile(ctx, reader, file, index); err != nil {
					cancel(err)
				}
				return nil
			})
		}
		return struct{}{}, cmp.Or(reads.Wait(), context.Cause(ctx))
	})
	if err != nil {
		return nil, err
	}
	inputs := map[string]engine.Input{}
	for _, name := range request.listInputs() {
		if inputs[name], err = reader.JoinFiles(ctx, name, parts[name]); err != nil {
			return nil, err
		}
		inputs[name].Read.SetFileNames(listFileNames(request.files, name))
	}
	return inputs, nil
}

// listFileNames returns base names, as a form has them. Extracted features are in a temporary file, which gets none.
func listFileNames(files []inputFile, input string) (names []string) {
	for _, file := range files {
		if file.input == input && file.path != stdinPath && file.rowNames == nil {
			names = append(names, filepath.Base(file.path))
		}
	}
	return names
}

// checkPaths reports a missing file before any file is read.
func checkPaths(files []inputFile) error {
	usesStdin := false
	for _, file := range files {
		if file.path == stdinPath {
			if usesStdin {
				return fmt.Errorf("%s: only one file can be read from standard input; name the other by its path",
					file.input)
			}
			usesStdin = true
			continue
		}
		if _, err := os.Stat(file.path); err != nil {
			return describeOpenError(file, err)
		}
	}
	return nil
}

func (s localScorer) readInputFile(
	ctx context.Context, reader upload.Reader, file inputFile, index int,
) (input engine.Input, err error) {
	content, label := io.Reader(os.Stdin), "standard input"
	if file.path != stdinPath {
		opened, err := os.Open(file.path)
		if err != nil {
			return engine.Input{}, describeOpenError(file, err)
		}
		defer opened.Close()
		content, label = s.mapped.mapFile(opened), file.path
	}
	err = parallel.RecoverPanic(func() (err error) {
		input, err = reader.ReadFile(ctx, file.input, index, content)
		return err
	})
	if cause, ok := errors.AsType[*problem.Error](err); ok {
		err = cause
	}
	if err != nil {
		return input, fmt.Errorf("%s: %w", label, err)
	}
	return input, nil
}

func describeOpenError(file inputFile, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: cannot open %q: %w", file.input, file.path, err)
}
