// Package columnar assembles a dataset from the typed columns of a Parquet or Arrow file.
package columnar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/formats/tensor"
)

// Kind is the class of a column's type.
type Kind int

// The kinds of columns.
const (
	Unsupported Kind = iota
	// Float includes decimals, and durations and times of day in seconds.
	Float
	// Integer includes booleans.
	Integer
	Text
	// Timestamp is in seconds since the Unix epoch.
	Timestamp
)

// Column describes a column of scalars, or of nested lists of them.
type Column struct {
	// Name joins the names of nested fields with dots, and RootName is the outermost of them.
	Name, RootName string
	Kind           Kind
	IsList         bool
	// TypeName is for error messages.
	TypeName string
}

// Cursor iterates over the values of one column in one row group. The cursors of a group are read concurrently.
type Cursor interface {
	// ReadShape returns the lengths of the lists in the first row. It is called once before Next, for list columns.
	ReadShape() ([]int, error)
	// Next returns the next values, which are valid until the next call, or none at the end. A null is NaN.
	Next() ([]float64, error)
}

// RaggedError is a Cursor's error for a list whose shape differs from that of the first row.
type RaggedError struct {
	// Row counts from the start of the row group.
	Row int
}

func (e RaggedError) Error() string {
	return fmt.Sprintf("the list in row %d has another shape", e.Row)
}

// Assembler transposes row groups into a dataset.
type Assembler struct {
	session *source.Session
	builder *rows.Builder
	columns []Column
	// selected indexes columns. fields is parallel to it, and nil until the first row group.
	selected []int
	fields   []rows.Field
	block    []float64
}

// NewAssembler selects the columns. pandasMetadata is the JSON that declares an index, and totalRows is 0 if unknown.
func NewAssembler(session *source.Session, columns []Column, pandasMetadata string, totalRows int) (*Assembler, error) {
	if len(columns) == 0 {
		return nil, source.ErrEmpty
	}
	// gjson tolerates the NaN that Python writes into the metadata.
	isIndexRoot := map[string]bool{}
	for _, name := range gjson.Get(pandasMetadata, "index_columns").Array() {
		isIndexRoot[name.String()] = true
	}
	names, declaredIndex := make([]string, len(columns)), map[string]bool{}
	for j := range columns {
		column := &columns[j]
		if column.IsList && column.Kind != Float && column.Kind != Integer {
			column.Kind, column.IsList, column.TypeName = Unsupported, false, "list of "+column.TypeName
		}
		column.Name = strings.ToValidUTF8(column.Name, "\uFFFD")
		names[j], declaredIndex[column.Name] = column.Name, isIndexRoot[column.RootName]
	}
	selected, err := session.SelectFeatures(names, declaredIndex)
	a := &Assembler{session: session, builder: rows.NewBuilder(session), columns: columns, selected: selected}
	a.builder.ExpectedRows = totalRows
	return a, err
}

// AppendRowGroup reads rowCount rows. open returns the cursor of the column with the given index.
func (a *Assembler) AppendRowGroup(rowCount int, open func(index int, encoder *Encoder) (Cursor, error)) error {
	if err := a.session.Limits.CheckRows(rowCount); err != nil || rowCount == 0 {
		return err
	}
	readers := make([]columnReader, len(a.columns))
	for _, j := range a.selected {
		if err := a.openColumn(&readers[j], j, open); err != nil {
			return err
		}
	}
	if a.fields == nil {
		if err := a.resolveFields(readers, rowCount); err != nil {
			return err
		}
	}
	readers = source.Gather(readers, a.selected)
	firstRow, dims, firstColumn := a.builder.RowCount, a.builder.Dims, 0
	if err := a.session.Limits.CheckDecompressed(int64(firstRow+rowCount), 4*int64(dims)); err != nil {
		return err
	}
	for i, reader := range readers {
		if !slices.Equal(reader.field.Shape, a.fields[i].Shape) {
			return a.wrapError(RaggedError{}, a.fields[i], firstRow)
		}
		reader.encoder.column, firstColumn = firstColumn, firstColumn+reader.field.Width()
		if column := a.columns[a.selected[i]]; column.Kind == Timestamp {
			a.builder.MarkTimestamps(reader.encoder.column)
		} else if column.Kind != Float && !column.IsList {
			a.builder.GrowColumns(firstColumn)
		}
	}
	groups := groupReaders(readers)
	for start := 0; start < rowCount; start += len(a.block) / dims {
		block := a.block[:min(len(a.block)/dims, rowCount-start)*dims]
		if err := a.fillBlock(block, groups, firstRow); err != nil {
			return err
		}
		if err := cmp.Or(a.session.Context.Err(), a.builder.AppendRows(block)); err != nil {
			return err
		}
	}
	for _, reader := range readers {
		if extra, err := reader.Next(); err != nil || len(extra)+len(reader.pending) > 0 {
			return a.wrapError(cmp.Or(err, error(RaggedError{Row: rowCount - 1})), reader.field, firstRow)
		}
	}
	return nil
}

