package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/genscore/genscore/internal/progress"
)

const (
	// progressInterval is also the delay of the first update, so that a short run shows no bar.
	progressInterval = 300 * time.Millisecond
	progressBarWidth = 30
)

// escapeText replaces control and format characters with \uXXXX, so that users' text cannot drive a terminal or span
// lines. Compact JSON stays equivalent.
func escapeText(text string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

// watchProgress calls update every progressInterval with the fraction reported to the returned context. No call
// follows the return of stop.
func watchProgress(ctx context.Context, update func(fraction float64)) (_ context.Context, stop func()) {
	var fractionBits atomic.Uint64
	var running sync.WaitGroup
	stopped := make(chan struct{})
	running.Go(func() {
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-ticks:
				update(math.Float64frombits(fractionBits.Load()))
			case <-stopped:
				return
			}
		}
	})
	ctx = progress.Listen(ctx, func(fraction float64) { fractionBits.Store(math.Float64bits(fraction)) })
	return ctx, sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	})
}

// showProgressBar redraws one line of terminal until erase is called.
func showProgressBar(ctx context.Context, terminal io.Writer) (_ context.Context, erase func()) {
	startTime, line := time.Now(), ""
	ctx, stop := watchProgress(ctx, func(fraction float64) {
		filled := int(fraction * progressBarWidth)
		line = fmt.Sprintf("scoring [%s%s] %3.0f%% %.0f s", strings.Repeat("#", filled),
			strings.Repeat(".", progressBarWidth-filled), 100*fraction, time.Since(startTime).Seconds())
		fmt.Fprint(terminal, "\r", line)
	})
	return ctx, func() {
		if stop(); line != "" {
			fmt.Fprint(terminal, "\r", strings.Repeat(" ", len(line)), "\r")
		}
	}
}
