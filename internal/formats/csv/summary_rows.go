package csv

import (
	"regexp"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/tabular"
)

// Spreadsheets often have rows that are no samples. In a table they would pass for text and missing cells.

var totalsLabelPattern = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|totale|totaal|итого|合計|合计):?$`)

// refuseTotalsRow looks for a label such as Total in the first column, in the last row only.
func refuseTotalsRow(table *dataset.Table) error {
	first, lastRow := table.Columns[0], table.Rows()-1
	label := first.FormatValue(first.Values[lastRow])
	if lastRow < 2 || !totalsLabelPattern.MatchString(label) ||
		slices.Index(first.Values, first.Values[lastRow]) < lastRow {
		return nil
	}
	return source.Invalidf("ends in a row of totals, which begins with %q; remove it, or move it up if it is a sample",
		label)
}

// refuseUnitsRow looks for a first row without numbers, with a dash or a unit above numeric columns. A single such cell
// beside other text may be a typing error, which is reported as that.
func refuseUnitsRow(sampleRows []record) error {
	if len(sampleRows) < 3 || sampleRows[0].hasValue() {
		return nil
	}
	var units []string
	hasOtherCell := false
	for j, cell := range sampleRows[0].cells {
		isUnit := (cell == "-" || !tabular.IsMissingMarker(cell)) && countOccurrences(sampleRows, j, cell) == 1
		if isUnit && isValue(getCell(sampleRows[1].cells, j)) && !isTextColumn(sampleRows[1:], j) {
			units = append(units, cell)
		} else if cell != "" {
			hasOtherCell = true
		}
	}
	if len(units) == 0 || len(units) == 1 && hasOtherCell {
		return nil
	}
	return source.Invalidf("has a row of units below its header, with cells such as %s; remove it",
		source.QuoteExcerpt(units[0]))
}
