package engine

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/tabular"
)

// tableInputNames may hold tables. The types are inferred from the first that is present, and each one's categories
// extend those of the ones before it.
var tableInputNames = []string{estimators.Real, estimators.Test, estimators.Generated, estimators.OtherGenerated}

// tableReport lists the metrics that the standard report adds for a table.
var tableReport = []string{"column_shapes", "column_pairs", "validity", "dcr", "detection"}

// tableOptions override what is inferred from the cells of a table.
type tableOptions struct {
	ColumnTypes map[string]dataset.ColumnType `json:"column_types"`
	DateOrder   string                        `json:"date_order" validate:"omitempty,oneof=day_first month_first"`
}

// convertInputs returns a matrix for each input. If the samples are tables, it gives them one schema and encodes them
// as deferred matrices.
func convertInputs(
	ctx context.Context, inputs map[string]Input, options tableOptions, r Resources,
) (map[string]*dataset.Matrix, error) {
	matrices, needsSchema := make(map[string]*dataset.Matrix, len(inputs)), len(options.ColumnTypes) > 0
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		acceptsTable := slices.Contains(tableInputNames, name)
		switch data := inputs[name].Data.(type) {
		case *dataset.Matrix:
			matrices[name], needsSchema = data, needsSchema || acceptsTable && tabular.NeedsSchema(data)
		case *dataset.Table:
			if needsSchema = true; !acceptsTable {
				return nil, refuseTable(name, data)
			}
		}
	}
	if !needsSchema {
		return matrices, nil
	}
	tables, err := collectTables(inputs, r.bindReserve(ctx))
	if err != nil || len(tables) == 0 {
		return matrices, err
	}
	aligned, err := tabular.Align(ctx, tables, tabular.Options(options))
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(aligned, func(table *dataset.Table) bool { return !tabular.IsCompleteAndNumeric(table) }) {
		encoder, err := tabular.FitEncoder(ctx, aligned[0])
		if err != nil {
			return nil, err
		}
		for i, table := range aligned {
			matrices[tables[i].Name] = encoder.Encode(table)
		}
		return matrices, nil
	}
	// Numbers stay as they are, so that a key column or the file format never changes a score.
	for i, table := range aligned {
		if err := r.bindReserve(ctx)(8 * int64(table.Rows()) * int64(table.Dims())); err != nil {
			return nil, err
		}
		matrices[tables[i].Name] = tabular.ToMatrix(table)
	}
	return matrices, nil
}

// materializeInputs returns a copy of matrices in which none is deferred.
func materializeInputs(
	ctx context.Context, matrices map[string]*dataset.Matrix, r Resources,
) (_ map[string]*dataset.Matrix, err error) {
	matrices = maps.Clone(matrices)
	for name, matrix := range matrices {
		if matrices[name], err = matrix.Materialize(ctx, r.bindReserve(ctx)); err != nil {
			return nil, err
		}
	}
	return matrices, nil
}

// readsOnlyColumns reports whether a request can do with deferred matrices. The encoding of a table is many times
// larger than the table.
func (s selection) readsOnlyColumns(matrices map[string]*dataset.Matrix) bool {
	return !s.options.Baseline && !s.options.Evidence &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(matrices)), estimators.IsLabelInput) &&
		!slices.ContainsFunc(s.metrics, func(metric *estimators.Estimator) bool { return !metric.ScoresColumns })
}

// hashTables computes the ids of the inputs and of their aligned tables concurrently. Each is serial.
func hashTables(ctx context.Context, inputs map[string]Input, matrices map[string]*dataset.Matrix) error {
	var tables []dataset.Dataset
	for name, matrix := range matrices {
		if matrix.Source != nil {
			tables = append(tables, inputs[name].Data, matrix.Source)
		}
	}
	return parallel.For(ctx, len(tables), func(i int) error {
		tables[i].ID()
		return nil
	})
}

