package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/service/telemetry"
)

// runServer serves until ctx ends. It calls beforeServing, unless that is nil, with the service and its URL.
func runServer(ctx context.Context, c *config, beforeServing func(*scoring.Service, string) error) (err error) {
	address, err := c.resolveListenAddress()
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another --addr", err)
	}
	defer listener.Close()

	log, url := c.newLogger(), "http://"+listener.Addr().String()
	health, closeStore, err := openStore(ctx, c, log)
	if err != nil {
		return fmt.Errorf("opening the store: %w", err)
	}
	defer func() { err = errors.Join(err, closeStore()) }()

	blobManager := health.BlobManager
	service := scoring.New(scoring.Config{
		Engine: c.newEngine(), Store: blobManager.Store, Blobs: blobManager.Blobs, MaxStoredBytes: blobManager.MaxBytes,
		Telemetry: telemetry.New(getVersion(), getRegistry()), CacheBytes: int64(c.CacheSize),
		MemoryLimit: int64(c.MemoryLimit), MemoryWait: c.MemoryWait,
	})
	queue, stopQueue := startQueue(ctx, c, service, log)
	defer stopQueue()
	handler := handlers.New(handlers.Config{
		Scoring: service, Jobs: queue, Log: log, Health: health, Worker: c.Role == roleWorker,
		Token: c.Token, Loopback: address.IP.IsLoopback(), Pprof: c.Pprof,
		MaxBody: int64(c.MaxBody), Limits: c.getFileLimits(), StallTimeout: c.StallTimeout,
	})
	if beforeServing != nil {
		if err := beforeServing(service, url); err != nil {
			return err
		}
	}
	log.Info("listening", "url", url, "role", c.Role, "data_dir", c.DataDir,
		"memory_limit", int64(c.MemoryLimit), "guarded", c.Token != "", "version", getVersion())
	return serveHTTP(ctx, listener, handler, log, c.ShutdownTimeout)
}

// serveHTTP serves until ctx ends, then waits up to shutdownTimeout for in-flight requests.
func serveHTTP(
	ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger, shutdownTimeout time.Duration,
) error {
	// ReadTimeout and WriteTimeout would abort long uploads and scores. The
	// handlers time out transfers that stall instead.
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	log.Info("shutting down")
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(deadline) != nil {
		log.Warn("closing the requests that exceeded --shutdown-timeout")
		return server.Close()
	}
	return nil
}
