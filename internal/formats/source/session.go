// Package source has what the readers of all formats share: options, limits, memory accounting and buffered input.
package source

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/genscore/genscore/internal/problem"
)

// Options configure a reader. The zero value is ready to use.
type Options struct {
	Limits Limits
	// Reserve, unless nil, is called before each large allocation, by one goroutine at a time. Its error aborts
	// the read. Afterwards only the Footprint of the result is still in use.
	Reserve func(bytes int64) error
	// Fits, unless nil, receives the minimum memory of an array as soon as its header is parsed. Its error aborts the
	// read before the values arrive.
	Fits func(bytes int64) error
	// OnChunk is that of the dataset.Builder of a binary array.
	OnChunk func(values []byte)
	// KeepSamplerIndex keeps columns named chain or draw, even if they look like a row index.
	KeepSamplerIndex bool
	// Params override what is otherwise inferred from the content; see ParamNames.
	Params map[string]string
}

// Reading describes how a file was read.
type Reading struct {
	// Format is npy, npz, safetensors, parquet, arrow, xlsx, json, jsonl, table or text.
	Format string `json:"format"`
	// Compression is gzip, zstd, zip or empty.
	Compression string `json:"compression,omitempty"`
	// Dtype is the element type of a binary array.
	Dtype string `json:"dtype,omitempty"`
	// Array is the name of the array or sheet that was selected.
	Array string `json:"array,omitempty"`
	// Header reports whether a text table had a header.
	Header *bool `json:"header,omitempty"`
	// Separator is the delimiter of a text table. A space stands for any run of whitespace.
	Separator string `json:"separator,omitempty"`
	// Decimal is the decimal mark of a text table.
	Decimal string `json:"decimal,omitempty"`
	// SkippedLines counts the titles, comments and empty lines above a text table.
	SkippedLines int `json:"skipped_lines,omitzero"`
	// EmptyRows counts skipped rows without any value. Trailing ones are not counted with skip_empty_rows=true.
	EmptyRows int `json:"empty_rows,omitzero"`
	// WarmupRows counts the skipped warm-up draws of a Stan CSV file.
	WarmupRows int `json:"warmup_rows,omitzero"`
	// FileCount is set if several files were joined. The row counts are then totals; the rest describes the first.
	FileCount int `json:"file_count,omitzero"`
	// DroppedIndex reports that a row index was excluded.
	DroppedIndex bool `json:"dropped_index,omitzero"`
	// DroppedColumns are the labels and keys that were excluded beside an embedding column.
	DroppedColumns []string `json:"dropped_columns,omitempty"`
	// FileNames are the names under which the first files were sent.
	FileNames []string `json:"file_names,omitempty"`
}

// SetFileNames keeps a bounded part of names, since every list of results and jobs repeats them.
func (r *Reading) SetFileNames(names []string) {
	const maxNameCount, maxNameLength = 10, 200
	r.FileNames = nil
	for _, name := range names[:min(len(names), maxNameCount)] {
		r.FileNames = append(r.FileNames, fmt.Sprintf("%.*s", maxNameLength, strings.ToValidUTF8(name, "\uFFFD")))
	}
}

// Session is the state of reading one file or request body.
type Session struct {
	Context context.Context
	Limits  Limits
	Params  Params
	Reading Reading
	// KeepSamplerIndex and OnChunk are those of Options.
	KeepSamplerIndex bool
	OnChunk          func(values []byte)
	// HasSelectedColumns reports that a reader has applied the parameter columns.
	HasSelectedColumns bool
	// IndexError is set if the first column may be a row index, and applies if the result is a matrix.
	IndexError error
	// ContainerDepth is the number of archives and compressed streams around the content.
	ContainerDepth int

	// mu makes Reserve and Fail safe for concurrent use. Copies of the session share it.
	mu                 *sync.Mutex
	reserve, checkFits func(bytes int64) error
	decompressedBytes  int64
	// declaredBytes is the minimum memory of the array that is being read.
	declaredBytes int64
	reservedBytes int64
	// prepaidBytes are reserved but not yet allocated.
	prepaidBytes int64
	// failure is the first error of the stream, the context or Options.Reserve. Parsers see only the end of the
	// input, so it takes precedence over their error.
	failure error
}

// NewSession validates the options.
func NewSession(ctx context.Context, options Options) (*Session, error) {
	params, err := parseParams(options.Params)
	return &Session{
		Context: ctx, Limits: options.Limits.applyDefaults(), Params: params, OnChunk: options.OnChunk,
		mu:               new(sync.Mutex),
		KeepSamplerIndex: options.KeepSamplerIndex, reserve: options.Reserve, checkFits: options.Fits,
	}, err
}

// Fail records err as the cause of whatever a parser reports afterwards, and returns it.
func (s *Session) Fail(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, err)
	return err
}

// ResolveError returns the first error that was passed to Fail, or else err.
func (s *Session) ResolveError(err error) error { return cmp.Or(s.failure, err) }

// Reserve accounts for an allocation.
func (s *Session) Reserve(bytes int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reservedBytes += bytes
	covered := min(bytes, s.prepaidBytes)
	s.prepaidBytes -= covered
	if s.reserve != nil && bytes > covered {
		if err := s.reserve(bytes - covered); err != nil {
			err = fmt.Errorf("reserving memory: %w", err)
			s.failure = cmp.Or(s.failure, err)
			return err
		}
	}
	return nil
}

// Declare records the minimum memory of an array according to its header, and refuses one that can never fit.
func (s *Session) Declare(shape []int, bytes int64) error {
	if s.declaredBytes = bytes; s.checkFits != nil {
		if err := s.checkFits(bytes); err != nil {
			return TooLargef("declares the shape %v, which %v", shape, err)
		}
	}
	return nil
}

// ReserveAhead reserves memory for later calls of Reserve, so that data that cannot fit is never decompressed.
func (s *Session) ReserveAhead(bytes int64) error {
	err := s.Reserve(bytes)
	s.prepaidBytes += bytes
	return err
}

// RecoverCorruption is deferred around a library's decoder, and turns its errors and panics into problems.
func (s *Session) RecoverCorruption(format string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err != nil && problem.KindOf(*err) == problem.Internal {
		*err = cmp.Or(s.failure, s.Context.Err(), NewCorruptionError(format, *err))
	}
}
