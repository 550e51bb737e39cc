// Package csv reads delimited text: CSV, TSV, the output of numpy.savetxt and Stan's CSV files.
package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/number"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
)

// reader reads the rows below the header.
type reader struct {
	*source.Session
	layout
	lines   *lineReader
	builder *rows.Builder
	// selected are the indices of the cells that are read, counted after the index columns. fields is parallel to it.
	selected []int
	fields   []rows.Field
	// acceptsTable is false for a plain array, in which text and missing cells are errors.
	acceptsTable bool
	// usesFastPath reports that a row is expected to be one number in each cell after the index columns.
	usesFastPath bool
	// headerLine is the header as written, unless the parameter header is set.
	headerLine   []byte
	pendingEmpty emptyRows
	// masksNonFinite stores NaN and +Inf as -Inf, and hasMaskedValue reports that it happened.
	masksNonFinite, hasMaskedValue bool
	// chunks are those of the last batch, and memory is reserved for a batch of maxBatchBytes.
	chunks        []chunk
	maxBatchBytes int
}

// Read reads UTF-8 text to its end.
func Read(stream *source.Stream) (dataset.Dataset, error) {
	stream.Reading.Format = cmp.Or(stream.Reading.Format, "text")
	if preamble, isStan := peekStanPreamble(stream); isStan && stream.Params.SkipLines == nil {
		return readStanDraws(stream, preamble)
	}
	head := readHead(stream)
	if column, found := detectLabels(stream, head); found {
		stream.Reading.SkippedLines = head.skippedCount
		return readLabels(stream, column)
	}
	return readDelimited(stream, head, true)
}

// fileHead describes the start of a text file.
type fileHead struct {
	// skippedCount lines have been consumed, and sample has the next ones.
	skippedCount int
	sample       sample
	// isSeparatorGiven is true if a parameter or the file declares the separator.
	isSeparatorGiven bool
}

func readHead(stream *source.Stream) fileHead {
	separator, skippedCount := skipLeadingLines(stream)
	return fileHead{
		skippedCount: skippedCount, sample: detectSeparator(stream.Session, peekSample(stream), separator),
		isSeparatorGiven: separator != 0,
	}
}

func readDelimited(stream *source.Stream, head fileHead, allowsTable bool) (dataset.Dataset, error) {
	layout, err := detectLayout(stream.Session, head.sample)
	if err != nil {
		return nil, err
	}
	r := &reader{Session: stream.Session, layout: layout, lines: newLineReader(stream, layout.separator)}
	r.lines.lineCount, r.acceptsTable = head.skippedCount, allowsTable
	for i := range layout.firstRowLine {
		line, size := r.lines.peekLine()
		if i == layout.inferredHeaderLine {
			r.headerLine = bytes.Clone(line)
		}
		if i >= layout.firstBodyLine && hasNoValue(line, layout.separator) {
			r.recordEmptyRow(line, size)
		}
		r.lines.consumeLine(size)
	}
	stream.Reading.SkippedLines = head.skippedCount + layout.titleLineCount
	return r.readBody()
}

// skipLeadingLines consumes the lines that skip_lines counts, empty lines, and Excel's "sep=;".
func skipLeadingLines(stream *source.Stream) (separator byte, skippedCount int) {
	for separator = stream.Params.Separator; ; skippedCount++ {
		line, size := peekLine(stream, 0)
		isDeclaration := len(line) > 4 && string(line[:4]) == "sep=" && strings.IndexByte(",;\t|", line[4]) >= 0
		isRequested := stream.Params.SkipLines != nil && skippedCount < *stream.Params.SkipLines
		if size == 0 || !isDeclaration && !isRequested && (!isBlank(line, ' ') || bytes.Contains(line, []byte{'\t'})) {
			return separator, skippedCount
		}
		if isDeclaration && separator == 0 {
			separator = line[4]
		}
		stream.Position += size
	}
}

