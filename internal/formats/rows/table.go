package rows

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/tabular"
)

// finishTable types the columns. The result is still a matrix if every cell has a numeric value, or for text labels.
func (b *Builder) finishTable(meta dataset.Meta) (dataset.Dataset, error) {
	if err := b.session.Reserve(int64(b.Dims) * (8*int64(b.RowCount) + source.ColumnOverheadBytes)); err != nil {
		return nil, err
	}
	b.getColumn(b.Dims - 1)
	columns, err := b.transposeBlocks(meta.Columns)
	if err != nil {
		return nil, err
	}
	table := &dataset.Table{Columns: columns}
	isMatrix := true
	for j := range table.Columns {
		if err := b.parseNumericLevels(&table.Columns[j], &b.columns[j]); err != nil {
			return nil, err
		}
		isMatrix = isMatrix && b.columns[j].fitsMatrix(table.Columns[j].Values)
	}
	if isMatrix {
		return b.buildMatrix(table, meta)
	}
	// A column of numbers with a stray text stays a table, so that the error for it locates that text.
	mayBeLabels := b.Dims == 1 && (b.session.Params.Labels || !isMostlyNumbers(table.Columns[0].Values))
	if err := b.assignTypes(columns); err != nil {
		return nil, err
	}
	if first := table.Columns[0]; mayBeLabels && first.Levels != nil {
		labels, err := first.ToLabels(meta, b.session.Reserve)
		if err == nil || b.session.Params.Labels {
			return labels, err
		}
	}
	return table, nil
}

func (b *Builder) transposeBlocks(names []string) ([]dataset.Column, error) {
	columns := make([]dataset.Column, b.Dims)
	if err := b.forEach(len(columns), func(j int) {
		columns[j] = dataset.Column{Name: strconv.Itoa(j), Values: make([]float64, b.RowCount)}
		if names != nil {
			columns[j].Name = names[j]
		}
	}); err != nil {
		return nil, err
	}
	blocks, firstRows := b.blocks, make([]int, len(b.blocks)+1)
	for k, block := range blocks {
		firstRows[k+1] = firstRows[k] + len(block.cells)/block.dims
	}
	b.blocks = nil
	return columns, b.forEach(len(blocks), func(k int) {
		block := blocks[k]
		for j, column := range columns {
			values := column.Values[firstRows[k]:firstRows[k+1]]
			for i := range values {
				if values[i] = math.NaN(); j < block.dims {
					values[i] = block.cells[i*block.dims+j]
				}
			}
		}
	})
}

// forEach calls visit concurrently.
func (b *Builder) forEach(count int, visit func(index int)) error {
	return parallel.For(b.session.Context, count, func(index int) error {
		visit(index)
		return nil
	})
}

// parseNumericLevels resolves the text in a column that is otherwise numeric: markers such as NA become missing cells.
// Among other text, NA may be a country code.
func (b *Builder) parseNumericLevels(result *dataset.Column, c *column) (err error) {
	var texts []string
	var hasMarker, hasCode bool
	for i, level := range c.levels {
		switch {
		case !math.IsNaN(c.numbers[i]):
			hasCode = true
		case tabular.IsMissingMarker(level):
			hasMarker = true
		default:
			texts = append(texts, level)
		}
	}
	var parsed []float64
	if texts == nil {
		if !hasMarker || !hasCode && !slices.ContainsFunc(result.Values, isNumber) {
			return nil
		}
	} else if b.ParseLevels == nil {
		return nil
	} else if parsed, err = b.ParseLevels(result.Name, texts); parsed == nil {
		return err
	}
	replacements := make([]float64, len(c.levels))
	for i, level := range c.levels {
		switch {
		case !math.IsNaN(c.numbers[i]):
			replacements[i] = c.cellsByText[level]
		case tabular.IsMissingMarker(level):
			replacements[i] = math.NaN()
		default:
			replacements[i], parsed = parsed[0], parsed[1:]
		}
	}
	for i, cell := range result.Values {
		if level, isText := decodeLevel(cell); isText {
			result.Values[i] = replacements[level]
		}
	}
	return nil
}

