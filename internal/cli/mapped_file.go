package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// minMappedBytes is the size below which reading a file is as fast as mapping it.
const minMappedBytes = 256 << 10

// mappedFile implements formats.MappedReader. Its mapping lasts as long as the process.
type mappedFile struct {
	*os.File
	mapping []byte
	opened  os.FileInfo
}

func (f *mappedFile) Mapping() []byte { return f.mapping }

// mappedFiles detects writes to the files of a request, which a mapping does not protect from.
type mappedFiles struct {
	mu    sync.Mutex
	files []*mappedFile
}

// mapFile returns a reader of file, which is mapped if that is possible.
func (m *mappedFiles) mapFile(file *os.File) io.Reader {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() < minMappedBytes {
		return file
	}
	mapping, err := mapCopyOnWrite(file, info.Size())
	if err != nil {
		return file
	}
	mapped := &mappedFile{File: file, mapping: mapping, opened: info}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files = append(m.files, mapped)
	return mapped
}

// checkUnchanged accepts a file that was deleted or replaced by a rename, since its mapping keeps the old content.
func (m *mappedFiles) checkUnchanged() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, file := range m.files {
		current, err := os.Stat(file.Name())
		if err == nil && os.SameFile(current, file.opened) &&
			(current.Size() != file.opened.Size() || !current.ModTime().Equal(file.opened.ModTime())) {
			return fmt.Errorf("%s: was modified while it was scored; run the command again once it is complete, "+
				"or score a copy", file.Name())
		}
	}
	return nil
}
