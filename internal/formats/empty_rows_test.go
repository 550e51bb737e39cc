package formats

import (
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/problem"
)

func TestEmptyRowsRequireSkipEmptyRows(t *testing.T) {
	for _, c := range []struct {
		name, file, line string
		emptyRowCount    int
	}{
		{name: "csv", file: "a,b\n1.5,2\n,\n,\n3.5,4\n", line: "line 3", emptyRowCount: 2},
		{name: "below the header", file: "a,b\n,\n1.5,2\n3.5,4\n", line: "line 2", emptyRowCount: 1},
		{name: "above rows without a header", file: ",\n1.5,2\n3.5,4\n", line: "line 1", emptyRowCount: 1},
		{name: "more than the sample", file: "a,b\n" + strings.Repeat(",\n", 300) + "1.5,2\n3.5,4\n", line: "line 2",
			emptyRowCount: 300},
		{name: "tsv", file: "a\tb\r\n1.5\t2\r\n\t\r\n3.5\t4\r\n", line: "line 3", emptyRowCount: 1},
		{name: "tsv without a header", file: "\t\n1.5\t2\n3.5\t4\n", line: "line 1", emptyRowCount: 1},
		{name: "spaces", file: "a b\n1.5 2\n \n3.5 4\n", line: "line 3", emptyRowCount: 1},
		{name: "quoted", file: "\"a\",\"b\"\n\"1.5\",\"2\"\n\"\",\"\"\n\"3.5\",\"4\"\n", line: "line 3",
			emptyRowCount: 1},
		{name: "one column from pandas", file: "a\n\"\"\n1.5\n2\n\"\"\n3.5\n4\n", line: "line 2", emptyRowCount: 2},
		{name: "one column from Polars", file: "a\n\n1.5\n2\n\n3.5\n4\n", line: "line 2", emptyRowCount: 2},
		{name: "one column without a header", file: "1.5\n2\n\n3.5\n4\n", line: "line 3", emptyRowCount: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, query := range []string{"", "skip_empty_rows=false"} {
				_, _, err := readString(t, c.file, query)
				assertProblem(t, err, problem.Invalid, "skip_empty_rows")
				assertProblem(t, err, problem.Invalid, c.line)
			}
			matrix, reading, err := readString(t, c.file, "skip_empty_rows=true")
			if err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(matrix.Values(), []float64{1.5, 2, 3.5, 4}) || reading.EmptyRows != c.emptyRowCount {
				t.Errorf("got values %v and %d empty rows", matrix.Values(), reading.EmptyRows)
			}
		})
	}
}

func TestPaddingOutsideTheDataIsSkipped(t *testing.T) {
	for _, c := range []struct {
		file, query   string
		emptyRowCount int
	}{
		{file: "a,b\n1.5,2\n3.5,4\n,\n,\n", query: "", emptyRowCount: 2},
		{file: "a,b\n1.5,2\n3.5,4\n,\n,\n", query: "skip_empty_rows=true", emptyRowCount: 0},
		{file: "Report,\n,\na,b\n1.5,2\n\n3.5,4\n\n", query: "", emptyRowCount: 0},
		{file: "a\r\r\n1.5\r\r\n2\r\r\n3.5\r\r\n4\r\r\n", query: "", emptyRowCount: 0},
		{file: "\n1.5\n2\n3.5\n4\n\n", query: "", emptyRowCount: 0},
		{file: "a\n1.5\n2\n3.5\n4\n\n\n\n", query: "", emptyRowCount: 3},
	} {
		matrix, reading, err := readString(t, c.file, c.query)
		if err != nil {
			t.Fatalf("%q: %v", c.file, err)
		}
		if !slices.Equal(matrix.Values(), []float64{1.5, 2, 3.5, 4}) || reading.EmptyRows != c.emptyRowCount {
			t.Errorf("%q: got values %v and %d empty rows", c.file, matrix.Values(), reading.EmptyRows)
		}
	}
	_, _, err := readString(t, "a,b\n1.5,2\n,\n", "skip_empty_rows=false")
	assertProblem(t, err, problem.Invalid, "line 3")
}

func TestExplicitlyMissingRowsAreNeverSkipped(t *testing.T) {
	for _, file := range []string{
		",a,b\n0,1.5,2\n1,,\n2,3.5,4\n", ",a\n0,1.5\n1,\n", "a,b\n1.5,2\nNA,NA\n", "[[1,2],[null,null]]",
		"[[1,2],null]",
		"[1,2]\n[null,null]\n[3,4]", `[{"a":1},{"a":null}]`, "{\"a\":1}\n{}\n{\"a\":2}",
	} {
		_, _, err := readString(t, file, "skip_empty_rows=true")
		assertProblem(t, err, problem.Invalid, "row 1")
	}
}