func isNumber(cell float64) bool { return !math.IsNaN(cell) }

func isMostlyNumbers(cells []float64) bool {
	count := 0
	for _, cell := range cells {
		if isNumber(cell) {
			count++
		}
	}
	return 2*count >= len(cells)
}

func isText(cell float64) bool {
	_, isText := decodeLevel(cell)
	return isText
}

func (c *column) toNumber(cell float64) float64 {
	if level, isText := decodeLevel(cell); isText {
		return c.numbers[level]
	}
	return cell
}

func (c *column) fitsMatrix(cells []float64) bool {
	return !c.isTimestamp &&
		!slices.ContainsFunc(cells, func(cell float64) bool { return math.IsNaN(c.toNumber(cell)) })
}

func (b *Builder) buildMatrix(table *dataset.Table, meta dataset.Meta) (dataset.Dataset, error) {
	builder, batch := dataset.NewBuilder(b.RowCount, b.Dims, b.session.Reserve), []float64{}
	for i := range b.RowCount {
		for j := range table.Columns {
			batch = append(batch, b.columns[j].toNumber(table.Columns[j].Values[i]))
		}
		if len(batch) >= BatchValues || i == b.RowCount-1 {
			if err := builder.Append(batch); err != nil {
				return nil, err
			}
			batch = batch[:0]
		}
	}
	return builder.Finish(meta), nil
}

// assignTypes converts the cells to the representation of a dataset.Column.
func (b *Builder) assignTypes(columns []dataset.Column) error {
	errs := make([]error, len(columns))
	err := b.forEach(len(columns), func(j int) {
		if levels := b.columns[j].levels; levels != nil && slices.ContainsFunc(columns[j].Values, isText) {
			errs[j] = b.encodeLevels(&columns[j], levels)
		} else {
			errs[j] = b.assignNumericType(&columns[j], j)
		}
	})
	return cmp.Or(err, cmp.Or(errs...))
}

func (b *Builder) assignNumericType(result *dataset.Column, j int) error {
	if result.Type = dataset.Numeric; b.columns[j].isTimestamp {
		result.Type = dataset.Datetime
	}
	for i, value := range result.Values {
		if math.IsInf(value, 0) {
			return dataset.NewCellError(dataset.FormatNamedCell(i, j, result.Name),
				"is infinite; remove that row or replace the value")
		}
		result.Values[i] = value + 0 // This turns −0 into 0.
	}
	return nil
}

// encodeLevels numbers the texts in order of first appearance, so that the id does not depend on the file format.
// Numbers among them become text in their shortest form, as in a column that has no text in another file.
func (b *Builder) encodeLevels(result *dataset.Column, levels []string) error {
	// Only formatted numbers can equal a level, so a column of pure text needs no map.
	var dictionary dataset.Dictionary
	encode := func(text string) float64 {
		dictionary.Levels = append(dictionary.Levels, text)
		return float64(len(dictionary.Levels) - 1)
	}
	if slices.ContainsFunc(result.Values, isNumber) {
		encode = dictionary.Encode
	}
	codes := slices.Repeat([]float64{-1}, len(levels))
	codesByNumber := map[float64]float64{}
	for i, cell := range result.Values {
		if level, isText := decodeLevel(cell); isText {
			if codes[level] < 0 {
				codes[level] = encode(levels[level])
			}
			result.Values[i] = codes[level]
		} else if isNumber(cell) {
			code, found := codesByNumber[cell]
			if !found {
				if err := b.session.Reserve(2 * levelOverheadBytes); err != nil {
					return err
				}
				code = encode(dataset.Column{Type: dataset.Numeric}.FormatValue(cell))
				codesByNumber[cell] = code
			}
			result.Values[i] = code
		}
	}
	result.Type, result.Levels = dataset.Categorical, dictionary.Levels
	return nil
}
