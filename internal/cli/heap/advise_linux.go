package heap

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	// hugePageBytes of the heap are on huge pages from the start. Later arrays get them from package hugepage.
	hugePageBytes = 256 << 20
	// populatedBytes is about what a small request allocates.
	populatedBytes = 16 << 20
	// madvPopulateWrite takes the page faults of a range without changing its content.
	madvPopulateWrite = 23
)

// init requests transparent huge pages for the start of the heap, and faults them in on another core, since a short
// process otherwise spends a third of its time in page faults. The runtime has no such setting, but it reuses freed
// memory, which keeps the advice. With so few imports, this runs before the other packages allocate.
func init() {
	memory := make([]byte, hugePageBytes)
	// If the kernel declines either advice, the memory stays valid.
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE)
	address := uintptr(unsafe.Pointer(&memory[0])) // A slice would keep the memory from being freed.
	runtime.GC()
	go func() { _, _, _ = syscall.Syscall(syscall.SYS_MADVISE, address, populatedBytes, madvPopulateWrite) }()
}
