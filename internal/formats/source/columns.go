package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
)

// ColumnOverheadBytes is the approximate memory of a named column while a table is read, without its cells.
const ColumnOverheadBytes = 256

// SelectColumns resolves the parameter columns to indices among count columns, whose names may be nil. Its items are
// names, indices or ranges such as 0:4. An item with a leading minus is excluded from the others, or from all columns
// if it comes first.
func (s *Session) SelectColumns(count int, names []string) ([]int, error) {
	s.HasSelectedColumns = true
	if s.Params.Columns == "" {
		return listRange(0, count), nil
	}
	indicesByName := map[string][]int{}
	for j, name := range names {
		key := dataset.ColumnKey(name)
		indicesByName[key] = append(indicesByName[key], j)
	}
	var selected []int
	isSelected, isExcluded := make([]bool, count), make([]bool, count)
	for i, item := range strings.Split(s.Params.Columns, ",") {
		found := findColumns(item, count, indicesByName)
		if name, hasMinus := strings.CutPrefix(strings.TrimSpace(item), "-"); hasMinus && found == nil {
			found = findColumns(name, count, indicesByName)
			for _, j := range found {
				isExcluded[j] = true
			}
			if i == 0 && found != nil {
				found = listRange(0, count)
			}
		}
		if found == nil && names == nil {
			return nil, Invalidf("has no column %s; its columns have no names, so set the parameter columns to "+
				"positions from 0 to %d", QuoteExcerpt(item), count-1)
		}
		if found == nil {
			return nil, Invalidf("has no column %s; set the parameter columns to some of %s",
				QuoteExcerpt(item), dataset.ListNames(names))
		}
		for _, j := range found {
			if !isSelected[j] {
				selected, isSelected[j] = append(selected, j), true
			}
		}
	}
	if selected = slices.DeleteFunc(selected, func(j int) bool { return isExcluded[j] }); len(selected) == 0 {
		return nil, Invalidf("has no column left; exclude fewer in the parameter columns")
	}
	return selected, nil
}

// SelectsByDefault reports whether a column that the parameter columns does not mention is read.
func (s *Session) SelectsByDefault() bool {
	return s.Params.Columns == "" || s.Params.Columns[0] == '-'
}

func findColumns(item string, count int, indicesByName map[string][]int) []int {
	if indices := indicesByName[dataset.ColumnKey(item)]; indices != nil {
		return indices
	}
	first, last, isRange := strings.Cut(strings.TrimSpace(item), ":")
	if isRange && first == "" {
		first = "0"
	}
	start, err := strconv.Atoi(first)
	end := start + 1
	if isRange && last == "" {
		end = count
	} else if isRange {
		end, _ = strconv.Atoi(last) // An error gives 0, and so an empty range.
	}
	if err != nil || first[0] == '-' || start >= end || end > count {
		return nil
	}
	return listRange(start, end)
}

func listRange(start, end int) []int {
	indices := make([]int, end-start)
	for i := range indices {
		indices[i] = start + i
	}
	return indices
}

// Gather returns the elements at the given indices.
func Gather[T any](elements []T, indices []int) []T {
	gathered := make([]T, len(indices))
	for i, index := range indices {
		gathered[i] = elements[index]
	}
	return gathered
}
