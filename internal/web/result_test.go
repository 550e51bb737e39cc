package web_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// showResult scores with the overrides of testServer.post, and opens the result.
func (p page) showResult(overrides object) gjson.Result {
	p.t.Helper()
	result := p.server.post("/v1/score", overrides)
	p.visit("result?id=" + result.Get("id").Str)
	p.expectText("h1", result.Get("id").Str[:8])
	return result
}

// drawRecords returns a table in which end follows start, with a column and a category that are markup.
func drawRecords(seed uint64, rowCount int) []object {
	random, records := rand.New(rand.NewPCG(seed, 0)), make([]object, rowCount)
	for i := range records {
		start := random.IntN(1000)
		records[i] = object{
			"email": fmt.Sprintf("user%d-%d@example.org", seed, i), "start": start, "end": start + random.IntN(300),
			markup: []string{markup, "plain"}[random.IntN(2)], "weight": 70 + 10*random.NormFloat64(),
		}
	}
	return records
}

// buildFaultyTables returns a model that shifts weight, and loses the dependence of end on start.
func buildFaultyTables() object {
	generated := drawRecords(2, 400)
	for i, other := range drawRecords(3, len(generated)) {
		generated[i]["end"], generated[i]["weight"] = other["end"], other["weight"].(float64)+15
	}
	return object{"real": drawRecords(1, 400), "generated": generated}
}

func testVerdicts(p page) {
	p.showResult(nil)
	p.expectText(".verdict.good", "Pass")
	noise := estimatortest.DrawGaussian(2, 400, 2, 9)
	moments := object{"mu": []int{0, 0}, "sigma": [][]int{{1, 0}, {0, 1}}}
	for _, c := range []struct {
		overrides object
		expected  string
	}{
		{overrides: object{"real": moments, "generated": noise, "metrics": "frechet"}, expected: "Inconclusive"},
		{overrides: object{"real": noise[:6], "generated": noise[6:12]}, expected: "Inconclusive"},
		{overrides: object{"baseline": nil}, expected: "No verdict"},
		{overrides: object{"generated": drawSamples(2, 3)}, expected: "Fail"},
	} {
		p.showResult(c.overrides)
		p.expectText(".verdict", c.expected)
		p.expect("!$('.good')")
	}
	// Field names wrap only after an underscore, so each part is on one line.
	p.expect(`$$(".fields td:first-child, .fields h3").flatMap((cell) => [...cell.childNodes]).every((node) => {
		const range = new Range();
		range.selectNodeContents(node);
		return !/^\w+$/.test(node.data) || range.getClientRects().length <= 1;
	})`)
}

func testExampleRows(p page) {
	reference, generated := drawSamples(1, 0), drawSamples(2, 0)
	copy(generated[100:], reference[200:300])
	p.showResult(object{"generated": generated})
	p.expect("$('.section').matches('[data-section=copies][open]')")
	p.expectTexts("[data-section=copies] tbody tr:first-child td", "100,200,0,0")
	p.expectText("[data-section=copies] summary", "exact copies: 100")

	// Too few rows for a finding must not hide the copies, or deny them.
	p.showResult(object{"real": reference[200:224], "generated": generated[79:103]})
	p.expectText(".verdict", "Inconclusive")
	p.expectText("[data-section=copies][open] summary", "exact copies: 3")
	p.expectNoText("[data-section=copies]", "no such fault")

	generated = drawSamples(2, 0)
	generated[7] = []float64{50, 50, 50, 50}
	for i := range reference[300:] {
		reference[300+i][0] -= 100
	}
	p.showResult(object{"real": reference, "generated": generated})
	p.expect("$$('[data-section=uncovered][open] td:first-child').filter((e) => e.innerText >= 300).length === 12")
	p.evaluate("$('[data-section=outliers]').open = true")
	p.expectTexts("[data-section=outliers] tbody tr:first-child td:first-child", "7")
}

func testKeptEvidence(p page) {
	reference, generated := drawRecords(1, 400), drawRecords(2, 400)
	copy(generated[100:], reference[200:300])
	p.showResult(object{"real": reference, "generated": generated, "evidence": true})
	const firstPair = "[data-section=copies] tbody:first-of-type"
	p.expectText(firstPair+" tr:first-child", "generated 100")
	p.expectText(firstPair+" tr:last-child", fmt.Sprint(reference[200]["start"]))
	p.expectText("[data-section=copies] th", markup)
	p.expect("!$(%q)", firstPair+" .differs")

	samples := drawSamples(2, 0)
	copy(samples[100:], drawSamples(1, 0)[200:300])
	id := p.showResult(object{"generated": samples, "evidence": true}).Get("id").Str
	var pixels bytes.Buffer
	requireNoError(p.t, png.Encode(&pixels, image.NewGray(image.Rect(0, 0, 8, 8))))
	thumbnail := "data:image/png;base64," + base64.StdEncoding.EncodeToString(pixels.Bytes())
	p.server.call(http.MethodPatch, "/v1/results/"+id+"/evidence", object{
		"generated": object{"rows": object{"100": object{"name": markup, "thumbnail": thumbnail}}},
		"real":      object{"rows": object{"200": object{"text": markup}}},
	})
	p.reload()
	p.expectText(".pair figcaption", markup)
	p.expectText(".pair blockquote", markup)
	p.expect("$('.pair img').naturalWidth === 8")
}

