package gower

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/simd"
)

// MaxWeight bounds the weight of a cell in FindTwoBestMatches.
const MaxWeight = 16

// HammingSearch describes reference rows and queries whose cells are compared for equality.
type HammingSearch struct {
	ReferenceCount, QueryCount, ColumnCount int
	// GetReferenceCode returns a non-negative code. Codes that differ by a multiple of 65,536 count as equal.
	GetReferenceCode func(row, column int) int32
	// GetQueryCell returns a query's code, and the cost of a mismatch, from 0 to MaxWeight.
	GetQueryCell func(query, column int) (code int32, weight int)
	// GetExcludedRow returns a reference row that the query must not match, or −1.
	GetExcludedRow func(query int) int
}

// Match is the best reference row of a query under a weighted Hamming distance.
type Match struct {
	Row int
	// Cost is the best row's distance, and RunnerUpCost the second best's.
	Cost, RunnerUpCost int
}

// FindTwoBestMatches requires two reference rows besides the excluded one, and fewer than 4,096 columns.
func FindTwoBestMatches(ctx context.Context, search HammingSearch) ([]Match, error) {
	x := index{rowCount: search.ReferenceCount, columnCount: search.ColumnCount, equalityCount: search.ColumnCount}
	if err := x.fill(ctx, func(codes []uint16, firstRow, column int) {
		for i := range codes {
			codes[i] = uint16(search.GetReferenceCode(firstRow+i, column))
		}
	}); err != nil {
		return nil, err
	}
	matches := make([]Match, search.QueryCount)
	return matches, x.scan(ctx, search.QueryCount, func(query, column int) simd.ClippedTerm {
		code, weight := search.GetQueryCell(query, column)
		return simd.NewClippedTerm(uint16(code), uint16(weight))
	}, func(query int, sums *querySums) {
		match, excludedRow := Match{Cost: math.MaxInt, RunnerUpCost: math.MaxInt}, search.GetExcludedRow(query)
		// Three panels have a row within this bound, and at most one of those is excluded.
		sums.visitBelow(findThirdSmallest(sums.minima)+1, func(row int, sum uint16) int {
			switch cost := int(sum); {
			case row == excludedRow:
			case cost < match.Cost:
				match = Match{Row: row, Cost: cost, RunnerUpCost: match.Cost}
			default:
				match.RunnerUpCost = cost
			}
			return match.RunnerUpCost
		})
		matches[query] = match
	})
}

// findThirdSmallest returns math.MaxUint16 for fewer than three values.
func findThirdSmallest(values []uint16) int {
	var first, second, third uint16 = math.MaxUint16, math.MaxUint16, math.MaxUint16
	for _, value := range values {
		first, second, third = min(first, value), min(second, max(first, value)), min(third, max(second, value))
	}
	return int(third)
}
