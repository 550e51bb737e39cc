package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// markup is text that a page without escaping would run, or truncate in an address.
const markup = `</script><img src=x onerror="alert(1)">/a&b#c?%20`

type scenario struct {
	name string
	run  func(page)
	// isMainPath makes it run in Firefox too.
	isMainPath bool
}

var scenarios = []scenario{
	{name: "sign-in", run: testSignIn, isMainPath: true},
	{name: "sign-out in another tab", run: testSignOutInAnotherTab},
	{name: "outage", run: testOutage},
	{name: "jobs", run: testJobs},
	{name: "deletion", run: testDeletion},
	{name: "dark phone", run: testDarkPhone},

	{name: "run filter", run: testRunFilter, isMainPath: true},
	{name: "run selection", run: testRunSelection},
	{name: "run without steps", run: testRunWithoutSteps},
	{name: "live run", run: testLiveRun, isMainPath: true},
	{name: "step selection", run: testStepSelection},
	{name: "collapsed steps", run: testCollapsedSteps},
	{name: "incomparable steps", run: testIncomparableSteps},
	{name: "rescored steps", run: testRescoredSteps},
	{name: "run comparison", run: testRunComparison},
	{name: "uneven groups", run: testUnevenGroups},

	{name: "verdicts", run: testVerdicts},
	{name: "example rows", run: testExampleRows},
	{name: "kept evidence", run: testKeptEvidence},
	{name: "table result", run: testTableResult, isMainPath: true},
	{name: "metric members", run: testMetricMembers},
	{name: "large results", run: testLargeResults},
	{name: "offline report", run: testOfflineReport, isMainPath: true},

	{name: "form", run: testForm, isMainPath: true},
	{name: "form remedies", run: testFormRemedies},
	{name: "form columns and labels", run: testFormColumnsAndLabels},
	{name: "form without samples", run: testFormWithoutSamples},
	{name: "form draft", run: testFormDraft},
	{name: "model comparison", run: testModelComparison},
}

func runScenario(t *testing.T, s scenario, openTab tabOpener) {
	t.Run(s.name, func(t *testing.T) {
		p := page{t: t, server: startServer(t), openTab: openTab}.openPage()
		s.run(p)
		p.expect("performance.getEntriesByType('resource').every(({ name }) => name.startsWith(location.origin + '/'))")
		p.expect(`!$("img[src=x]")`)
	})
}

func TestChromium(t *testing.T) {
	openTab := launchChromium(t)
	for _, s := range scenarios {
		runScenario(t, s, openTab)
	}
}

func TestFirefox(t *testing.T) {
	openTab := launchFirefox(t)
	for _, s := range scenarios {
		if s.isMainPath {
			runScenario(t, s, openTab)
		}
	}
}

func testSignIn(p page) {
	p.expectText("pre", "import genscore")
	p.expectText("pre", "baseline=True")
	// This view makes several requests at once, and each of them is refused.
	p.visit("run?name=a")
	p.click("button", "Sign out")
	for range 3 {
		p.signIn("wrong")
		p.expect("$('[name=token]')?.value === ''")
		p.expectText("[role=alert]", "refused that token")
	}
	p.signIn(token)
	p.expectText("h2", "Nothing here yet")
	p.reload()
	p.expectText("h2", "Nothing here yet")
	p.visit("nowhere")
	p.expectText("[role=alert]", `no view "nowhere"`)
}

func testSignOutInAnotherTab(p page) {
	p.showResult(object{"metrics": "frechet"})
	p.openPage().click("button", "Sign out")
	p.expectText("h1", "needs a token")
	p.expect("!$('.verdict') && sessionStorage.length === 0")
}

func testOutage(p page) {
	p.server.logStep("a", 1, 1, nil)
	p.server.logStep("a", 2, 1, nil)
	expectRecovery := func(action func(), selector, text string) {
		p.server.isDown.Store(true)
		action()
		p.expectText("#offline", "does not answer")
		p.server.isDown.Store(false)
		p.expectText(selector, text)
		p.expect("!$('[role=alert]') && $('#offline').hidden")
	}
	expectRecovery(func() { p.visit("compare?run=a") }, "td", "step 2")
	expectRecovery(func() { p.visit("score") }, "button", "Score")
	p.visit("run?name=a")
	p.expectText(".verdict", "No verdict")
	expectRecovery(func() { p.setValue("[name=step]", "1") }, ".grid:not(.loading) > figure", "Samples")
}

func testJobs(p page) {
	p.click("nav a", "Jobs")
	p.expectText("h2", "No jobs yet")
	rows := estimatortest.DrawGaussian(1, 50_000, 3, 0)
	p.server.post("/v1/jobs", object{
		"run": "slow", "step": 1, "real": rows, "generated": rows[1:],
		"metrics": "sliced_wasserstein", "projections": 100_000,
	})
	p.expect("$('progress')?.value > 0 && $('progress').value < 1")
	p.click("td a", "slow")
	p.expectText("h2", "Nothing here yet")
	p.click("button", "Cancel")
	p.click("nav a", "Jobs")
	p.expectText(".badge", "cancelled")
}

func testDeletion(p page) {
	p.server.call(http.MethodPut, "/v1/datasets/train", drawSamples(1, 0))
	p.server.post("/v1/score", object{"real": "train", "metrics": "kid"})
	p.showResult(object{"real": "train", "metrics": "frechet"})
	p.acceptDialogs()
	p.click("button", "Delete")
	p.expectTexts("td a", "kid")
	p.expectText(".tag", "real train")
	p.click("button", "Delete")
	p.expectText("h2", "No results yet")

	p.click("nav a", "Datasets")
	p.expectText("tr", "400 × 4")
	p.click("button", "Delete")
	p.expectText("h2", "No datasets yet")
}

func testDarkPhone(p page) {
	name := strings.Repeat("long_name", 12)
	for step := range 2 {
		p.server.post("/v1/jobs", object{"run": name, "step": step, "tags": object{"path": name}})
	}
	p.driver.(chromiumTab).emulateDarkPhone(p.t)
	p.expect(`getComputedStyle(document.body).backgroundColor.match(/\d+/g).every((value) => value < 50)`)
	expectFit := func(readySelector string) {
		p.expect("$(%q)", readySelector)
		p.expect("$$('html, .card.table').every((box) => box.scrollWidth <= box.clientWidth)")
	}
	expectFit("td a")
	for _, view := range []struct{ address, readySelector string }{
		{address: "run?name=" + url.QueryEscape(name), readySelector: "[data-picture=scatter]"},
		{address: "jobs", readySelector: ".badge.done"},
		{address: "compare?run=" + url.QueryEscape(name), readySelector: "td a"},
		{address: "score", readySelector: ".drop"},
		{address: "results", readySelector: "td a"},
	} {
		p.visit(view.address)
		expectFit(view.readySelector)
	}
	p.showResult(buildFaultyTables())
	expectFit(".heat-map")
	p.expectDrawn("[data-picture=scatter]", 1, 200)
}
