package tabular

import (
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
)

func TestCategoriesMatchAsCSVAndParquetSpellThem(t *testing.T) {
	makeColumn := func(levels ...string) *dataset.Column {
		column := &dataset.Column{Name: "c", Type: dataset.Categorical, Levels: levels}
		for code := range levels {
			column.Values = append(column.Values, float64(code))
		}
		return column
	}
	for _, c := range []struct {
		first, second *dataset.Column
		expected      []float64
	}{
		{
			first:    makeColumn("true", "maybe", "1.1", "44", "1000", "a\nb", "7", "9007199254740993"),
			second:   makeColumn("True", "Maybe", "1.10", "+44", "1e3", "a\r\nb", "007", "9007199254740992"),
			expected: []float64{0, 8, 2, 3, 4, 5, 9, 10},
		},
		{
			first:  &dataset.Column{Name: "c", Type: dataset.Numeric, Values: []float64{1, 0}},
			second: makeColumn("FALSE", "TRUE"), expected: []float64{1, 0},
		},
	} {
		if mergeLevels([]*dataset.Column{c.first, c.second}); !slices.Equal(c.second.Values, c.expected) {
			t.Errorf("got the codes %v of %q, expected %v", c.second.Values, c.second.Levels, c.expected)
		}
	}
}
