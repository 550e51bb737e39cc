package web_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
)

const submitButton = "form button.primary"

func formatCSV(rows [][]float64) string {
	var text strings.Builder
	text.WriteString("a,b,c,d\n")
	for _, row := range rows {
		fmt.Fprintf(&text, "%g,%g,%g,%g\n", row[0], row[1], row[2], row[3])
	}
	return text.String()
}

func (p page) encodeNPZ(arrays map[string][]float64) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for name, values := range arrays {
		header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d,), }\n", len(values))
		file, err := archive.Create(name + ".npy")
		requireNoError(p.t, err)
		fmt.Fprintf(file, "\x93NUMPY\x01\x00%c\x00%s", len(header), header)
		requireNoError(p.t, binary.Write(file, binary.LittleEndian, values))
	}
	requireNoError(p.t, archive.Close())
	return buffer.String()
}

func testForm(p page) {
	generated := drawSamples(2, 0)
	p.click("nav a", "Score")
	p.dropFiles("real", markup, formatCSV(drawSamples(1, 0)))
	p.dropFiles("generated", "part1.csv", formatCSV(generated[:100]), "part2.csv", formatCSV(generated[100:]))
	p.dropFiles("test", "test.csv", formatCSV(drawSamples(3, 0)))
	p.expectText("[data-input=generated] .preview", "400 × 4")
	p.expectTexts("[data-input=generated] .preview th", "a,b,c,d")
	p.click(".choices label", "frechet")
	p.click("summary", "Options")
	p.setValue("[data-options=frechet] [name=extrapolate]", "true")
	p.click(submitButton, "Score")

	p.expectText(".verdict", "Pass")
	p.expectText("[data-metric=frechet]", "source test")
	p.expectText("[data-metric=frechet]", "distance_infinity")
	p.expectText(".inputs [data-input=generated]", "part1.csv, part2.csv")
	for _, view := range []string{"Results", "Jobs"} {
		p.click("nav a", view)
		p.expectText("h1", view)
		p.expectText(".tag", "part1.csv, part2.csv")
		p.expectText(".tag", "<img src=x")
	}
}

func testFormRemedies(p page) {
	p.visit("score")
	p.dropFiles("real", "real.npz", p.encodeNPZ(map[string][]float64{"train": {0, 1, 3, 7}, "other": {1}}))
	p.click("[data-input=real] button", "array=train")
	p.expectText("[data-input=real] .preview", "4 × 1")
	p.dropFiles("generated", "generated.csv", ",x\n0,2\n1,3\n,\n2,5\n3,9\n")
	p.click("[data-input=generated] button", "skip_empty_rows=true")
	p.expectText("[data-input=generated] .preview", "1 empty row skipped")

	p.click("summary", "Options")
	p.setValue("[name=k]", "0")
	p.click("summary", "Options")
	p.click(submitButton, "Score")
	p.expectText("[role=alert]", "k: got 0")
	p.expect("document.activeElement.name === 'k'")
	p.setValue("[name=k]", "1")
	p.click(submitButton, "Score")
	p.expectTexts(`[data-field="frechet.distance"] b`, "4")
	p.expectText(".inputs [data-input=real]", "array train")
	p.expectText(".inputs [data-input=generated]", "1 empty row skipped")
	p.expectText(".inputs [data-input=generated]", "index column dropped")
}

func testFormColumnsAndLabels(p page) {
	formatTable := func(seed uint64) string {
		text := "size,zip,note,species\n"
		for i, row := range drawSamples(seed, 0)[:60] {
			text += fmt.Sprintf("%g,%d,%g,%s\n", row[0], 100+i%20, row[1], []string{"cat", "dog"}[i%2])
		}
		return text
	}
	p.visit("score")
	p.click("summary", "class labels")
	for i, input := range []string{"real", "generated"} {
		p.dropFiles(input, "table.csv", formatTable(uint64(i)))
		p.dropFiles(input+"_labels", "table.csv", formatTable(uint64(i)))
		p.expect("!$('progress')")
		p.evaluate("$('[data-input=%s_labels] details').open = true", input)
		p.setValue("[data-input="+input+"_labels] [name=columns]", "species")
		p.expectText("[data-input="+input+"_labels] .preview", "60 × 1")
	}
	p.expect("$('[data-column=species] select').value === 'categorical'")
	p.setValue("[data-column=zip] select", "categorical")
	p.setValue("[data-column=note] select", "id")
	p.expect("$('[name=column_types]').value === %q", `{"zip":"categorical","note":"id"}`)
	p.click(".choices label", "column_shapes")
	p.click(submitButton, "Score")
	p.expectText(".column-types .tag", "left out of every score: note")
	p.expect("/^categorical.*zip/.test(find('.column-types .tag', 'zip').innerText)")
	p.expect("$$('[data-section=classes] td.name').map((cell) => cell.innerText).sort().join() === 'cat,dog'")
}

func testFormWithoutSamples(p page) {
	p.visit("score")
	p.click(".choices label", "mcmc")
	p.dropFiles("draws", "chain1.csv", formatCSV(drawSamples(1, 0)), "chain2.csv", formatCSV(drawSamples(2, 0)))
	p.click(submitButton, "Score")
	p.expectText("[data-section=parameters] summary", "0 of 4 parameters")
	p.expect("!$('.verdict')")
}

func testFormDraft(p page) {
	p.visit("score")
	p.dropFiles("real", "real.csv", "x\n0\n1\n3\n7\n")
	p.dropFiles("generated", "generated.csv", "x\n2\n3\n5\n9\n")
	p.click(".choices label", "frechet")
	p.click(submitButton, "Score")
	p.expectText("h1", "Result")
	p.evaluate("history.back()")
	p.expectText("[data-input=generated] .preview", "4 × 1")

	p.reload()
	p.expect("$('[value=frechet]')?.checked")
	p.click(submitButton, "Score")
	p.expectText("[role=alert]", "choose real.csv again")
	p.click("button", "Clear the form")
	p.expect("$('[name=standard]')?.checked && !$('.drop .note')")
}

func testModelComparison(p page) {
	p.visit("score")
	p.dropFiles("real", "real.csv", formatCSV(drawSamples(1, 0)))
	p.dropFiles("generated", "shifted.csv", formatCSV(drawSamples(2, 1)))
	p.dropFiles("other_generated", "good.csv", formatCSV(drawSamples(3, 0)))
	p.click(submitButton, "Compare the two models")
	p.expectText(".verdict", "other_generated (good.csv) is better")
	p.reload()
	p.expectText(`[data-key="frechet.distance"] .badge`, "other_generated")
	p.expect(`parseFloat($('[data-key="frechet.distance"] .significant').style.left) > 50`)
}
