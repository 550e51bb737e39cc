package parquet

import (
	"cmp"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/genscore/genscore/internal/formats/columnar"
	"github.com/genscore/genscore/internal/formats/source"
)

// These bound the memory of a cursor and its library reader, without the pages.
const (
	cursorOverheadBytes = 8 << 10
	batchValueBytes     = 48
)

// cursor iterates over one column chunk.
type cursor struct {
	session *source.Session
	reader  file.ColumnChunkReader
	decode  decodeFunc
	cells   []float64
	// definitionLevels and repetitionLevels are those of the current batch.
	definitionLevels, repetitionLevels []int16

	// rowLevels are the repetition levels of the first row, which every row must have.
	rowLevels []int16
	// lookahead has the cells that ReadShape read.
	lookahead []float64
	// checkedCount levels have been compared with rowLevels.
	checkedCount int
}

func newCursor(session *source.Session, reader file.ColumnChunkReader, batchLength int, decode decodeFunc) *cursor {
	return &cursor{
		session: session, reader: reader, decode: decode, cells: make([]float64, batchLength),
		definitionLevels: make([]int16, batchLength), repetitionLevels: make([]int16, batchLength),
	}
}

// readBatch returns one cell for each level, with NaN for a null.
func (c *cursor) readBatch() (cells []float64, err error) {
	if !c.reader.HasNext() {
		return nil, c.reader.Err()
	}
	levelCount, valueCount, err := c.decode(c.cells, c.definitionLevels, c.repetitionLevels)
	if err != nil || levelCount == 0 {
		return nil, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	cells = c.cells[:levelCount]
	maxLevel := c.reader.Descriptor().MaxDefinitionLevel()
	for i := levelCount - 1; i >= valueCount; i-- {
		if c.definitionLevels[i] == maxLevel {
			valueCount--
			cells[i] = cells[valueCount]
		} else {
			cells[i] = math.NaN()
		}
	}
	return cells, nil
}

// ReadShape reads until the second row begins, which may be several pages on.
func (c *cursor) ReadShape() ([]int, error) {
	var levels []int16
	rowLength := 0
	for rowLength == 0 {
		cells, err := c.readBatch()
		if err != nil {
			return nil, err
		}
		searched := max(1, len(levels))
		c.lookahead, levels = append(c.lookahead, cells...), append(levels, c.repetitionLevels[:len(cells)]...)
		if len(levels) == 0 {
			return nil, io.ErrUnexpectedEOF
		} else if next := slices.Index(levels[searched:], 0); next >= 0 {
			rowLength = searched + next
		} else if len(cells) == 0 {
			rowLength = len(levels)
		} else if err := cmp.Or(c.session.Limits.CheckDims(len(levels)),
			c.session.Reserve(20*int64(len(cells)))); err != nil {
			return nil, err
		}
	}
	c.rowLevels = levels[:rowLength]
	return computeShape(c.rowLevels, c.reader.Descriptor().MaxRepetitionLevel()), c.checkLevels(levels)
}

// computeShape returns the lengths of a row's nested lists, or its total length if they are uneven.
func computeShape(levels []int16, depth int16) (shape []int) {
	listCount := 1
	for axis := range depth {
		elementCount := 0
		for _, level := range levels {
			if level <= axis+1 {
				elementCount++
			}
		}
		if elementCount == 0 || elementCount%listCount != 0 {
			return []int{len(levels)}
		}
		shape, listCount = append(shape, elementCount/listCount), elementCount
	}
	if listCount != len(levels) {
		return []int{len(levels)}
	}
	return shape
}

func (c *cursor) checkLevels(levels []int16) error {
	for len(levels) > 0 {
		row, offset := c.checkedCount/len(c.rowLevels), c.checkedCount%len(c.rowLevels)
		count := min(len(c.rowLevels)-offset, len(levels))
		if !slices.Equal(levels[:count], c.rowLevels[offset:offset+count]) {
			if offset == 0 && levels[0] != 0 {
				row-- // The previous row continues.
			}
			return columnar.RaggedError{Row: row}
		}
		levels, c.checkedCount = levels[count:], c.checkedCount+count
	}
	return nil
}

func (c *cursor) Next() (cells []float64, err error) {
	if cells, c.lookahead = c.lookahead, nil; cells != nil {
		return cells, nil
	}
	switch cells, err = c.readBatch(); {
	case err != nil || c.rowLevels == nil:
		return cells, err
	case len(cells) == 0 && c.checkedCount%len(c.rowLevels) != 0:
		return nil, columnar.RaggedError{Row: c.checkedCount / len(c.rowLevels)}
	}
	return cells, c.checkLevels(c.repetitionLevels[:len(cells)])
}
