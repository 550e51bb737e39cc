package csv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/formats/source"
)

const (
	// maxListedRowCount bounds the ragged rows that an error lists after the first.
	maxListedRowCount = 10
	// maxRaggedSearchBytes bounds the text that is searched for them, so that a large file is refused quickly.
	maxRaggedSearchBytes = 64 << 20
)

// trimRecord removes the empty cells beyond the table's width.
func (r *reader) trimRecord(cells [][]byte) [][]byte {
	for len(cells) > r.width && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// isRagged accepts a trimmed record that lacks only unselected cells. With whitespace as the separator, an omitted
// cell shifts those after it.
func (r *reader) isRagged(cells [][]byte) bool {
	return len(cells) > r.width ||
		len(cells) < r.width && (r.separator == ' ' || len(cells) <= r.indexWidth+slices.Max(r.selected))
}

// newRaggedRowsError describes the record that was just consumed, and reads on to list the other ragged ones.
func (r *reader) newRaggedRowsError(lineNumber, cellCount int) error {
	return source.Invalidf("row %d (counted from 0), on line %d, has %d cells but the table has %d columns%s; "+
		"give all rows the same length%s", r.builder.RowCount, lineNumber, cellCount, r.width,
		r.describeOtherRaggedRows(), r.formatLayoutHint())
}

func (r *reader) describeOtherRaggedRows() string {
	var listed []string
	count, qualifier := 0, "at least "
	for endOffset := r.lines.Offset() + maxRaggedSearchBytes; r.lines.Offset() < endOffset; {
		lineNumber := r.lines.lineCount + 1
		line, size := r.lines.peekLine()
		if size == 0 {
			qualifier = ""
			break
		}
		if hasNoValue(line, r.separator) || isComment(line) && !r.isTextRow(line) {
			r.lines.consumeLine(size)
			continue
		}
		cells, err := r.lines.readRecord(line, size)
		if err != nil {
			break
		}
		if cells = r.trimRecord(cells); r.isRagged(cells) {
			if count++; count <= maxListedRowCount {
				listed = append(listed, fmt.Sprintf("line %d has %d", lineNumber, len(cells)))
			} else if count == maxListedRowCount+1 {
				listed = append(listed, "…")
			}
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(", and %s%d rows in all are ragged (%s)", qualifier, count+1, strings.Join(listed, ", "))
}
