package csv

import (
	"bytes"
	"math"
	"runtime"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/formats/rows"
)

// Rows are parsed concurrently in chunks. A worker modifies no shared state: it leaves new texts to the calling
// goroutine, and stops at any line that is not a plain row, from where readLine continues. A chunk counts only if the
// previous one ended exactly at its start, so the result never depends on the split.

const (
	// chunkBytes is the minimum size of a chunk other than the last.
	chunkBytes      = 32 << 10
	chunksPerWorker = 8
	// serialPrefixBytes are read by readLine, which collects the frequent texts.
	serialPrefixBytes = 16 << 10
	// chunkExpansion is the memory of a chunk's cells as a multiple of its size, at one digit for each.
	chunkExpansion = 4
)

// chunk is a range of lines, and the rows that a worker parsed from its start.
type chunk struct {
	// offset is that of text in the stream.
	offset int64
	text   []byte

	parsedBytes, lineCount int
	// cells is row-major. newTexts has the text of each of newCells, one after another.
	cells    []float64
	newCells []newCell
	newTexts []byte
}

// newCell is a cell that a worker could not encode.
type newCell struct {
	index, length int32
}

// canReadChunks reports whether the remaining rows have one value in each cell.
func (r *reader) canReadChunks() bool {
	return r.builder.RowCount > 0 && r.builder.Dims == len(r.fields) &&
		!slices.ContainsFunc(r.fields, func(field rows.Field) bool { return field.Shape != nil })
}

// readChunks reads one batch of chunks. It returns the offset up to which readLine must continue.
func (r *reader) readChunks() (endOffset int64, err error) {
	// The batch grows with the input, so that the memory for a small file stays small.
	batchBytes := int(min(8*r.lines.Offset(), int64(runtime.GOMAXPROCS(0)*chunksPerWorker*chunkBytes)))
	text := r.lines.Peek(batchBytes)
	endOffset = r.lines.Offset() + int64(len(text))
	chunks := r.splitChunks(text)
	if len(chunks) < 2 {
		return endOffset, nil
	}
	if err := r.Reserve(chunkExpansion * int64(max(0, len(text)-r.maxBatchBytes))); err != nil {
		return 0, err
	}
	r.maxBatchBytes = max(r.maxBatchBytes, len(text))
	if err := parallel.For(r.Context, len(chunks), func(i int) error {
		r.parseChunk(&chunks[i])
		return nil
	}); err != nil {
		return 0, r.Fail(err)
	}
	for i := range chunks {
		c := &chunks[i]
		// This may refill the buffer, so the text of the chunks is invalid afterwards.
		if err := r.readLines(c.offset); err != nil {
			return 0, err
		}
		if r.lines.Offset() == c.offset && c.lineCount > 0 {
			if err := r.commitChunk(c); err != nil {
				return 0, err
			}
		}
	}
	last := chunks[len(chunks)-1]
	return last.offset + int64(len(last.text)), nil
}

// splitChunks cuts text after line feeds, and leaves out an incomplete last line. It reuses the previous chunks.
func (r *reader) splitChunks(text []byte) []chunk {
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	chunks := r.chunks[:0]
	for offset := r.lines.Offset(); len(text) > 0; {
		size := findChunkEnd(text)
		chunks = slices.Grow(chunks, 1)[:len(chunks)+1]
		c := &chunks[len(chunks)-1]
		*c = chunk{
			offset: offset, text: text[:size], cells: c.cells[:0], newCells: c.newCells[:0], newTexts: c.newTexts[:0],
		}
		text, offset = text[size:], offset+int64(size)
	}
	r.chunks = chunks
	return chunks
}

// findChunkEnd prefers a line feed after an even number of quotation marks, which is probably outside a quoted cell.
// text must end in a line feed.
func findChunkEnd(text []byte) (end int) {
	quoteCount := 0
	for end < len(text) && (end < chunkBytes || quoteCount%2 != 0 && end < chunkBytes*5/4) {
		start := end
		end = min(max(end, chunkBytes), len(text)-1)
		end += bytes.IndexByte(text[end:], '\n') + 1
		quoteCount += bytes.Count(text[start:end], []byte{'"'})
	}
	return end
}

func (r *reader) parseChunk(c *chunk) {
	// The copy of the session takes any failure, which readLine then meets again.
	session := *r.Session
	lines := newLineReader(session.NewMemoryStream(c.text, 1), r.separator)
	lines.reservedBytes = math.MaxInt
	// The bound on the cell count holds for text with many empty lines too.
	c.cells = slices.Grow(c.cells, min(bytes.Count(c.text, []byte{'\n'})*len(r.fields), len(c.text)))
	for {
		line, size := lines.peekLine()
		if size == 0 || bytes.Equal(line, r.headerLine) {
			return
		}
		cellCount, newCellCount := len(c.cells), len(c.newCells)
		if !r.parseChunkRow(c, lines, line, size) {
			c.cells, c.newCells = c.cells[:cellCount], c.newCells[:newCellCount]
			return
		}
		c.parsedBytes, c.lineCount = lines.Position, lines.lineCount
	}
}

// parseChunkRow is readLine for a worker. It reports whether the record is a plain row.
func (r *reader) parseChunkRow(c *chunk, lines *lineReader, line []byte, size int) bool {
	if r.usesFastPath {
		// The capacity of the chunk provides the lookahead.
		if cells, ok := r.scanNumericRow(c.cells, line[:cap(line)], len(line)); ok {
			lines.consumeLine(size)
			c.cells = cells
			return true
		}
	}
	if hasNoValue(line, r.separator) || isComment(line) {
		return false
	}
	cells, err := lines.readRecord(line, size)
	if cells = r.trimRecord(cells); err != nil || len(cells) != r.width {
		return false
	}
	for column, j := range r.selected {
		cell := cells[r.indexWidth+j]
		value, found := r.scanNumber(cell)
		switch {
		case found:
		case !r.acceptsTable:
			return false
		case len(cell) == 0 && r.builder.IsTable():
			value = math.NaN()
		default:
			if value, found = r.builder.LookUpText(column, cell); found {
				break
			} else if isLongList(cell) {
				return false
			}
			c.newCells = append(c.newCells, newCell{index: int32(len(c.cells)), length: int32(len(cell))})
			c.newTexts = append(c.newTexts, cell...)
		}
		c.cells = append(c.cells, value)
	}
	return true
}

func (r *reader) commitChunk(c *chunk) (err error) {
	if err := r.resolveInteriorEmptyRows(); err != nil {
		return err
	}
	texts := c.newTexts
	for _, cell := range c.newCells {
		column, text := int(cell.index)%len(r.fields), texts[:cell.length]
		value, found := r.builder.LookUpText(column, text)
		if !found {
			if value, err = r.encodeTableCell(text, column); err != nil {
				return err
			}
		}
		c.cells[cell.index], texts = value, texts[cell.length:]
	}
	r.lines.consumeLine(c.parsedBytes)
	r.lines.lineCount += c.lineCount - 1
	c.cells, err = r.builder.TakeRows(c.cells)
	return err
}
