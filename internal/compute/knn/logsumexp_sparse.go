package knn

import (
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/compute/simd"
)

// LogSumExpTolerance bounds the error of DenseLogSumExp, beyond the ninth significant digit of the result. For a
// SparseLogSumExp that is not Precise, the bound is LogSumExpTolerance × max(1, |result + LogNormalizer|).
const LogSumExpTolerance = 1e-6

// truncationMargin returns the squared distance beyond the nearest row past which all rows together contribute less
// than exp(−logPrecision) of the sum.
func truncationMargin(rows int, rate, logPrecision float64) float64 {
	return (math.Log(float64(rows)) + logPrecision) / rate
}

const (
	// defaultLogPrecision truncates at most 7.6e-7 of a sum, which happens if every row lies at the margin.
	defaultLogPrecision = 14.1
	// fullLogPrecision truncates far less than the float64 rounding error of a sum.
	fullLogPrecision = 55
)

// SparseLogSumExp is the ResultHandler that computes log Σ exp(−Rate × d²) over the target rows, for each query row. It
// computes every non-negligible term exactly, so it is efficient for small bandwidths; see IsFasterThanDense. A
// self-scan excludes each row and its duplicates.
type SparseLogSumExp struct {
	Rate float64
	// LogNormalizer is the constant that the caller adds to each result. The tolerance is relative to their sum.
	LogNormalizer float64
	// Precise makes the result accurate to float64 precision.
	Precise bool
	// SkipDuplicates excludes the target rows at distance 0.
	SkipDuplicates bool
	// Nearest optionally holds each query row's nearest included target. It affects speed only.
	Nearest []Neighbor

	queries, targets *Index
	// nearest holds an upper bound on each query's smallest squared distance, which is exact after the scan.
	nearest, radii []float64
	// pending holds, by query block, the pairs that a nearer target may still make negligible.
	pending    [][]candidate
	sums       []binnedSum
	logResults []float64
}

// maxPendingPerPoint × the block size bounds the pending pairs of a block.
const maxPendingPerPoint = 12

// EstimateLogSumExpMemory returns an upper bound in bytes for either log-sum-exp on a rows×dims matrix.
func EstimateLogSumExpMemory(rows, dims int) int64 {
	sparseBytes := int64(rows) * int64(96+2*24*maxPendingPerPoint+16*countBins(math.MaxInt32, defaultLogPrecision))
	return max(sparseBytes, gram.EstimateLogSumExpMemory(rows, dims))
}

// countBins returns the number of bins that cover the truncation margin.
func countBins(rows int, logPrecision float64) int {
	return 2 + int(truncationMargin(rows, math.Ln2, logPrecision)/octavesPerBin)
}

// ResultsByRow returns the logarithms, indexed by query row. The scan must have finished.
func (s *SparseLogSumExp) ResultsByRow() []float64 { return expandToRows(s.queries, s.logResults) }

func (s *SparseLogSumExp) begin(queries, targets *Index, _ bool) []float64 {
	s.queries, s.targets = queries, targets
	s.radii, s.logResults = slices.Repeat([]float64{math.Inf(1)}, queries.len()), make([]float64, queries.len())
	s.nearest, s.pending = slices.Clone(s.radii), make([][]candidate, queries.blockCount())
	for position := 0; s.Nearest != nil && position < queries.len(); position++ {
		s.updateNearest(int32(position), s.Nearest[queries.rows[position]].SquaredDistance)
	}
	logPrecision := float64(defaultLogPrecision)
	if s.Precise {
		logPrecision = fullLogPrecision
	}
	s.sums = newBinnedSums(queries.len(), countBins(targets.unique.Matrix.Rows(), logPrecision))
	return s.radii
}

