//go:build unix

package cli

import (
	"os"
	"syscall"
)

func mapCopyOnWrite(file *os.File, size int64) ([]byte, error) {
	return syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE)
}
