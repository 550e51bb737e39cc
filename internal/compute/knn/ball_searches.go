package knn

import (
	"math"
	"slices"
	"sync/atomic"
)

// SmallestBallSearch is the ResultHandler that finds, for each target row, the smallest ball around a query row that
// contains it.
type SmallestBallSearch struct {
	// Radii holds each query row's radius as the distance to a neighbor. Duplicate rows must have equal radii.
	Radii []Neighbor
	// IsOpen excludes the boundary of each ball.
	IsOpen bool

	targets      *Index
	squaredRadii []float64
	// minima holds, by target position, the bits of the smallest squared radius, which order like the radii.
	minima []atomic.Uint64
}

// SquaredRadiiByPoint returns the squared radius for each target row, or +∞ if no ball contains it.
func (s *SmallestBallSearch) SquaredRadiiByPoint() []float64 {
	minima := make([]float64, len(s.minima))
	for i := range minima {
		minima[i] = math.Float64frombits(s.minima[i].Load())
	}
	return expandToRows(s.targets, minima)
}

func (s *SmallestBallSearch) begin(queries, targets *Index, _ bool) []float64 {
	s.targets, s.squaredRadii = targets, gatherSquaredRadii(queries, s.Radii)
	s.minima = make([]atomic.Uint64, targets.len())
	for i := range s.minima {
		s.minima[i].Store(math.Float64bits(math.Inf(1)))
	}
	return s.squaredRadii
}

func (s *SmallestBallSearch) minNeighborCount() int { return 0 }

func (s *SmallestBallSearch) addCandidates(_ int, candidates []candidate, r *exactRefiner) {
	refineOnBoundary(candidates, s.squaredRadii, r)
	for i := range candidates {
		p := &candidates[i]
		radius := s.squaredRadii[p.query]
		if p.upper > radius || s.IsOpen && p.upper == radius {
			continue
		}
		// No lock guards the targets.
		minimum, bits := &s.minima[p.target], math.Float64bits(radius)
		for current := minimum.Load(); bits < current && !minimum.CompareAndSwap(current, bits); {
			current = minimum.Load()
		}
	}
}

func (s *SmallestBallSearch) finishBlock(int, *exactRefiner) {}

// RelativeDistanceSearch is the ResultHandler that finds each query row's minimum of distance / radius over the balls
// around the target rows. At the center of a ball of radius 0, that ratio is 1.
type RelativeDistanceSearch struct {
	// Radii holds each target row's radius as the distance to a neighbor. Duplicate rows must have equal radii.
	Radii []Neighbor
	// MaxSquaredRadius excludes the larger balls.
	MaxSquaredRadius float64

	queries *Index
	// ballRadii is indexed by target position, and searchRadii and ratios by query position. All are squared.
	ballRadii, searchRadii, ratios []float64
}

// SquaredRatiosByRow returns the squared minimum ratio for each query row.
func (s *RelativeDistanceSearch) SquaredRatiosByRow() []float64 {
	return expandToRows(s.queries, s.ratios)
}

func (s *RelativeDistanceSearch) begin(queries, targets *Index, _ bool) []float64 {
	s.queries, s.ballRadii = queries, gatherSquaredRadii(targets, s.Radii)
	s.ratios, s.searchRadii = slices.Repeat([]float64{math.Inf(1)}, queries.len()), make([]float64, queries.len())
	if s.MaxSquaredRadius > 0 {
		copy(s.searchRadii, s.ratios)
	}
	return s.searchRadii
}

func (s *RelativeDistanceSearch) minNeighborCount() int { return 1 }

func (s *RelativeDistanceSearch) computeRatio(squaredDistance float64, target int32) float64 {
	switch radius := s.ballRadii[target]; {
	case radius > s.MaxSquaredRadius:
		return math.Inf(1)
	case radius == 0 && squaredDistance <= 0:
		return 1
	default:
		return squaredDistance / radius
	}
}

// addCandidates first lowers the ratios to their upper bounds, so that few candidates need an exact distance.
func (s *RelativeDistanceSearch) addCandidates(_ int, candidates []candidate, r *exactRefiner) {
	s.applyUpperBounds(candidates)
	for i := range candidates {
		if p := &candidates[i]; s.computeRatio(p.lower, p.target) < s.ratios[p.query] {
			r.enqueue(p)
		}
	}
	r.flush()
	s.applyUpperBounds(candidates)
}

func (s *RelativeDistanceSearch) applyUpperBounds(candidates []candidate) {
	const roundingMargin = 1 + 1e-12
	for i := range candidates {
		p := &candidates[i]
		if ratio := s.computeRatio(p.upper, p.target); ratio < s.ratios[p.query] {
			// Beyond this radius, even the largest ball has a higher ratio.
			s.ratios[p.query], s.searchRadii[p.query] = ratio, ratio*s.MaxSquaredRadius*roundingMargin
		}
	}
}

func (s *RelativeDistanceSearch) finishBlock(int, *exactRefiner) {}
