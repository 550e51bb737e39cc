package columnar

import (
	"sync"
	"sync/atomic"

	"github.com/genscore/genscore/internal/formats/source"
)

// Allocator is an Arrow memory.Allocator that reserves the peak of its live bytes. Its interface has no errors, so it
// panics if memory is refused: its users defer Session.RecoverCorruption.
type Allocator struct {
	session *source.Session
	// liveBytes is atomic because finalizers call Free.
	liveBytes atomic.Int64
	mu        sync.Mutex
	peakBytes int64
}

// NewAllocator returns an allocator that reserves memory in session.
func NewAllocator(session *source.Session) *Allocator { return &Allocator{session: session} }

// Allocate returns size zero bytes.
func (a *Allocator) Allocate(size int) []byte {
	if err := a.session.Limits.CheckDecompressed(int64(size), 1); err != nil {
		panic(a.session.Fail(err))
	}
	if err := a.reserve(int64(size)); err != nil {
		panic(err)
	}
	return make([]byte, size)
}

func (a *Allocator) reserve(bytes int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if live := a.liveBytes.Add(bytes); live > a.peakBytes {
		if err := a.session.Reserve(live - a.peakBytes); err != nil {
			return err
		}
		a.peakBytes = live
	}
	return nil
}

// Reallocate returns a copy of buffer with the given size.
func (a *Allocator) Reallocate(size int, buffer []byte) []byte {
	resized := a.Allocate(size)
	copy(resized, buffer)
	a.Free(buffer)
	return resized
}

// Free accounts for a buffer that is left to the garbage collector.
func (a *Allocator) Free(buffer []byte) { a.liveBytes.Add(-int64(len(buffer))) }
