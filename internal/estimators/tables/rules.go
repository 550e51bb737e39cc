package tables

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/tabular"
)

const (
	// rangeTolerance is relative, and lets a bound survive a round trip through float32.
	rangeTolerance = 1e-7
	// maxSingletonRate is the Good–Turing estimate of new categories above which the known ones are no rule.
	maxSingletonRate = 0.01
	// minChanceViolationCount is how many real rows must break a rule of two columns once one of them is shifted
	// against the other. Otherwise the rule holds by chance, or follows from the ranges.
	minChanceViolationCount = 10
	// chanceViolationsPerException more are required for each real row that breaks an order.
	chanceViolationsPerException = 5
)

// rule is a constraint that every row of real satisfies.
type rule struct {
	columns     []string
	description string
	// isViolated tests one row of generated.
	isViolated func(row int) bool
	// heldOutViolationCount is the number of real rows that would break the rule if it were learned without them.
	heldOutViolationCount int
}

// ruleLearner holds aligned columns, and their codes with the rows of real before those of generated.
type ruleLearner struct {
	reference, generated []dataset.Column
	coded                []codedColumn
	// maxExceptionCount is how many real rows may break the order of two columns.
	maxExceptionCount int
}

func learnRules(ctx context.Context, reference, generated []dataset.Column, maxExceptionCount int) ([]rule, error) {
	l := ruleLearner{reference: reference, generated: generated, maxExceptionCount: maxExceptionCount}
	var err error
	if l.coded, err = encodeValues(ctx, reference, generated); err != nil {
		return nil, err
	}
	var rules []rule
	for j := range reference {
		rules = append(rules, l.learnColumnRules(j)...)
	}
	pairRules, err := mapPairs(ctx, len(reference), func(a, b int) []rule {
		return slices.Concat(l.learnOrder(a, b), l.learnOrder(b, a), l.learnDependency(a, b), l.learnDependency(b, a))
	})
	return append(rules, slices.Concat(pairRules...)...), err
}

// encodeValues codes the distinct values of each column over the rows of all tables, in order of first appearance.
func encodeValues(ctx context.Context, tables ...[]dataset.Column) ([]codedColumn, error) {
	coded := make([]codedColumn, len(tables[0]))
	return coded, parallel.For(ctx, len(coded), func(j int) error {
		var values []float64
		for _, columns := range tables {
			values = append(values, columns[j].Values...)
		}
		coded[j] = valueCoder{}.encode(values)
		return nil
	})
}

func (l ruleLearner) learnColumnRules(j int) (rules []rule) {
	column, values := l.reference[j], l.generated[j].Values
	add := func(heldOutViolationCount int, isViolated func(float64) bool, format string, args ...any) {
		rules = append(rules, rule{
			columns: []string{column.Name}, description: column.Name + " " + fmt.Sprintf(format, args...),
			isViolated: func(row int) bool {
				return isViolated(values[row])
			}, heldOutViolationCount: heldOutViolationCount,
		})
	}
	switch countMissing(column.Values) {
	case 0:
		add(0, math.IsNaN, "is never missing")
	case len(column.Values):
		return nil
	}
	if column.IsContinuous() {
		minimum, maximum := findRange(column.Values)
		lower, upper := minimum-rangeTolerance*math.Abs(minimum), maximum+rangeTolerance*math.Abs(maximum)
		add(1, func(value float64) bool { return value < lower || value > upper },
			"is between %s and %s", column.FormatValue(minimum), column.FormatValue(maximum))
		return rules
	}
	counts, knownCount, singletonCount := tabular.CountLevels(column), 0, 0
	for _, count := range counts {
		if knownCount += min(count, 1); count == 1 {
			singletonCount++
		}
	}
	if divide(singletonCount, len(column.Values)) <= maxSingletonRate {
		add(singletonCount, func(code float64) bool {
			return !math.IsNaN(code) && (int(code) >= len(counts) || counts[int(code)] == 0)
		}, "is one of %d known categories", knownCount)
	}
	return rules
}

// learnOrder returns the rule a ≤ b, if it holds.
func (l ruleLearner) learnOrder(a, b int) []rule {
	first, second := l.reference[a], l.reference[b]
	if !first.IsContinuous() || first.Type != second.Type {
		return nil
	}
	chanceViolationCount, exceptionCount := 0, 0
	for i, value := range first.Values {
		if value > second.Values[i] {
			if exceptionCount++; exceptionCount > l.maxExceptionCount {
				return nil
			}
		}
		if value > second.Values[shiftRow(i, len(first.Values))] {
			chanceViolationCount++
		}
	}
	if chanceViolationCount < minChanceViolationCount+chanceViolationsPerException*exceptionCount {
		return nil
	}
	relation := "is at most"
	if first.Type == dataset.Datetime {
		relation = "is not after"
	}
	return []rule{{
		columns: []string{first.Name, second.Name}, description: first.Name + " " + relation + " " + second.Name,
		isViolated:            func(row int) bool { return l.generated[a].Values[row] > l.generated[b].Values[row] },
		heldOutViolationCount: exceptionCount,
	}}
}

// shiftRow pairs a row with an unrelated one, even in a sorted table.
func shiftRow(row, rowCount int) int { return (row + rowCount*5/13 + 1) % rowCount }

// learnDependency returns the functional dependency a → b, if it holds.
func (l ruleLearner) learnDependency(a, b int) []rule {
	realCount, keys, values := len(l.reference[a].Values), l.coded[a].codes, l.coded[b].codes
	// Codes are assigned in order of first appearance, so a key is known exactly if it is an index of this list.
	var valuesByKey []int32
	chanceViolationCount := 0
	for i, key := range keys[:realCount] {
		switch {
		case int(key) == len(valuesByKey):
			if valuesByKey = append(valuesByKey, values[i]); 2*len(valuesByKey) > realCount {
				return nil
			}
		case valuesByKey[key] != values[i]:
			return nil
		case valuesByKey[key] != values[shiftRow(i, realCount)]:
			chanceViolationCount++
		}
	}
	if chanceViolationCount < minChanceViolationCount {
		return nil
	}
	first, second := l.reference[a].Name, l.reference[b].Name
	return []rule{{
		columns: []string{first, second}, description: first + " determines " + second,
		isViolated: func(row int) bool {
			key := int(keys[realCount+row])
			return key < len(valuesByKey) && valuesByKey[key] != values[realCount+row]
		},
	}}
}

// countViolations returns the number of generated rows that break each rule, and whether each row breaks any.
func countViolations(ctx context.Context, rules []rule, rowCount int) (counts []int, isInvalid []bool, err error) {
	counts, isInvalid = make([]int, len(rules)), make([]bool, rowCount)
	for i, r := range rules {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		for row := range rowCount {
			if r.isViolated(row) {
				counts[i]++
				isInvalid[row] = true
			}
		}
	}
	return counts, isInvalid, nil
}
