package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/backend"
	"github.com/genscore/genscore/internal/store/blob"
)

const (
	blobCacheDirectory = "blob-cache"
	// startupTimeout allows for a database or an object store that starts at the same time as this process.
	startupTimeout = 20 * time.Second
)

// openStore locks the data directory, opens the store, and starts its health monitor and garbage collector.
// closeStore reverses these steps.
func openStore(
	ctx context.Context, c *config, log *slog.Logger,
) (health *store.HealthMonitor, closeStore func() error, err error) {
	lock, err := store.LockDataDirectory(ctx, c.DataDir)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c.DataDir, err)
	}
	blobManager, err := waitForBlobManager(ctx, c, log)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	if err := errors.Join(blobManager.Store.CheckMoveComplete(ctx), blobManager.BindDatabase(ctx)); err != nil {
		return nil, nil, errors.Join(err, blobManager.Store.Close(), lock.Close())
	}
	// A full disk must not prevent startup, because deleting datasets frees space.
	if err := cleanUpAfterCrash(ctx, blobManager); err != nil {
		log.Warn("removing unfinished uploads", "error", err)
	}
	if bytes, err := blobManager.Store.GetInheritedBlobBytes(ctx); err == nil && bytes > 0 {
		log.Warn("blobs from before the upgrade are not deleted until `genscore takeover` confirms "+
			"that this database is not a copy", "bytes", bytes)
	}
	ctx, stop := context.WithCancel(ctx)
	health = &store.HealthMonitor{BlobManager: blobManager, Log: log}
	collector := store.GarbageCollector{
		BlobManager: blobManager, Interval: c.CollectInterval, MaxResultBytes: int64(c.ResultCacheSize),
		JobRetention: c.JobRetention, Log: log,
	}
	var running sync.WaitGroup
	running.Go(func() { collector.Run(ctx) })
	running.Go(func() { health.Run(ctx) })
	return health, func() error {
		stop()
		running.Wait()
		return errors.Join(blobManager.Store.Close(), lock.Close())
	}, nil
}

func cleanUpAfterCrash(ctx context.Context, blobManager store.BlobManager) (err error) {
	if fileStore, ok := blobManager.Blobs.(*blob.FileStore); ok {
		err = fileStore.RemoveTemporaryFiles()
	}
	if blobManager.IsSingleNode() {
		err = errors.Join(err, blobManager.Store.ReleaseAllPins(ctx))
	}
	return err
}

// waitForBlobManager retries openBlobManager for up to startupTimeout while a backend is unavailable.
func waitForBlobManager(
	ctx context.Context, c *config, log *slog.Logger,
) (blobManager store.BlobManager, err error) {
	waiting, stop := context.WithTimeout(ctx, startupTimeout)
	defer stop()
	var warning sync.Once
	err = backend.RetryWhileUnavailable(waiting, func() (err error) {
		blobManager, err = openBlobManager(ctx, c, filepath.Join(c.DataDir, blobCacheDirectory))
		if backend.IsOutage(err) {
			warning.Do(func() { log.Warn("waiting for the store", "for", startupTimeout, "error", err) })
		}
		return err
	})
	return blobManager, err
}

func openBlobManager(ctx context.Context, c *config, cacheDir string) (blobManager store.BlobManager, err error) {
	blobManager.MaxBytes = int64(c.MaxStoredBytes)
	switch {
	case c.BlobURL != "":
		blobManager.Blobs, err = blob.OpenS3Store(ctx, blob.S3Config{
			URL: c.BlobURL, Addressing: c.BlobAddressing,
			CacheDirectory: cacheDir, CacheBytes: int64(c.BlobCacheSize),
		})
	case c.DatabaseURL != "" && store.HasSQLiteDatabase(c.DataDir):
		err = fmt.Errorf("%s holds an embedded store, whose blobs --database-url would not know; "+
			"choose another --data-dir, or see `genscore move`", c.DataDir)
	default:
		blobManager.Blobs, err = blob.OpenFileStore(filepath.Join(c.DataDir, store.BlobDirectoryName))
	}
	switch {
	case err != nil:
	case c.DatabaseURL != "":
		blobManager.Store, err = store.OpenPostgres(ctx, c.DatabaseURL, c.DatabaseConnections)
	default:
		if blobManager.Store, err = store.OpenSQLite(ctx, c.DataDir); err != nil {
			err = fmt.Errorf("%s: %w", c.DataDir, err)
		}
	}
	return blobManager, err
}
