package tabular_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/tabular"
	"github.com/genscore/genscore/internal/tabular/tabulartest"
)

// parseTable takes a header and rows that are separated by newlines, with cells that are separated by bars.
func parseTable(text string) *dataset.Table {
	var rows [][]string
	for line := range strings.SplitSeq(text, "\n") {
		rows = append(rows, strings.Split(line, "|"))
	}
	return tabulartest.NewTable(rows[0], rows[1:])
}

func alignTexts(t testing.TB, options tabular.Options, texts ...string) ([]*dataset.Table, error) {
	var inputs []tabular.Input
	for i, text := range texts {
		inputs = append(inputs, tabular.Input{Name: []string{"real", "generated", "test"}[i], Table: parseTable(text)})
	}
	return tabular.Align(t.Context(), inputs, options)
}

func formatCells(column dataset.Column) string {
	var cells []string
	for _, value := range column.Values {
		cells = append(cells, column.FormatValue(value))
	}
	return strings.Join(cells, ",")
}

func TestCellsGetTheSameValuesHoweverTheyAreSpelled(t *testing.T) {
	for _, c := range []struct{ reference, generated, expected string }{
		{reference: "2024-02-13\n2024-02-01", generated: "02/13/2024\n2/1/2024", expected: "2024-02-13,2024-02-01"},
		{reference: "13/02/2024\n01/02/2024", generated: "03/02/2024\nNA", expected: "2024-02-03,"},
		{reference: "01/02/2024\n03/04/2024", generated: "12/25/24\n1/2/24", expected: "2024-12-25,2024-01-02"},
		{reference: "2024-02-13", generated: "01.02.2024 13:30\n1 Feb 2024",
			expected: "2024-02-01T13:30:00Z,2024-02-01"},
		{reference: "2024-02-13", generated: "2024-02-01T01:00:00.000+01:00\nFeb 1, 2024",
			expected: "2024-02-01,2024-02-01"},
		{reference: "True\nFalse", generated: "FALSE\n1\nNA", expected: "false,true,"},
		{reference: "DE\nFR\nNA", generated: "NA\n DE", expected: "NA,DE"},
		{reference: "Lyon\nKöln\nNA", generated: "NA\nParis", expected: ",Paris"},
		{reference: "1.5\nNA\n2", generated: "?\n1e1", expected: ",10"},
		{reference: "02134\n10001", generated: "10001\n02134", expected: "10001,02134"},
	} {
		aligned, err := alignTexts(t, tabular.Options{}, "x\n"+c.reference, "X\n"+c.generated)
		if err != nil {
			t.Errorf("%q: %v", c.generated, err)
		} else if actual := formatCells(aligned[1].Columns[0]); actual != c.expected {
			t.Errorf("%q: got %q, expected %q", c.generated, actual, c.expected)
		}
	}
}

func TestTypesAreInferred(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	permutation := random.Perm(1000)
	for _, c := range []struct {
		name     string
		expected dataset.ColumnType
		getCell  func(row int) any
	}{
		{name: "PassengerId", expected: "id", getCell: func(int) any { return random.IntN(1e9) }},
		{name: "x", expected: "id", getCell: func(row int) any { return permutation[row] }},
		{name: "customer_id", expected: "id", getCell: func(int) any { return random.IntN(100) }},
		{name: "comment", expected: "id", getCell: func(row int) any { return fmt.Sprint("free text ", row%290) }},
		{name: "store_id", expected: "categorical", getCell: func(int) any { return random.IntN(5) }},
		{name: "children", expected: "categorical", getCell: func(row int) any {
			return []any{0, 1, 2, 3, 4, "5+"}[row%6]
		}},
		{name: "salary", expected: "numeric", getCell: func(int) any { return random.IntN(1e6) }},
		{name: "amount_paid", expected: "numeric", getCell: func(int) any { return random.IntN(1e6) }},
		{name: "age", expected: "numeric", getCell: func(int) any { return random.IntN(80) }},
		{name: "heat index", expected: "numeric", getCell: func(int) any { return random.Float64() }},
	} {
		text := c.name + "|y"
		for row := range 300 {
			text += fmt.Sprint("\n", c.getCell(row), "|0.5")
		}
		if aligned, err := alignTexts(t, tabular.Options{}, text); err != nil ||
			aligned[0].Columns[0].Type != c.expected {
			t.Errorf("%s: expected %s, got %v", c.name, c.expected, cmp.Or[any](err, aligned[0].Columns[0].Type))
		}
	}
}

