package upload

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/problem"
)

// The files of a form in this size range are too short to keep several cores busy, so each is buffered and then parsed
// beside the next one.
const minBufferedFormBytes, maxBufferedFormBytes = 128 << 10, 2 << 20

// formFiles reads the files of one form.
type formFiles struct {
	reader Reader
	// bufferBytes is 0 if the files are parsed as they arrive.
	bufferBytes int64
	buffer      bytes.Buffer
	files       []*formFile
	fileCounts  map[string]int
}

// formFile has its result once wait has returned.
type formFile struct {
	name   string
	result engine.Input
	wait   func() error
}

func (r Reader) newFormFiles(contentLength int64) *formFiles {
	f := &formFiles{reader: r, fileCounts: map[string]int{}}
	if r.Drafts == nil && contentLength >= minBufferedFormBytes && contentLength <= maxBufferedFormBytes {
		f.bufferBytes = contentLength + bytes.MinRead
	}
	return f
}

// read consumes a file of the named input. Its error may be left for wait to return.
func (f *formFiles) read(ctx context.Context, name string, content io.Reader) error {
	file, index := &formFile{name: name, wait: func() error { return nil }}, f.fileCounts[name]
	f.files, f.fileCounts[name] = append(f.files, file), index+1
	parse := func() (err error) {
		file.result, err = f.reader.ReadFile(ctx, name, index, content)
		return err
	}
	if f.bufferBytes == 0 {
		return parse()
	}
	text, err := f.appendToBuffer(ctx, content)
	if err != nil {
		return problem.In(name, err)
	}
	content = bytes.NewReader(text)
	// At most two files are parsed at a time, which bounds the memory that no reader accounts for.
	if count := len(f.files); count > 2 {
		if err := f.files[count-3].wait(); err != nil {
			return err
		}
	}
	file.wait = sync.OnceValue(parallel.Start(parse))
	return nil
}

// getSoleFile returns the only file so far, if it is of the named input and has been parsed.
func (f *formFiles) getSoleFile(name string) (_ engine.Input, ok bool) {
	if len(f.files) != 1 || f.files[0].name != name || f.bufferBytes > 0 {
		return engine.Input{}, false
	}
	return f.files[0].result, true
}

func (f *formFiles) appendToBuffer(ctx context.Context, content io.Reader) ([]byte, error) {
	if f.buffer.Cap() == 0 {
		if err := f.reader.Memory.ReserveUpload(ctx, f.bufferBytes); err != nil {
			return nil, err
		}
		f.buffer.Grow(int(f.bufferBytes))
	}
	start := f.buffer.Len()
	_, err := f.buffer.ReadFrom(content)
	return f.buffer.Bytes()[start:], err
}

// wait returns the files by input, or the error of the first that failed. It must be called once, in every case.
func (f *formFiles) wait() (filesByInput map[string][]engine.Input, err error) {
	filesByInput = map[string][]engine.Input{}
	for _, file := range f.files {
		err = cmp.Or(err, file.wait())
		filesByInput[file.name] = append(filesByInput[file.name], file.result)
	}
	f.files = nil
	return filesByInput, err
}
