package formats

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

func readDataset(t testing.TB, file, query string) (dataset.Dataset, Reading, error) {
	return ReadDataset(t.Context(), strings.NewReader(file), Options{Params: parseQuery(query)})
}

// describeTable formats each column as name:type=cell|cell|…, or returns the error.
func describeTable(result dataset.Dataset, _ Reading, err error) string {
	table, isTable := result.(*dataset.Table)
	if !isTable {
		return fmt.Sprintf("%T, error %v", result, err)
	}
	var columns []string
	for _, column := range table.Columns {
		cells := make([]string, len(column.Values))
		for i, value := range column.Values {
			cells[i] = column.FormatValue(value)
		}
		columns = append(columns, fmt.Sprintf("%s:%.3s=%s", column.Name, column.Type, strings.Join(cells, "|")))
	}
	return strings.Join(columns, " ")
}

const (
	mixedCSV   = "city,ok,zip,x\nKöln,True,01067,1.5\nNA,False,,\n\"a, \"\"b\"\"\",,75001,-2\n"
	mixedTable = `city:cat=Köln|NA|a, "b" ok:cat=true|false| zip:cat=01067||75001 x:num=1.5||-2`
)

func buildWorkbook(sheets map[string][][]any) string {
	workbook := excelize.NewFile()
	for name, records := range sheets {
		must(workbook.NewSheet(name))
		for i, record := range records {
			must(0, workbook.SetSheetRow(name, fmt.Sprint("A", i+1), &record))
		}
	}
	return must(workbook.WriteToBuffer()).String()
}

// listMixedFiles returns files that all contain mixedTable.
func listMixedFiles() []encodedFile {
	type row struct {
		City string   `parquet:"city,dict"`
		OK   *bool    `parquet:"ok,optional"`
		Zip  string   `parquet:"zip,delta"`
		X    *float32 `parquet:"x,optional"`
	}
	records := []row{
		{City: "Köln", OK: new(true), Zip: "01067", X: new(float32(1.5))},
		{City: "NA", OK: new(false)},
		{City: `a, "b"`, Zip: "75001", X: new(float32(-2))},
	}
	const lines = `{"city":"K\u00f6ln","ok":true,"zip":"01067","x":1.5}` + "\n" +
		`{"x":NaN,"ok":false,"city":"NA"}` + "\n" + `{"city":"a, \"b\"","ok":null,"zip":75001,"x":-2}`
	arrowSchema := newArrowSchema("city", "dictionary", "ok", "bool", "zip", "string_view", "x", "float64")
	arrowRows := `[{"city":"Köln","ok":true,"zip":"01067","x":1.5}, {"city":"NA","ok":false},
		{"city":"a, \"b\"","zip":"75001","x":-2}]`
	return []encodedFile{
		{file: mixedCSV},
		{file: compressZstd("Orders, second export\n\n" + strings.ReplaceAll(mixedCSV, "\n", "\r"))},
		{file: must(charmap.Windows1252.NewEncoder().String(mixedCSV)), query: "encoding=cp1252"},
		{file: "Title;;;\n;;;\ncity;ok;zip;x\nKöln;TRUE;01067;1,5\nNA;FALSE;;#N/A\na, \"b\";NA;75001;-2\n"},
		{file: "\tcity\tok\tzip\tx\n0\t Köln \ttrue\t01067\t1.5\n1\tNA\tfalse\t\tnan\n2\ta, \"b\"\t\t75001\t-2.0"},
		{file: `"city" "ok" "zip" "x"` + "\n" + `"1" "Köln" TRUE "01067" 1.5` + "\n" + `"2" "NA" FALSE NA NA` + "\n" +
			`"3" "a, ""b""" NA "75001" -2`},
		{file: lines},
		{file: "[" + strings.ReplaceAll(lines, "\n", ",") + "]"},
		{file: buildParquet(records, parquet.MaxRowsPerRowGroup(2))},
		{file: buildParquet(records, parquet.DataPageVersion(1), parquet.KeyValueMetadata("pandas", `{"a":NaN}`))},
		{file: buildArrowStream(arrowSchema, arrowRows)},
		{file: buildArrowFile(arrowSchema, arrowRows)},
		{file: buildWorkbook(map[string][][]any{"Data": {
			{"city", "ok", "zip", "x"}, {"Köln", true, "01067", 1.5}, {"NA", false}, {`a, "b"`, nil, 75001, -2},
		}})},
	}
}

