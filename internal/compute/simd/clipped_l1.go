package simd

import "slices"

// ClippedL1Lanes is the number of points in a panel of ClippedL1. Coordinate k of point j is at k×ClippedL1Lanes + j.
const ClippedL1Lanes = 256

// ClippedTerm is one coordinate of a ClippedL1 query. Make it with NewClippedTerm.
type ClippedTerm = [4]uint16

// NewClippedTerm stores both numbers twice, since a 32-bit broadcast needs no shuffle.
func NewClippedTerm(value, limit uint16) ClippedTerm { return ClippedTerm{value, value, limit, limit} }

// ClippedL1 sets sums[j] to the sum over the query's terms k, and returns the smallest sum. Each of the first
// equalityCount terms adds its limit unless its value equals coordinate k of point j. Each other term adds
// min(|value − coordinate|, limit). Differences wrap around as int16, and sums as uint16. The query must not be empty.
func (s *Implementation) ClippedL1(
	sums *[ClippedL1Lanes]uint16, query []ClippedTerm, equalityCount int, panel []uint16,
) uint16 {
	return s.clippedL1(sums, query[:equalityCount], query[equalityCount:],
		checkedPointer(panel, len(query)*ClippedL1Lanes))
}

func clippedL1Go(sums *[ClippedL1Lanes]uint16, equalities, differences []ClippedTerm, panel *uint16) (minimum uint16) {
	*sums = [ClippedL1Lanes]uint16{}
	getCoordinates := func(k int) *[ClippedL1Lanes]uint16 {
		return (*[ClippedL1Lanes]uint16)(sliceAt(panel, k*ClippedL1Lanes, ClippedL1Lanes))
	}
	for k, term := range equalities {
		for j, coordinate := range getCoordinates(k) {
			sums[j] += term[2] & uint16(-int32(term[0]^coordinate)>>31)
		}
	}
	for k, term := range differences {
		for j, coordinate := range getCoordinates(len(equalities) + k) {
			difference := int32(int16(term[0] - coordinate))
			sums[j] += uint16(min(max(difference, -difference), int32(term[2])))
		}
	}
	return slices.Min(sums[:])
}

// LaneMask has a bit for each point of a panel of ClippedL1.
type LaneMask = [ClippedL1Lanes / 64]uint64

// MaskAtMost sets bit j of mask to whether sums[j] is at most limit.
func (s *Implementation) MaskAtMost(mask *LaneMask, sums *[ClippedL1Lanes]uint16, limit uint16) {
	s.maskAtMost(mask, sums, limit)
}

func maskAtMostGo(mask *LaneMask, sums *[ClippedL1Lanes]uint16, limit uint16) {
	*mask = LaneMask{}
	for j, sum := range sums {
		if sum <= limit {
			mask[j/64] |= 1 << (j % 64)
		}
	}
}
