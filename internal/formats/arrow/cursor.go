package arrow

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/genscore/genscore/internal/formats/columnar"
)

// cursorBatchLength keeps the buffers of thousands of columns small.
const cursorBatchLength = 256

// cursor iterates over values[position:end]. ReadShape replaces a list array by its flattened elements.
type cursor struct {
	leaf
	position, end int
	encoder       *columnar.Encoder
	getCell       func(i int) float64
	buffer        []float64
}

func (c *cursor) ReadShape() (shape []int, err error) {
	for listsPerRow := 1; ; {
		lists, isList := c.values.(array.ListLike)
		if !isList {
			return shape, nil
		}
		first, firstEnd := lists.ValueOffsets(c.position)
		length := firstEnd - first
		for i := range c.end - c.position {
			start, end := lists.ValueOffsets(c.position + i)
			if length <= 0 || c.isNull(c.position+i) || start != first+int64(i)*length || end != start+length {
				return nil, columnar.RaggedError{Row: i / listsPerRow}
			}
		}
		c.position, c.end = int(first), int(first+int64(c.end-c.position)*length)
		c.leaf = leaf{values: getStorage(lists.ListValues())}
		if shape, listsPerRow = append(shape, int(length)), listsPerRow*int(length); c.end > c.values.Len() {
			return nil, errors.New("a list extends past its values")
		}
	}
}

func (c *cursor) isNull(i int) bool {
	return c.values.IsNull(i) ||
		slices.ContainsFunc(c.parents, func(parent arrow.Array) bool { return parent.IsNull(i) })
}

func (c *cursor) Next() ([]float64, error) {
	if c.getCell == nil {
		c.getCell = newCellGetter(c.values, c.encoder)
		c.buffer = make([]float64, min(cursorBatchLength, c.end-c.position))
	}
	cells, mayHaveNulls := c.buffer[:min(len(c.buffer), c.end-c.position)], c.values.NullN() != 0 || c.parents != nil
	if floats, isFloat32 := c.values.(*array.Float32); isFloat32 && !mayHaveNulls {
		for i, value := range floats.Float32Values()[c.position:][:len(cells)] {
			cells[i] = float64(value)
		}
	} else {
		for i := range cells {
			if cells[i] = math.NaN(); !mayHaveNulls || !c.isNull(c.position+i) {
				cells[i] = c.getCell(c.position + i)
			}
		}
	}
	c.position += len(cells)
	return cells, nil
}
