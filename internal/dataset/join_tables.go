package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/genscore/genscore/internal/problem"
)

// joinTables is Join for parts of which at least one is a table. Columns are matched as in JoinRows.
func joinTables(parts []Dataset, labels []string, reserve func(bytes int64) error) (Dataset, error) {
	tables, rowCount, joined := make([]*Table, len(parts)), 0, &Table{}
	for i, part := range parts {
		// A matrix is copied twice, and the levels of a table once.
		if err := reserveBytes(reserve, 8*part.Rows()*part.Dims()+2*int(part.Footprint())); err != nil {
			return nil, err
		}
		switch part := part.(type) {
		case *Table:
			tables[i] = part
		case *Matrix:
			if part.Statistics || part.Extent().FirstInfinite >= 0 {
				return nil, problem.New(problem.Invalid, "",
					"%s: has statistics or -Infinity, which cannot be joined with a table; send finite samples",
					labels[i])
			}
			tables[i] = part.ToTable()
		}
		rowCount, joined.EmptyRows = rowCount+part.Rows(), joined.EmptyRows+tables[i].EmptyRows
	}
	reference := max(0, slices.IndexFunc(tables, func(table *Table) bool { return !IsPositional(table.Names()) }))
	names := tables[reference].Names()
	columnParts := make([][]Column, len(names))
	for i, table := range tables {
		order, err := MatchColumns(labels[i], table.Names(), labels[reference], names)
		if err == nil && table.Dims() != len(names) {
			err = fmt.Errorf("has %d columns but %s has %d; send the same columns", table.Dims(), labels[reference],
				len(names))
		}
		if err != nil {
			return nil, problem.New(problem.Invalid, "", "%s: %v", labels[i], err)
		}
		for j, column := range table.Columns {
			if order != nil {
				column = table.Columns[order[j]]
			}
			columnParts[j] = append(columnParts[j], column)
		}
	}
	for j, name := range names {
		joined.Columns = append(joined.Columns, joinColumns(name, columnParts[j], rowCount))
	}
	return joined, nil
}

// joinColumns returns a text column unless all parts that have values are numeric, or all are timestamps.
func joinColumns(name string, parts []Column, rowCount int) Column {
	joined := Column{Name: name, Values: make([]float64, 0, rowCount)}
	isBoolean := false
	for _, part := range parts {
		if !slices.ContainsFunc(part.Values, func(value float64) bool { return !math.IsNaN(value) }) {
			continue
		}
		if joined.Type = cmp.Or(joined.Type, part.Type); joined.Type != part.Type {
			joined.Type = Categorical
		}
		isBoolean = isBoolean || slices.Contains(part.Levels, "true") || slices.Contains(part.Levels, "false")
	}
	joined.Type = cmp.Or(joined.Type, Numeric)
	var dictionary Dictionary
	for _, part := range parts {
		for _, value := range part.Values {
			switch {
			case joined.IsContinuous() || math.IsNaN(value):
			case isBoolean && part.Levels == nil && (value == 0 || value == 1):
				// A file without missing cells or text is a matrix, in which booleans are numbers.
				value = dictionary.Encode(strconv.FormatBool(value == 1))
			default:
				value = dictionary.Encode(part.FormatValue(value))
			}
			joined.Values = append(joined.Values, value)
		}
	}
	joined.Levels = dictionary.Levels
	return joined
}
