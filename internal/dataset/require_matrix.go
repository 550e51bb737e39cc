package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/genscore/genscore/internal/problem"
)

// RequireMatrix returns d if it is a matrix, and else an error that locates a cell that a matrix cannot hold.
func RequireMatrix(d Dataset) (*Matrix, error) {
	table, isTable := d.(*Table)
	if !isTable {
		return d.(*Matrix), nil
	}
	for j, column := range table.Columns {
		if column.Type == Numeric {
			if i := slices.IndexFunc(column.Values, math.IsNaN); i >= 0 {
				return nil, NewCellError(FormatNamedCell(i, j, column.Name),
					"is empty, null or NaN; remove that row or "+
						"fill in the value, or "+FormatExcludeHint(j, column.Name))
			}
			continue
		}
		i := max(0, slices.IndexFunc(column.Values, func(value float64) bool {
			_, err := strconv.ParseFloat(column.FormatValue(value), 64)
			return err != nil
		}))
		return nil, NewCellError(FormatNamedCell(i, j, column.Name),
			fmt.Sprintf("is %.40q, not a number; correct it, or %s",
				column.FormatValue(column.Values[i]), FormatExcludeHint(j, column.Name)))
	}
	return nil, problem.New(problem.Invalid, "",
		"has a first column %.60q that is a key; set index=true to exclude it, "+
			"or index=false if it is a feature", table.Columns[0].Name)
}
