package montecarlo

import (
	"cmp"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// The values of the option layout, which name the first two axes of draws.
const (
	chainDraw     = "chain_draw"
	drawChain     = "draw_chain"
	drawParameter = "draw_parameter"
)

// layout is the shape of the draws.
type layout struct{ chains, draws, parameters int }

// chainView presents a matrix in any layout as chains × draws × parameters, without copying it.
type chainView struct {
	layout
	matrix *dataset.Matrix
	axes   string
	// table is set for draw_parameter.
	table samplerTable
}

// inferLayout returns the layout of a matrix that was sent without one.
func inferLayout(matrix *dataset.Matrix) (string, error) {
	shape, partCount := matrix.Shape, len(matrix.Parts)
	switch {
	case !dataset.IsPositional(matrix.Columns), isSingleColumn(matrix):
		return drawParameter, nil
	case partCount > 1 && partCount == matrix.Rows():
		// Each file is one chain that has kept its leading axis.
		return chainDraw, nil
	case partCount > 1 && len(shape) > 2 && matrix.Parts[0].Rows <= shape[1]:
		return "", problem.New(problem.Invalid, "layout",
			"is missing, and the first file of draws has shape %v, which may be one chain or several; "+
				"send layout=draw_parameter if each file is one chain, or layout=chain_draw if its first "+
				"axis counts chains",
			append([]int{matrix.Parts[0].Rows}, shape[1:]...))
	case partCount > 1:
		return drawParameter, nil
	case shape[0] > shape[1]:
		return "", problem.New(problem.Invalid, "layout",
			"is missing, and draws has shape %v, which would be %d chains of %d draws; send layout=draw_chain for "+
				"draws × chains, layout=draw_parameter for one chain with a column per parameter, "+
				"or layout=chain_draw if there are more chains than draws", shape, shape[0], shape[1])
	}
	return chainDraw, nil
}

func isSingleColumn(matrix *dataset.Matrix) bool { return matrix.Dims() == 1 && len(matrix.Shape) <= 2 }

// newChainView interprets matrix in the requested layout, or in the inferred one if that is empty.
func newChainView(matrix *dataset.Matrix, requested string) (*chainView, error) {
	view := &chainView{matrix: matrix, axes: requested}
	var err error
	if requested == "" || isSingleColumn(matrix) {
		if view.axes, err = inferLayout(matrix); err != nil {
			return nil, err
		}
	}
	if view.axes == drawParameter {
		if view.table, err = newSamplerTable(matrix); err != nil {
			return nil, err
		}
		view.chains, view.parameters = view.table.chainCount, len(view.table.parameterColumns)
		view.draws = matrix.Rows() / view.chains
		return view, nil
	}
	view.layout = layout{chains: matrix.Rows(), draws: matrix.Shape[1], parameters: matrix.Dims() / matrix.Shape[1]}
	if view.axes == drawChain {
		view.chains, view.draws = view.draws, view.chains
	}
	return view, nil
}

// getColumn returns the index that copyChain takes for a parameter.
func (v *chainView) getColumn(parameter int) int {
	if v.axes == drawParameter {
		return v.table.parameterColumns[parameter]
	}
	return parameter
}

// copyChain fills dst with one chain's draws of a column.
func (v *chainView) copyChain(dst []float64, chain, column int) {
	for draw := range dst {
		switch v.axes {
		case chainDraw:
			dst[draw] = v.matrix.At(chain, draw*v.parameters+column)
		case drawChain:
			dst[draw] = v.matrix.At(draw, chain*v.parameters+column)
		default:
			dst[draw] = v.matrix.At(v.table.getRow(chain*v.draws+draw), column)
		}
	}
}

// groupRows finds the chains of a table. Each part holds one chain, or those that chainColumn distinguishes.
// Either column index may be -1. rowOrder is nil if the rows are used in their stored order.
func groupRows(matrix *dataset.Matrix, chainColumn, drawColumn int) (rowOrder, chainLengths []int, err error) {
	compareBy := func(column, first, second int) int {
		if column < 0 {
			return 0
		}
		return cmp.Compare(matrix.At(first, column), matrix.At(second, column))
	}
	for _, part := range matrix.GetParts() {
		if chainColumn < 0 && drawColumn < 0 {
			chainLengths = append(chainLengths, part.Rows)
			continue
		}
		start := len(rowOrder)
		for row := range part.Rows {
			rowOrder = append(rowOrder, start+row)
		}
		rows := rowOrder[start:]
		slices.SortStableFunc(rows, func(first, second int) int {
			return cmp.Or(compareBy(chainColumn, first, second), compareBy(drawColumn, first, second))
		})
		for i, row := range rows {
			if i == 0 || compareBy(chainColumn, rows[i-1], row) != 0 {
				chainLengths = append(chainLengths, 0)
			} else if drawColumn >= 0 && compareBy(drawColumn, rows[i-1], row) == 0 {
				return nil, nil, problem.New(problem.Invalid, "draws",
					"has the value %v twice in column %q of one chain; "+
						"send one row per draw with a column named chain, "+
						"or rename that column if it is a parameter", matrix.At(row, drawColumn),
					matrix.Columns[drawColumn])
			}
			chainLengths[len(chainLengths)-1]++
		}
	}
	return rowOrder, chainLengths, nil
}
