package json

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/number"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
)

// rowReader reads JSON values as the rows of one dataset.
type rowReader struct {
	scanner
	builder *rows.Builder
	// depth is the nesting depth of a row.
	depth int
	// shape is the lengths of the nested arrays in the first row, unless rows are records.
	shape []int
	// schema is nil unless rows are records.
	schema *recordSchema
	// field is the member of a record that is being read, or nil.
	field *recordField
	// acceptsTable is false for a plain array, in which text and null are errors.
	acceptsTable bool
}

// While the first array on an axis is open, its length is one of these: before and after its first element.
const (
	unknownLength = -1
	growingLength = -2
)

func (s scanner) newRowReader(depth int) *rowReader {
	return &rowReader{scanner: s, builder: rows.NewBuilder(s.Session), depth: depth}
}

// readArray reads the array that opens with the next byte. Each element is a row.
func (s scanner) readArray(depth int) (dataset.Dataset, error) {
	r := s.newRowReader(depth + 1)
	if err := s.forEachElement(']', depth, r.readArrayRows); err != nil {
		return nil, err
	}
	return r.finish()
}

// readNumber reads a number as a matrix of one value.
func (s scanner) readNumber() (dataset.Dataset, error) {
	r := s.newRowReader(0)
	if err := r.readRow(); err != nil {
		return nil, err
	}
	return r.finish()
}

// readArrayRows is readRow, but in a flat array it first reads as many rows as the fast path can.
func (r *rowReader) readArrayRows() error {
	if r.builder.RowCount == 0 || len(r.shape) > 0 || r.schema != nil {
		return r.readRow()
	}
	count, isClosed := r.scanNumbers()
	if count > 0 {
		r.builder.RowCount += count - 1
		if err := r.builder.EndRow(); err != nil {
			return err
		}
	}
	if isClosed {
		r.Position-- // The caller reads the bracket.
		return nil
	}
	return r.readRow()
}

func (r *rowReader) finish() (dataset.Dataset, error) {
	if r.schema != nil {
		return r.builder.FinishFields(r.schema.listFields())
	}
	return r.builder.Finish(r.shape, nil)
}

func (r *rowReader) readRow() error {
	if r.schema != nil || r.builder.RowCount == 0 && r.peekByte() == '{' {
		return r.readRecord()
	}
	if err := r.readValue(&r.shape, 0); err != nil {
		return err
	}
	return r.builder.EndRow()
}

// readValue reads a scalar or nested arrays of scalars. In the first row it infers shape.
func (r *rowReader) readValue(shape *[]int, axis int) error {
	isArray := r.peekByte() == '['
	if axis == len(*shape) {
		if !isArray {
			return r.readCell()
		}
		if r.builder.RowCount > 0 || axis > 0 && (*shape)[axis-1] != unknownLength {
			return r.newCellError("is an array, but the first value is not; give all rows the same shape")
		}
		*shape = append(*shape, unknownLength)
	}
	if !isArray {
		if err := r.readCell(); err != nil {
			return err
		}
		return r.newRaggedError("a number where the first has an array")
	}
	if err := r.Limits.CheckNesting(r.depth + axis); err != nil {
		return err
	}
	r.Position++
	length, err := r.readElements(shape, axis)
	if err != nil {
		return err
	}
	if expected := (*shape)[axis]; expected >= 0 && length != expected {
		return r.newRaggedError(fmt.Sprintf("an array of %d values where the first has %d", length, expected))
	}
	if length == 0 && r.field != nil {
		return r.newCellError("is an empty array; send at least one value")
	} else if length == 0 {
		return source.Invalidf("is empty in row %d; send at least one value in each row", r.builder.RowCount)
	}
	(*shape)[axis] = length
	return nil
}

// readElements reads up to and including the closing bracket.
func (r *rowReader) readElements(shape *[]int, axis int) (length int, err error) {
	for hasMore := !r.acceptByte(']'); hasMore; length++ {
		if axis+1 == len(*shape) && (*shape)[axis] != unknownLength {
			count, isClosed := r.scanNumbers()
			if length += count; isClosed {
				break
			}
		}
		if err := r.readValue(shape, axis+1); err != nil {
			return 0, err
		}
		if (*shape)[axis] == unknownLength {
			(*shape)[axis] = growingLength
		}
		if hasMore, err = r.readSeparator(']'); err != nil {
			return 0, err
		}
	}
	return length, nil
}

