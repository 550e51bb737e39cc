package json

import (
	"bytes"
	"strings"

	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
)

// recordSchema describes rows that are JSON objects.
type recordSchema struct {
	fieldsByName map[string]*recordField
	// predicted are the fields in the order of the previous record, and selected those that make up a row.
	predicted, selected []*recordField
	scratch             []float64
}

type recordField struct {
	rows.Field
	isSelected bool
	// firstColumn is the index in a row of the field's first value.
	firstColumn int
	// token is the name as it was last written, with its quotes.
	token string
	// lastRow is 1 + the last row that had the field. Its values were at [start, end) of that row, as parsed.
	lastRow, start, end int
}

func (s *recordSchema) listFields() []rows.Field {
	fields := make([]rows.Field, len(s.selected))
	for i, field := range s.selected {
		fields[i] = field.Field
	}
	return fields
}

// describeRecord returns the fields of the record in text. The Shape of an array is its flattened length.
func (r *rowReader) describeRecord(text []byte) (fields []rows.Field, names []string, err error) {
	record := scanner{Stream: r.NewMemoryStream(text, 1)}
	if record.peekByte(); len(text) > source.MaxUnreservedBytes {
		if err := r.Reserve(int64(bytes.Count(text, []byte(`":`))) * source.ColumnOverheadBytes); err != nil {
			return nil, nil, err
		}
	}
	err = record.forEachMember(r.depth, func(name string) error {
		field, start, valueCount := rows.Field{Name: name}, record.Position, 0
		err := record.copyValue(r.depth+1, func(fragment []byte) error {
			if len(fragment) > 0 && !strings.ContainsRune("[],", rune(fragment[0])) {
				valueCount++
			}
			return nil
		})
		value := text[start:record.Position]
		if bytes.HasPrefix(value, []byte("[")) && !bytes.ContainsAny(value, `"{`) {
			field.Shape = []int{valueCount}
		} else {
			field.IsFloat = len(value) > 0 && value[0] != '"' && value[0] <= '9' && bytes.ContainsAny(value, ".eE")
		}
		fields, names = append(fields, field), append(names, name)
		return err
	})
	return fields, names, err
}

// readFirstRecord parses the record twice, since the selection of columns needs all its names.
func (r *rowReader) readFirstRecord() error {
	stream, lineNumber := r.Stream, r.LineNumber()
	text, err := r.bufferValue(r.depth)
	if err != nil {
		return err
	}
	fields, names, err := r.describeRecord(text)
	if err != nil {
		return err
	}
	selected, err := r.SelectFeatures(names, nil)
	if err != nil {
		return err
	}
	selected = rows.DropMetadata(r.Session, fields, selected)
	r.acceptsTable = !rows.IsPlainArray(source.Gather(fields, selected))
	r.schema = &recordSchema{fieldsByName: map[string]*recordField{}}
	for _, name := range names {
		r.schema.fieldsByName[name] = &recordField{Name: name}
	}
	r.schema.predicted = make([]*recordField, len(names))
	column := 0
	for _, j := range selected {
		field := r.schema.fieldsByName[names[j]]
		field.isSelected, field.firstColumn = true, column
		r.schema.selected, column = append(r.schema.selected, field), column+fields[j].Width()
	}
	r.Stream = r.NewMemoryStream(text, lineNumber)
	err = r.readRecord()
	r.Stream = stream
	return err
}

func (r *rowReader) readRecord() error {
	if r.schema == nil {
		return r.readFirstRecord()
	}
	if r.peekByte() != '{' {
		if err := r.skipValue(r.depth); err != nil {
			return err
		}
		return r.newRaggedError("no object where the first has one")
	}
	position := 0
	err := r.forEachElement('}', r.depth, func() (err error) {
		if r.field, err = r.readFieldName(position); err != nil {
			return err
		}
		position++
		if r.field == nil || !r.field.isSelected {
			return r.skipValue(r.depth + 1)
		}
		if r.field.lastRow > r.builder.RowCount {
			return r.newRaggedError("the member " + source.QuoteExcerpt(r.field.Name) + " twice")
		}
		r.field.lastRow, r.field.start = r.builder.RowCount+1, len(r.builder.CurrentRow())
		err = r.readValue(&r.field.Shape, 0)
		r.field.end = len(r.builder.CurrentRow())
		return err
	})
	if err != nil {
		return err
	}
	if err := r.reorderRow(); err != nil {
		return err
	}
	return r.builder.EndRow()
}

// readFieldName consumes a name and its colon. It returns nil for a new field that is not read.
func (r *rowReader) readFieldName(position int) (*recordField, error) {
	predicted := r.schema.predicted
	r.peekByte()
	if position < len(predicted) && predicted[position] != nil && r.SkipPrefix(predicted[position].token) {
		if !r.acceptByte(':') {
			return nil, r.newSyntaxError("':'")
		}
		return predicted[position], nil
	}
	peeked, err := r.peekToken()
	if err != nil {
		return nil, err
	}
	token := string(peeked)
	name, err := r.readName()
	if err != nil {
		return nil, err
	}
	field := r.schema.fieldsByName[name]
	if field == nil && r.SelectsByDefault() {
		if field, err = r.addField(name); err != nil {
			return nil, err
		}
	}
	if field != nil && position < len(predicted) {
		field.token, predicted[position] = token, field
	}
	return field, nil
}

// addField handles a member that the earlier records lack. Spark and MongoDB omit the members that are null.
func (r *rowReader) addField(name string) (*recordField, error) {
	field := &recordField{Name: name, isSelected: r.acceptsTable, firstColumn: r.builder.Dims}
	r.schema.fieldsByName[name] = field
	switch {
	case field.isSelected:
		r.schema.selected = append(r.schema.selected, field)
		return field, r.builder.AddColumn()
	case r.schema.selected[0].Shape == nil || r.peekByte() == '[':
		return nil, r.newRaggedError("the member " + source.QuoteExcerpt(name) + ", which the first lacks")
	}
	r.Reading.DroppedColumns = append(r.Reading.DroppedColumns, name)
	return field, r.Reserve(source.ColumnOverheadBytes + int64(len(name)))
}

// reorderRow puts the values of the current row in the order of the columns, with absent members as missing cells.
func (r *rowReader) reorderRow() error {
	isOrdered, end := true, 0
	for _, field := range r.schema.selected {
		if field.lastRow <= r.builder.RowCount {
			if !r.acceptsTable || field.Shape != nil {
				return r.newRaggedError("no member " + source.QuoteExcerpt(field.Name))
			}
			field.start = len(r.builder.CurrentRow())
			field.end = field.start + 1
			if err := r.builder.Add(r.builder.EncodeMissing()); err != nil {
				return err
			}
		}
		isOrdered, end = isOrdered && field.start == end, field.end
	}
	if !isOrdered {
		row := r.builder.CurrentRow()
		r.schema.scratch = append(r.schema.scratch[:0], row...)
		for _, field := range r.schema.selected {
			row = row[copy(row, r.schema.scratch[field.start:field.end]):]
		}
	}
	return nil
}
