package web_test

import (
	"context"
	"os"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// chromiumTab drives a tab over the DevTools protocol.
type chromiumTab struct{ ctx context.Context }

func launchChromium(t *testing.T) tabOpener {
	requireProgram(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"),
		chromedp.UserDataDir(t.TempDir()), chromedp.DisableGPU, chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WindowSize(1280, 900), chromedp.StartTimeout(waitTimeout))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	browser, _ := chromedp.NewContext(allocator)
	requireNoError(t, chromedp.Do(browser))
	t.Cleanup(func() { _ = chromedp.Cancel(browser) }) // Chromium must exit before its directory is removed.
	return func(t *testing.T) driver {
		ctx, closeTab := chromedp.NewContext(browser)
		messages, done := chromedp.Console(ctx), make(chan struct{})
		go func() {
			defer close(done)
			for message, err := range messages {
				isError := message.Type == "error" || message.Type == chromedp.ConsoleException
				isAPIError := strings.Contains(message.URL, "/v1/") && strings.HasPrefix(message.Text, "Failed to load")
				if err == nil && isError && !isAPIError {
					t.Errorf("console: %v", message)
				}
			}
		}()
		t.Cleanup(func() {
			closeTab()
			<-done
		})
		return chromiumTab{ctx: ctx}
	}
}

func (c chromiumTab) run(action chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, waitTimeout)
	defer cancel()
	return chromedp.Do(ctx, action)
}

func (c chromiumTab) navigate(url string) error { return c.run(chromedp.Navigate(url)) }

func (c chromiumTab) reload() error { return c.run(chromedp.Reload()) }

func (c chromiumTab) clickAt(x, y float64) error { return c.run(chromedp.MouseClickXY(x, y)) }

func (c chromiumTab) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression))
}

func (c chromiumTab) emulateDarkPhone(t *testing.T) {
	requireNoError(t, c.run(chromedp.EmulateViewport(360, 740)))
	_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	requireNoError(t, err)
}

func (c chromiumTab) setDownloadDirectory(directory string) error {
	_, err := chromedp.CallBrowser(c.ctx, cdpbrowser.SetDownloadBehavior,
		cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: directory})
	return err
}
