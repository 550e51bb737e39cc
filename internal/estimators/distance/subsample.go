package distance

import (
	"math/rand/v2"
	"slices"
)

// drawRows samples count of n row indices uniformly without replacement, in ascending order, in O(count) draws (Floyd's
// algorithm).
func drawRows(random *rand.Rand, n, count int) []int {
	rows, taken := make([]int, 0, count), make(map[int]bool, count)
	for last := n - count; last < n; last++ {
		row := random.IntN(last + 1)
		if taken[row] {
			row = last
		}
		rows, taken[row] = append(rows, row), true
	}
	slices.Sort(rows)
	return rows
}
