package hugepage

import "golang.org/x/sys/unix"

func adviseHugePages(memory []byte) {
	// If the kernel declines the advice, the memory stays valid on regular pages.
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE)
}
