package knn

import (
	"math"
	"slices"
)

// candidateLists holds the nearest-neighbor candidates of each query in a block. The lists are unsorted, because sorted
// insertion costs a branch misprediction per candidate.
type candidateLists struct {
	// Each query has capacity candidates and k upper bounds.
	capacity, k int
	candidates  []candidate
	counts      []int32
	// upperBounds holds the k smallest upper bounds in ascending order, as IEEE 754 bits, which order like non-negative
	// floats. A query with a rank below k is padded with leading zeros, so the last entry is always its radius.
	upperBounds []uint64
}

// extraCapacity returns the number of candidates that a list accepts between two prunings.
func extraCapacity(k int) int { return max(12, k/2) }

func newCandidateLists(queries, k int) *candidateLists {
	capacity := k + extraCapacity(k)
	return &candidateLists{
		capacity: capacity, k: k, candidates: make([]candidate, queries*capacity), counts: make([]int32, queries),
		upperBounds: make([]uint64, queries*k),
	}
}

func (l *candidateLists) list(query int) []candidate {
	return l.candidates[query*l.capacity:][:l.counts[query]]
}

// reset keeps the first count candidates of a query, sets its required rank, and returns its radius.
func (l *candidateLists) reset(query, count, rank int) (radius float64) {
	l.counts[query] = int32(count)
	upperBounds := l.upperBounds[query*l.k:][:l.k]
	for j := range upperBounds {
		if upperBounds[j] = math.Float64bits(math.Inf(1)); j < l.k-rank {
			upperBounds[j] = 0
		}
	}
	for _, p := range l.list(query) {
		insertSorted(upperBounds, p.upper)
	}
	return math.Float64frombits(upperBounds[l.k-1])
}

// add appends p if it may lie within radius, and returns the new radius.
func (l *candidateLists) add(query int, p *candidate, radius float64) (newRadius float64, isFull bool) {
	count := l.counts[query]
	l.candidates[query*l.capacity+int(count)] = *p
	if p.lower <= radius {
		count++
	}
	l.counts[query] = count
	upperBounds := l.upperBounds[query*l.k:][:l.k]
	insertSorted(upperBounds, p.upper)
	return math.Float64frombits(upperBounds[len(upperBounds)-1]), int(count) == l.capacity
}

// insertSorted inserts value into the ascending upperBounds, and drops the largest.
func insertSorted(upperBounds []uint64, value float64) {
	v := math.Float64bits(value)
	if last := len(upperBounds) - 1; last < 16 {
		for j, bound := range upperBounds {
			upperBounds[j], v = min(bound, v), max(bound, v)
		}
	} else if v < upperBounds[last] {
		index, _ := slices.BinarySearch(upperBounds, v)
		copy(upperBounds[index+1:], upperBounds[index:])
		upperBounds[index] = v
	}
}

// prune removes the candidates of a query whose lower bound exceeds radius.
func (l *candidateLists) prune(query int, radius float64) []candidate {
	list, count := l.list(query), int32(0)
	for i := range list {
		list[count] = list[i]
		if list[i].lower <= radius {
			count++
		}
	}
	l.counts[query] = count
	return list[:count]
}
