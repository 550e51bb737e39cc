package dataset

import (
	"math"
	"strconv"
	"sync"
	"time"
)

// Dataset is a *Matrix or a *Table.
type Dataset interface {
	// ID identifies the content.
	ID() string
	Rows() int
	// Dims is the number of values or cells in a row.
	Dims() int
	// Footprint is the memory that the dataset keeps allocated, in bytes.
	Footprint() int64
}

// ColumnType determines how a column's cells are compared.
type ColumnType string

// The column types, as the API spells them.
const (
	Numeric     ColumnType = "numeric"
	Datetime    ColumnType = "datetime"
	Categorical ColumnType = "categorical"
	// Identifier is a key or free text, and takes no part in any distance.
	Identifier ColumnType = "id"
)

// Column is a named column of a Table.
type Column struct {
	Name string     `json:"name"`
	Type ColumnType `json:"type"`
	// Levels are the distinct strings of a text column, and nil for a column of numbers or timestamps.
	Levels []string `json:"levels,omitzero"`
	// Values has one element for each row: a finite number, seconds since the Unix epoch, or an index into Levels.
	// NaN is a missing cell.
	Values []float64 `json:"-"`
}

// IsContinuous reports whether differences between the column's values are meaningful.
func (c Column) IsContinuous() bool { return c.Type == Numeric || c.Type == Datetime }

// FormatValue returns the text of one of the column's values. A missing value is the empty string.
func (c Column) FormatValue(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case c.Levels != nil:
		return c.Levels[int(value)]
	case c.Type != Datetime && math.Abs(value) < 1e21 && value == math.Trunc(value):
		return strconv.FormatFloat(value+0, 'f', -1, 64)
	case c.Type != Datetime:
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	timestamp := time.UnixMicro(int64(math.Round(value * 1e6))).UTC()
	if math.Mod(value, 24*60*60) == 0 {
		return timestamp.Format(time.DateOnly)
	}
	return timestamp.Format(time.RFC3339Nano)
}

// ToSeconds returns the value that represents t in a Datetime column, with microsecond resolution.
func ToSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Dictionary assigns consecutive codes to strings, in order of first appearance. The zero value is empty.
type Dictionary struct {
	Levels []string
	codes  map[string]int
}

// Encode returns the code of text, which it adds if it is new.
func (d *Dictionary) Encode(text string) float64 {
	code, found := d.codes[text]
	if !found {
		if d.codes == nil {
			d.codes = map[string]int{}
		}
		code = len(d.Levels)
		d.codes[text], d.Levels = code, append(d.Levels, text)
	}
	return float64(code)
}

// Table is an immutable list of one or more columns of equal length, safe for concurrent use.
type Table struct {
	Columns []Column
	// EmptyRows is as in Meta.
	EmptyRows int

	idOnce sync.Once
	id     string
}

// Rows is the number of rows.
func (t *Table) Rows() int { return len(t.Columns[0].Values) }

// Dims is the number of columns.
func (t *Table) Dims() int { return len(t.Columns) }

// Footprint is the memory that the table keeps allocated, in bytes.
func (t *Table) Footprint() (bytes int64) {
	const stringHeaderBytes = 16
	for _, column := range t.Columns {
		bytes += 8 * int64(cap(column.Values))
		for _, level := range column.Levels {
			bytes += stringHeaderBytes + int64(len(level))
		}
	}
	return bytes
}

// Names lists the column names.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for j, column := range t.Columns {
		names[j] = column.Name
	}
	return names
}

// Features lists the columns that are not identifiers.
func (t *Table) Features() (features []Column) {
	for _, column := range t.Columns {
		if column.Type != Identifier {
			features = append(features, column)
		}
	}
	return features
}

// SelectRows returns a table of the given rows, in that order.
func (t *Table) SelectRows(rows []int) *Table {
	selected := &Table{Columns: make([]Column, len(t.Columns))}
	for j, column := range t.Columns {
		values := make([]float64, len(rows))
		for i, row := range rows {
			values[i] = column.Values[row]
		}
		column.Values = values
		selected.Columns[j] = column
	}
	return selected
}

// ToTable returns the table that the matrix encodes, or else a copy of the matrix as numeric columns or as a column
// of labels. Columns without names are named by their indices.
func (s *Matrix) ToTable() *Table {
	if s.Source != nil {
		return s.Source
	}
	t := &Table{Columns: make([]Column, s.dims), EmptyRows: s.EmptyRows}
	for j, name := range s.FeatureNames() {
		t.Columns[j] = Column{Name: name, Type: Numeric, Values: make([]float64, s.rows)}
	}
	row := make([]float64, s.dims)
	for i := range s.rows {
		for j, value := range s.CopyRow(row, i) {
			t.Columns[j].Values[i] = value
		}
	}
	if s.classes != nil {
		t.Columns[0].Type, t.Columns[0].Levels = Categorical, s.classes
	}
	return t
}

// FeatureNames lists the names of the Features of ToTable, without copying the matrix.
func (s *Matrix) FeatureNames() []string {
	switch {
	case s.Source != nil:
		return (&Table{Columns: s.Source.Features()}).Names()
	case s.Columns != nil:
		return s.Columns
	}
	names := make([]string, s.dims)
	for j := range names {
		names[j] = strconv.Itoa(j)
	}
	return names
}

// IsEncoded reports whether the matrix's columns are an encoding of its Source, and not that table's own columns.
func (s *Matrix) IsEncoded() bool { return s.Source != nil && s.Columns == nil }