func (a *Assembler) openColumn(reader *columnReader, j int, open func(int, *Encoder) (Cursor, error)) (err error) {
	column := a.columns[j]
	reader.field = rows.Field{Name: column.Name, IsFloat: column.Kind == Float}
	reader.encoder = &Encoder{builder: a.builder, name: column.Name, isList: column.IsList}
	if column.Kind != Unsupported {
		reader.Cursor, err = open(j, reader.encoder)
	}
	if err == nil && column.IsList {
		reader.field.Shape, err = reader.ReadShape()
	}
	return a.wrapError(err, reader.field, a.builder.RowCount)
}

// resolveFields completes the selection of columns, now that the lengths of the lists are known.
func (a *Assembler) resolveFields(readers []columnReader, rowCount int) (err error) {
	fields := make([]rows.Field, len(readers))
	for j, reader := range readers {
		fields[j] = reader.field
	}
	a.selected = rows.DropMetadata(a.session, fields, a.selected)
	a.fields = source.Gather(fields, a.selected)
	var unsupported []string
	for _, j := range a.selected {
		if a.builder.Dims += fields[j].Width(); a.columns[j].Kind == Unsupported {
			unsupported = append(unsupported,
				fmt.Sprintf("the column %.60q has the unsupported type %.60s; convert it, or %s",
					fields[j].Name, a.columns[j].TypeName, dataset.FormatExcludeHint(j, fields[j].Name)))
		}
	}
	if unsupported != nil {
		return source.Invalidf("%s", strings.Join(unsupported[:min(20, len(unsupported))], ". Also, "))
	}
	rowCount, dims, err := a.session.Limits.CheckShape([]int{max(rowCount, a.builder.ExpectedRows), a.builder.Dims})
	if err = cmp.Or(err, a.session.Limits.CheckDecompressed(int64(rowCount), 4*int64(max(1, dims)))); err != nil {
		return err
	}
	blockLength := tensor.ComputeBlockRows(rowCount, dims) * dims
	if len(a.fields) > 1 {
		blockLength = min(rowCount, max(1, concurrentBlockLength/dims)) * dims
	}
	if err := cmp.Or(a.session.Reserve(8*int64(blockLength)),
		a.session.ReserveAhead(4*int64(rowCount*dims))); err != nil {
		return err
	}
	a.block = make([]float64, blockLength)
	return nil
}

func (a *Assembler) wrapError(err error, field rows.Field, firstRow int) error {
	if ragged, ok := errors.AsType[RaggedError](err); ok {
		return source.Invalidf("row %d (counted from 0) has a list in the column %s that is missing, or differs in "+
			"length from the first row's; give all rows the same shape, or exclude the column with the "+
			"parameter columns",
			firstRow+ragged.Row, source.QuoteExcerpt(field.Name))
	}
	return err
}

// Finish returns the dataset of all row groups.
func (a *Assembler) Finish() (dataset.Dataset, error) {
	result, err := a.builder.FinishFields(a.fields)
	isNumeric := !slices.ContainsFunc(a.selected, func(j int) bool { return a.columns[j].Kind > Integer })
	if err == nil && isNumeric && rows.IsPlainArray(a.fields) {
		return dataset.RequireMatrix(result)
	}
	return result, err
}
