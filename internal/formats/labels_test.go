package formats

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/problem"
)

var expectedLabels = []string{"sea lion", "7", "élan", "sea lion", "élan"}

func listLabelFiles() []encodedFile {
	type record struct {
		X          float64 `parquet:"x"`
		Delta      string  `parquet:"delta"`
		Plain      string  `parquet:"plain,plain"`
		Dictionary string  `parquet:"dictionary,dict,optional"`
	}
	var records []record
	var utf32 []rune
	var padded string
	for _, label := range expectedLabels {
		records = append(records, record{Delta: label, Plain: label, Dictionary: label})
		utf32 = append(utf32, append([]rune(label), make([]rune, 8)...)[:8]...)
		padded += (label + strings.Repeat("\x00", 8))[:8]
	}
	table := buildParquet(records, parquet.MaxRowsPerRowGroup(2))
	lines := strings.Join(expectedLabels, "\n")
	return []encodedFile{
		{file: `["sea lion", "7", "\u00e9lan", "sea lion", "élan"]`},
		{file: `[["sea lion"], ["7"], ["élan"], ["sea lion"], ["élan"]]`},
		{file: `{"y":"` + strings.Join(expectedLabels, `","x":1}`+"\n"+`{"y":"`) + `","x":1}`, query: "columns=y"},
		{file: lines},
		{file: lines, query: "labels=true"},
		{file: compressGzip(source.ByteOrderMark + "species\r\n" + strings.ReplaceAll(lines, "\n",
			"\r\n") + "\r\n\r\n")},
		{file: "0\n" + lines},
		{file: "élan\n" + lines, query: "header=true"},
		{file: ",0\n0,sea lion\n1,7\n2,élan\n3,sea lion\n4,élan\n"},
		{file: "x;y\n1,5;\"sea lion\"\n2;7\n3;élan\n4;sea lion\n5;élan\n", query: "columns=y"},
		{file: buildNPY("<U8", "False", "5,", packBytes(utf32))},
		{file: buildZip("y.npy", buildNPY("|S8", "True", "5, 1", padded)), query: "columns=0"},
		{file: table, query: "columns=delta"},
		{file: table, query: "columns=plain"},
		{file: table, query: "columns=dictionary"},
	}
}

func listLabels(matrix *dataset.Matrix) (labels []string) {
	for row := range matrix.Rows() {
		labels = append(labels, matrix.GetLabel(row))
	}
	return labels
}

func TestTextLabelsAreEqualInEveryFormat(t *testing.T) {
	ids := map[string]bool{}
	for _, c := range listLabelFiles() {
		matrix, _, err := readString(t, c.file, c.query)
		if err != nil || !slices.Equal(listLabels(matrix), expectedLabels) {
			t.Errorf("%.60q with %q: got %v, %v", c.file, c.query, matrix, err)
			continue
		}
		var blob bytes.Buffer
		must(0, WriteNPY(&blob, matrix))
		restored, _, err := readString(t, blob.String(), "")
		ids[matrix.ID()], ids[must(restored, err).ID()] = true, true
	}
	if len(ids) != 1 {
		t.Errorf("got %d ids, expected 1", len(ids))
	}
}

func TestDifferentLabelsHaveDifferentIDs(t *testing.T) {
	ids := map[string]bool{}
	for _, file := range []string{`[0, 1]`, `["0", "1"]`, `["a", "b"]`, `["b", "a"]`, `["a", "bc"]`, `["ab", "c"]`} {
		matrix, _, err := readString(t, file, "")
		id := must(matrix, err).ID()
		if ids[id] {
			t.Errorf("%s has the id of an earlier file", file)
		}
		ids[id] = true
	}
}

func TestLabelsParameterKeepsNumbersAndFindsLateText(t *testing.T) {
	matrix, _, err := readString(t, "My labels\n\nclass\n3.0\n4.0\n", "labels=true")
	if err != nil || matrix.Classes() != nil || !slices.Equal(listLabels(matrix), []string{"3", "4"}) {
		t.Errorf("numeric labels: got %v, %v", matrix, err)
	}
	if matrix, _, err = readString(t, "18-25\n65+\n18-25\n", "labels=true"); err != nil || len(matrix.Classes()) != 2 {
		t.Errorf("labels without letters: got %v, %v", matrix, err)
	}
	file := strings.Repeat("1\n", 300) + "A\n"
	matrix, _, err = readString(t, file, "labels=true")
	if err != nil || !slices.Equal(matrix.Classes(), []string{"1", "A"}) {
		t.Errorf("mixed labels: got %v, %v", matrix, err)
	}
	_, _, err = readString(t, file, "")
	assertProblem(t, err, problem.Invalid, "on line 301")
}

func TestInvalidLabelsAreRefused(t *testing.T) {
	for file, expected := range map[string]string{
		"nan nan\nnan nan\nnan nan\n":           "is NaN",
		`[["a", "b"]]`:                          "not a number",
		`["a", null]`:                           "row 1 (counted from 0) is empty",
		`["a", ""]`:                             "row 1 (counted from 0) is empty",
		",y\n0,a\n1,\n2,a\n":                    "row 1 (counted from 0) is empty",
		`{"mu": ["a"], "sigma": [[1]]}`:         "text in mu",
		`["` + strings.Repeat("a", 1025) + `"]`: "at most 1024 bytes",
		buildNPY("|S1", "False", "1,", "\xe9"):  "UTF-8",
		buildNPY("|S1", "False", "1, 2", "ab"):  "one text label for each row",
	} {
		_, _, err := readString(t, file, "labels=true")
		assertProblem(t, err, problem.Invalid, expected)
	}
}

func TestJoinedLabelsShareOneDictionary(t *testing.T) {
	var parts []*dataset.Matrix
	for _, file := range []string{`["b", "c"]`, `[7]`, `["a", "b"]`} {
		part, _, err := readString(t, file, "")
		parts = append(parts, must(part, err))
	}
	joined := must(dataset.JoinRows(parts, []string{"file 1", "file 2", "file 3"}, nil))
	if labels := listLabels(joined); !slices.Equal(labels, []string{"b", "c", "7", "a", "b"}) {
		t.Errorf("got %q", labels)
	}
}
