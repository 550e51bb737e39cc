package formats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// longRowCount rows span several batches of chunks.
const longRowCount = 30_000

func TestLongCSVKeepsEveryCell(t *testing.T) {
	// irregularRate is the probability of a cell with a line break, a comment line and an empty line.
	for _, irregularRate := range []float64{0, 0.0002, 0.3} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			random := rand.New(rand.NewPCG(1, 2))
			expected := make([][]string, longRowCount)
			var file strings.Builder
			file.WriteString("amount,city,note,flag" + lineEnd)
			for i := range expected {
				amount := strconv.FormatFloat(math.Round(random.NormFloat64()*1e4)/100+0, 'f', -1, 64)
				row := []string{amount, fmt.Sprint("city ", random.IntN(1+i/100)), fmt.Sprint("note ", i), "true"}
				cells := []string{row[0], row[1], `"` + row[2] + `"`, "TRUE"}
				if i%7 == 3 {
					row[i%2], cells[i%2] = "", ""
				}
				if random.Float64() < irregularRate {
					// The cell's second line is a valid row, and the literal quotation mark misleads the split.
					row[2], cells[2] = "a\n1,b,c,d\ne", "\"a"+lineEnd+"1,b,c,d"+lineEnd+"e\""
					row[1], cells[1] = `5'10"`, `5'10"`
					file.WriteString("# comment" + lineEnd + lineEnd)
				}
				expected[i] = row
				file.WriteString(strings.Join(cells, ",") + lineEnd)
			}
			result, _, err := readDataset(t, file.String(), "")
			table := must(result, err).(*dataset.Table)
			if table.Rows() != longRowCount {
				t.Fatalf("rate %g, line end %q: got %d rows", irregularRate, lineEnd, table.Rows())
			}
			for i, row := range expected {
				for j, column := range table.Columns {
					if actual := column.FormatValue(column.Values[i]); actual != row[j] {
						t.Fatalf("rate %g, line end %q: row %d has %q, expected %q",
							irregularRate, lineEnd, i, actual, row[j])
					}
				}
			}
		}
	}
}

func TestLongCSVLocatesItsFault(t *testing.T) {
	const faultyRow = longRowCount - 1000
	for line, expected := range map[string]string{
		"1.5":      "row 29000 (counted from 0), on line 29002, has 1 cells",
		"a,b":      "repeats its header on line 29002",
		",":        "without any value on line 29002",
		`1.5,"x`:   "quotation mark in the row on line 29002",
		"1.5,\xf6": "encoding",
	} {
		for _, row := range []string{"1.5,2.25", "1.5,text"} {
			lines := slices.Repeat([]string{row}, longRowCount)
			lines[faultyRow] = line
			_, _, err := readDataset(t, "a,b\n"+strings.Join(lines, "\n"), "")
			if err == nil || problem.KindOf(err) == problem.Internal || !strings.Contains(err.Error(), expected) {
				t.Errorf("%q among %q: got %v, expected %q", line, row, err, expected)
			}
		}
	}
}

func TestEveryRaggedRowIsCounted(t *testing.T) {
	lines := slices.Repeat([]string{"x,1,2"}, longRowCount)
	lines[5], lines[6], lines[7] = "x,1", "", "x,\"1\n\",2,3"
	for i := 1000; i < longRowCount; i += 1000 {
		lines[i] = "x,1"
	}
	_, _, err := readDataset(t, "a,b,c\n"+strings.Join(lines, "\n"), "")
	assertProblem(t, err, problem.Invalid, "on line 7, has 2 cells but the table has 3 columns, and 31 rows in all "+
		"are ragged (line 9 has 4, line 1003 has 2, ")
}

// FuzzLongText repeats rows until they are parsed in concurrent chunks. Lines that end in a lone CR never are.
func FuzzLongText(f *testing.F) {
	for _, rows := range []string{
		"1.5,x,2", "-3,\"x\",\"7\"\n,\" y \",1e3", "1,\"a,b\",2\n2,\"\"\"\",3\n3,5'10\",007", "1, x ,true\n2,x,3,",
	} {
		f.Add(rows)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		if rows == "" || strings.Contains(rows, "\r") {
			return
		}
		file := "a,b,c\n" + strings.Repeat("1,x,2\n", 3000) + strings.Repeat(rows+"\n", 1+100_000/len(rows))
		chunked, _, err := readDataset(t, file, "")
		checkResult(t, chunked, err)
		serial, _, serialErr := readDataset(t, strings.ReplaceAll(file, "\n", "\r"), "")
		if fmt.Sprint(err) != fmt.Sprint(serialErr) || err == nil && chunked.ID() != serial.ID() {
			t.Fatalf("chunks change the result; the errors are %v and %v", err, serialErr)
		}
	})
}