func TestMixedTableIsEqualInEveryFormat(t *testing.T) {
	ids := map[string]bool{}
	for _, c := range listMixedFiles() {
		result, reading, err := readDataset(t, c.file, c.query)
		if actual := describeTable(result, reading, err); actual != mixedTable {
			t.Errorf("%.60q: got %s", c.file, actual)
			continue
		}
		var blob bytes.Buffer
		must(result.(*dataset.Table).WriteTo(&blob))
		restored, _, err := readDataset(t, blob.String(), "")
		ids[result.ID()], ids[must(restored, err).ID()] = true, true
	}
	if len(ids) != 1 {
		t.Errorf("got %d ids, expected 1", len(ids))
	}
}

func TestCellsAreTyped(t *testing.T) {
	for file, expected := range map[string]string{
		"a,b\nx,y\nz,y\n":                                  "a:cat=x|z b:cat=y|y",
		"Title\na;b\nx, y;u\nz;\n":                         "a:cat=x, y|z b:cat=u|",
		"a,b\r\r\nx,y\r\r\nz,w\r\r\n":                      "a:cat=x|z b:cat=y|w",
		"x,u\nx,v\nx,u\nz,u\n":                             "0:cat=x|x|x|z 1:cat=u|v|u|u",
		"39, State-gov,?\n50, Private,\n38, Private,7\n":   "0:num=39|50|38 1:cat=State-gov|Private|Private 2:num=||7",
		"a,b\n1,2\nNA,NA\n":                                "a:num=1| b:num=2|",
		"id,x\n9007199254740993,1\n9007199254740995,2\n":   "id:cat=9007199254740993|9007199254740995 x:num=1|2",
		"a,b\n5'10\",1\n\"two\r\nlines\",2\n# 1 fan,3\n":   "a:cat=5'10\"|two\nlines|# 1 fan b:num=1|2|3",
		"a,b\n\"(0, 5]\",1\n[deleted],2\n":                 "a:cat=(0, 5]|[deleted] b:num=1|2",
		"a,b,c\n\"$1,200.50\",12%,x\n$7,0.5%,y\n":          "a:num=1200.5|7 b:num=0.12|0.005 c:cat=x|y",
		"a;b;c\n1.234;0,5;23.09.2025\n12;1,731;1.1.2024\n": "a:num=1234|12 b:num=0.5|1.731 c:cat=23.09.2025|1.1.2024",
		"a;c\n1,731;23.09.2025\n2,125;01.10.2024\n":        "a:num=1.731|2.125 c:cat=23.09.2025|01.10.2024",
		"name,2019,2020\nx,5,6\ny,7,8\nz,9,1\n":            "name:cat=x|y|z 2019:num=5|7|9 2020:num=6|8|1",
		"PassengerId,x\n1,5\n2,5\n3,5\n4,5\n5,5\n6,5\n7,5\n8,5\n": "PassengerId:num=1|2|3|4|5|6|7|8 " +
			"x:num=5|5|5|5|5|5|5|5",
		`[{"a":1},{"a":2,"b":"x"},{"c":true}]`: "a:num=1|2| b:cat=|x| c:cat=||true",
		"a,b\n(0.5),x\n2-,y\n3,Total\n":        "a:num=-0.5|-2|3 b:cat=x|y|Total",
		`[["x",1],["y",null]]`:                 "0:cat=x|y 1:num=1|",
		`[{"p":[1,2],"a":"x","b":null}]`:       "p[0]:num=1 p[1]:num=2 a:cat=x b:num=",
		buildWorkbook(map[string][][]any{"Data": {
			{"day", "x"}, {time.Date(2024, 2, 29, 13, 5, 0, 0, time.UTC), 0.123456789012345},
		}}): "day:cat=2024-02-29 13:05:00 x:num=0.123456789012345",
	} {
		if actual := describeTable(readDataset(t, file, "")); actual != expected {
			t.Errorf("%.80q: got %s, expected %s", file, actual, expected)
		}
	}
}

