package blob

import (
	"container/list"
	"errors"
	"io"
	"os"
	"sync"
)

// fileCache is an LRU cache of files, limited to maxBytes. An evicted file is deleted when its last reader closes.
type fileCache struct {
	directory string
	maxBytes  int64

	mutex      sync.Mutex
	totalBytes int64
	byID       map[string]*list.Element
	// lru holds *cachedFile, the least recently used first.
	lru list.List
}

type cachedFile struct {
	id, path  string
	sizeBytes int64
	// referenceCount counts the open readers, plus one while the file is in the cache.
	referenceCount int
}

// newFileCache empties the directory, so cached files never need to be synced.
func newFileCache(directory string, maxBytes int64) (*fileCache, error) {
	if err := os.RemoveAll(directory); err != nil {
		return nil, err
	}
	cache := &fileCache{directory: directory, maxBytes: maxBytes, byID: map[string]*list.Element{}}
	return cache, os.MkdirAll(directory, 0o700)
}

func (c *fileCache) open(id string) (io.ReadCloser, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	element := c.byID[id]
	if element == nil {
		return nil, false
	}
	entry := element.Value.(*cachedFile)
	file, err := os.Open(entry.path)
	if err != nil {
		c.removeLocked(id)
		return nil, false
	}
	entry.referenceCount++
	c.lru.MoveToBack(element)
	return cacheReader{File: file, cache: c, entry: entry}, true
}

// add caches the file that fill writes and returns a reader of it. If fill fails, nothing is cached.
func (c *fileCache) add(id string, fill func(*os.File) error) (io.ReadCloser, error) {
	file, err := os.CreateTemp(c.directory, "")
	if err != nil {
		return nil, err
	}
	entry := &cachedFile{id: id, path: file.Name(), referenceCount: 1}
	opened := cacheReader{File: file, cache: c, entry: entry}
	if err = fill(file); err == nil {
		entry.sizeBytes, err = file.Seek(0, io.SeekEnd)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	c.insert(entry)
	return opened, nil
}

func (c *fileCache) insert(entry *cachedFile) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.removeLocked(entry.id)
	if entry.sizeBytes > c.maxBytes {
		return
	}
	entry.referenceCount++
	c.byID[entry.id] = c.lru.PushBack(entry)
	for c.totalBytes += entry.sizeBytes; c.totalBytes > c.maxBytes; {
		c.removeLocked(c.lru.Front().Value.(*cachedFile).id)
	}
}

func (c *fileCache) remove(id string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.removeLocked(id)
}

func (c *fileCache) removeLocked(id string) {
	if element := c.byID[id]; element != nil {
		entry := c.lru.Remove(element).(*cachedFile)
		delete(c.byID, id)
		c.totalBytes -= entry.sizeBytes
		entry.release()
	}
}

func (f *cachedFile) release() {
	if f.referenceCount--; f.referenceCount == 0 {
		_ = os.Remove(f.path) // Leftovers are deleted at the next start.
	}
}

type cacheReader struct {
	*os.File
	cache *fileCache
	entry *cachedFile
}

func (r cacheReader) Close() error {
	if err := r.File.Close(); errors.Is(err, os.ErrClosed) {
		return err
	}
	r.cache.mutex.Lock()
	defer r.cache.mutex.Unlock()
	r.entry.release()
	return nil
}
