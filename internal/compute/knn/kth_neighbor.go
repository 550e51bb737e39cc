package knn

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

// Neighbor is a target row and its squared distance from the query.
type Neighbor struct {
	Row             int32
	SquaredDistance float64
}

// KthNeighborSearch is the ResultHandler that finds each query row's K-th nearest target row. Ties go to the point that
// occurs first, represented by its first row. With fewer than K targets, the result is row −1 at distance +∞.
type KthNeighborSearch struct {
	K int
	// SkipDuplicates excludes a row's duplicates in a self-scan, which always excludes the row itself.
	SkipDuplicates bool
	// CountDuplicatesOnce gives every target point a multiplicity of 1.
	CountDuplicatesOnce bool
	// KeepNeighborLists enables NeighborLists.
	KeepNeighborLists bool

	queries, targets *Index
	isSelfScan       bool
	radii            []float64
	// lists holds the candidates of the blocks in progress, and pool recycles those of finished blocks. pool is a
	// pointer because the runtime retains a sync.Pool for two GC cycles, and an embedded one would retain both
	// matrices.
	lists   []*candidateLists
	pool    *sync.Pool
	results []Neighbor
	// neighborLists is indexed by query position.
	neighborLists [][]int32
}

// EstimateKthNeighborMemory returns an upper bound in bytes for a KthNeighborSearch with that many query rows.
func EstimateKthNeighborMemory(rows, k int) int64 {
	return int64(rows) * int64(88+32*k+24*extraCapacity(k))
}

// ResultsByRow returns the K-th neighbors, indexed by query row. The scan must have finished.
func (s *KthNeighborSearch) ResultsByRow() []Neighbor { return expandToRows(s.queries, s.results) }

// NeighborLists returns, for each query row, the first row of every target point up to and including the K-th neighbor,
// in unspecified order. It requires KeepNeighborLists.
func (s *KthNeighborSearch) NeighborLists() [][]int32 {
	return expandToRows(s.queries, s.neighborLists)
}

func (s *KthNeighborSearch) begin(queries, targets *Index, isSelfScan bool) []float64 {
	if s.KeepNeighborLists {
		size := min(s.K, targets.len())
		buffer := make([]int32, queries.len()*size)
		s.neighborLists = make([][]int32, queries.len())
		for i := range s.neighborLists {
			s.neighborLists[i] = buffer[i*size : i*size : (i+1)*size]
		}
	}
	s.queries, s.targets, s.isSelfScan, s.pool = queries, targets, isSelfScan, new(sync.Pool)
	s.radii, s.results = make([]float64, queries.len()), make([]Neighbor, queries.len())
	s.lists = make([]*candidateLists, queries.blockCount())
	for i := range s.radii {
		if s.radii[i] = math.Inf(1); s.requiredRank(int32(i)) < 1 {
			s.radii[i] = emptyRadius
		}
	}
	return s.radii
}

func (s *KthNeighborSearch) minNeighborCount() int { return min(s.K, s.targets.len()) }

// requiredRank returns the rank of the result among the other points' rows, after subtracting the query's duplicates.
func (s *KthNeighborSearch) requiredRank(position int32) int {
	if s.isSelfScan && !s.SkipDuplicates {
		return s.K - int(s.queries.multiplicities[position]) + 1
	}
	return s.K
}

func (s *KthNeighborSearch) acquireLists(block int) *candidateLists {
	if s.lists[block] == nil {
		lists, ok := s.pool.Get().(*candidateLists)
		if !ok {
			// If K exceeds the number of target points, the radius never shrinks.
			lists = newCandidateLists(min(s.queries.quantizer.BlockSize, s.queries.len()), min(s.K, s.targets.len()+1))
		}
		from, to := s.queries.blockRange(block)
		for position := from; position < to; position++ {
			lists.reset(position-from, 0, s.requiredRank(int32(position)))
		}
		s.lists[block] = lists
	}
	return s.lists[block]
}

