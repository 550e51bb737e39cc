// Package rows collects the cells that a reader parses, and builds a matrix if they are complete and numeric, or else
// a table.
package rows

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

// BatchValues is the number of values that readers convert at a time.
const BatchValues = 1 << 12

// Builder collects rows. A cell is a float64: a number, NaN if it is missing, or the result of an Encode method.
// Rows stream into a matrix until the first cell that is not a number.
type Builder struct {
	// Values are the cells that are not flushed yet. Parsers append numbers directly.
	Values []float64
	// RowCount rows are complete. The first determines Dims.
	RowCount, Dims int
	// ExpectedRows is the row count that the file declares, or 0.
	ExpectedRows int
	// ParseLevels, unless nil, converts the distinct texts of a column to numbers. It returns nil if they are not.
	ParseLevels func(columnName string, levels []string) ([]float64, error)

	session *source.Session
	// rowStart is the index in Values of the current row.
	rowStart int
	matrix   *dataset.Builder
	// isTable makes flushed rows go to blocks instead of matrix.
	isTable atomic.Bool
	blocks  []block
	// columns has the state of the columns up to the last one with text or timestamps.
	columns []column
}

// block is a row-major range of rows. It lacks the columns that were added later.
type block struct {
	cells []float64
	dims  int
}

// NewBuilder returns an empty builder.
func NewBuilder(session *source.Session) *Builder { return &Builder{session: session} }

// CurrentRow returns the cells that were added since EndRow.
func (b *Builder) CurrentRow() []float64 { return b.Values[b.rowStart:] }

// IsTable reports whether there has been a cell that is not a number.
func (b *Builder) IsTable() bool { return b.isTable.Load() }

func (b *Builder) markTable() {
	if !b.IsTable() {
		b.isTable.Store(true)
	}
}

// Add appends a cell to the current row.
func (b *Builder) Add(cell float64) error {
	if len(b.Values) == cap(b.Values) {
		if err := b.growValues(); err != nil {
			return err
		}
	}
	b.Values = append(b.Values, cell)
	return nil
}

func (b *Builder) growValues() error {
	if err := b.session.Limits.CheckDims(len(b.CurrentRow())); err != nil {
		return err
	}
	increment := max(64, len(b.Values))
	if increment > BatchValues {
		if err := b.session.Reserve(16 * int64(increment)); err != nil {
			return err
		}
	}
	b.Values = slices.Grow(b.Values, increment)
	return nil
}

// EndRow completes the current row, which the caller has checked to have Dims cells.
func (b *Builder) EndRow() error {
	if b.RowCount == 0 {
		if b.Dims = len(b.Values); b.Dims == 0 {
			return source.Invalidf("is empty in row 0; send at least one value in each row")
		}
		if err := b.session.Limits.CheckDims(b.Dims); err != nil {
			return err
		}
	}
	b.RowCount++
	if b.rowStart = len(b.Values); b.rowStart >= BatchValues/4 {
		return b.flush()
	}
	return nil
}

// AppendRows adds complete rows of Dims cells. It cannot be combined with Add.
func (b *Builder) AppendRows(cells []float64) error {
	b.RowCount += len(cells) / b.Dims
	return b.store(cells)
}

// TakeRows adds complete rows of Dims cells after EndRow. It returns cells, emptied, unless it keeps them.
func (b *Builder) TakeRows(cells []float64) (reusable []float64, err error) {
	if err := b.flush(); err != nil {
		return nil, err
	}
	if !b.IsTable() {
		return cells[:0], b.AppendRows(cells)
	}
	b.RowCount += len(cells) / b.Dims
	return nil, cmp.Or(b.session.Limits.CheckRows(b.RowCount), b.addBlock(cells))
}

func (b *Builder) addBlock(cells []float64) error {
	b.blocks = append(b.blocks, block{cells: cells, dims: b.Dims})
	return b.session.Reserve(8 * int64(cap(cells)))
}

// AddColumn appends a column that is missing in all complete rows.
func (b *Builder) AddColumn() error {
	b.markTable()
	if err := b.flush(); err != nil {
		return err
	}
	b.Dims++
	return cmp.Or(b.session.Limits.CheckDims(b.Dims), b.session.Reserve(source.ColumnOverheadBytes))
}

func (b *Builder) flush() error {
	err := b.store(b.Values[:b.rowStart])
	b.Values, b.rowStart = b.Values[:copy(b.Values, b.CurrentRow())], 0
	return err
}

func (b *Builder) store(cells []float64) error {
	if err := b.session.Limits.CheckRows(b.RowCount); err != nil || len(cells) == 0 {
		return err
	}
	if !b.IsTable() {
		if b.matrix == nil {
			b.matrix = dataset.NewBuilder(b.ExpectedRows, b.Dims, b.session.Reserve)
		}
		return b.matrix.Append(cells)
	}
	return b.addBlock(slices.Clone(cells))
}

// Finish returns the dataset. rowShape is the shape of one row, and names is nil for unnamed columns.
func (b *Builder) Finish(rowShape []int, names []string) (dataset.Dataset, error) {
	if b.RowCount == 0 {
		return nil, source.ErrEmpty
	}
	if err := b.flush(); err != nil {
		return nil, err
	}
	meta := dataset.Meta{Shape: append([]int{b.RowCount}, rowShape...), Columns: names}
	if !b.IsTable() {
		return b.matrix.Finish(meta), nil
	}
	if b.matrix != nil {
		leadingRows := b.matrix.Finish(dataset.Meta{})
		if err := b.session.Reserve(8 * int64(leadingRows.Rows()*leadingRows.Dims())); err != nil {
			return nil, err
		}
		b.blocks = slices.Insert(b.blocks, 0, block{cells: leadingRows.Values(), dims: leadingRows.Dims()})
	}
	return b.finishTable(meta)
}
