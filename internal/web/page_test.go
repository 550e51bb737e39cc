package web_test

import (
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const waitTimeout = time.Minute

// driver controls one tab of a real browser. An error in the page's console fails the test.
type driver interface {
	navigate(url string) error
	reload() error
	// evaluate requires an expression whose value is a string.
	evaluate(expression string) (string, error)
	clickAt(x, y float64) error
}

type tabOpener func(t *testing.T) driver

// page is a tab on the dashboard of its own server.
type page struct {
	t       *testing.T
	driver  driver
	server  *testServer
	openTab tabOpener
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not installed", name)
	}
}

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}

func encodeJSON(t *testing.T, value any) []byte {
	t.Helper()
	encoded, err := json.Marshal(value, json.Deterministic(true))
	requireNoError(t, err)
	return encoded
}

// openPage opens another tab on the same server, and signs in.
func (p page) openPage() page {
	p.driver = p.openTab(p.t)
	p.t.Cleanup(func() {
		if p.t.Failed() {
			text, _ := p.driver.evaluate("location.hash + '\\n' + document.body.innerText")
			p.t.Logf("the page shows:\n%.5000s", text)
		}
	})
	requireNoError(p.t, p.driver.navigate(p.server.URL))
	p.signIn(token)
	p.expectText("h1", "Runs")
	return p
}

func (p page) signIn(value string) {
	p.t.Helper()
	p.setValue("[name=token]", value)
	p.click("button", "Sign in")
}

// scriptHelpers are in scope of every expression. find returns the first visible match that contains a text.
const scriptHelpers = `
	const $ = (selector) => document.querySelector(selector);
	const $$ = (selector) => [...document.querySelectorAll(selector)];
	const find = (selector, text) => $$(selector).find((e) => e.checkVisibility() && e.innerText.includes(text));`

// evaluate returns the value of a JavaScript expression as a string.
func (p page) evaluate(format string, args ...any) string {
	p.t.Helper()
	expression := fmt.Sprintf(format, args...)
	value, err := p.driver.evaluate("(() => {" + scriptHelpers + "return String(" + expression + ")})()")
	requireNoError(p.t, err)
	return value
}

// expect waits until a JavaScript expression is truthy.
func (p page) expect(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	waitUntil(p.t, condition, func() bool { return p.evaluate("Boolean(%s)", condition) == "true" })
}

func (p page) expectText(selector, text string) {
	p.t.Helper()
	p.expect("find(%q, %q)", selector, text)
}

func (p page) expectNoText(selector, text string) {
	p.t.Helper()
	p.expect("!find(%q, %q)", selector, text)
}

// expectTexts waits until the matches of selector have exactly these comma-separated texts.
func (p page) expectTexts(selector, texts string) {
	p.t.Helper()
	p.expect("$$(%q).map((e) => e.innerText.trim()).join() === %q", selector, texts)
}

// click presses the mouse on the element once nothing covers it and it has stopped moving.
func (p page) click(selector, text string) {
	p.t.Helper()
	var center, previous string
	waitUntil(p.t, fmt.Sprintf("%s with the text %q is clickable", selector, text), func() bool {
		previous, center = center, p.evaluate(`[find(%q, %q)].filter(Boolean).map((element) => {
			element.scrollIntoView({ block: "center" });
			const { x, y, width, height } = element.getClientRects()[0];
			const center = [x + width / 2, y + height / 2];
			return element.contains(document.elementFromPoint(...center)) ? center.join(" ") : "";
		})`, selector, text)
		return center != "" && center == previous
	})
	var x, y float64
	_, err := fmt.Sscan(center, &x, &y)
	requireNoError(p.t, err)
	requireNoError(p.t, p.driver.clickAt(x, y))
}

func (p page) setValue(selector, value string) {
	p.t.Helper()
	p.expect("$(%q)?.checkVisibility()", selector)
	p.evaluate(`["input", "change"].map((type) =>
		Object.assign($(%q), { value: %q }).dispatchEvent(new Event(type, { bubbles: true })))`, selector, value)
}

func (p page) visit(view string) { p.evaluate("location.hash = %q", view) }

func (p page) reload() { requireNoError(p.t, p.driver.reload()) }

func (p page) acceptDialogs() { p.evaluate("window.confirm = () => true") }

// dropFiles takes a name and a content for each file.
func (p page) dropFiles(input string, namesAndContents ...string) {
	p.t.Helper()
	var files [][2]string
	for i := 0; i < len(namesAndContents); i += 2 {
		content := base64.StdEncoding.EncodeToString([]byte(namesAndContents[i+1]))
		files = append(files, [2]string{namesAndContents[i], content})
	}
	p.expect("$('.drop[data-input=%s]')", input)
	p.evaluate(`[new DataTransfer()].map((dataTransfer) => {
		for (const [name, content] of %s) dataTransfer.items.add(new File([Uint8Array.fromBase64(content)], name));
		const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
		$(".drop[data-input=%s]").dispatchEvent(event);
	})`, encodeJSON(p.t, files), input)
}

// download clicks a button in Chromium, and returns the path of the file that it saves.
func (p page) download(buttonText, extension string) string {
	p.t.Helper()
	directory := p.t.TempDir()
	requireNoError(p.t, p.driver.(chromiumTab).setDownloadDirectory(directory))
	p.click("button", buttonText)
	var paths []string
	waitUntil(p.t, "the file is saved", func() bool {
		paths, _ = filepath.Glob(filepath.Join(directory, "*."+extension))
		return len(paths) == 1
	})
	return paths[0]
}

// expectDrawn waits until the canvas in an element has at least pixelCount pixels of a series' color.
func (p page) expectDrawn(selector string, series, pixelCount int) {
	p.t.Helper()
	p.expect(`[$(%q + " canvas")].some((canvas) => {
		if (!canvas?.width) return false;
		const hex = getComputedStyle(canvas).getPropertyValue("--series-%d").trim();
		const expected = [1, 3, 5].map((offset) => parseInt(hex.slice(offset, offset + 2), 16));
		const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
		let count = 0;
		for (let i = 0; i < data.length; i += 4) {
			count += expected.every((value, channel) => Math.abs(data[i + channel] - value) < 12);
		}
		return count >= %d;
	})`, selector, series, pixelCount)
}

// recordCharts makes chart(selector) return the uPlot instance in an element, for charts that are created later.
func (p page) recordCharts() {
	p.evaluate(`[new Map()].map((charts) => {
		window.chart = (selector) => charts.get($(selector + " .plot"));
		const construct = (type, args) => charts.set(args[2], new type(...args)).get(args[2]);
		window.uPlot = new Proxy(uPlot, { construct });
	})`)
}