// collectTables returns the inputs of tableInputNames as tables, and reserves the memory for aligning them.
func collectTables(inputs map[string]Input, reserve func(bytes int64) error) (tables []tabular.Input, err error) {
	for _, name := range tableInputNames {
		input, found := inputs[name]
		if !found {
			continue
		}
		const bytesPerCell = 24
		if err := reserve(bytesPerCell * int64(input.Data.Rows()) * int64(input.Data.Dims())); err != nil {
			return nil, err
		}
		table, isTable := input.Data.(*dataset.Table)
		if !isTable {
			matrix := input.Data.(*dataset.Matrix)
			if matrix.Statistics {
				return nil, problem.New(problem.Invalid, name,
					"holds a mean and a covariance, which cannot be compared with a table; send the rows themselves")
			}
			if err := estimators.CheckSamples(name, matrix); err != nil {
				return nil, err
			}
			table = matrix.ToTable()
		}
		tables = append(tables, tabular.Input{Name: name, Table: table})
	}
	return tables, nil
}

func refuseTable(name string, table *dataset.Table) error {
	var names []string
	for _, column := range table.Columns {
		if column.Type != dataset.Numeric || slices.ContainsFunc(column.Values, math.IsNaN) {
			names = append(names, column.Name)
		}
	}
	return problem.New(problem.Invalid, name, "has text, dates or missing cells in the columns %s, but takes numbers "+
		"only; remove those columns, or pick the others with the parameter columns", dataset.ListNames(names))
}

// findReference returns the aligned input that the column types come from, or nil.
func (c *Call) findReference() *dataset.Matrix {
	for _, name := range tableInputNames {
		if matrix := c.aligned[name]; matrix != nil {
			return matrix
		}
	}
	return nil
}

// hasMixedColumns reports whether the inputs are tables that are not all numeric, or have columns in different units.
func hasMixedColumns(matrices map[string]*dataset.Matrix) bool {
	reference, generated := matrices[estimators.Real], matrices[estimators.Generated]
	if reference == nil || generated == nil || reference.Statistics || generated.Statistics {
		return false
	}
	if reference.IsEncoded() {
		return true
	}
	// The tests of pairs of columns grow with the square of their number, and a wide array is unlikely to be a table.
	const maxUnnamedColumnCount = 100
	return (isTable(reference) || reference.Dims() <= maxUnnamedColumnCount) &&
		estimators.ChooseScaling(matrices) == estimators.ScalingStandardize
}

func isTable(matrix *dataset.Matrix) bool {
	return matrix.Source != nil || !dataset.IsPositional(matrix.Columns)
}

// dequantizesByDefault reports whether the inputs are a table with discrete columns, on which a continuous density is
// unbounded. A request that sets the scaling or the bandwidth of a numeric table chooses its own density.
func (c *Call) dequantizesByDefault() bool {
	reference := c.findReference()
	if reference == nil || reference.Statistics || reference.IsEncoded() {
		return reference != nil && reference.IsEncoded()
	}
	for _, options := range append(slices.Collect(maps.Values(c.request.Metrics)), c.request.Options) {
		_, hasBandwidth := options["bandwidth"]
		if scaling, found := options["scaling"]; hasBandwidth || found && !strings.Contains(scaling.Text, "auto") {
			return false
		}
	}
	return reference.Dims() > 1 && tabular.HasIntegerColumn(reference) &&
		estimators.ChooseScaling(c.aligned) == estimators.ScalingStandardize
}

// listColumnTypes returns nil unless the inputs are scored as tables.
func (c *Call) listColumnTypes() map[string]dataset.ColumnType {
	reference, types := c.findReference(), map[string]dataset.ColumnType{}
	switch {
	case reference != nil && reference.Source != nil:
		for _, column := range reference.Source.Columns {
			types[column.Name] = column.Type
		}
	case c.diagnosesColumns && isTable(reference):
		for _, name := range reference.FeatureNames() {
			types[name] = dataset.Numeric
		}
	default:
		return nil
	}
	return types
}
