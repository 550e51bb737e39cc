package csv

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/formats/source"
)

var embeddedFractionPattern = regexp.MustCompile(`\d[.,]\d`)

// isTitle reports whether records[0] is text that is too short for the table, or is set apart above its header.
func isTitle(records []record, width int) bool {
	r, next := records[0], records[1]
	first := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
	if first < 0 || isValue(r.cells[first]) {
		return false
	}
	// A row of text whose numbers are all missing looks like a header too, but has as many cells as the real one.
	isAboveHeader := len(next.cells) >= width && !next.hasValue() && slices.ContainsFunc(next.cells, isName)
	if len(r.cells) < width {
		// Above rows that also begin with text, a short line with numbers is a row with missing cells.
		isRow := r.hasValue() && len(next.cells) >= width && !isAboveHeader && !isValue(next.cells[0])
		return !isRow && (isName(r.cells[first]) || isAboveHeader)
	}
	return isAboveHeader && width > 0 && (next.followsBlank || len(r.cells) > width && r.cellCount != next.cellCount)
}

// isHeader classifies the first record by the rows below it.
func isHeader(first record, below []record) (bool, error) {
	cells := first.cells
	var numbers []string
	var hasName, hasNameAboveNumber bool
	for j, cell := range cells {
		if isValue(cell) {
			numbers = append(numbers, cell)
		} else if isName(cell) && (len(cells) > 1 || !embeddedFractionPattern.MatchString(cell)) {
			hasName = true
			hasNameAboveNumber = hasNameAboveNumber || len(below) > 0 && isValue(getCell(below[0].cells, j))
		}
	}
	if numbers == nil || len(below) == 0 {
		return hasName && numbers == nil, nil
	}
	// pandas numbers the columns that have no names. These count the cells below integers.
	var integerCount, fractionCount int
	for _, r := range below {
		for j, cell := range r.cells[:min(len(cells), len(r.cells))] {
			switch {
			case !isInteger(cells[j]):
			case isInteger(cell):
				integerCount++
			case isValue(cell):
				fractionCount++
			}
		}
	}
	isNumbered, firstColumn := countsFrom(0, numbers), parseIntegerColumn(below, 0)
	hasTextIndex := !slices.ContainsFunc(below, func(r record) bool {
		return getCell(r.cells, 0) == "" || isValue(r.cells[0])
	})
	hasQuotedRow := slices.ContainsFunc(below, func(r record) bool { return r.isQuoted })
	switch {
	// R and pyarrow quote names, but not numbers.
	case first.isQuoted && areIntegers(numbers) && isValue(cells[len(cells)-1]) && !hasQuotedRow,
		cells[0] == "" && isNumbered && (fractionCount > 0 || len(numbers) > 2 || len(below) < 3 || hasTextIndex),
		cells[0] == "" && isNumbered && source.AreDistinctIntegers(firstColumn),
		cells[0] == "" && source.IsRowCounter(firstColumn) && (areIntegers(numbers) || firstColumn[0] == 0),
		hasNameAboveNumber && (isNumbered || len(below) >= 3 && isNameRow(first, below)),
		isYearRow(cells, below):
		return true, nil
	case !hasName && len(numbers) < len(cells):
		return false, nil
	case isNumbered && fractionCount > 0 && (len(numbers) > 1 || integerCount == 0):
		return true, nil
	case len(cells) == 1 && countOccurrences(below, 0, cells[0]) > 0:
		// Class labels that begin with 0.
		return false, nil
	case isNumbered && (!hasName || len(numbers) > 1),
		countsFrom(1, numbers) && len(numbers) > 2 && len(below) >= 4 && fractionCount > 2*integerCount,
		integerCount == 0 && len(below) >= 8 && len(numbers) > 1 && fractionCount == len(numbers)*len(below) &&
			source.AreDistinct(numbers):
		return false, source.Invalidf("begins with the line %s, which could be data or a header of column numbers; "+
			"set header=true or header=false", source.QuoteExcerpt(strings.Join(cells, ",")))
	}
	return false, nil
}

// isNameRow reports whether a record with some numbers has names above at least two numeric columns.
func isNameRow(first record, below []record) bool {
	count := 0
	for j, cell := range first.cells {
		if isName(cell) && !isTextColumn(below, j) {
			count++
		}
	}
	return count >= 2
}

// isYearRow reports whether the numbers in cells are at least two ascending years, above cells that rarely are years.
func isYearRow(cells []string, below []record) bool {
	isYear := func(cell string) bool { return len(cell) == 4 && isInteger(cell) && "1800" <= cell && cell <= "2200" }
	var years []string
	yearCount := 0
	for j, cell := range cells {
		if !isValue(cell) {
			continue
		}
		if years = append(years, cell); !isYear(cell) {
			return false
		}
		for _, r := range below {
			if isYear(getCell(r.cells, j)) {
				yearCount++
			}
		}
	}
	return len(years) >= 2 && slices.IsSorted(years) && source.AreDistinct(years) && len(below) >= 3 &&
		10*yearCount < len(years)*len(below)
}

// hasTextRows reports whether most rows have several cells but no number, so that numbers cannot identify the header.
func hasTextRows(records []record) bool {
	lastHalf, count := records[len(records)/2:], 0
	for _, r := range lastHalf {
		if r.cellCount > 1 && len(r.cells) > 0 && !r.hasValue() {
			count++
		}
	}
	return 2*count > len(lastHalf)
}

// isTitleAboveText is isTitle for a table for which hasTextRows holds.
func isTitleAboveText(records []record, width int) bool {
	r, next := records[0], records[1]
	return r.cellCount < width || len(r.cells) < len(next.cells) && (len(r.cells) == 1 || next.followsBlank)
}

// isHeaderAboveText takes the first record for a header unless many of its cells recur in their columns.
func isHeaderAboveText(first record, below []record) (bool, error) {
	dataCount := 0
	for j, cell := range first.cells {
		if cell != "" && countOccurrences(below, j, cell) > 1 {
			dataCount++
		}
	}
	return 2*dataCount < len(first.cells), nil
}

func countOccurrences(records []record, column int, cell string) (count int) {
	for _, r := range records {
		if getCell(r.cells, column) == cell {
			count++
		}
	}
	return count
}

// countsFrom reports whether cells are the consecutive integers from first.
func countsFrom(first int, cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

// parseCommentHeader returns the names in a comment such as savetxt writes for header="a,b", or nil.
func parseCommentHeader(comment string, separator byte, width int) []string {
	if width < 2 || strings.Count(comment, string(separator)) != width-1 {
		return nil
	}
	names := strings.Split(comment, string(separator))
	for j, name := range names {
		if names[j] = strings.TrimSpace(name); !isName(names[j]) {
			return nil
		}
	}
	return names
}
