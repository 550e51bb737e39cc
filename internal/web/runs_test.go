package web_test

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"os"
	"slices"
)

const (
	runLinks     = "td.name > a"
	frechetCurve = `[data-field="frechet.distance"]`
)

// failingStep is accepted as a job, and fails when it runs.
var failingStep = object{"generated": slices.Repeat([][]int{{1, 1, 1, 1}}, 2), "metrics": "log_likelihood"}

func testRunFilter(p page) {
	p.server.logStep("first", 1, 1, object{"lr": jsontext.Value("1e-3"), "seed": 1})
	p.server.logStep("second", 1, 1, object{"lr": 0.0015, "seed": 10})
	p.server.logStep("third", 1, 1, object{"seed": uint64(12345678901234567891)})
	p.expectText(".tag", "seed 12345678901234567891")
	for _, c := range []struct{ filter, expected string }{
		{filter: "lr=0.001", expected: "first"},
		{filter: "seed=12345678901234567891", expected: "third"},
		{filter: "seed=1", expected: "first"},
		{filter: "seed=12345678901234567890", expected: ""},
		{filter: "SEC lr=0.00150", expected: "second"},
	} {
		p.setValue("[type=search]", c.filter)
		p.expectTexts(runLinks, c.expected)
	}
	p.reload()
	p.expectTexts(runLinks, "second")
	p.click(runLinks, "second")
	p.expectText("h1", "second")
	p.evaluate("history.back()")
	p.expectTexts(runLinks, "second")
}

func testRunSelection(p page) {
	for _, run := range []string{"a", "b", "c"} {
		p.server.logStep(run, 1, 1, nil)
	}
	p.reload()
	p.expectTexts(runLinks, "c,b,a")
	p.click("[aria-label='Compare a']", "")
	p.click("[aria-label='Compare b']", "")
	p.server.logStep("a", 777, 1, nil)
	p.server.logStep("d", 1, 1, nil)
	p.expectText("td", "777")
	p.expectTexts(runLinks, "c,b,a,d") // The pointer is over the list.

	p.server.call(http.MethodDelete, "/v1/runs/b", nil)
	p.click("button", "Compare 2")
	p.expectText(".note", "do not exist, and are left out: b")
	p.expectTexts(runLinks, "a")
	p.evaluate("history.back()")
	p.click("[aria-label='Deselect b']", "")
	p.expectText("button", "Compare 1")
}

func testRunWithoutSteps(p page) {
	p.server.post("/v1/jobs", failingStep, object{"run": "broken", "step": 1})
	p.expectText("td .error", "all rows of generated are")
	p.click(runLinks, "broken")
	p.expectText(".badge", "failed")
	p.acceptDialogs()
	p.click("button", "Delete")
	p.expectText("h2", "No runs yet")
	if jobs := p.server.call(http.MethodGet, "/v1/jobs?unscored=true", nil); bytes.Contains(jobs, []byte("broken")) {
		p.t.Errorf("the deleted run is still listed: %s", jobs)
	}
}

func testLiveRun(p page) {
	p.server.scoreStep(markup, 10,
		object{"generated": drawSamples(2, 3), "tags": object{"note": markup}, "logged": object{"loss": 7}})
	p.expectText(".tag", markup)
	p.expectText(".badge", "fail")
	p.click(runLinks, markup)
	p.expectText("h1", markup)
	p.expectText(`[data-field="logged.loss"] .reading`, "7")
	p.expectText(".note", "Low fidelity")
	for series := range 2 {
		p.expectDrawn("[data-picture=scatter]", series, 500)
		p.expectDrawn("[data-picture=histogram]", series, 200)
	}

	p.server.post("/v1/jobs", object{"run": markup, "step": 20})
	p.expectText("h2", "Step 20")
	p.expectText(frechetCurve+" .best", "at step 20")
	p.expectText(frechetCurve, "matched")
	p.expectDrawn(frechetCurve, 0, 1000) // The line alone has fewer pixels, so this requires its band.
	p.expectDrawn("[data-picture=tradeoff]", 0, 50)
	p.expectNoText("main", "Low fidelity")
	p.click("a", "all numbers")
	p.expectText(".metrics", "baseline")
	p.expectText(".run-step", "step 20 of "+markup)
	p.expect("!$('.danger')")
	p.visit("results")
	p.expectText("td a", markup+", step 20")
	p.expect("!$('.danger')")
}

func testStepSelection(p page) {
	for step, shift := range []float64{30, 10, 1e6, 20} {
		p.server.logStep("a", step, shift, nil)
	}
	p.recordCharts()
	p.visit("run?name=a&step=99")
	p.expectText(".note", "no step 99")
	p.click(".best", "best 100 at step 1")
	p.expectText("h2", "Step 1")
	p.expectNoText(".note", "no step")
	p.setValue("[name=step]", "2")
	p.expectText("h2", "Step 2")
	p.setValue("[type=range]", "0")
	p.expectText("h2", "Step 0")

	const heightOfStep0 = "chart(%[1]q).valToPos(100, 'y') - chart(%[1]q).valToPos(900, 'y')"
	p.expect(heightOfStep0+" < 1", frechetCurve)
	p.click("label", "Log scale")
	p.expect(heightOfStep0+" > 5", frechetCurve)
	p.expect(`performance.getEntriesByType("resource")
		.some(({ name, responseStatus }) => name.includes("since=") && responseStatus === 304)`)

	p.click("label", "All fields")
	p.reload()
	p.expectText("figure h3", "centroid_distance")
	p.expect("$('[name=log]').checked")
	p.expectText("h2", "Step 0")
	csv, err := os.ReadFile(p.download("Export CSV", "csv"))
	if err != nil || !bytes.Contains(csv, []byte("frechet.distance")) {
		p.t.Errorf("the export is %q, error %v", csv, err)
	}
	p.acceptDialogs()
	p.click("button", "Delete")
	p.expectText("h2", "No runs yet")
}

