package tables

import "math"

// maxDenseCellCount bounds a contingency table that is stored with its empty cells.
const maxDenseCellCount = 1 << 14

// contingency holds the joint counts of two coded columns in real and in generated, over the same cells.
type contingency struct {
	// firstCodes and secondCodes identify each cell.
	firstCodes, secondCodes     []int32
	realCounts, generatedCounts []int
	firstLevels, secondLevels   int
}

// crossTabulate takes columns that hold the realCount rows of real, then the rows of generated.
func crossTabulate(first, second codedColumn, realCount int) contingency {
	c := contingency{firstLevels: first.levelCount, secondLevels: second.levelCount}
	addCell := func(a, b int32, inReal, inGenerated int) {
		c.firstCodes, c.secondCodes = append(c.firstCodes, a), append(c.secondCodes, b)
		c.realCounts, c.generatedCounts = append(c.realCounts, inReal), append(c.generatedCounts, inGenerated)
	}
	if cellCount := first.levelCount * second.levelCount; cellCount <= maxDenseCellCount {
		stride := int32(second.levelCount)
		countCells := func(a, b []int32) []int {
			counts := make([]int, cellCount)
			for i, code := range b[:len(a)] {
				counts[a[i]*stride+code]++
			}
			return counts
		}
		inGenerated := countCells(first.codes[realCount:], second.codes[realCount:])
		for cell, inReal := range countCells(first.codes[:realCount], second.codes) {
			if inReal+inGenerated[cell] > 0 {
				addCell(int32(cell)/stride, int32(cell)%stride, inReal, inGenerated[cell])
			}
		}
		return c
	}
	cells := map[[2]int32]int{}
	for i, a := range first.codes {
		key := [2]int32{a, second.codes[i]}
		cell, found := cells[key]
		if !found {
			cell, cells[key] = len(cells), len(cells)
			addCell(key[0], key[1], 0, 0)
		}
		if i < realCount {
			c.realCounts[cell]++
		} else {
			c.generatedCounts[cell]++
		}
	}
	return c
}

// computeMarginals returns the marginal probabilities of one set of counts over the table's cells.
func (c contingency) computeMarginals(counts []int) (first, second []float64) {
	first, second = make([]float64, c.firstLevels), make([]float64, c.secondLevels)
	total := sumCounts(counts)
	for cell, count := range counts {
		first[c.firstCodes[cell]] += divide(count, total)
		second[c.secondCodes[cell]] += divide(count, total)
	}
	return first, second
}

// computeCramersV returns sqrt(χ² / (n (min(r, c) − 1))) over the levels that occur, or 0 for a constant column.
func (c contingency) computeCramersV(counts []int) float64 {
	first, second := c.computeMarginals(counts)
	degrees := min(countPositive(first), countPositive(second)) - 1
	if degrees == 0 {
		return 0
	}
	phiSquared, total := -1.0, sumCounts(counts)
	for cell, count := range counts {
		if joint := divide(count, total); count > 0 {
			phiSquared += joint * joint / (first[c.firstCodes[cell]] * second[c.secondCodes[cell]])
		}
	}
	return math.Sqrt(max(0, phiSquared) / float64(degrees))
}

func countPositive(values []float64) (count int) {
	for _, value := range values {
		if value > 0 {
			count++
		}
	}
	return count
}