func (p page) expectTableEvidence() {
	p.t.Helper()
	p.expectText(".verdict", "Fail")
	p.expectText(".subjects", "weight")
	p.expectText(".column-types", "left out of every score: email")
	p.expect("$('.column').dataset.column === 'weight' && $$('.column .histogram .bar-pair').length > 30")
	p.expectText(".column h3", markup)
	p.expectText(".categories", markup)
	p.expectText("[data-section=column-pairs] .data tbody", "end × start")
	p.expect("$$('.heat').length === 12")
	p.expectText("[data-section=rules] td", "start")
	for series := range 2 {
		p.expectDrawn("[data-picture=closest-records]", series, 200)
	}
}

func testTableResult(p page) {
	id := p.showResult(buildFaultyTables()).Get("id").Str
	p.expectTableEvidence()
	preview := p.server.call(http.MethodGet, "/v1/results/"+id+"/preview", nil)
	if gjson.GetBytes(preview, `columns.#(name=="email")`).Exists() {
		p.t.Errorf("the preview has the id column: %s", preview)
	}
}

func testMetricMembers(p page) {
	generated := slices.DeleteFunc(drawSamples(2, 0), func(row []float64) bool { return row[0] < 0.3 })
	result := p.showResult(object{"generated": generated, "metrics": "modes,memorization", "per_sample": true})
	dropped := result.Get("metrics.modes.dropped.#").Int()
	p.expectText("[data-section=clusters] summary", fmt.Sprintf("%d of 20 clusters dropped", dropped))
	p.expectText("[data-section=clusters] tbody tr:first-child", "dropped")
	for name := range result.Get("metrics.modes").Map() {
		p.expectText("[data-metric=modes]", name)
	}
	p.click("[data-metric=memorization] summary", "suspects")
	p.expectText("[data-member=suspects] td", result.Get("metrics.memorization.suspects.0.generated").Raw)
	p.click("[data-metric=modes] summary", "per_sample")
	p.click("summary", "real_cluster")
	p.click("[data-member=real_cluster] button", "Next")
	p.expectText("[data-member=real_cluster]", "16–30 of 400")

	chains := [][][]float64{drawSamples(1, 0), drawSamples(2, 0)}
	for _, draw := range chains[1] {
		draw[2] += 5
	}
	p.showResult(object{"real": nil, "generated": nil, "baseline": nil, "metrics": "mcmc", "draws": chains})
	p.expectText("[data-section=parameters] summary", "1 of 4 parameters")
	p.expectTexts("[data-section=parameters] tr:has(.error) td:first-child", "2")
}

func testLargeResults(p page) {
	const classCount, rowsPerClass, columnCount, maxElementCount = 1000, 4, 500, 4000
	var labels []string
	reference := estimatortest.DrawGaussian(1, classCount*rowsPerClass, 2, 0)
	generated := estimatortest.DrawGaussian(2, len(reference), 2, 0)
	for i := range generated {
		if labels = append(labels, fmt.Sprint("class", i%classCount)); i%classCount == 777 {
			generated[i][0] += 50
		}
	}
	p.showResult(object{
		"real": reference, "generated": generated, "real_labels": labels, "generated_labels": labels,
		"metrics": "frechet", "baseline": nil,
	})
	p.expectText("[data-section=classes] tbody tr:first-child", "class777")
	p.expect("$$('*').length < %d", maxElementCount)
	p.click("[data-section=classes] .sort", "distance")
	p.expectNoText("[data-section=classes]", "class777")
	p.setValue("[data-section=classes] [type=search]", "class123")
	p.expectTexts("[data-section=classes] td.name", "class123")

	generated = estimatortest.DrawGaussian(2, 50, columnCount, 0)
	for _, row := range generated {
		row[321] += 9
	}
	p.showResult(object{
		"real": estimatortest.DrawGaussian(1, 50, columnCount, 0), "generated": generated,
		"metrics": "column_shapes,column_pairs", "baseline": nil,
	})
	p.expect("$('.column').dataset.column === '321'")
	p.expectText("[data-section=column-pairs]", "1–10 of 124,750")
	p.expectText(".heat-map", "20 of 500 columns")
	p.expect("$$('*').length < %d", maxElementCount)
}

func testOfflineReport(p page) {
	id := p.showResult(buildFaultyTables()).Get("id").Str
	path := filepath.Join(p.t.TempDir(), "report.html")
	if _, isChromium := p.driver.(chromiumTab); isChromium {
		path = p.download("Save HTML", "html")
	} else {
		requireNoError(p.t, os.WriteFile(path, p.server.call(http.MethodGet, "/v1/results/"+id+"/html", nil), 0o600))
	}
	requireNoError(p.t, p.driver.navigate("file://"+path))
	p.expectTableEvidence()
	p.expectDrawn("[data-picture=scatter]", 1, 200)
	p.expectText("[data-metric=frechet]", "baseline")
}