func testCollapsedSteps(p page) {
	var stderr float64
	for step := 1; step <= 4; step++ {
		generated := drawSamples(uint64(1+step), 0)
		if step == 2 || step == 3 {
			generated = slices.Repeat(generated[:1], len(generated))
		}
		result := p.server.scoreStep("a", step, object{"generated": generated, "metrics": "precision_recall"})
		stderr = result.Get("metrics.precision_recall.recall_stderr").Num
	}
	p.recordCharts()
	p.visit("run?name=a")
	const curve, matchedSeries = `[data-field="precision_recall.recall"]`, 4
	p.expect("chart(%q)?.data[%d].map(Math.round).join() === '1,0,0,1'", curve, matchedSeries)
	p.expectText("small", "± is 2 standard errors")
	margin := fmt.Sprintf("± %.2g", 2*stderr)
	p.expectText(curve+" .reading", margin)
	p.click("a", "all numbers")
	p.expectText("tr"+curve, margin)
}

func testIncomparableSteps(p page) {
	p.server.scoreStep("a", 1, object{"metrics": "frechet"})
	p.visit("run?name=a")
	p.expectText(".best", "at step 1")
	p.server.scoreStep("a", 2,
		object{"metrics": "frechet", "real": drawSamples(3, 0), "generated": drawSamples(4, 0)[:300]})
	p.expectText(".note", "Different reference")
	p.expectText(".note", "Different sizes")
	p.expectText(frechetCurve, "not comparable")
	p.expect("!$('.best')")
}

func testRescoredSteps(p page) {
	p.server.scoreStep("a", 1, object{"metrics": "kid", "generated": drawSamples(2, 3)})
	p.visit("run?name=a")
	p.expectText(".note", "Low fidelity")
	p.server.scoreStep("a", 1, object{"metrics": "frechet"})
	p.expectText(".verdict", "Pass")
	p.expectNoText("main", "Low fidelity")
	p.click("summary", "1 superseded step")
	p.expectText("[data-section=superseded] td", "fail")

	p.server.post("/v1/jobs", failingStep, object{"run": "a", "step": 2})
	p.expectText(".badge", "failed")
	p.server.scoreStep("a", 2, object{"metrics": "frechet", "generated": drawSamples(1, 0)})
	p.expectNoText(".badge", "failed")

	p.expectText(".note", "none of them counts as the best: 2")
	p.expectText(frechetCurve+" .best", "at step 1")
	p.visit("compare?run=a")
	p.expectText("td", "copy the training set: 2")
	p.expectText("td .badge", "copies the training set")
}

func testRunComparison(p page) {
	address := "compare?field=frechet.nothing&group_by=nothing"
	for i := range 10 {
		p.server.logStep(fmt.Sprint(i), 1, 1, nil)
		address += fmt.Sprint("&run=", i)
	}
	p.visit(address)
	p.expectText(".note", "No run has the field frechet.nothing")
	p.expectText(".note", "No run has the tag nothing")
	p.expect("new Set($$('td .key').map((key) => getComputedStyle(key).backgroundColor)).size === 10")

	for i, run := range []string{"a", "b"} {
		for step := range 2 {
			p.server.scoreStep(run, step, object{
				"generated": drawSamples(2, float64(1+i-step)), "metrics": "frechet,precision_recall", "k": 3 + i,
			})
		}
	}
	p.visit("compare?run=a&run=b")
	for series := range 2 {
		p.expectDrawn(frechetCurve, series, 300)
		p.expectDrawn("[data-picture=tradeoff]", series, 50)
	}
	p.setValue("select[name=field]", "precision_recall.recall")
	p.expectText(".note", "Different options")
}

// Group x is worse than y at every shared step, but its better seed outlasts all other runs.
func testUnevenGroups(p page) {
	address := "compare?group_by=model"
	for _, run := range []struct {
		name   string
		shifts []float64
	}{
		{name: "x1", shifts: []float64{12, 10, 1}},
		{name: "x2", shifts: []float64{22, 20}},
		{name: "y1", shifts: []float64{6, 4}},
		{name: "y2", shifts: []float64{8, 6}},
	} {
		for step, shift := range run.shifts {
			p.server.logStep(run.name, step, shift, object{"model": run.name[:1]})
		}
		address += "&run=" + run.name
	}
	p.recordCharts()
	p.visit(address)
	p.expectText(".note", "some steps lack some of the runs: x.")
	p.expectTexts(frechetCurve+" .legend > span", "model x: 250 2 of 2 runs,model y: 26 2 of 2 runs")
	p.expectText("th", "At step 1")
	p.expectText("td", "250\nSD 212, 2 runs")
	p.expectText("td", "mixes steps 1 to 2")
	p.expectText(".group-test", "no significant difference")
	const solidSeries, dashedSeries = 1, 4
	p.expect("chart(%[1]q).data[%d][2] === null && chart(%[1]q).data[%[3]d][2] > 0",
		frechetCurve, solidSeries, dashedSeries)
}
