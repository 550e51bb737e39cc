package csv

import (
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/tabular"
)

// layout is the structure of a text table. Lines are counted from 0, from the start of the sample.
type layout struct {
	separator, decimal byte
	// isDecimalCertain is false if decimal is only the default.
	isDecimalCertain bool
	// titleLineCount lines precede the table.
	titleLineCount int
	// names is the header, or nil.
	names []string
	// inferredHeaderLine is -1 unless a header was detected in the content.
	inferredHeaderLine int
	// firstBodyLine is the first line that may be a row, even an empty one, and firstRowLine the first that is.
	firstBodyLine, firstRowLine int
	// A row has width cells, of which the first indexWidth are the row index.
	width, indexWidth int
	sampleRows        []record
}

// detectLayout finds the titles, the header and the index, or reports why they are ambiguous.
func detectLayout(session *source.Session, sample sample) (l layout, err error) {
	params, records := session.Params, sample.records
	l = layout{separator: sample.separator, decimal: params.Decimal, isDecimalCertain: true, inferredHeaderLine: -1}
	detectTitle, detectHeader := isTitle, isHeader
	l.width, _ = findMode(records, func(r record) int {
		if r.hasValue() {
			return len(r.cells)
		}
		return 0
	})
	isText := hasTextRows(records)
	if isText {
		detectTitle, detectHeader = isTitleAboveText, isHeaderAboveText
		l.width, _ = findMode(records, getCellCount)
	}
	titleCount := 0
	for params.SkipLines == nil && titleCount < len(records)-1 && detectTitle(records[titleCount:], l.width) {
		titleCount++
	}
	body := records[titleCount:]
	if len(body) == 0 {
		return l, source.ErrEmpty
	}
	// Column numbers, one fewer than the cells of a row, are a header above an index.
	if top := body[0].cells; len(top) == l.width-1 && params.Header == nil &&
		(countsFrom(0, top) || countsFrom(1, top)) && source.IsRowCounter(parseIntegerColumn(body[1:], 0)) {
		titleCount, body = titleCount+1, body[1:]
	}
	first, hasHeader := body[0], false
	if params.Header != nil {
		hasHeader = *params.Header
	} else if hasHeader, err = detectHeader(first, body[1:]); err != nil {
		return l, err
	}
	l.titleLineCount, l.firstRowLine = first.line, first.line
	if titleCount > 0 {
		l.firstBodyLine = first.line
	}
	var title record
	switch {
	case hasHeader && len(body) == 1:
		return l, source.Invalidf("has a header but no rows below it; send at least one row")
	case hasHeader:
		if l.names, body = first.cells, body[1:]; params.Header == nil {
			l.inferredHeaderLine = first.line
		}
		l.firstBodyLine, l.firstRowLine = first.line+1, body[0].line
		if isSecond, _ := isHeader(body[0], body[1:]); isSecond && !isText && params.Header == nil &&
			!source.AreDistinct(l.names) {
			return l, source.Invalidf("has a header of several lines, as pandas writes for a MultiIndex; set " +
				"skip_lines to the number of lines above the last of them")
		}
	case titleCount > 0 && !first.followsBlank:
		title = records[titleCount-1]
	case titleCount == 0 && params.Header == nil && l.separator != ' ' && !first.followsBlank:
		l.names = parseCommentHeader(sample.comment, l.separator, len(first.cells))
	}
	if params.Separator == 0 && l.decimal == 0 && l.separator == ',' && l.width == 2 &&
		mayHaveDecimalCommas(body, len(title.cells) == 1) {
		return l, source.Invalidf("has rows such as %s, which may be two numbers or one with a decimal comma; set "+
			"separator=comma or decimal=comma", source.QuoteExcerpt(strings.Join(body[0].cells, ",")))
	}
	l.sampleRows = body
	if err = l.resolveWidth(session, title); err == nil {
		err = l.resolveIndex(session)
	}
	if err == nil && l.decimal == 0 {
		l.decimal, l.isDecimalCertain, err = detectDecimal(body, l.separator)
	}
	return l, err
}

