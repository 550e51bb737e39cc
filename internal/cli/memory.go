package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
)

// getDefaultMemoryLimit leaves a quarter to the page cache and to other programs. If the system reports no size it
// returns 0, which checkMemory rejects.
func getDefaultMemoryLimit() string {
	bytes, _ := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	return fmt.Sprintf("%dMiB", bytes/4*3>>20)
}

func (c *config) checkMemory() error {
	if c.MemoryLimit < memory.MinLimit {
		return fmt.Errorf("--memory-limit is %s; set it to %s or more",
			humanize.IBytes(uint64(c.MemoryLimit)), humanize.IBytes(memory.MinLimit))
	}
	if c.MemoryWait <= 0 {
		return errors.New("--memory-wait must be more than 0")
	}
	return nil
}

// limitHeap overrides GOMEMLIMIT.
func (c *config) limitHeap() {
	debug.SetMemoryLimit(memory.HeapLimit(int64(c.MemoryLimit)))
	if !c.Pprof {
		runtime.MemProfileRate = 0 // Nothing reads the profile.
	}
}

// memoryCounter enforces --memory-limit on a process that has a single request, so nothing ever waits.
type memoryCounter struct {
	limit int64

	mu            sync.Mutex
	reservedBytes int64
}

func (m *memoryCounter) CheckFits(bytes int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.checkAvailable(bytes)
}

func (m *memoryCounter) Reserve(_ context.Context, bytes int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.checkAvailable(bytes)
	if err == nil {
		m.reservedBytes += bytes
	}
	return err
}

func (m *memoryCounter) ReserveUpload(ctx context.Context, bytes int64) error {
	return m.Reserve(ctx, bytes)
}

func (m *memoryCounter) Release(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reservedBytes -= bytes
}

func (m *memoryCounter) checkAvailable(bytes int64) error {
	if bytes < 0 { // An estimate has overflowed.
		bytes = math.MaxInt64
	}
	available := memory.HeapLimit(m.limit)
	if bytes <= available-m.reservedBytes {
		return nil
	}
	return problem.New(problem.TooLarge, "", "needs at least %s of memory, and %s is available under the limit of %s; "+
		"use fewer rows, or raise --memory-limit (GENSCORE_MEMORY_LIMIT)",
		humanize.IBytes(uint64(bytes)+uint64(m.reservedBytes)), humanize.IBytes(uint64(available)),
		humanize.IBytes(uint64(m.limit)))
}