func (r *reader) readBody() (dataset.Dataset, error) {
	r.Reading.DroppedIndex = r.indexWidth > 0
	r.builder = rows.NewBuilder(r.Session)
	r.builder.ParseLevels = r.parseFormattedLevels
	if err := r.selectColumns(); err != nil {
		return nil, err
	}
	if err := r.readRows(); err != nil {
		return nil, err
	}
	r.Reading.Header = new(r.names != nil)
	r.Reading.Separator, r.Reading.Decimal = string(r.separator), string(r.decimal)
	if r.names == nil {
		return r.builder.Finish([]int{r.builder.Dims}, nil)
	}
	result, err := r.builder.FinishFields(r.fields)
	if table, isTable := result.(*dataset.Table); isTable {
		err = cmp.Or(refuseUnitsRow(r.sampleRows), refuseTotalsRow(table))
	}
	return result, err
}

func (r *reader) selectColumns() (err error) {
	if err := r.Limits.CheckDims(r.width - r.indexWidth); err != nil && r.Params.Columns == "" {
		return err
	}
	if err := r.Reserve(int64(r.width) * source.ColumnOverheadBytes); err != nil {
		return err
	}
	var names []string
	if r.names == nil {
		r.selected, err = r.SelectColumns(r.width-r.indexWidth, nil)
	} else {
		names = r.names[r.indexWidth:]
		for _, name := range names {
			if !utf8.ValidString(name) {
				return source.NewEncodingError(name)
			}
		}
		r.selected, err = r.SelectFeatures(names, nil)
	}
	hasText := slices.ContainsFunc(r.selected, func(j int) bool { return isTextColumn(r.sampleRows, r.indexWidth+j) })
	r.acceptsTable = r.acceptsTable && (hasText || !dataset.IsPositional(names))
	return err
}

// describeFields finds the list columns in the first row, and drops the labels beside an embedding.
func (r *reader) describeFields(cells [][]byte) error {
	fields := make([]rows.Field, r.width-r.indexWidth)
	hasList := false
	for _, j := range r.selected {
		if fields[j].Name = strconv.Itoa(j); r.names != nil {
			fields[j].Name = r.names[r.indexWidth+j]
		}
		cell := string(getCell(cells, r.indexWidth+j))
		if err := r.Reserve(8 * int64(len(cell))); err != nil {
			return err
		}
		if items := splitNumericList(cell); items != nil {
			fields[j].Shape, hasList = []int{len(items)}, true
		}
		fields[j].IsFloat = fractionPattern.MatchString(cell)
	}
	if hasList && r.names != nil {
		for _, j := range r.selected {
			fields[j].IsFloat = fields[j].IsFloat || hasFractions(r.sampleRows, r.indexWidth+j)
		}
		r.selected = rows.DropMetadata(r.Session, fields, r.selected)
	}
	r.fields = source.Gather(fields, r.selected)
	r.usesFastPath = !hasList && len(r.selected) == len(fields) && slices.IsSorted(r.selected) &&
		r.decimal != r.separator
	return nil
}

func (r *reader) readRows() (err error) {
	for endOffset := int64(serialPrefixBytes); ; {
		if err := r.readLines(endOffset); err != nil {
			return err
		}
		if _, size := r.lines.peekLine(); size == 0 {
			return r.resolveTrailingEmptyRows()
		}
		if endOffset = r.lines.Offset() + serialPrefixBytes; r.canReadChunks() {
			if endOffset, err = r.readChunks(); err != nil {
				return err
			}
		}
	}
}

// readLines reads the records that begin before endOffset.
func (r *reader) readLines(endOffset int64) error {
	for r.lines.Offset() < endOffset {
		line, size := r.lines.peekLine()
		if size == 0 {
			return nil
		}
		if err := r.readLine(line, size); err != nil {
			return err
		}
	}
	return nil
}

// readLine consumes the record that begins with the result of peekLine.
func (r *reader) readLine(line []byte, size int) error {
	if r.headerLine != nil && bytes.Equal(line, r.headerLine) {
		return r.newRepeatedHeaderError()
	}
	isNumeric := false
	if r.usesFastPath {
		r.builder.Values, isNumeric = r.scanNumericRow(r.builder.Values, r.lines.Buffered(), len(line))
	}
	switch {
	case isNumeric:
		r.lines.consumeLine(size)
	case hasNoValue(line, r.separator):
		r.recordEmptyRow(line, size)
		r.lines.consumeLine(size)
		return nil
	case isComment(line) && !r.isTextRow(line):
		r.lines.consumeLine(size)
		return nil
	default:
		if err := r.readRow(line, size); err != nil {
			return err
		}
	}
	if err := r.resolveInteriorEmptyRows(); err != nil {
		return err
	}
	return r.builder.EndRow()
}

