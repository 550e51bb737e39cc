package csv

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/number"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/tabular"
)

// addCell adds the values of a cell of r.fields[fieldIndex] to the row, or returns the reason why it is invalid.
func (r *reader) addCell(cell []byte, fieldIndex int) (reason string, err error) {
	if r.fields[fieldIndex].Shape != nil && len(cell) > 0 {
		return r.addList(string(cell), fieldIndex)
	}
	if value, found := r.scanNumber(cell); found {
		return "", r.builder.Add(value)
	}
	if !r.acceptsTable || r.fields[fieldIndex].Shape != nil {
		return r.addNumber(string(cell), r.decimal, fieldIndex)
	}
	column := len(r.builder.CurrentRow())
	value, found := r.builder.LookUpText(column, cell)
	if !found {
		if isLongList(cell) {
			return r.addList(string(cell), fieldIndex)
		}
		if value, err = r.encodeTableCell(cell, column); err != nil {
			return "", err
		}
	}
	return "", r.builder.Add(value)
}

// scanNumber is the fast path for a cell that is a plain number.
func (r *reader) scanNumber(cell []byte) (value float64, found bool) {
	if len(cell) == 0 || cell[0] > '9' {
		return 0, false
	}
	// The capacity of the cell provides the lookahead.
	value, end := number.Scan(cell[:cap(cell)], 0, r.decimal)
	return value, end == len(cell)
}

// isLongList distinguishes an embedding whose first row is missing from a short list in a column of text.
func isLongList(cell []byte) bool {
	const maxTextListLength = 7
	return len(cell) > 0 && (cell[0] == '[' || cell[0] == '(') &&
		len(splitNumericList(string(cell))) > maxTextListLength
}

func (r *reader) encodeTableCell(cell []byte, column int) (float64, error) {
	if len(cell) == 0 {
		return r.builder.EncodeMissing(), nil
	}
	text := string(cell)
	value, reason, isNumber := parseCell(text, r.decimal)
	if isNumber && reason == "" && !isCode(text) {
		return value, nil
	}
	r.usesFastPath = r.usesFastPath && tabular.IsMissingMarker(text)
	switch {
	case !isNumber || reason != "":
		return r.builder.EncodeText(column, cell)
	case text[0] == '0':
		return r.builder.EncodeCode(column, cell, value)
	}
	encoded, err := r.builder.EncodeBoolean(column, value == 1)
	if err == nil {
		r.builder.AddSpelling(column, cell, encoded)
	}
	return encoded, err
}

func (r *reader) addList(cell string, fieldIndex int) (reason string, err error) {
	items := splitList(cell)
	if !slices.Equal(r.fields[fieldIndex].Shape, []int{len(items)}) {
		return fmt.Sprintf("is %s; give every row a list of the same length there, or %s",
			source.QuoteExcerpt(cell), r.formatExcludeHint(fieldIndex)), nil
	}
	if slices.Contains(items, "...") {
		return `is an array that was printed with "..." for most of its values; save the table as Parquet, or the ` +
			`array as .npy`, nil
	}
	for _, item := range items {
		if reason, err = r.addNumber(item, '.', fieldIndex); reason != "" || err != nil {
			break
		}
	}
	return reason, err
}

func (r *reader) addNumber(cell string, decimal byte, fieldIndex int) (reason string, err error) {
	value, reason, isNumber := parseCell(cell, decimal)
	switch {
	case r.masksNonFinite && (reason != "" || !isNumber) && stanNonFinite.MatchString(cell):
		value, r.hasMaskedValue = math.Inf(-1), true
	case cell == "":
		return "is empty or missing; remove that row or fill in the value, or " +
			r.formatExcludeHint(fieldIndex) + r.formatLayoutHint(), nil
	case !utf8.ValidString(cell):
		return "", source.NewEncodingError(cell)
	case !isNumber && fractionPattern.MatchString(cell):
		return fmt.Sprintf("is %s, but the decimal mark is %q; set decimal=point or decimal=comma, and save numbers "+
			"without thousands separators", source.QuoteExcerpt(cell), decimal), nil
	case !isNumber:
		return fmt.Sprintf("is the text %s, not a number; correct it, or %s%s",
			source.QuoteExcerpt(cell), r.formatExcludeHint(fieldIndex), r.formatLayoutHint()), nil
	case reason != "":
		return reason, nil
	}
	return "", r.builder.Add(value)
}

// formatExcludeHint uses the column's position if the parameter columns cannot express its name.
func (r *reader) formatExcludeHint(fieldIndex int) string {
	return dataset.FormatExcludeHint(r.selected[fieldIndex], r.fields[fieldIndex].Name)
}

// parseFormattedLevels is a rows.Builder's ParseLevels. As text, a column of amounts such as $1,200.50 would be taken
// for a key.
func (r *reader) parseFormattedLevels(columnName string, levels []string) ([]float64, error) {
	var values []float64
	var firstErr error
	for _, level := range levels {
		value, isFormatted := parseFormattedNumber(level, r.decimal)
		_, hasOtherMark := parseFormattedNumber(level, '.'+','-r.decimal)
		_, reason, _ := parseCell(level, r.decimal)
		switch {
		case isFormatted && (r.isDecimalCertain || !hasOtherMark || !strings.ContainsAny(level, ".,")):
			values = append(values, value)
		case hasOtherMark && r.Reading.Format == "xlsx":
			firstErr = cmp.Or(firstErr, source.Invalidf("has the text %s, with a decimal comma, in the column %s; "+
				"convert its cells to numbers", source.QuoteExcerpt(level), source.QuoteExcerpt(columnName)))
		case hasOtherMark && r.Params.Decimal == 0:
			firstErr = cmp.Or(firstErr, source.Invalidf("has %s in the column %s, whose decimal mark is ambiguous or "+
				"differs from that of other cells; set decimal=point or decimal=comma",
				source.QuoteExcerpt(level), source.QuoteExcerpt(columnName)))
		case reason != "" && reason != number.InexactInteger:
			firstErr = cmp.Or(firstErr,
				dataset.NewCellError("a cell of the column "+source.QuoteExcerpt(columnName), reason))
		default:
			return nil, nil
		}
	}
	if firstErr != nil {
		return nil, firstErr
	}
	return values, nil
}