// findLastBin returns the last bin that is not negligible for a query with the given smallest squared distance, among
// rows targets. It does not decrease with that distance.
func (s *SparseLogSumExp) findLastBin(nearest float64, rows int) float64 {
	logPrecision := float64(fullLogPrecision)
	if !s.Precise {
		// The normalized result lies in [lowest, lowest + log rows].
		lowest := s.LogNormalizer - s.Rate*nearest
		logPrecision = max(0, defaultLogPrecision-math.Log(max(1, lowest, -lowest-math.Log(float64(rows)))))
	}
	return findBin(s.toOctaves(nearest + truncationMargin(rows, s.Rate, logPrecision)))
}

// computeRadius returns a squared distance beyond which no term falls in a bin up to findLastBin.
func (s *SparseLogSumExp) computeRadius(nearest float64, rows int) float64 {
	const roundingMargin = 1 + 1e-14
	return (s.findLastBin(nearest, rows) + 1) * octavesPerBin / s.toOctaves(1) * roundingMargin
}

// toOctaves returns −log₂ of the term at a squared distance.
func (s *SparseLogSumExp) toOctaves(squaredDistance float64) float64 {
	return float64(squaredDistance * s.Rate * math.Log2E) // The conversion prevents a fused multiply-add.
}

func (s *SparseLogSumExp) minNeighborCount() int { return 1 }

func (s *SparseLogSumExp) addCandidates(block int, candidates []candidate, r *exactRefiner) {
	if s.SkipDuplicates {
		for i := range candidates {
			if candidates[i].lower <= 0 {
				r.enqueue(&candidates[i])
			}
		}
		r.flush()
	}
	limit := maxPendingPerPoint * s.queries.quantizer.BlockSize
	for _, p := range candidates {
		if p.lower > s.radii[p.query] || s.SkipDuplicates && p.upper == 0 {
			continue
		}
		s.updateNearest(p.query, p.upper)
		if s.pending[block] = append(s.pending[block], p); len(s.pending[block]) == limit {
			if s.prunePending(block); len(s.pending[block]) > limit/2 {
				s.accumulatePending(block, r)
			}
		}
	}
}

func (s *SparseLogSumExp) updateNearest(query int32, upperBound float64) {
	if upperBound < s.nearest[query] {
		s.nearest[query], s.radii[query] = upperBound, s.computeRadius(upperBound, s.targets.unique.Matrix.Rows())
	}
}

func (s *SparseLogSumExp) prunePending(block int) {
	s.pending[block] = slices.DeleteFunc(s.pending[block], func(p candidate) bool { return p.lower > s.radii[p.query] })
}

func (s *SparseLogSumExp) accumulatePending(block int, r *exactRefiner) {
	pending := s.pending[block]
	for i := range pending {
		r.enqueue(&pending[i])
	}
	r.flush()
	// Whole vectors are exponentiated, so that a term does not depend on its index.
	r.terms = slices.Grow(r.terms[:0], len(pending)+simd.Lanes)[:simd.RoundUp(len(pending), simd.Lanes)]
	for i, p := range pending {
		octaves := s.toOctaves(p.upper)
		r.terms[i] = (findBin(octaves)*octavesPerBin - octaves) * math.Ln2
	}
	clear(r.terms[len(pending):])
	s.queries.quantizer.Kernels.Exp(r.terms, r.terms)
	for i, p := range pending {
		s.updateNearest(p.query, p.upper)
		term := float64(r.terms[i] * float64(s.targets.multiplicities[p.target]))
		s.sums[p.query].add(findBin(s.toOctaves(p.upper)), term)
	}
	s.pending[block] = pending[:0]
}

func (s *SparseLogSumExp) finishBlock(block int, r *exactRefiner) {
	s.prunePending(block)
	s.accumulatePending(block, r)
	s.pending[block] = nil
	for position, to := s.queries.blockRange(block); position < to; position++ {
		lastBin := s.findLastBin(s.nearest[position], s.targets.unique.Matrix.Rows())
		s.logResults[position] = s.sums[position].computeLog(lastBin)
	}
}
