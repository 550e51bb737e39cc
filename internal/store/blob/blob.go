// Package blob stores immutable byte strings by id, in a local directory or an S3-compatible bucket.
package blob

import (
	"context"
	"io"
)

// Store holds immutable blobs by id. Implementations are safe for concurrent use.
type Store interface {
	// Put atomically stores the output of write, replacing any blob with that id. The blob is durable on return.
	Put(ctx context.Context, id string, write func(io.Writer) error) error
	// PutIfAbsent atomically stores content, or does nothing if a blob with that id exists.
	PutIfAbsent(ctx context.Context, id string, content []byte) error
	// Open returns a blob's content, or fs.ErrNotExist.
	Open(ctx context.Context, id string) (io.ReadCloser, error)
	// Delete removes a blob. It succeeds if the blob does not exist.
	Delete(ctx context.Context, id string) error
	// InvalidateCache drops any cached copy of a blob, so that the next Open reads the original.
	InvalidateCache(id string)
	// Ping returns an error if the store is unreachable.
	Ping(ctx context.Context) error
}

// FormatName returns the file or object name of a blob. The extension is the same for every content format.
func FormatName(id string) string { return id + ".npy" }

// Copy copies one blob between stores.
func Copy(ctx context.Context, source, target Store, id string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	content, err := source.Open(ctx, id)
	if err != nil {
		return err
	}
	defer content.Close()
	return target.Put(ctx, id, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}
