// Package tabulartest builds tables for tests.
package tabulartest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/genscore/genscore/internal/dataset"
)

// NewTable returns rows of cells as a table of text columns. An empty cell is missing.
func NewTable(names []string, rows [][]string) *dataset.Table {
	table := &dataset.Table{}
	for j, name := range names {
		var dictionary dataset.Dictionary
		column := dataset.Column{Name: name, Type: dataset.Categorical}
		for _, row := range rows {
			code := math.NaN()
			if row[j] != "" {
				code = dictionary.Encode(row[j])
			}
			column.Values = append(column.Values, code)
		}
		column.Levels = dictionary.Levels
		table.Columns = append(table.Columns, column)
	}
	return table
}

// The columns of DrawOrders.
const (
	KeyColumn = iota
	CityColumn
	CountryColumn
	SexColumn
	AgeColumn
	IncomeColumn
	AmountColumn
	OrderedColumn
	DeliveredColumn
)

// OrderNames are the column names of DrawOrders.
var OrderNames = []string{"order_id", "city", "country", "sex", "age", "income", "amount", "ordered", "delivered"}

// DrawOrders draws rows of text cells with a key, a functional dependency, missing cells, a heavy tail
// and two ordered dates.
func DrawOrders(random *rand.Rand, rowCount int) (rows [][]string) {
	for range rowCount {
		city, age, day := int(12*random.Float64()*random.Float64()), 18+random.IntN(60), random.IntN(700)
		income := strconv.FormatFloat(float64(age+5*city)*math.Exp(6+0.3*random.NormFloat64()), 'f', 2, 64)
		if random.IntN(10) == 0 {
			income = ""
		}
		formatDay := func(day int) string {
			return dataset.Column{Type: dataset.Datetime}.FormatValue(float64(19000+day) * 86400)
		}
		rows = append(rows, []string{
			strconv.Itoa(random.IntN(1e9)), fmt.Sprint("city ", city), []string{"DE", "FR", "NA"}[city%3],
			[]string{"Male", "Male", "Female"}[random.IntN(3)], strconv.Itoa(age), income,
			strconv.FormatFloat(math.Exp(2*random.NormFloat64()), 'f', 3, 64), formatDay(day),
			formatDay(day + random.IntN(10)),
		})
	}
	return rows
}
