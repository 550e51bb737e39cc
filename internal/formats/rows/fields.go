package rows

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

// Field is a named column of a file. Its cells are scalars, or numeric arrays of one Shape.
type Field struct {
	Name  string
	Shape []int
	// IsFloat reports that the field holds floating-point numbers, which are never taken for labels.
	IsFloat bool
}

// Width is the number of values in a cell.
func (f Field) Width() int {
	width := 1
	for _, length := range f.Shape {
		width *= length
	}
	return width
}

// DropMetadata removes from selected, which indexes fields, the labels, keys and captions beside an embedding. That is
// a list with more values than there are scalar fields.
func DropMetadata(session *source.Session, fields []Field, selected []int) []int {
	var scalarCount, maxWidth int
	for _, j := range selected {
		if maxWidth = max(maxWidth, fields[j].Width()); len(fields[j].Shape) == 0 {
			scalarCount++
		}
	}
	if maxWidth <= scalarCount || !session.SelectsByDefault() {
		return selected
	}
	return slices.DeleteFunc(selected, func(j int) bool {
		isMetadata := len(fields[j].Shape) == 0 && !fields[j].IsFloat
		if isMetadata {
			session.Reading.DroppedColumns = append(session.Reading.DroppedColumns, fields[j].Name)
		}
		return isMetadata
	})
}

// IsPlainArray reports whether the fields are a single list, or have no other names than their positions.
func IsPlainArray(fields []Field) bool {
	for j, field := range fields {
		if field.Name != strconv.Itoa(j) {
			return len(fields) == 1 && len(field.Shape) > 0
		}
	}
	return true
}

// FinishFields is Finish for rows that consist of fields. A single list is the row itself, and has no column names.
func (b *Builder) FinishFields(fields []Field) (dataset.Dataset, error) {
	if len(fields) == 1 && len(fields[0].Shape) > 0 {
		return b.Finish(fields[0].Shape, nil)
	}
	if err := b.session.Reserve(int64(max(0, b.Dims-len(fields))) * source.ColumnOverheadBytes / 2); err != nil {
		return nil, err
	}
	var names []string
	for _, field := range fields {
		if len(field.Shape) == 0 {
			names = append(names, field.Name)
			continue
		}
		for i := range field.Width() {
			names = append(names, fmt.Sprintf("%.80s[%d]", field.Name, i))
		}
	}
	return b.Finish([]int{len(names)}, names)
}
