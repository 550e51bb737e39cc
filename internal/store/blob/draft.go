package blob

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"weak"
)

// Draft writes parts of a blob to disk before its id and its whole content are known. It is a Store whose first Put
// skips the parts that are already in place, and overwrites anything else. It is not safe for concurrent use.
type Draft struct {
	*FileStore
	nextOffset int64
	// lastWrite is closed when every appended part has been written. It is nil before the first.
	lastWrite chan struct{}
	// isAbandoned is set by Discard and by a failed write.
	isAbandoned atomic.Bool

	// The background writes own these fields until lastWrite is closed.
	file          *os.File
	partsByOffset map[int64]partIdentity
}

// partIdentity identifies immutable memory without retaining it.
type partIdentity struct {
	start  weak.Pointer[byte]
	length int
}

func identifyPart(part []byte) partIdentity {
	return partIdentity{start: weak.Make(&part[0]), length: len(part)}
}

// NewDraft returns a draft whose first part will be at offset in the blob. The caller must call Discard.
func (f *FileStore) NewDraft(offset int64) *Draft {
	return &Draft{FileStore: f, nextOffset: offset, partsByOffset: map[int64]partIdentity{}}
}

// Append writes the next part in the background. part must not be empty, and must never be modified.
func (d *Draft) Append(part []byte) {
	offset, previousWrite, done := d.nextOffset, d.lastWrite, make(chan struct{})
	d.nextOffset, d.lastWrite = offset+int64(len(part)), done
	go func() {
		defer close(done)
		if previousWrite != nil {
			<-previousWrite
		}
		// After an error, Put writes a new file and reports its own error.
		if !d.isAbandoned.Load() && d.writePart(part, offset) != nil {
			d.isAbandoned.Store(true)
		}
	}()
}

func (d *Draft) writePart(part []byte, offset int64) (err error) {
	if d.file == nil {
		if d.file, err = d.createTemporaryFile(); err != nil {
			return err
		}
	}
	if _, err := d.file.WriteAt(part, offset); err != nil {
		return err
	}
	d.partsByOffset[offset] = identifyPart(part)
	startWriteback(d.file, offset, int64(len(part)))
	return nil
}

// takeFile waits for the background writes, and returns their file or nil.
func (d *Draft) takeFile() (file *os.File) {
	if d.lastWrite != nil {
		<-d.lastWrite
	}
	file, d.file = d.file, nil
	return file
}

// Discard deletes the draft's file, unless Put has published it.
func (d *Draft) Discard() {
	d.isAbandoned.Store(true)
	if file := d.takeFile(); file != nil {
		_ = file.Close()
		_ = os.Remove(file.Name()) // RemoveTemporaryFiles retries at the next start.
	}
}

// Put completes the draft's file with the output of write, and publishes it.
func (d *Draft) Put(ctx context.Context, id string, write func(io.Writer) error) error {
	if d.lastWrite != nil {
		<-d.lastWrite
	}
	if d.isAbandoned.Load() || d.file == nil {
		d.Discard()
		return d.FileStore.Put(ctx, id, write)
	}
	w := &draftWriter{file: d.takeFile(), partsByOffset: d.partsByOffset}
	err := write(w)
	return d.publishFile(w.file, errors.Join(err, w.file.Truncate(w.offset)), id, os.Rename)
}

// draftWriter skips the writes that repeat a part.
type draftWriter struct {
	file          *os.File
	partsByOffset map[int64]partIdentity
	offset        int64
}

func (w *draftWriter) Write(p []byte) (n int, err error) {
	if part, found := w.partsByOffset[w.offset]; found && part.length == len(p) && part.start.Value() == &p[0] {
		n = len(p)
	} else {
		n, err = w.file.WriteAt(p, w.offset)
	}
	w.offset += int64(n)
	return n, err
}
