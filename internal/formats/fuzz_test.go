package formats

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/problem"
)

func newFuzzOptions() Options {
	budget := int64(64 << 20)
	return Options{Limits: Limits{MaxDecompressedBytes: 16 << 20}, Reserve: func(n int64) error {
		if budget -= n; budget < 0 {
			return source.TooLargef("over budget")
		}
		return nil
	}}
}

// checkResult verifies the invariants of a dataset, or that the error is one for the client.
func checkResult(t *testing.T, result dataset.Dataset, err error) {
	if err != nil {
		if problem.KindOf(err) == problem.Internal {
			t.Fatalf("got an internal error: %v", err)
		}
		return
	}
	if table, isTable := result.(*dataset.Table); isTable {
		for j, column := range table.Columns {
			if err := validateColumn(j, column); err != nil || len(column.Values) != table.Rows() {
				t.Fatalf("column %d is invalid: %v, %+v", j, err, column)
			}
		}
		return
	}
	matrix := result.(*dataset.Matrix)
	values := matrix.Values()
	if len(values) == 0 || (rows.Field{Shape: matrix.Shape}).Width() != len(values) ||
		matrix.Columns != nil && len(matrix.Columns) != matrix.Dims() ||
		slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 1) }) {
		t.Fatalf("a matrix of shape %v and columns %q has the values %v", matrix.Shape, matrix.Columns, values)
	}
}

// fuzzFormats is seeded with the test files of the given formats. A reader that returns one byte at a time avoids the
// fast paths, and must give the same result.
func fuzzFormats(f *testing.F, formats ...string) {
	table, _, err := readDataset(f, mixedCSV, "")
	var blob strings.Builder
	must(must(table, err).(*dataset.Table).WriteTo(&blob))
	seeds := slices.Concat(listEquivalentFiles(), listLabelFiles(), listMixedFiles(),
		[]encodedFile{{file: blob.String()}})
	for _, c := range seeds {
		if _, reading, _ := readDataset(f, c.file, c.query); slices.Contains(formats, reading.Format) {
			f.Add([]byte(c.file), c.query)
			f.Add([]byte(c.file), "columns=0:2&index=false")
		}
	}
	f.Fuzz(func(t *testing.T, file []byte, query string) {
		var ids []string
		for _, r := range []io.Reader{bytes.NewReader(file), iotest.OneByteReader(bytes.NewReader(file))} {
			options := newFuzzOptions()
			options.Params = parseQuery(query)
			result, _, err := ReadDataset(t.Context(), r, options)
			if checkResult(t, result, err); err == nil {
				ids = append(ids, result.ID())
			}
		}
		if len(ids) == 1 || len(ids) == 2 && ids[0] != ids[1] {
			t.Fatalf("the read size changes the result: %v", ids)
		}
	})
}

func FuzzText(f *testing.F)            { fuzzFormats(f, "text") }
func FuzzJSON(f *testing.F)            { fuzzFormats(f, "json", "jsonl") }
func FuzzTensors(f *testing.F)         { fuzzFormats(f, "npy", "npz", "safetensors") }
func FuzzParquet(f *testing.F)         { fuzzFormats(f, "parquet") }
func FuzzArrow(f *testing.F)           { fuzzFormats(f, "arrow") }
func FuzzSerializedTable(f *testing.F) { fuzzFormats(f, "table") }

// FuzzSheet mutates the XML, since a mutated archive would only fail its checksum.
func FuzzSheet(f *testing.F) {
	f.Add(`<row r="2"><c r="B2" t="s"><v>0</v></c><c t="inlineStr"><is><t>b</t></is></c></row>` +
		`<row><c r="B3" s="0"><v>45923.5</v></c><c t="b"><v>1</v></c></row>`)
	f.Fuzz(func(t *testing.T, sheetData string) {
		file := buildZip(
			"xl/workbook.xml", `<workbook><sheets><sheet name="A" id="1"/></sheets></workbook>`,
			"xl/_rels/workbook.xml.rels", `<Relationships><Relationship Id="1" Target="a.xml"/>`+
				`<Relationship Type="styles" Target="b.xml"/><Relationship Type="sharedStrings" Target="c.xml"/>`+
				`</Relationships>`,
			"xl/a.xml", "<worksheet><sheetData>"+sheetData+"</sheetData></worksheet>",
			"xl/b.xml", `<styleSheet><cellXfs><xf numFmtId="14"/></cellXfs></styleSheet>`,
			"xl/c.xml", `<sst><si><r><t>a</t></r></si></sst>`)
		result, _, err := ReadDataset(t.Context(), strings.NewReader(file), newFuzzOptions())
		checkResult(t, result, err)
	})
}

// FuzzRequest compares each accepted body with the result of encoding/json.
func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"real": [[1.5, -2e3], [0.30000000000000004, 4]], "generated": "name", "tags": {"a": [null, true]}}`))
	f.Add([]byte(`{"real": {"mu": [1], "sigma": [[2]]}, "generated": [{"a": -Infinity}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := ReadRequest(t.Context(), bytes.NewReader(body), isInput, newFuzzOptions())
		if err != nil {
			checkResult(t, nil, err)
			return
		}
		var members map[string]json.RawMessage
		if err := json.Unmarshal(bytes.TrimPrefix(body, []byte(source.ByteOrderMark)), &members); err != nil {
			if !bytes.Contains(body, []byte("NaN")) && !bytes.Contains(body, []byte("Infinity")) {
				t.Fatalf("accepted: %v", err)
			}
			return
		}
		for name, raw := range request.Members {
			var actual, expected any
			if json.Unmarshal(members[name], &expected) == nil &&
				(json.Unmarshal(raw, &actual) != nil || !reflect.DeepEqual(actual, expected)) {
				t.Fatalf("%s: got %s", name, raw)
			}
		}
		for _, table := range request.Tables {
			checkResult(t, table, nil)
		}
		for name, matrix := range request.Arrays {
			checkResult(t, matrix, nil)
			var rows [][]float64
			if json.Unmarshal(members[name], &rows) == nil && !slices.Equal(slices.Concat(rows...), matrix.Values()) {
				t.Fatalf("%s: got %v, expected %v", name, matrix.Values(), rows)
			}
		}
	})
}