func (r *reader) newRepeatedHeaderError() error {
	if r.masksNonFinite {
		return source.Invalidf("has a second Stan CSV header on line %d; send each chain as a file of its own, "+
			"by repeating the form field", r.lines.lineCount+1)
	}
	return source.Invalidf("repeats its header on line %d, as appended batches do; remove the repeats, or set "+
		"header=true if that line is a row", r.lines.lineCount+1)
}

// isTextRow reports whether a line that begins like a comment is a row whose first cell is text, such as "# 1 seller".
func (r *reader) isTextRow(line []byte) bool {
	return r.acceptsTable && r.separator != ' ' && bytes.Count(line, []byte{r.separator}) >= max(1, r.width-1) &&
		isTextColumn(r.sampleRows, 0)
}

// scanNumericRow is the fast path for a line of unquoted numbers, which is text[:length]. It appends them to dst, and
// returns dst itself for any other line.
func (r *reader) scanNumericRow(dst []float64, text []byte, length int) (_ []float64, ok bool) {
	i, separator := 0, r.separator
	for range r.indexWidth {
		n := bytes.IndexByte(text[i:length], separator)
		if n < 0 || separator == ' ' || text[i] == '"' || text[i] == '#' || text[i] == ' ' {
			return dst, false
		}
		i += n + 1
	}
	values := slices.Grow(dst, r.builder.Dims)
	for remaining := r.builder.Dims; remaining > 0; remaining-- {
		for i < length && text[i] == ' ' {
			i++
		}
		value, end := number.Scan(text, i, r.decimal)
		if end == 0 && i < length {
			value, end = r.parseDeclinedNumber(text[:length], i)
		}
		if end == 0 || end > length || remaining > 1 && text[end] != separator ||
			remaining == 1 && !isBlank(text[end:length], separator) {
			return dst, false
		}
		values, i = append(values, value), end+1
	}
	return values, true
}

// parseDeclinedNumber keeps a long line on the fast path if number.Scan declines a cell other than the last.
func (r *reader) parseDeclinedNumber(line []byte, i int) (value float64, end int) {
	n := bytes.IndexByte(line[i:], r.separator)
	if n < 0 {
		return 0, 0
	}
	cell := string(line[i : i+n])
	value, reason, isNumber := parseCell(cell, r.decimal)
	if !isNumber || reason != "" || r.acceptsTable && isCode(cell) {
		return 0, 0
	}
	return value, i + n
}

func (r *reader) readRow(line []byte, size int) error {
	lineNumber := r.lines.lineCount + 1
	cells, err := r.lines.readRecord(line, size)
	if err == nil && r.fields == nil {
		err = r.describeFields(cells)
	}
	if err != nil {
		return err
	}
	if cells = r.trimRecord(cells); r.isRagged(cells) {
		return r.newRaggedRowsError(lineNumber, len(cells))
	}
	for i, j := range r.selected {
		reason, err := r.addCell(cells[r.indexWidth+j], i)
		if err != nil {
			return err
		}
		if reason != "" {
			location := dataset.FormatCell(r.builder.RowCount, j)
			if r.names != nil {
				location = dataset.FormatNamedCell(r.builder.RowCount, j, r.fields[i].Name)
			}
			return dataset.NewCellError(fmt.Sprintf("%s, on line %d,", location, lineNumber), reason)
		}
	}
	return nil
}

// formatLayoutHint is for an error in the first row, which may be a title or a header.
func (r *reader) formatLayoutHint() string {
	if r.builder.RowCount > 0 {
		return ""
	}
	return "; if the layout was detected wrongly, set header, skip_lines or separator"
}

// getCell returns the zero value for an absent trailing cell.
func getCell[T any](cells []T, index int) (cell T) {
	if index < len(cells) {
		cell = cells[index]
	}
	return cell
}
