package sqldb

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// getFileID returns the inode number and birth time of a file, which a copy does not preserve. It is empty where
// the kernel has no statx.
func getFileID(path string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%d/%d.%09d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
