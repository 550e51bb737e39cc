package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/genscore/genscore/internal/store"
)

// moveStore copies the store in the data directory to PostgreSQL and S3.
func moveStore(ctx context.Context, c *config, out io.Writer) (err error) {
	if c.DatabaseURL == "" || c.BlobURL == "" {
		return errors.New("move needs both --database-url and --blob-url, which name the new store")
	}
	if !store.HasSQLiteDatabase(c.DataDir) {
		return fmt.Errorf("%s holds no store; name the server's directory with --data-dir", c.DataDir)
	}
	lock, err := store.LockDataDirectory(ctx, c.DataDir)
	if err != nil {
		return fmt.Errorf("%s: %w", c.DataDir, err)
	}
	defer lock.Close()
	from, err := openBlobManager(ctx, &config{DataDir: c.DataDir}, "")
	if err != nil {
		return err
	}
	defer from.Store.Close()
	log := c.newLogger()
	to, err := waitForBlobManager(ctx, c, log)
	if err != nil {
		return err
	}
	defer to.Store.Close()

	moved, err := store.Move(ctx, from, to, log)
	switch {
	case err != nil:
		return fmt.Errorf("%w\nThe store in %s is unchanged, and the move can be run again", err, c.DataDir)
	case moved.WasAlreadyComplete:
		fmt.Fprintln(out, "This store has been moved there already.")
		return nil
	}
	fmt.Fprintf(out, "Moved and checked %d datasets, %d results, %d runs with %d points, %d jobs and %d blobs "+
		"(%d of them were there already).\n",
		moved.RowCounts["datasets"], moved.RowCounts["results"], moved.RowCounts["runs"], moved.RowCounts["points"],
		moved.RowCounts["jobs"], moved.BlobCount, moved.BlobCount-moved.CopiedBlobCount)
	if moved.MissingBlobIDs != nil {
		return fmt.Errorf("the move has ended, but the old store had lost the blobs %s; PUT those datasets again",
			strings.Join(moved.MissingBlobIDs, ", "))
	}
	return nil
}
