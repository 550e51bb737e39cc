package engine

import (
	"context"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/formats"
)

const (
	maxInspectedRowCount    = 4
	maxInspectedColumnCount = 20
	// maxTypedColumnCount bounds Inspection.Columns.
	maxTypedColumnCount = 10_000
)

// Inspection shows how an input was read, without scoring it.
type Inspection struct {
	Rows int              `json:"rows"`
	Dims int              `json:"dims"`
	Read *formats.Reading `json:"read,omitzero"`
	// Columns is empty unless the columns have names.
	Columns []InspectedColumn `json:"columns,omitempty"`
	// FirstRows is the top left corner of the input, as text.
	FirstRows [][]string `json:"first_rows"`
}

// InspectedColumn has the type that a score would infer if the input were real.
type InspectedColumn struct {
	Name string             `json:"name"`
	Type dataset.ColumnType `json:"type"`
}

// Inspect converts the named input as Prepare does, so it fails where the conversion of a score would.
func Inspect(ctx context.Context, name string, input Input, options Options, r Resources) (*Inspection, error) {
	var conversion tableOptions
	if err := estimators.ReadOptions(&conversion, options); err != nil {
		return nil, err
	}
	matrices, err := convertInputs(ctx, map[string]Input{name: input}, conversion, r)
	if err != nil {
		return nil, err
	}
	matrix := matrices[name]
	inspection := &Inspection{Rows: input.Data.Rows(), Dims: input.Data.Dims(), Read: input.Read}
	formatCell := func(row, column int) string { return matrix.FormatLabel(matrix.At(row, column)) }
	if table := matrix.Source; table != nil {
		formatCell = func(row, j int) string { return table.Columns[j].FormatValue(table.Columns[j].Values[row]) }
		for _, column := range table.Columns {
			inspection.Columns = append(inspection.Columns, InspectedColumn{Name: column.Name, Type: column.Type})
		}
	} else {
		for _, columnName := range matrix.Columns {
			inspection.Columns = append(inspection.Columns, InspectedColumn{Name: columnName, Type: dataset.Numeric})
		}
	}
	inspection.Columns = inspection.Columns[:min(len(inspection.Columns), maxTypedColumnCount)]
	inspection.FirstRows = make([][]string, min(inspection.Rows, maxInspectedRowCount))
	for row := range inspection.FirstRows {
		for column := range min(inspection.Dims, maxInspectedColumnCount) {
			inspection.FirstRows[row] = append(inspection.FirstRows[row], formatCell(row, column))
		}
	}
	return inspection, nil
}
