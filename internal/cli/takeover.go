package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/genscore/genscore/internal/store"
)

// takeOverBlobs makes the configured database the only one that may delete the configured blobs.
// It takes no lock on the data directory, so servers may be running.
func takeOverBlobs(ctx context.Context, c *config, out io.Writer) error {
	if c.DatabaseURL == "" && c.BlobURL == "" {
		return errors.New("takeover needs --database-url or --blob-url; a store that is all in --data-dir needs none")
	}
	if c.DatabaseURL == "" && !store.HasSQLiteDatabase(c.DataDir) {
		return fmt.Errorf("%s holds no database; set --data-dir or --database-url", c.DataDir)
	}
	// Opening a bucket empties its cache directory, which a running server may be using.
	cacheDir, err := os.MkdirTemp("", "genscore-takeover-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cacheDir)
	blobManager, err := openBlobManager(ctx, c, cacheDir)
	if err != nil {
		return err
	}
	defer blobManager.Store.Close()
	if err := blobManager.TakeOver(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "This database now owns the blobs. No other copy of it can delete them.")
	return nil
}
