package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/genscore/genscore/internal/formats/source"
)

// cellOverheadBytes is an upper bound on the memory of a split cell, without its text.
const cellOverheadBytes = 96

// lineReader reads a stream by lines, which end in LF, CR LF or CR, or by records. It replaces encoding/csv, which
// copies every record and accepts no lone CR.
type lineReader struct {
	*source.Stream
	separator byte
	// isLenient accepts text after a closing quotation mark, and a quoted cell that the input ends in.
	isLenient bool
	// lineCount lines have been consumed.
	lineCount int
	// followsCR reports that the last consumed line ended in a lone CR.
	followsCR bool

	cells [][]byte
	// unquoted has the cells of a record with quotation marks, and cellEnds the index after each.
	unquoted []byte
	cellEnds []int
	// reservedBytes is the record size up to which memory is accounted for.
	reservedBytes int
}

func newLineReader(stream *source.Stream, separator byte) *lineReader {
	return &lineReader{Stream: stream, separator: separator, reservedBytes: source.MaxUnreservedBytes}
}

// peekLine returns the line that begins offset bytes ahead, and its size with the line terminator. At the end of the
// input, or after a failure, the size is 0.
func peekLine(stream *source.Stream, offset int) (line []byte, size int) {
	for searched := offset; ; {
		buffered := stream.Buffered()
		// A bounded window keeps the search for LF short in a file whose lines end in CR.
		window := buffered[searched:min(len(buffered), searched+1024)]
		if end := bytes.IndexByte(window, '\n'); end >= 0 {
			window = window[:end+1]
		}
		end := bytes.IndexByte(window, '\r')
		if end < 0 && len(window) > 0 && window[len(window)-1] == '\n' {
			end = len(window) - 1
		}
		if end >= 0 {
			end += searched
			size = end + 1 - offset
			if buffered[end] == '\r' && string(stream.Peek(end + 2)[end:]) == "\r\n" {
				size++
			}
			return stream.Buffered()[offset:end], size
		}
		searched += len(window)
		if err := stream.Limits.CheckRowBytes(searched - offset); err != nil {
			_ = stream.Fail(err)
			return nil, 0
		}
		if searched == len(buffered) && !stream.Fill() {
			return stream.Buffered()[offset:], searched - offset
		}
	}
}

func (l *lineReader) peekLine() (line []byte, size int) { return peekLine(l.Stream, 0) }

func (l *lineReader) consumeLine(size int) {
	l.Position += size
	l.followsCR = size > 0 && l.Buffer[l.Position-1] == '\r'
	l.lineCount++
}

// readRecord consumes the record that begins with the result of peekLine. Its cells are trimmed, and valid until the
// stream is next read.
func (l *lineReader) readRecord(line []byte, size int) ([][]byte, error) {
	if err := l.reserveRecord(line, size); err != nil {
		return nil, err
	}
	if l.cells = l.cells[:0]; l.separator == ' ' || bytes.IndexByte(line, '"') >= 0 {
		return l.readQuotedRecord(line, size)
	}
	l.cells = splitLine(l.cells, line, l.separator)
	l.consumeLine(size)
	return l.cells, nil
}

// splitLine appends the trimmed cells of a line without quotation marks.
func splitLine(cells [][]byte, line []byte, separator byte) [][]byte {
	const lowBits = 0x7f7f7f7f7f7f7f7f
	start, i, separators := 0, 0, 0x0101010101010101*uint64(separator)
	for ; i+8 <= len(line); i += 8 {
		// SWAR: matches has the high bit of each byte that is a separator.
		word := binary.LittleEndian.Uint64(line[i:]) ^ separators
		for matches := ^(word&lowBits + lowBits | word | lowBits); matches != 0; matches &= matches - 1 {
			end := i + bits.TrailingZeros64(matches)/8
			cells, start = append(cells, line[start:end]), end+1
		}
	}
	for ; i < len(line); i++ {
		if line[i] == separator {
			cells, start = append(cells, line[start:i]), i+1
		}
	}
	cells = append(cells, line[start:])
	for j, cell := range cells {
		if !isTrimmed(cell) {
			cells[j] = bytes.TrimSpace(cell)
		}
	}
	return cells
}

