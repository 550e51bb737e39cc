package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback starts to write a range to the disk, without waiting. A later Sync reports any failure.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