func TestErrorListsEveryBadColumn(t *testing.T) {
	reference, generated := "a|b|day\n1.5|2.5|01/02/2024\n2.5|3.5|03/04/2024",
		"a|b|day\n1.5|n.a.|01/02/2024\n2,5|1|03/04/2024"
	_, err := alignTexts(t, tabular.Options{}, reference, generated)
	for _, expected := range []string{
		`"a" of generated has mixed types: row 1`, `"b" of generated`, `"day" has "01/02/2024"`, "date_order",
	} {
		if problem.KindOf(err) != problem.Invalid || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
	options := tabular.Options{
		DateOrder: tabular.DayFirst, ColumnTypes: map[string]dataset.ColumnType{"A": "categorical", "b": "id"},
	}
	if aligned, err := alignTexts(t, options, reference, generated); err != nil ||
		formatCells(aligned[0].Columns[2]) != "2024-02-01,2024-04-03" {
		t.Errorf("the options did not resolve it: %v", err)
	}
}

func TestFrequentSentinelAmongNumbersIsAnError(t *testing.T) {
	text := "weight|y"
	for row := range 200 {
		text += fmt.Sprint("\n", []any{row * row, row * 7, "unknown"}[row%3], "|0.5")
	}
	if _, err := alignTexts(t, tabular.Options{}, text); err == nil || !strings.Contains(err.Error(), `"unknown"`) {
		t.Errorf("got %v, expected an error that quotes the word", err)
	}
}

func TestOnlyKeysMayBeAbsentFromOneTable(t *testing.T) {
	aligned, err := alignTexts(t, tabular.Options{}, "id|x\n1|0.5\n2|0.7", "x|row_id\n0.1|7")
	if err != nil || !slices.Equal(aligned[1].Names(), []string{"id", "x"}) ||
		formatCells(aligned[1].Columns[1]) != "0.1" {
		t.Errorf("got %v, %v", aligned, err)
	}
	_, err = alignTexts(t, tabular.Options{}, "x|y|z\n1.5|1.5|1.5", "x|w\n1|1")
	if err == nil || !strings.Contains(err.Error(), `"y", "z"`) || !strings.Contains(err.Error(), `"w"`) {
		t.Errorf("got %v, expected all three names", err)
	}
}

func TestRowWithoutAnyValueIsRefused(t *testing.T) {
	_, err := alignTexts(t, tabular.Options{}, "id|x|y\n1|0.5|a\n2||a", "id|x|y\n1|0.5|\n2||")
	if err == nil || !strings.Contains(err.Error(), "generated: row 1") {
		t.Errorf("got %v, expected an error that names row 1 of generated", err)
	}
}

func FuzzAlignAndEncode(f *testing.F) {
	f.Add("13/02/2024", "2024-02-01T01:00:00Z", "NA")
	f.Add("1e308", "-1e308", "0")
	f.Add("True", "", "007")
	f.Fuzz(func(t *testing.T, first, second, third string) {
		build := func(cells ...string) *dataset.Table {
			return tabulartest.NewTable([]string{"x"}, [][]string{{cells[0]}, {cells[1]}, {cells[0]}})
		}
		inputs := []tabular.Input{
			{Name: "real", Table: build(first, second)}, {Name: "generated", Table: build(third, first)},
		}
		aligned, err := tabular.Align(t.Context(), inputs, tabular.Options{})
		if err != nil {
			if problem.KindOf(err) != problem.Invalid {
				t.Fatal(err)
			}
			return
		}
		for _, value := range encodeAll(t, aligned)[1].Values() {
			if math.IsNaN(value) || math.Abs(value) > 1e4 {
				t.Fatalf("got the encoded value %g", value)
			}
		}
	})
}

func TestUnmatchedColumnsOfEveryInputAreListed(t *testing.T) {
	_, err := alignTexts(t, tabular.Options{}, "a|b\nx|1.5\nx|2.5", "a|c\nx|1.5\nx|2.5", "d|b\nx|1.5\nx|2.5")
	for _, expected := range []string{`has "a"`, `has "b"`, `has "c"`, `has "d"`} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func TestCategoriesMatchInEitherUnicodeForm(t *testing.T) {
	aligned, err := alignTexts(t, tabular.Options{}, "city|x\nK\u00f6ln|1.5\nLyon|2.5", "city|x\nKo\u0308ln|1.5")
	if err != nil {
		t.Fatal(err)
	}
	if column := aligned[1].Columns[0]; column.Values[0] != 0 || len(column.Levels) != 2 {
		t.Errorf("got %+v, expected the first level of real", column)
	}
}
