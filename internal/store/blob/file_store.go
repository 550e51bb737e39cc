package blob

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

const (
	// temporarySuffix marks a file that is still being written.
	temporarySuffix = ".partial"
	copyBufferBytes = 256 << 10
)

// FileStore is a Store in a local directory, with one file per blob.
type FileStore struct {
	directory string
}

// NewFileStore returns the store in an existing directory. It does not access the file system.
func NewFileStore(directory string) *FileStore { return &FileStore{directory: directory} }

// OpenFileStore creates the directory if it does not exist.
func OpenFileStore(directory string) (*FileStore, error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	return NewFileStore(directory), SyncDirectory(filepath.Dir(directory))
}

func (f *FileStore) getPath(id string) string { return filepath.Join(f.directory, FormatName(id)) }

// Put writes a temporary file, syncs it and renames it.
func (f *FileStore) Put(_ context.Context, id string, write func(io.Writer) error) error {
	return f.writeFile(id, write, os.Rename)
}

// PutIfAbsent publishes the file as a hard link, which never replaces another file.
func (f *FileStore) PutIfAbsent(_ context.Context, id string, content []byte) error {
	err := f.writeFile(id, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}, os.Link)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (f *FileStore) writeFile(id string, write func(io.Writer) error, publish func(from, to string) error) error {
	file, err := f.createTemporaryFile()
	if err != nil {
		return err
	}
	return f.publishFile(file, writeBuffered(file, write), id, publish)
}

func (f *FileStore) createTemporaryFile() (*os.File, error) {
	return os.CreateTemp(f.directory, "*"+temporarySuffix)
}

// publishFile closes a temporary file and, unless writeErr is set, makes it the durable blob with that id.
func (f *FileStore) publishFile(file *os.File, writeErr error, id string, publish func(from, to string) error) error {
	defer os.Remove(file.Name())
	if err := errors.Join(writeErr, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := publish(file.Name(), f.getPath(id)); err != nil {
		return err
	}
	return SyncDirectory(f.directory)
}

// Open reads a blob.
func (f *FileStore) Open(_ context.Context, id string) (io.ReadCloser, error) {
	return os.Open(f.getPath(id))
}

// Delete removes a blob.
func (f *FileStore) Delete(_ context.Context, id string) error {
	if err := os.Remove(f.getPath(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return SyncDirectory(f.directory)
}

// InvalidateCache does nothing, since a FileStore has no cache.
func (*FileStore) InvalidateCache(string) {}

// Ping returns an error if the directory does not exist.
func (f *FileStore) Ping(context.Context) error {
	_, err := os.Stat(f.directory)
	return err
}

// RemoveTemporaryFiles deletes the files of interrupted writes. It requires exclusive use of the directory.
func (f *FileStore) RemoveTemporaryFiles() error {
	names, err := fs.Glob(os.DirFS(f.directory), "*"+temporarySuffix)
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(f.directory, name)))
	}
	return err
}

func writeBuffered(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, copyBufferBytes)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// SyncDirectory makes a directory's entries durable. Windows has no system call for that.
func SyncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}
