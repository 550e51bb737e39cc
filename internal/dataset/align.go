package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/problem"
)

// IsPositional reports whether names is empty or is pandas' default 0, 1, 2, ….
func IsPositional(names []string) bool {
	for j, name := range names {
		if name != strconv.Itoa(j) {
			return false
		}
	}
	return true
}

// MatchColumns returns the permutation that puts columns in the order of referenceColumns, or nil if they pair by
// position. label and referenceLabel identify the two matrices in the error.
func MatchColumns(label string, columns []string, referenceLabel string, referenceColumns []string) ([]int, error) {
	if columns == nil || referenceColumns == nil || slices.Equal(columns, referenceColumns) {
		return nil, nil
	}
	// Names that differ only in case are distinguished as long as both matrices distinguish them.
	for _, key := range []func(string) string{strings.TrimSpace, ColumnKey} {
		if order := findColumnOrder(columns, referenceColumns, key); order != nil && slices.IsSorted(order) {
			return nil, nil
		} else if order != nil {
			return order, nil
		}
	}
	if IsPositional(columns) {
		return nil, nil
	}
	return nil, problem.New(problem.Invalid, "",
		"its column names do not match those of %s: %s; "+
			"give both the same names, or select columns with the parameter columns",
		referenceLabel, describeMismatch(label, columns, referenceLabel, referenceColumns))
}

// findColumnOrder returns the index in names of each expected name, or nil unless they pair up in exactly one way.
// A duplicate name is accepted only if both lists have the same order.
func findColumnOrder(names, expected []string, key func(string) string) []int {
	if len(names) != len(expected) {
		return nil
	}
	positions, order, isSameOrder := make(map[string]int, len(names)), make([]int, len(names)), true
	for j, name := range names {
		positions[key(name)], order[j] = j, j
		isSameOrder = isSameOrder && key(name) == key(expected[j])
	}
	if isSameOrder {
		return order
	}
	for j, name := range expected {
		position, found := positions[key(name)]
		if !found {
			return nil
		}
		delete(positions, key(name))
		order[j] = position
	}
	return order
}

func describeMismatch(name string, names []string, otherName string, others []string) string {
	var parts []string
	for _, side := range []struct {
		name          string
		names, others []string
	}{{name: name, names: names, others: others}, {name: otherName, names: others, others: names}} {
		isInOther, isSeen := map[string]bool{}, map[string]bool{}
		for _, column := range side.others {
			isInOther[ColumnKey(column)] = true
		}
		var unmatched, repeated []string
		for _, column := range side.names {
			key := ColumnKey(column)
			if !isInOther[key] {
				unmatched = append(unmatched, column)
			} else if isSeen[key] {
				repeated = append(repeated, column)
			}
			isSeen[key] = true
		}
		if unmatched != nil {
			parts = append(parts, fmt.Sprintf("only %s has %s", side.name, ListNames(unmatched)))
		}
		if repeated != nil {
			parts = append(parts, fmt.Sprintf("%s repeats %s", side.name, ListNames(repeated)))
		}
	}
	return strings.Join(parts, ", and ")
}
