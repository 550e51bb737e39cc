// Package tabular prepares tables for scoring: it infers the column types, gives all tables of a request one schema,
// and encodes them as matrices.
package tabular

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// maxMagnitude keeps sums of squares finite.
const maxMagnitude = 1e140

// Options override what is otherwise inferred from the cells.
type Options struct {
	// ColumnTypes is keyed by column name.
	ColumnTypes map[string]dataset.ColumnType
	// DateOrder is DayFirst, MonthFirst or empty.
	DateOrder string
}

// Input is a table and the name of the request member that holds it.
type Input struct {
	Name  string
	Table *dataset.Table
}

// Align returns the tables with the column order, names and types of the first, from which the types are inferred.
// The levels of a categorical column begin with the levels of the tables before it, so codes are comparable between
// tables. The error lists every column that cannot be converted.
func Align(ctx context.Context, inputs []Input, options Options) ([]*dataset.Table, error) {
	reference := inputs[0]
	if names := slices.Sorted(slices.Values(reference.Table.Names())); len(slices.Compact(names)) < len(names) {
		return nil, problem.New(problem.Invalid, reference.Name,
			"has several columns with the same name; give each column a name of its own")
	}
	overrides, err := resolveOverrides(reference, options.ColumnTypes)
	if err != nil {
		return nil, err
	}
	aligned := make([]*dataset.Table, len(inputs))
	var mismatch error
	for i, input := range inputs {
		columns, err := orderColumns(input, reference)
		mismatch, aligned[i] = appendProblem(mismatch, err), &dataset.Table{Columns: columns}
	}
	if mismatch != nil {
		return nil, mismatch
	}
	converters := make([]columnConverter, reference.Table.Dims())
	err = parallel.For(ctx, len(converters), func(j int) error {
		converter := columnConverter{inputs: inputs, dateOrder: options.DateOrder}
		for _, table := range aligned {
			converter.columns = append(converter.columns, &table.Columns[j])
		}
		converter.convert(overrides[j])
		converters[j] = converter
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := joinFailures(converters); err != nil {
		return nil, err
	}
	if len(aligned[0].Features()) == 0 {
		return nil, problem.New(problem.Invalid, "column_types",
			`every column of %s (%s) is a key or free text, so there is nothing to score; set the type of at least `+
				`one, as in column_types: {"NAME": "numeric"}, or for text samples pass extractor='sentence' `+
				`(--extractor to the command)`,
			reference.Name, dataset.ListNames(reference.Table.Names()))
	}
	if findEmptyRow(aligned[0]) < 0 {
		for i, table := range aligned {
			if row := findEmptyRow(table); row >= 0 {
				return nil, problem.New(problem.Invalid, inputs[i].Name, "row %d (counted from 0) has no value in any "+
					"column, unlike every row of %s; a model that diverged writes such NaN rows, so fix it or "+
					"remove them",
					row, reference.Name)
			}
		}
	}
	return aligned, nil
}

// appendProblem adds the message of err to that of first. Either may be nil.
func appendProblem(first, err error) error {
	cause, isProblem := errors.AsType[*problem.Error](first)
	if !isProblem || err == nil {
		return cmp.Or(first, err)
	}
	return problem.New(cause.Kind, cause.Field, "%s. Also, %v", cause.Message, err)
}

// joinFailures returns one error for all the columns that could not be converted, or nil.
func joinFailures(converters []columnConverter) error {
	var failures, ambiguousDates, sentences []string
	for _, converter := range converters {
		if failures = append(failures, converter.failures...); converter.ambiguousDate != "" {
			ambiguousDates = append(ambiguousDates, converter.ambiguousDate)
		}
	}
	field := "date_order"
	if failures != nil {
		field, sentences = "column_types", append(sentences, strings.Join(failures, "; ")+
			`; correct or empty those cells, or set the type, as in column_types={"NAME": "categorical"}`)
	}
	if ambiguousDates != nil {
		sentences = append(sentences, "day and month are ambiguous, since no day is over 12: "+
			strings.Join(ambiguousDates, ", ")+"; set date_order to "+DayFirst+" or "+MonthFirst)
	}
	if sentences == nil {
		return nil
	}
	return problem.New(problem.Invalid, field, "%s", strings.Join(sentences, ". Also, "))
}

// findEmptyRow returns the first row whose features are all missing, or −1. One feature alone may be missing.
func findEmptyRow(table *dataset.Table) int {
	features := table.Features()
	for row := 0; row < table.Rows() && len(features) > 1; row++ {
		if !slices.ContainsFunc(features, func(column dataset.Column) bool { return !math.IsNaN(column.Values[row]) }) {
			return row
		}
	}
	return -1
}

// resolveOverrides returns the requested type of each column, or the empty string.
func resolveOverrides(reference Input, requested map[string]dataset.ColumnType) ([]dataset.ColumnType, error) {
	valid := []dataset.ColumnType{dataset.Numeric, dataset.Datetime, dataset.Categorical, dataset.Identifier}
	names, overrides := reference.Table.Names(), make([]dataset.ColumnType, reference.Table.Dims())
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(requested)) {
		if !slices.Contains(valid, requested[name]) {
			return nil, problem.New(problem.Invalid, "column_types",
				"got %.60q for column %.60q; use numeric, datetime, categorical or id", requested[name], name)
		}
		if j := FindColumn(names, name); j >= 0 {
			overrides[j] = requested[name]
		} else {
			unknown = append(unknown, name)
		}
	}
	if unknown != nil {
		return nil, problem.New(problem.Invalid, "column_types", "%s has no column %s; use names from %s",
			reference.Name, dataset.ListNames(unknown), dataset.ListNames(names))
	}
	return overrides, nil
}

// FindColumn returns the index of name in names, or −1. An exact match precedes one that ignores case.
func FindColumn(names []string, name string) int {
	if j := slices.Index(names, name); j >= 0 {
		return j
	}
	return slices.IndexFunc(names, func(other string) bool {
		return dataset.ColumnKey(other) == dataset.ColumnKey(name)
	})
}

// orderColumns returns a copy of input's columns in the order of the reference. A key that only one of the two tables
// has is no mismatch: generators often leave it out, or add their own.
func orderColumns(input, reference Input) ([]dataset.Column, error) {
	columns, referenceNames := slices.Clone(input.Table.Columns), reference.Table.Names()
	if names := input.Table.Names(); !slices.Equal(names, referenceNames) && !dataset.IsPositional(names) {
		columns = slices.DeleteFunc(columns, func(column dataset.Column) bool {
			return FindColumn(referenceNames, column.Name) < 0 && IsIdentifier(column)
		})
		for _, column := range reference.Table.Columns {
			if FindColumn(names, column.Name) < 0 && IsIdentifier(column) {
				missing := slices.Repeat([]float64{math.NaN()}, input.Table.Rows())
				columns = append(columns, dataset.Column{Name: column.Name, Type: dataset.Numeric, Values: missing})
			}
		}
	}
	names := (&dataset.Table{Columns: columns}).Names()
	order, err := dataset.MatchColumns(input.Name, names, reference.Name, referenceNames)
	if err != nil {
		return nil, problem.In(input.Name, err)
	}
	if len(columns) != len(referenceNames) {
		return nil, problem.New(problem.Invalid, input.Name,
			"has %d columns but %s has %d; send the same columns in both",
			len(columns), reference.Name, len(referenceNames))
	}
	ordered := slices.Clone(columns)
	for j, name := range referenceNames {
		if order != nil {
			ordered[j] = columns[order[j]]
		}
		ordered[j].Name = name
	}
	return ordered, nil
}

// columnConverter gives one type to the same column of every input.
type columnConverter struct {
	inputs    []Input
	columns   []*dataset.Column
	dateOrder string
	failures  []string
	// ambiguousDate describes a cell whose day and month cannot be distinguished, or is empty.
	ambiguousDate string
}

func (c *columnConverter) addFailure(inputIndex int, format string, args ...any) {
	c.failures = append(c.failures, fmt.Sprintf("column %.60q of %s %s",
		c.columns[inputIndex].Name, c.inputs[inputIndex].Name, fmt.Sprintf(format, args...)))
}

func (c *columnConverter) convert(columnType dataset.ColumnType) {
	if columnType == "" {
		columnType = inferType(*c.columns[0])
	}
	switch columnType {
	case dataset.Numeric:
		for i := range c.columns {
			c.parseLevels(i, "a number", parseNumberOrBoolean)
			values := c.columns[i].Values
			if row := slices.IndexFunc(values, func(value float64) bool {
				return math.Abs(value) > maxMagnitude
			}); row >= 0 {
				c.addFailure(i, "has %g in row %d (counted from 0), whose square overflows; the limit is %g",
					values[row], row, maxMagnitude)
			}
		}
	case dataset.Datetime:
		c.parseTimestamps()
	case dataset.Categorical:
		mergeLevels(c.columns)
	}
	for _, column := range c.columns {
		column.Type = columnType
	}
}

// parseLevels replaces a text column by the parsed values of its cells.
func (c *columnConverter) parseLevels(inputIndex int, expected string, parse func(string) (float64, bool)) {
	column := c.columns[inputIndex]
	if column.Levels == nil {
		return
	}
	parsed, invalid := make([]float64, len(column.Levels)), make([]bool, len(column.Levels))
	for code, level := range column.Levels {
		var ok bool
		if parsed[code], ok = parse(level); !ok {
			parsed[code], invalid[code] = math.NaN(), !IsMissingMarker(level)
		}
	}
	isInvalid := func(code float64) bool { return !math.IsNaN(code) && invalid[int(code)] }
	if row := slices.IndexFunc(column.Values, isInvalid); row >= 0 {
		c.addFailure(inputIndex, "has mixed types: row %d (counted from 0) is %.40q, which is not %s",
			row, column.FormatValue(column.Values[row]), expected)
	}
	column.Values, column.Levels = mapCodes(column.Values, parsed), nil
}

// mapCodes returns targets[code] for each code, and NaN for NaN. The result may be codes itself.
func mapCodes(codes, targets []float64) []float64 {
	isIdentity := true
	for code, target := range targets {
		isIdentity = isIdentity && target == float64(code)
	}
	if isIdentity {
		return codes
	}
	values := slices.Clone(codes)
	for i, code := range codes {
		if !math.IsNaN(code) {
			values[i] = targets[int(code)]
		}
	}
	return values
}
