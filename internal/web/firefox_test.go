package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

type object = map[string]any

// firefoxTab drives a tab over WebDriver BiDi. The tabs of one browser share its connection, so they run in sequence.
type firefoxTab struct {
	t          *testing.T
	connection *websocket.Conn
	id         string
}

func launchFirefox(t *testing.T) tabOpener {
	requireProgram(t, "firefox-esr")
	profile := t.TempDir()
	command := exec.Command("firefox-esr", "--headless", "--no-remote",
		"--profile", profile, "--remote-debugging-port=0")
	command.Env = append(os.Environ(), "HOME="+profile, "MOZ_HEADLESS_WIDTH=1280", "MOZ_HEADLESS_HEIGHT=900")
	requireNoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	var port gjson.Result
	waitUntil(t, "Firefox listens", func() bool {
		server, _ := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		port = gjson.GetBytes(server, "ws_port")
		return port.Exists()
	})
	sessionURL := "ws://127.0.0.1:" + port.String() + "/session"
	connection, _, err := websocket.Dial(t.Context(), sessionURL, nil) //nolint:bodyclose // Dial closes it.
	requireNoError(t, err)
	connection.SetReadLimit(-1)
	browser := firefoxTab{t: t, connection: connection}
	_, err = browser.call("session.new", object{"capabilities": object{}})
	requireNoError(t, err)
	t.Cleanup(func() {
		// Firefox must exit before its directory is removed.
		if _, err := browser.call("browser.close", object{}); err == nil {
			_ = command.Wait()
		}
	})
	_, err = browser.call("session.subscribe", object{"events": []string{"log.entryAdded"}})
	requireNoError(t, err)
	return func(t *testing.T) driver {
		tab := firefoxTab{t: t, connection: connection}
		created, err := tab.call("browsingContext.create", object{"type": "tab"})
		requireNoError(t, err)
		tab.id = created.Get("context").Str
		t.Cleanup(func() { _, _ = tab.call("browsingContext.close", object{"context": tab.id}) })
		return tab
	}
}

// call sends a command, and reports the errors that the page logs before its reply.
func (f firefoxTab) call(method string, params object) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	command := encodeJSON(f.t, object{"id": 1, "method": method, "params": params})
	if err := f.connection.Write(ctx, websocket.MessageText, command); err != nil {
		return gjson.Result{}, err
	}
	for {
		_, data, err := f.connection.Read(ctx)
		switch message := gjson.ParseBytes(data); {
		case err != nil || message.Get("type").Str == "success":
			return message.Get("result"), err
		case message.Get("type").Str == "error":
			return gjson.Result{}, fmt.Errorf("%s: %s", method, message.Get("message"))
		case message.Get("params.level").Str == "error":
			f.t.Errorf("console: %s", message.Get("params.text"))
		}
	}
}

func (f firefoxTab) navigate(url string) error {
	_, err := f.call("browsingContext.navigate", object{"context": f.id, "url": url, "wait": "complete"})
	return err
}

func (f firefoxTab) reload() error {
	_, err := f.call("browsingContext.reload", object{"context": f.id, "wait": "complete"})
	return err
}

func (f firefoxTab) clickAt(x, y float64) error {
	actions := []object{
		{"type": "pointerMove", "x": int(x), "y": int(y)},
		{"type": "pointerDown", "button": 0},
		{"type": "pointerUp", "button": 0},
	}
	_, err := f.call("input.performActions",
		object{"context": f.id, "actions": []object{{"type": "pointer", "id": "mouse", "actions": actions}}})
	return err
}

func (f firefoxTab) evaluate(expression string) (string, error) {
	reply, err := f.call("script.evaluate",
		object{"expression": expression, "target": object{"context": f.id}, "awaitPromise": false})
	if exception := reply.Get("exceptionDetails.text"); exception.Exists() {
		return "", fmt.Errorf("script.evaluate: %s", exception)
	}
	return reply.Get("result.value").Str, err
}
