package stats

// Sorter is a radix argsort, several times faster than a comparison sort. The zero value is ready to use, and retains
// its buffers of 32 bytes per value between calls.
type Sorter struct {
	keys, scratchKeys   []uint64
	order, scratchOrder []int
}

// Order returns the indices that sort values in ascending order, stably. values must not contain NaN. The next call
// overwrites the result.
func (s *Sorter) Order(values []float64) []int {
	n := len(values)
	if cap(s.keys) < n {
		*s = Sorter{
			keys: make([]uint64, n), scratchKeys: make([]uint64, n), order: make([]int, n),
			scratchOrder: make([]int, n),
		}
	}
	keys, scratchKeys, order, scratchOrder := s.keys[:n], s.scratchKeys[:n], s.order[:n], s.scratchOrder[:n]
	var counts [8][256]int
	for i, v := range values {
		key := getSortKey(v + 0) // Adding 0 turns −0 into 0.
		keys[i], order[i] = key, i
		for digit := range counts {
			counts[digit][byte(key>>(8*digit))]++
		}
	}
	for digit := range counts {
		next, shift := &counts[digit], uint(8*digit)&63
		if n == 0 || next[byte(keys[0]>>shift)] == n {
			continue
		}
		start := 0
		for b, count := range next {
			next[b], start = start, start+count
		}
		for i, key := range keys {
			to := &next[byte(key>>shift)]
			scratchKeys[*to], scratchOrder[*to] = key, order[i]
			*to++
		}
		keys, scratchKeys, order, scratchOrder = scratchKeys, keys, scratchOrder, order
	}
	return order
}

// Ranks returns the 1-based rank of each value. Ties get their average rank.
func Ranks(values []float64) []float64 {
	return RanksInOrder(make([]float64, len(values)), values, new(Sorter).Order(values))
}

// RanksInOrder writes the ranks of values to dst and returns it. order must sort values.
func RanksInOrder(dst, values []float64, order []int) []float64 {
	for from, to := 0, 0; from < len(order); from = to {
		for to++; to < len(order) && values[order[to]] == values[order[from]]; {
			to++
		}
		for _, i := range order[from:to] {
			dst[i] = float64(from+to+1) / 2
		}
	}
	return dst
}
