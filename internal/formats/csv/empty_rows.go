package csv

import (
	"bytes"

	"github.com/genscore/genscore/internal/formats/source"
)

// emptyRows tracks the rows without any value since the last data row. They are either padding or missing samples:
// pandas writes a row of NaN as bare separators, and Polars writes a null in a single column as an empty line.
type emptyRows struct {
	// delimitedCount rows have separators or quotation marks; blankCount are empty lines in a single column.
	delimitedCount, blankCount int
	// firstLine is the line number of the first of them, counted from 1.
	firstLine int
}

// hasNoValue reports whether line has only whitespace, separators and quoted empty cells.
func hasNoValue(line []byte, separator byte) bool {
	for bytes.HasPrefix(line, []byte(`""`)) {
		line = bytes.TrimPrefix(line[2:], []byte{separator})
	}
	return isBlank(line, separator)
}

// recordEmptyRow is called for the current line if hasNoValue holds for it.
func (r *reader) recordEmptyRow(line []byte, size int) {
	if r.pendingEmpty.delimitedCount+r.pendingEmpty.blankCount == 0 {
		r.pendingEmpty.firstLine = r.lines.lineCount + 1
	}
	separatorCount := bytes.Count(line, []byte{r.separator})
	switch {
	// With the separator ' ', a line of whitespace is a row only if it has exactly the separators of one.
	case separatorCount > 0 && (r.separator != ' ' || separatorCount == r.width-1),
		bytes.HasPrefix(line, []byte(`"`)):
		r.pendingEmpty.delimitedCount++
	case size == 2 && len(line) == 0 && r.lines.followsCR:
		// Python's csv module ends lines in CR CR LF on Windows.
	case r.width == 1 && (r.fields != nil || r.names != nil):
		r.pendingEmpty.blankCount++
	}
}

// resolveInteriorEmptyRows is called at a data row.
func (r *reader) resolveInteriorEmptyRows() error {
	pending := r.pendingEmpty
	if pending.delimitedCount+pending.blankCount == 0 {
		return nil
	}
	r.pendingEmpty = emptyRows{}
	if skip := r.Params.SkipEmptyRows; skip == nil || !*skip {
		return newEmptyRowError(pending.firstLine)
	}
	r.Reading.EmptyRows += pending.delimitedCount + pending.blankCount
	return nil
}

// resolveTrailingEmptyRows skips the empty rows after the last data row, since spreadsheets pad their exports.
// They could still be missing samples, so they are reported unless skip_empty_rows declares them padding.
func (r *reader) resolveTrailingEmptyRows() error {
	switch skip := r.Params.SkipEmptyRows; {
	case skip == nil:
		r.Reading.EmptyRows += r.pendingEmpty.delimitedCount
		// Editors often leave one empty line at the end of a file.
		if r.pendingEmpty.blankCount > 1 {
			r.Reading.EmptyRows += r.pendingEmpty.blankCount
		}
	case !*skip && r.pendingEmpty.delimitedCount > 0:
		return newEmptyRowError(r.pendingEmpty.firstLine)
	}
	return nil
}

func newEmptyRowError(lineNumber int) error {
	return source.Invalidf("has a row without any value on line %d, which is how pandas and Polars write "+
		"a row of NaN; "+
		"remove or fill in the missing samples, or set skip_empty_rows=true if such rows are padding", lineNumber)
}