// addCandidates shrinks each radius to the upper bound at the required rank, which is valid because every point has at
// least one row.
func (s *KthNeighborSearch) addCandidates(block int, candidates []candidate, r *exactRefiner) {
	lists, first, radii := s.acquireLists(block), block*s.queries.quantizer.BlockSize, s.radii
	for i := range candidates {
		p := &candidates[i]
		query := int(p.query) - first
		radius, isFull := lists.add(query, p, radii[p.query])
		// Pruning frees little capacity only if many candidates are nearly tied.
		if isFull && len(lists.prune(query, radius)) > lists.capacity-extraCapacity(lists.k)/2 {
			s.refineAndSort(lists.list(query), r)
			rank := min(s.requiredRank(p.query), lists.k)
			radius = lists.reset(query, rank, rank)
		}
		if radii[p.query] != emptyRadius {
			radii[p.query] = radius
		}
	}
}

// refineAndSort computes the exact distance of every candidate in list, and sorts it.
func (s *KthNeighborSearch) refineAndSort(list []candidate, r *exactRefiner) {
	for i := range list {
		r.enqueue(&list[i])
	}
	r.flush()
	s.sortCandidates(list)
}

// sortCandidates sorts by upper bound, then by target row.
func (s *KthNeighborSearch) sortCandidates(list []candidate) {
	rows := s.targets.rows
	if len(list) > 32 {
		slices.SortFunc(list, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(a.upper, b.upper), cmp.Compare(rows[a.target], rows[b.target]))
		})
		return
	}
	for i, p := range list {
		for ; i > 0 && (list[i-1].upper > p.upper ||
			list[i-1].upper == p.upper && rows[list[i-1].target] > rows[p.target]); i-- {
			list[i] = list[i-1]
		}
		list[i] = p
	}
}

// indexOfRank returns the first index at which the cumulative multiplicity of list is at least rank, or −1.
func (s *KthNeighborSearch) indexOfRank(list []candidate, rank int) int {
	if s.CountDuplicatesOnce && rank > len(list) {
		return -1
	} else if s.CountDuplicatesOnce {
		return rank - 1
	}
	for i := range list {
		if rank -= int(s.targets.multiplicities[list[i].target]); rank <= 0 {
			return i
		}
	}
	return -1
}

// refineAmbiguous refines only the candidates that could be the result. The result is at most the upper bound at its
// rank, and at least the minimum lower bound from that index on, because the earlier candidates have too few rows.
// Refining a candidate outside that interval could not move it across the result.
func (s *KthNeighborSearch) refineAmbiguous(list []candidate, rank int, r *exactRefiner) {
	s.sortCandidates(list)
	index := s.indexOfRank(list, rank)
	if index < 0 {
		return
	}
	lower, upper := list[index].lower, list[index].upper
	for _, p := range list[index:] {
		lower = fastMin(lower, p.lower)
	}
	for j := range list {
		if list[j].upper >= lower && list[j].lower <= upper {
			r.enqueue(&list[j])
		}
	}
}

func (s *KthNeighborSearch) finishBlock(block int, r *exactRefiner) {
	lists := s.acquireLists(block)
	from, to := s.queries.blockRange(block)
	for position := from; position < to; position++ {
		// The k-d tree yields exact distances.
		if list := lists.prune(position-from, s.radii[position]); s.queries.quantizer.Algorithm != KDTree {
			s.refineAmbiguous(list, s.requiredRank(int32(position)), r)
		}
	}
	r.flush()
	for position := int32(from); position < int32(to); position++ {
		list := lists.list(int(position) - from)
		s.sortCandidates(list)
		rank := s.requiredRank(position)
		switch index := s.indexOfRank(list, rank); {
		case rank < 1:
			s.results[position] = Neighbor{Row: s.queries.rows[position], SquaredDistance: 0}
		case index < 0:
			s.results[position] = Neighbor{Row: -1, SquaredDistance: math.Inf(1)}
		default:
			s.results[position] = Neighbor{Row: s.targets.rows[list[index].target], SquaredDistance: list[index].upper}
			for j := 0; s.KeepNeighborLists && j <= index; j++ {
				s.neighborLists[position] = append(s.neighborLists[position], s.targets.rows[list[j].target])
			}
		}
	}
	s.lists[block] = nil
	s.pool.Put(lists)
}
