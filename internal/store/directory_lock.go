package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// lockTimeout allows a server that was just killed to exit.
const lockTimeout = 2 * time.Second

// LockDataDirectory creates a data directory if necessary and takes an exclusive lock on it. Closing the result, or the
// end of the process, releases the lock.
func LockDataDirectory(ctx context.Context, directory string) (io.Closer, error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(directory, "lock"))
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("another genscore server is using this directory; stop it, or choose another --data-dir")
	}
	return lock, err
}