// isTrimmed is false for a cell that may have outer whitespace.
func isTrimmed(cell []byte) bool {
	return len(cell) == 0 || int8(cell[0]) > ' ' && int8(cell[len(cell)-1]) > ' '
}

// reserveRecord accounts for a record that has grown to recordBytes with line.
func (l *lineReader) reserveRecord(line []byte, recordBytes int) error {
	if recordBytes <= l.reservedBytes {
		return nil
	}
	if err := l.Limits.CheckRowBytes(recordBytes); err != nil {
		return l.Fail(err)
	}
	l.reservedBytes = 2 * recordBytes
	cellCount := bytes.Count(line, []byte{l.separator}) + bytes.Count(line, []byte{'\t'})
	return l.Reserve(int64(8*recordBytes + cellOverheadBytes*cellCount))
}

// readQuotedRecord follows RFC 4180. A quotation mark inside an unquoted cell, as in 5'10", is literal.
func (l *lineReader) readQuotedRecord(line []byte, size int) ([][]byte, error) {
	firstLineNumber, recordBytes := l.lineCount+1, size
	l.unquoted, l.cellEnds = l.unquoted[:0], l.cellEnds[:0]
	for hasMore := true; hasMore; {
		for len(line) > 0 && (line[0] == ' ' || line[0] == '\t' && l.separator != '\t') {
			line = line[1:]
		}
		var isQuoted bool
		line, isQuoted = bytes.CutPrefix(line, []byte{'"'})
		for isOpen := isQuoted; isOpen && size > 0; {
			text, remainder, hasQuote := bytes.Cut(line, []byte{'"'})
			if l.unquoted = append(l.unquoted, text...); !hasQuote {
				l.consumeLine(size)
				line, size = l.peekLine()
				l.unquoted, recordBytes = append(l.unquoted, '\n'), recordBytes+size
				if err := l.reserveRecord(line, recordBytes); err != nil {
					return nil, err
				}
			} else if line, isOpen = bytes.CutPrefix(remainder, []byte{'"'}); isOpen {
				l.unquoted = append(l.unquoted, '"')
			}
		}
		var text []byte
		text, line, hasMore = l.cutCell(line)
		if isQuoted && !l.isLenient && (size == 0 || !isBlank(text, ' ')) {
			return nil, source.Unreadablef("has a stray or unclosed quotation mark in the row on line %d; correct it",
				firstLineNumber)
		}
		l.unquoted = append(l.unquoted, text...)
		l.cellEnds, l.unquoted = append(l.cellEnds, len(l.unquoted)), append(l.unquoted, ' ')
	}
	l.consumeLine(size)
	start := 0
	for _, end := range l.cellEnds {
		l.cells, start = append(l.cells, bytes.TrimSpace(l.unquoted[start:end])), end+1
	}
	return l.cells, nil
}

// cutCell slices line around the next separator. The separator ' ' matches tabs too, but not trailing whitespace.
func (l *lineReader) cutCell(line []byte) (cell, remainder []byte, found bool) {
	for i, c := range line {
		if c == l.separator || c == '\t' && l.separator == ' ' {
			return line[:i], line[i+1:], l.separator != ' ' || !isBlank(line[i:], ' ')
		}
	}
	return line, nil, false
}

// copyCells converts the cells to strings, without the empty ones at the end.
func copyCells(cells [][]byte) []string {
	for len(cells) > 0 && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	copies := make([]string, len(cells))
	for j, cell := range cells {
		copies[j] = string(cell)
	}
	return copies
}

// isBlank reports whether line has only whitespace, separators and the end-of-file character of DOS.
func isBlank(line []byte, separator byte) bool {
	for _, c := range line {
		if c != separator && c != ' ' && c != '\t' && c != 0x1a {
			return false
		}
	}
	return true
}

// isComment matches "# …", as savetxt writes it, but not a cell such as #N/A.
func isComment(line []byte) bool {
	return len(line) > 0 && line[0] == '#' && (len(line) == 1 || line[1] == ' ')
}
