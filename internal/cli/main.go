// Package cli implements the genscore command: flags, wiring and terminal output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	_ "github.com/genscore/genscore/internal/cli/heap" // Requests huge pages.
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
)

const (
	// statusFailure is for a requirement that does not hold, and for a failure of the server or its store.
	statusFailure = 1
	// statusBadInput is for bad usage, and for anything that keeps score from producing a result.
	statusBadInput = 2
)

// Main runs the command that os.Args selects. On failure it exits the process.
func Main() {
	memory.AdaptGCPercent()
	go getRegistry() // Overlaps with the parser's construction.
	var c config
	parsed, err := newParser(&c).Parse(os.Args[1:])
	if err != nil {
		exitWithError(statusBadInput, errors.New(strings.ReplaceAll(redactSecrets(err).Error(), "\n", "; ")))
	}
	c.limitHeap()
	ctx := cancelOnSignal()
	err = c.runCommand(ctx, parsed)
	received, wasSignaled := errors.AsType[signalError](context.Cause(ctx))
	switch {
	case err == nil:
	case !isLocalCommand(getCommandName(parsed)):
		parsed.FatalIfErrorf(err)
	case wasSignaled:
		exitBySignal(received.signal)
	case errors.Is(err, errRequirementFailed):
		os.Exit(statusFailure)
	default:
		exitWithError(statusBadInput, err)
	}
}

func (c *config) runCommand(ctx context.Context, parsed *kong.Context) error {
	switch getCommandName(parsed) {
	case "score":
		return c.Score.run(ctx, c, os.Stdout, os.Stderr)
	case "compare":
		return c.Compare.run(ctx, c, os.Stdout, os.Stderr)
	case "score-form":
		return c.ScoreForm.run(ctx, c, os.Stdin, os.Stdout)
	case "render-html":
		return c.RenderHTML.run(c, os.Stdin, os.Stdout)
	case "demo":
		return c.Demo.run(ctx, *c, isFlagOnCommandLine(parsed, "data-dir"), os.Stdout)
	case "move":
		return moveStore(ctx, c, os.Stdout)
	case "takeover":
		return takeOverBlobs(ctx, c, os.Stdout)
	}
	if c.BackupTo != "" {
		return store.Backup(ctx, c.DataDir, c.BackupTo, store.VerifyDatasetBlob)
	}
	return runServer(ctx, c, nil)
}

func exitWithError(status int, err error) {
	fmt.Fprintln(os.Stderr, "genscore: error:", escapeText(err.Error()))
	os.Exit(status)
}

// signalError is the cause of a cancellation by a signal.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return e.signal.String() + " signal received" }

func (signalError) Unwrap() error { return context.Canceled }

// cancelOnSignal returns a context that SIGINT or SIGTERM cancels. A second signal ends the process at once.
func cancelOnSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		received := <-signals
		signal.Stop(signals)
		cancel(signalError{signal: received.(syscall.Signal)})
	}()
	return ctx
}

// exitBySignal raises the signal again, because a shell aborts a script only if its command died of SIGINT.
func exitBySignal(received syscall.Signal) {
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(received) == nil {
		time.Sleep(100 * time.Millisecond) // Delivery is asynchronous, and the parent may have had the signal ignored.
	}
	os.Exit(128 + int(received))
}