func TestCompleteNumericFilesStayMatrices(t *testing.T) {
	for _, file := range []string{
		"a,b\nTrue,007\nfalse,2\n", `[{"a":true,"b":7},{"a":false,"b":2}]`,
		buildArrowStream(newArrowSchema("a", "bool", "b", "int64"), `[{"a":true,"b":7},{"a":false,"b":2}]`),
	} {
		matrix, _, err := readString(t, file, "")
		assertMatrix(t, must(matrix, err), []int{2, 2}, 1, 7, 0, 2)
	}
}

func TestIntegerFirstLinesAreClassified(t *testing.T) {
	for file, expectedRows := range map[string]int{
		"0\n0\n1\n1\n": 4, "2019,2020\n93,70\n22,73\n5,74\n": 3, "2019,2020\n1990,2001\n2003,1999\n1985,2011\n": 4,
	} {
		if matrix, _, err := readString(t, file, ""); err != nil || matrix.Rows() != expectedRows {
			t.Errorf("%q: got %v, %v, expected %d rows", file, matrix, err, expectedRows)
		}
	}
}

// The first text and the first missing cell come after the rows have begun to stream into a matrix.
func TestLateTextKeepsEarlierRows(t *testing.T) {
	const rowCount = 5000
	var file strings.Builder
	file.WriteString("a,b\n")
	for i := range rowCount {
		fmt.Fprintf(&file, "%d,%d.5\n", i%7, i)
	}
	result, _, err := readDataset(t, file.String()+"other,\n", "")
	columns := must(result, err).(*dataset.Table).Columns
	for i := range rowCount {
		if columns[0].FormatValue(columns[0].Values[i]) != strconv.Itoa(i%7) || columns[1].Values[i] != float64(i)+0.5 {
			t.Fatalf("row %d is %v, %v", i, columns[0].Values[i], columns[1].Values[i])
		}
	}
	if columns[0].FormatValue(columns[0].Values[rowCount]) != "other" || !math.IsNaN(columns[1].Values[rowCount]) {
		t.Error("the last row was misread")
	}
}

func TestLabelsBesideAnEmbeddingAreDropped(t *testing.T) {
	type row struct {
		Label     int64     `parquet:"label"`
		Embedding []float32 `parquet:"embedding,list"`
		Caption   string    `parquet:"caption"`
	}
	const records = `[{"label":7,"embedding":[1,2,3],"caption":"a"},{"label":8,"embedding":[4,5,6],"caption":null}]`
	for _, file := range []string{
		records,
		"label,embedding,caption\n7,\"[1, 2, 3]\",a\n8,\"[4, 5, 6]\",\n",
		buildParquet([]row{{Label: 7, Embedding: []float32{1, 2, 3}}, {Label: 8, Embedding: []float32{4, 5, 6}}}),
		buildArrowFile(newArrowSchema("label", "int64", "embedding", "list", "caption", "dictionary"), records),
	} {
		matrix, reading, err := readString(t, file, "")
		assertMatrix(t, must(matrix, err), []int{2, 3}, 1, 2, 3, 4, 5, 6)
		if !slices.Equal(reading.DroppedColumns, []string{"label", "caption"}) {
			t.Errorf("%.40q: dropped %q", file, reading.DroppedColumns)
		}
		matrix, _, err = readString(t, file, "columns=0:2")
		assertMatrix(t, must(matrix, err), []int{2, 4}, 7, 1, 2, 3, 8, 4, 5, 6)
	}
}

