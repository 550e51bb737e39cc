package knn

import "sync/atomic"

// RangeCount counts (center, point) pairs by how their distance d compares with the center's radius r.
type RangeCount struct {
	// Inside counts d < r, Boundary counts d = r > 0, and Coincident counts d = r = 0.
	Inside, Boundary, Coincident int32
}

// RangeCounter is the ResultHandler of a range search: it counts the target rows within a radius of each query row, the
// center.
type RangeCounter struct {
	// Radii holds each center's radius as the distance to a neighbor. Duplicate rows must have equal radii.
	Radii []Neighbor

	queries, targets *Index
	squaredRadii     []float64
	// byCenter is indexed by query position, and byPoint by target position.
	byCenter, byPoint []RangeCount
	// pointOfCenter and centerOfPoint are indexed likewise, and hold the other position of one counted pair.
	pointOfCenter, centerOfPoint []int32
}

// CountsByCenter returns, for each query row, the number of target rows within its radius.
func (c *RangeCounter) CountsByCenter() []RangeCount { return expandToRows(c.queries, c.byCenter) }

// CountsByPoint returns, for each target row, the number of query rows whose radius includes it.
func (c *RangeCounter) CountsByPoint() []RangeCount { return expandToRows(c.targets, c.byPoint) }

// SolePointByCenter returns, for each query row, the only target row within its radius, or −1 if the count is not 1.
func (c *RangeCounter) SolePointByCenter() []int32 {
	return expandToRows(c.queries, findSoleMatches(c.byCenter, c.pointOfCenter, c.targets))
}

// SoleCenterByPoint returns, for each target row, the only query row whose radius includes it, or −1 if the count is
// not 1.
func (c *RangeCounter) SoleCenterByPoint() []int32 {
	return expandToRows(c.targets, findSoleMatches(c.byPoint, c.centerOfPoint, c.queries))
}

func findSoleMatches(counts []RangeCount, matches []int32, matchIndex *Index) []int32 {
	rows := make([]int32, len(counts))
	for i, count := range counts {
		if rows[i] = -1; count.Inside+count.Boundary+count.Coincident == 1 {
			rows[i] = matchIndex.rows[matches[i]]
		}
	}
	return rows
}

func (c *RangeCounter) begin(queries, targets *Index, _ bool) []float64 {
	c.queries, c.targets = queries, targets
	c.squaredRadii, c.byCenter = gatherSquaredRadii(queries, c.Radii), make([]RangeCount, queries.len())
	c.byPoint = make([]RangeCount, targets.len())
	c.pointOfCenter, c.centerOfPoint = make([]int32, queries.len()), make([]int32, targets.len())
	return c.squaredRadii
}

// gatherSquaredRadii converts radii by row to squared radii by position.
func gatherSquaredRadii(centers *Index, radii []Neighbor) []float64 {
	squaredRadii := make([]float64, centers.len())
	for position, row := range centers.rows {
		squaredRadii[position] = radii[row].SquaredDistance
	}
	return squaredRadii
}

// refineOnBoundary computes the exact distance of the candidates whose interval contains their query's radius.
func refineOnBoundary(candidates []candidate, squaredRadii []float64, r *exactRefiner) {
	for i := range candidates {
		p := &candidates[i]
		if radius := squaredRadii[p.query]; p.lower <= radius && radius <= p.upper {
			r.enqueue(p)
		}
	}
	r.flush()
}

func (c *RangeCounter) minNeighborCount() int { return 0 }

func (c *RangeCounter) addCandidates(_ int, candidates []candidate, r *exactRefiner) {
	refineOnBoundary(candidates, c.squaredRadii, r)
	// No lock guards byPoint. Counts are accumulated locally first, because one atomic addition per pair would dominate
	// the cost.
	blockSize := c.targets.quantizer.BlockSize
	first, scratch := int(candidates[0].target)/blockSize*blockSize, r.zeroedCounts(2*blockSize)
	inside, centers := scratch[:blockSize], scratch[blockSize:]
	for i := range candidates {
		p := &candidates[i]
		radius := c.squaredRadii[p.query]
		queryMultiplicity, targetMultiplicity := c.queries.multiplicities[p.query], c.targets.multiplicities[p.target]
		switch {
		case p.upper < radius:
			c.byCenter[p.query].Inside += targetMultiplicity
			inside[int(p.target)-first] += queryMultiplicity
			c.pointOfCenter[p.query], centers[int(p.target)-first] = p.target, p.query
			continue
		case p.lower > radius:
			continue
		case radius > 0:
			c.byCenter[p.query].Boundary += targetMultiplicity
			atomic.AddInt32(&c.byPoint[p.target].Boundary, queryMultiplicity)
		default:
			c.byCenter[p.query].Coincident += targetMultiplicity
			atomic.AddInt32(&c.byPoint[p.target].Coincident, queryMultiplicity)
		}
		c.pointOfCenter[p.query] = p.target
		atomic.StoreInt32(&c.centerOfPoint[p.target], p.query)
	}
	for i, count := range inside {
		if count > 0 && atomic.AddInt32(&c.byPoint[first+i].Inside, count) == 1 {
			atomic.StoreInt32(&c.centerOfPoint[first+i], centers[i])
		}
	}
}

func (c *RangeCounter) finishBlock(int, *exactRefiner) {}
