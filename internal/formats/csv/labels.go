package csv

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/problem"
)

// noSeparator is the ASCII unit separator. With it, each line is one cell.
const noSeparator = 0x1f

// labelColumn locates text labels in a delimited file.
type labelColumn struct {
	separator byte
	index     int
}

// detectLabels reports whether exactly one column is selected and it has text. Such a file has a reader of its own,
// because it has no numbers that identify its header, and its cells may contain separators.
func detectLabels(stream *source.Stream, head fileHead) (labelColumn, bool) {
	var text []byte
	if stream.Params.Labels {
		// A sorted file may have its first non-numeric class anywhere.
		text = stream.Peek(math.MaxInt)
	} else {
		text = peekSample(stream)
	}
	// Trial reads use copies of the session, because they record what they find in it.
	trialSession := *stream.Session
	column, found := findLabelColumn(trialSession.NewMemoryStream(text, 1), head)
	if !found {
		return column, false
	}
	trialSession = *stream.Session
	_, err := readDelimited(trialSession.NewMemoryStream(text, 1), head, false)
	return column, err != nil && problem.KindOf(err) != problem.TooLarge
}

// findLabelColumn examines a stream that is entirely in its buffer.
func findLabelColumn(stream *source.Stream, head fileHead) (column labelColumn, found bool) {
	firstLine, size := peekLine(stream, 0)
	hasLetter := stream.Params.Labels ||
		bytes.ContainsFunc(stream.Buffered()[size:], func(r rune) bool { return r >= 'A' })
	if !hasLetter || len(firstLine) > dataset.MaxLabelBytes && stream.Params.Columns == "" {
		return column, false
	}
	table := splitLabelSample(stream, firstLine, head)
	if len(table.records) < 2 {
		return column, false
	}
	selected, err := stream.SelectFeatures(table.records[0].cells, map[string]bool{"": true})
	if err != nil || len(selected) != 1 {
		return column, false
	}
	column = labelColumn{separator: table.separator, index: selected[0]}
	if stream.Params.Labels {
		return column, hasTextCell(stream, column)
	}
	// Without the parameter labels, numeric data with stray text must still get the error that locates that text.
	textCount := 0
	for _, r := range table.records[1:] {
		if cell := getCell(r.cells, column.index); isLabelText(cell) && !embeddedFractionPattern.MatchString(cell) {
			textCount++
		}
	}
	return column, 2*textCount > len(table.records)-1
}

// isLabelText is false for numbers and missing values, and for an unsplit row of them such as "nan nan".
func isLabelText(cell string) bool {
	fields := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(" \t,;|[]()", r) })
	return slices.ContainsFunc(fields, func(field string) bool {
		return isName(field) || !isValue(field) && strings.ContainsFunc(field, unicode.IsDigit)
	})
}

// splitLabelSample splits the lines if they form a table that begins on firstLine, and else keeps them whole. It
// returns no records for a table below a title, which readDelimited reads.
func splitLabelSample(stream *source.Stream, firstLine []byte, head fileHead) sample {
	table := head.sample
	minRegularity := 0.5
	if stream.Params.Labels && stream.Params.Columns == "" {
		// Some labels may contain a separator, as in "tench, Tinca tinca".
		minRegularity = 0.9
	}
	isSpaced := table.separator == ' ' && (stream.Params.Labels || table.computeValueFraction() < 0.25)
	switch cellCount, _ := findMode(table.records, getCellCount); {
	case !head.isSeparatorGiven && (isSpaced || table.computeRegularity() < minRegularity):
		return splitSample(stream.Session, peekSample(stream), noSeparator)
	case len(table.records) == 0 || table.records[0].cellCount != cellCount || isComment(firstLine),
		len(table.records[0].cells) < cellCount:
		return sample{}
	}
	return table
}

// hasTextCell consumes the stream, and reports whether the column has text below its first line.
func hasTextCell(stream *source.Stream, column labelColumn) (found bool) {
	isFirst := true
	// A syntax error is reported by the reader that is chosen.
	_ = forEachRecord(stream, column.separator, func(cells [][]byte) error {
		found, isFirst = found || !isFirst && isLabelText(string(getCell(cells, column.index))), false
		return nil
	})
	return found
}

// readLabels buffers the text, because only the last row may show whether the first is a header.
func readLabels(stream *source.Stream, column labelColumn) (dataset.Dataset, error) {
	text := stream.Consume(math.MaxInt)
	first, hasHeader, err := detectLabelHeader(stream.NewMemoryStream(text, 1), column)
	if err != nil {
		return nil, err
	}
	if _, err := stream.SelectFeatures(first, map[string]bool{"": true}); err != nil {
		return nil, err
	}
	builder, skipsRecord := rows.NewBuilder(stream.Session), hasHeader
	err = forEachRecord(stream.NewMemoryStream(text, 1), column.separator, func(cells [][]byte) error {
		if skipsRecord {
			skipsRecord = false
			return nil
		}
		cell, err := builder.EncodeText(0, getCell(cells, column.index))
		return cmp.Or(err, builder.Add(cell), builder.EndRow())
	})
	if err != nil {
		return nil, err
	}
	stream.Reading.Dtype, stream.Reading.Header = "text", &hasHeader
	if column.separator != noSeparator {
		stream.Reading.Separator = string(column.separator)
	}
	var names []string
	if hasHeader {
		names = []string{strings.ToValidUTF8(getCell(first, column.index), "\uFFFD")}
	}
	return builder.Finish(nil, names)
}

// detectLabelHeader takes the first record for a header if it names the column, or if its label is unique while others
// repeat. A wrong guess cannot shift labels unnoticed, because their count must equal the row count of the samples.
func detectLabelHeader(stream *source.Stream, column labelColumn) (first []string, isHeader bool, err error) {
	counts, rowCount := map[string]int{}, 0
	err = forEachRecord(stream, column.separator, func(cells [][]byte) error {
		if rowCount++; first == nil {
			first = copyCells(cells)
		}
		if label := string(getCell(cells, column.index)); len(counts) <= dataset.MaxClassCount || counts[label] > 0 {
			counts[label]++
		}
		return nil
	})
	switch name := getCell(first, column.index); {
	case stream.Params.Header != nil:
		return first, *stream.Params.Header, err
	case getCell(first, 0) == "", !isValue(name) && dataset.ColumnKey(name) == dataset.ColumnKey(stream.Params.Columns):
		return first, true, err
	default:
		return first, counts[name] == 1 && len(counts) < rowCount, err
	}
}

// forEachRecord skips empty lines and comments.
func forEachRecord(stream *source.Stream, separator byte, visit func(cells [][]byte) error) error {
	lines := newLineReader(stream, separator)
	lines.isLenient = true
	for {
		line, size := lines.peekLine()
		if size == 0 {
			return nil
		}
		if isBlank(line, separator) || isComment(line) {
			lines.consumeLine(size)
			continue
		}
		cells, err := lines.readRecord(line, size)
		if err == nil {
			err = visit(cells)
		}
		if err != nil {
			return err
		}
	}
}
