// Package upload turns the files of a request, or its multipart form, into the engine's inputs. The HTTP handlers and
// the command share it, so that both read a file identically.
package upload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
)

// Memory accounts for the bytes that reading allocates.
type Memory interface {
	// CheckFits returns an error if that many more bytes could never be reserved.
	CheckFits(bytes int64) error
	// ReserveUpload reserves bytes before they are allocated.
	ReserveUpload(ctx context.Context, bytes int64) error
	Release(bytes int64)
}

// Drafts begins to store files while they are read.
type Drafts interface {
	// Begin returns the OnChunk of a file's formats.Options, and a function to call with the file's dataset.
	Begin() (onChunk func(values []byte), finish func(dataset.Dataset))
}

// Reader reads the files of one request. Without Drafts, it is safe for concurrent use.
type Reader struct {
	Registry *estimators.Registry
	Limits   formats.Limits
	Params   Params
	Memory   Memory
	// Drafts is nil unless the files will be stored.
	Drafts Drafts
	// OnReference, unless nil, receives real and the members so far, when a form that is parsed as it arrives continues
	// with the next input.
	OnReference func(reference engine.Input, members engine.Options)
}

// ReadFile reads content to its end, as file number index (from 0) of the named input. The name is empty for a dataset
// that may later be any input. From the second file on, errors state the file's number.
func (r Reader) ReadFile(ctx context.Context, name string, index int, content io.Reader) (engine.Input, error) {
	var reservedBytes int64
	options := formats.Options{
		Limits: r.Limits, Params: r.Params.selectFor(name), KeepSamplerIndex: r.hasRole(name, estimators.Draws),
		Fits: r.Memory.CheckFits,
		Reserve: func(bytes int64) error {
			reservedBytes += bytes
			return r.Memory.ReserveUpload(ctx, bytes)
		},
	}
	finishDraft := func(dataset.Dataset) {}
	if r.Drafts != nil && index == 0 {
		options.OnChunk, finishDraft = r.Drafts.Begin()
	}
	data, reading, err := formats.ReadDataset(ctx, content, options)
	if err == nil {
		finishDraft(data)
		r.Memory.Release(max(0, reservedBytes-data.Footprint()))
		err = Drain(content)
	}
	if cause, ok := errors.AsType[*problem.Error](err); ok && index > 0 && cause.Field == "" {
		err = problem.New(cause.Kind, "", "%s: %s", formatFileLabel(index), cause.Message)
	}
	return engine.Input{Data: data, Read: &reading}, problem.In(name, err)
}

// JoinFiles joins the files of the named input by rows. It clears files, and releases their memory.
func (r Reader) JoinFiles(ctx context.Context, name string, files []engine.Input) (engine.Input, error) {
	if len(files) == 1 {
		return files[0], nil
	}
	reading := *files[0].Read
	reading.EmptyRows, reading.WarmupRows, reading.FileCount = 0, 0, len(files)
	parts, labels := make([]dataset.Dataset, len(files)), make([]string, len(files))
	var reservedBytes int64
	for i, file := range files {
		parts[i], labels[i] = file.Data, formatFileLabel(i)
		reservedBytes += file.Data.Footprint()
		reading.EmptyRows += file.Read.EmptyRows
		reading.WarmupRows += file.Read.WarmupRows
	}
	joined, err := dataset.Join(parts, labels, func(bytes int64) error {
		reservedBytes += bytes
		return r.Memory.ReserveUpload(ctx, bytes)
	})
	if err != nil {
		return engine.Input{}, problem.In(name, err)
	}
	clear(files)
	r.Memory.Release(max(0, reservedBytes-joined.Footprint()))
	return engine.Input{Data: joined, Read: &reading}, nil
}

func formatFileLabel(index int) string { return fmt.Sprintf("file %d", index+1) }

func (r Reader) hasRole(name string, role estimators.Role) bool {
	return slices.ContainsFunc(r.Registry.All(), func(metric *estimators.Estimator) bool {
		return slices.ContainsFunc(metric.Inputs, func(input estimators.Input) bool {
			return input.Name == name && input.Role == role
		})
	})
}

// Drain reads the rest of a body. Only at its end is it known to be complete, and only then does net/http detect that
// the client has disconnected.
func Drain(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}