// scanNumbers is the fast path for an innermost array. It stops after the closing bracket, or before an element that
// needs the general path, more input or more capacity.
func (r *rowReader) scanNumbers() (count int, isClosed bool) {
	text, i, values := r.Buffer, r.Position, r.builder.Values
	for len(values) < cap(values) && !isClosed {
		for i < len(text) && text[i] <= ' ' && isSpace(text[i]) {
			i++
		}
		value, end := number.Scan(text, i, '.')
		if end == 0 {
			break
		}
		if isClosed = text[end] == ']'; !isClosed && text[end] != ',' {
			break
		}
		values, i = append(values, value), end+1
	}
	count = len(values) - len(r.builder.Values)
	r.Position, r.builder.Values = i, values
	return count, isClosed
}

// readCell reads the scalar at the current position.
func (r *rowReader) readCell() error {
	if value, end := number.Scan(r.Buffer, r.Position, '.'); end > 0 && isDelimiter(r.Buffer[end]) {
		r.Position = end
		return r.builder.Add(value)
	}
	if r.peekByte() == '{' {
		return r.newCellError("is an object; flatten it")
	}
	token, err := r.readScalar()
	if err != nil {
		return err
	}
	cell, err := r.encodeToken(token)
	if err != nil {
		return err
	}
	return r.builder.Add(cell)
}

func (r *rowReader) encodeToken(token []byte) (float64, error) {
	if token[0] == '"' && isPythonLiteral(token[1:len(token)-1]) {
		token = token[1 : len(token)-1]
	}
	// A string in the first row makes even unnamed columns a table.
	r.acceptsTable = r.acceptsTable || token[0] == '"' && r.builder.RowCount == 0
	column, isTableCell := len(r.builder.CurrentRow()), r.acceptsTable && len(r.shape) < 2
	if r.field != nil {
		column, isTableCell = r.field.firstColumn, r.acceptsTable && r.field.Shape == nil
	}
	switch text := string(token); {
	case (text == "true" || text == "false") && isTableCell && r.field != nil:
		return r.builder.EncodeBoolean(column, text == "true")
	case text == "true":
		return 1, nil
	case text == "false":
		return 0, nil
	case (text == "null" || text == "NaN") && isTableCell:
		return r.builder.EncodeMissing(), nil
	case text == "null":
		return 0, r.newCellError("is null; remove that row or fill in the value")
	case token[0] == '"' && isTableCell:
		return r.encodeString(column, token)
	case token[0] == '"':
		excerpt := source.QuoteExcerpt(token[1 : len(token)-1])
		return 0, r.newCellError("is the text " + excerpt + "; send numbers, without quotes")
	}
	value, reason, _ := number.Parse(token)
	if reason == number.InexactInteger && isTableCell {
		return r.builder.EncodeText(column, token)
	} else if reason != "" {
		return 0, r.newCellError(reason)
	}
	return value, nil
}

func (r *rowReader) encodeString(column int, token []byte) (cell float64, err error) {
	text := token[1 : len(token)-1]
	if bytes.IndexByte(text, '\\') >= 0 {
		if text, err = jsontext.AppendUnquote(nil, token); err != nil {
			return 0, source.NewEncodingError(token)
		}
	}
	return r.builder.EncodeText(column, text)
}

// formatLine is empty for a request body, which is rarely written by hand.
func (r *rowReader) formatLine() string {
	if r.Reading.Format == "" {
		return ""
	}
	return fmt.Sprintf(", on line %d,", r.LineNumber())
}

func (r *rowReader) newCellError(reason string) error {
	row, column := r.builder.RowCount, len(r.builder.CurrentRow())
	if r.field == nil {
		return dataset.NewCellError(dataset.FormatCell(row, column)+r.formatLine(), reason)
	}
	return dataset.NewCellError(dataset.FormatNamedCell(row, column, r.field.Name)+r.formatLine(),
		reason+", or "+dataset.FormatExcludeHint(column, r.field.Name))
}

func (r *rowReader) newRaggedError(description string) error {
	return source.Invalidf("row %d (counted from 0)%s has %s; give all rows the same shape",
		r.builder.RowCount, r.formatLine(), description)
}
