package montecarlo

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// Stan's names for the sampler columns that mcmc uses. reachedMaxDepthColumn is ArviZ's, with Stan's suffix.
const (
	logDensityColumn      = "lp__"
	divergentColumn       = "divergent__"
	treeDepthColumn       = "treedepth__"
	reachedMaxDepthColumn = "reached_max_treedepth__"
	energyColumn          = "energy__"
)

// arvizColumn matches the names of InferenceData.to_dataframe, such as ('posterior', 'theta[0]', 'Choate').
var arvizColumn = regexp.MustCompile(`^\('(\w+)', '([^']+)'`)

// samplerTable describes a matrix with a row per draw.
type samplerTable struct {
	chainCount int
	// rowOrder lists the rows chain after chain. It is nil if that is their stored order.
	rowOrder         []int
	parameterColumns []int
	// parameterNames is nil if the columns have no names.
	parameterNames []string
	// samplerColumns has the index of each sampler column, by its name in Stan.
	samplerColumns map[string]int
}

func (t *samplerTable) getRow(index int) int {
	if t.rowOrder == nil {
		return index
	}
	return t.rowOrder[index]
}

func newSamplerTable(matrix *dataset.Matrix) (samplerTable, error) {
	table := samplerTable{samplerColumns: map[string]int{}}
	chainColumn, drawColumn := findIndexColumns(matrix)
	hasNames := !dataset.IsPositional(matrix.Columns)
	for column := range matrix.Dims() {
		if !hasNames {
			table.parameterColumns = append(table.parameterColumns, column)
		} else if name, isParameter := classifyColumn(matrix.Columns[column]); !isParameter {
			table.samplerColumns[name] = column
		} else if column != chainColumn && column != drawColumn {
			table.parameterColumns = append(table.parameterColumns, column)
			table.parameterNames = append(table.parameterNames, name)
		}
	}
	if len(table.parameterColumns) == 0 {
		return table, problem.New(problem.Invalid, "draws",
			"has only the index and sampler columns %s; send a column per parameter", dataset.ListNames(matrix.Columns))
	}
	rowOrder, chainLengths, err := groupRows(matrix, chainColumn, drawColumn)
	if err != nil {
		return table, err
	}
	if chain := slices.IndexFunc(chainLengths, func(length int) bool { return length != chainLengths[0] }); chain >= 0 {
		return table, problem.New(problem.Invalid, "draws",
			"has %d draws in chain 1 but %d in chain %d (counted from 1); send chains of equal length",
			chainLengths[0], chainLengths[chain], chain+1)
	}
	table.rowOrder, table.chainCount = rowOrder, len(chainLengths)
	return table, nil
}

// classifyColumn returns a parameter's name, or for any other column the name that Stan would give it.
func classifyColumn(header string) (name string, isParameter bool) {
	group, name := "posterior", strings.TrimSpace(header)
	if match := arvizColumn.FindStringSubmatch(name); match != nil {
		group, name = match[1], match[2]
	}
	switch {
	case name == "diverging":
		return divergentColumn, false
	case group == "sample_stats":
		return name + "__", false
	case group != "posterior":
		return header, false
	}
	return name, !isReserved(name)
}

// isReserved reports whether name is one that Stan or the R package posterior forbids for parameters.
func isReserved(name string) bool {
	return strings.HasSuffix(name, "__") ||
		slices.Contains([]string{".chain", ".iteration", ".draw", ".log_weight"}, name)
}

// findIndexColumns returns the columns that number the chains and the draws, or -1. A plain name such as "draw" is a
// parameter if its values are not integers, or if the chain column has a reserved name.
func findIndexColumns(matrix *dataset.Matrix) (chainColumn, drawColumn int) {
	findColumn := func(names []string, allowsPlainName bool) int {
		for _, name := range names {
			column := slices.IndexFunc(matrix.Columns, func(header string) bool {
				return strings.EqualFold(strings.TrimSpace(header), name)
			})
			if column >= 0 && (isReserved(name) || allowsPlainName && hasOnlyIntegers(matrix, column)) {
				return column
			}
		}
		return -1
	}
	chainColumn = findColumn(dataset.ChainColumnNames, true)
	return chainColumn, findColumn(dataset.DrawColumnNames, chainColumn < 0 || !isReserved(matrix.Columns[chainColumn]))
}

func hasOnlyIntegers(matrix *dataset.Matrix, column int) bool {
	for row := range matrix.Rows() {
		if value := matrix.At(row, column); value != math.Trunc(value) {
			return false
		}
	}
	return true
}