// resolveWidth sets width. title is a short line directly above rows that have no header.
func (l *layout) resolveWidth(session *source.Session, title record) error {
	const remedy = "set index=true if the first column is a row index, or header=false if that line is a title"
	hasIndex, names, firstColumn := session.Params.Index, title.cells, parseIntegerColumn(l.sampleRows, 0)
	isIndexed := hasIndex != nil && *hasIndex ||
		hasIndex == nil && (len(names) > 1 || title.isQuoted) && source.IsRowCounter(firstColumn)
	switch {
	case session.Params.Header != nil || len(names) == 0:
	case len(names) == l.width-1 && isIndexed:
		// R writes no name above its row names.
		l.names, l.titleLineCount = append([]string{""}, names...), l.titleLineCount-1
	case len(names) > 1 && (l.separator != ' ' || len(names) == l.width-1):
		return source.Invalidf("has %d names, beginning with %s, above rows of %d cells; "+remedy,
			len(names), source.QuoteExcerpt(names[0]), l.width)
	case len(names) == 1 && hasIndex == nil && l.width == 2 && len(firstColumn) >= source.MinRowCounterLength &&
		source.AreDistinctIntegers(firstColumn):
		return source.Invalidf("has the one name %s above rows of 2 cells; "+remedy, source.QuoteExcerpt(names[0]))
	}
	if l.names != nil {
		l.width = len(l.names)
		return nil
	}
	// The last columns may be empty in most rows.
	cellCount, _ := findMode(l.sampleRows, getCellCount)
	for _, r := range l.sampleRows {
		if r.cellCount == cellCount {
			l.width = max(l.width, len(r.cells))
		}
	}
	l.width = max(1, l.width)
	return nil
}

// resolveIndex sets indexWidth.
func (l *layout) resolveIndex(session *source.Session) error {
	isIndexName := func(name string) bool { return name == "" || source.GeneratedIndexName.MatchString(name) }
	for l.indexWidth < len(l.names)-1 && isIndexName(l.names[l.indexWidth]) {
		l.indexWidth++
	}
	switch hasIndex, last := session.Params.Index, l.indexWidth-1; {
	case hasIndex != nil && *hasIndex:
		l.indexWidth = max(1, l.indexWidth)
	case hasIndex != nil:
		l.indexWidth = 0
	case last >= 0 && l.names[last] == "" && hasFractions(l.sampleRows, last):
		return source.Invalidf("has no name above the fractions in column %d (counted from 0); name it, or set "+
			"index=true if they are a row index, or index=false if all columns are features", last)
	case l.indexWidth < l.width-1:
		session.Reading.DroppedIndex = l.indexWidth > 0
		session.DetectIndex(getCell(l.names, l.indexWidth), parseIntegerColumn(l.sampleRows, l.indexWidth))
	}
	if l.indexWidth >= l.width {
		return source.ErrOnlyIndex
	}
	return nil
}

func hasFractions(records []record, column int) bool {
	return slices.ContainsFunc(records, func(r record) bool {
		return fractionPattern.MatchString(getCell(r.cells, column))
	})
}

// isTextColumn reports whether most of the non-missing cells of a column are not numbers.
func isTextColumn(records []record, column int) bool {
	majority := 0
	for _, r := range records {
		if cell := getCell(r.cells, column); isValue(cell) {
			majority--
		} else if !tabular.IsMissingMarker(cell) {
			majority++
		}
	}
	return majority > 0
}

// parseIntegerColumn returns nil unless all cells of the column are written as integers.
func parseIntegerColumn(records []record, column int) []float64 {
	values := make([]float64, len(records))
	for i, r := range records {
		if !isInteger(getCell(r.cells, column)) {
			return nil
		}
		values[i], _, _ = parseCell(r.cells[column], '.')
	}
	return values
}