func TestInvalidTablesAreRefused(t *testing.T) {
	lzmaArchive := []byte(buildZip("a.csv", "1\n2\n"))
	lzmaArchive[bytes.Index(lzmaArchive, []byte("PK\x01\x02"))+10] = 14
	for file, expected := range map[string]string{
		"a,b,c\nx,1,2\ny,3\nz,4,5\n":     "on line 3, has 2 cells",
		"a,b\nx,1\ny,3,4\nz,5\n":         "on line 3, has 3 cells",
		"a,b\nx,1\n,\nz,5\n":             "skip_empty_rows",
		"a,b\nx,1\ny,2\nTotal,3\n":       "row of totals",
		"a,b,c\n,-,(kg)\nx,1,2\ny,3,4\n": "row of units",
		buildWorkbook(map[string][][]any{"A": {{"a", "b"}, {"1,5", 1}, {"2,25", 2}}}): "convert its cells",
		"a,b\nK\xf6ln,1\n":                  "encoding",
		"\xf0\xee,\xe2\xe5\n1,2\n":          "encoding",
		`[{"a":"K` + "\xf6" + `ln","b":1}]`: "encoding",
		"a,b\nx,1\ny,inf\n":                 "is Infinity",
		"a,b\nx,1\ny,-inf\n": `row 1, column 1 (counted from 0) named ` +
			`"b" is infinite`,
		"a,b,c\nx,1.5,\"2,5\"\ny,2.5,\"3,5\"\n":                   "decimal=",
		"0,1\n0.5,1.5\n2.5,\n":                                    "is empty",
		"e,x\n,1\n[1 2 3 4 5 6 7 8],2\n":                          "list of the same length",
		string(lzmaArchive):                                       "LZMA, which is not supported",
		buildWorkbook(map[string][][]any{"A": {{1}}, "B": {{2}}}): "parameter array",
	} {
		_, _, err := readDataset(t, file, "")
		assertProblem(t, err, problem.Invalid, expected)
	}
}

func TestZstdIsNotMistakenForSafetensors(t *testing.T) {
	// A skippable frame of one byte, '{', precedes the content.
	matrix, _, err := readString(t, "\x50\x2a\x4d\x18\x01\x00\x00\x00{"+compressZstd("1.5\n2\n"), "")
	assertMatrix(t, must(matrix, err), []int{2, 1}, 1.5, 2)
}

func TestRequestHasInlineTables(t *testing.T) {
	const body = `{"real":[{"a":"x","b":1},{"a":"y","b":null}],"generated":[{"e":[1,2],"label":3}]}`
	request := must(ReadRequest(t.Context(), strings.NewReader(body), isInput, Options{}))
	if actual := describeTable(request.Tables["real"], Reading{}, nil); actual != "a:cat=x|y b:num=1|" {
		t.Errorf("got %s", actual)
	}
	assertMatrix(t, request.Arrays["generated"], []int{1, 2}, 1, 2)
	if len(request.Readings) != 1 || !slices.Equal(request.Readings["generated"].DroppedColumns, []string{"label"}) {
		t.Errorf("got readings %v", request.Readings)
	}
}

func TestJoinedTablesEqualOneFile(t *testing.T) {
	join := func(files ...string) (dataset.Dataset, error) {
		var parts []dataset.Dataset
		for _, file := range files {
			part, _, err := readDataset(t, file, "")
			parts = append(parts, must(part, err))
		}
		return dataset.Join(parts, []string{"file 1", "file 2", "file 3"}, nil)
	}
	joined := must(join("a,ok,x\nu,True,1\n", "X,OK,A\n2,False,7\n", `[{"a":"u","ok":null,"x":null}]`))
	expected, _, err := readDataset(t, "a,ok,x\nu,True,1\n7,False,2\nu,,\n", "")
	if joined.ID() != must(expected, err).ID() {
		t.Errorf("got %s", describeTable(joined, Reading{}, nil))
	}
	_, err = join("a,x\nu,1\n", "a,y\nu,1\n")
	assertProblem(t, err, problem.Invalid, `only file 2 has "y"`)
}
