// Package gower searches the nearest rows of tables with mixed column types, by brute force on 16-bit codes.
package gower

import (
	"context"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

const (
	lanes = simd.ClippedL1Lanes
	// queryBlockSize queries are compared with a panel while it is in the L1 cache.
	queryBlockSize = 64
)

// index holds the codes of the reference rows as panels of simd.ClippedL1. The last row pads the last panel.
type index struct {
	rowCount, columnCount int
	// The first equalityCount columns are compared for equality.
	equalityCount int
	codes         []uint16
}

// fill sets the codes of an index whose counts are set. encode writes those of a column, from firstRow on.
func (x *index) fill(ctx context.Context, encode func(codes []uint16, firstRow, column int)) error {
	x.codes = make([]uint16, simd.RoundUp(x.rowCount, lanes)*x.columnCount)
	return parallel.ForRanges(ctx, x.rowCount, lanes, func(start, end int) error {
		for column := range x.columnCount {
			codes := x.codes[start*x.columnCount+column*lanes:][:lanes]
			encode(codes[:end-start], start, column)
			for lane := end - start; lane < lanes; lane++ {
				codes[lane] = codes[end-start-1]
			}
		}
		return nil
	})
}

// querySums gives access to the sums of one query against all reference rows.
type querySums struct {
	*index
	terms []simd.ClippedTerm
	// minima has the smallest sum in each panel.
	minima []uint16
	// sums are those of the panel with the index loadedPanel.
	sums        [lanes]uint16
	loadedPanel int
	mask        simd.LaneMask
}

// listAtMost yields, in order, the rows of a panel whose sums are at most limit, and those sums.
func (q *querySums) listAtMost(panel, limit int) iter.Seq2[int, uint16] {
	return func(yield func(int, uint16) bool) {
		if panel != q.loadedPanel {
			simd.Best().ClippedL1(&q.sums, q.terms, q.equalityCount, q.codes[panel*lanes*q.columnCount:])
			q.loadedPanel = panel
		}
		simd.Best().MaskAtMost(&q.mask, &q.sums, uint16(min(limit, math.MaxUint16)))
		for i, word := range q.mask {
			for ; word != 0; word &= word - 1 {
				lane := 64*i + bits.TrailingZeros64(word)
				if row := panel*lanes + lane; row >= q.rowCount || !yield(row, q.sums[lane]) {
					return
				}
			}
		}
	}
}

// findLowestRow returns a row with the smallest sum.
func (q *querySums) findLowestRow() (row int) {
	minimum := slices.Min(q.minima)
	for row = range q.listAtMost(slices.Index(q.minima, minimum), int(minimum)) {
		break
	}
	return row
}

// visitBelow visits, in order, the rows whose sums are under the threshold, which the result of visit may lower.
func (q *querySums) visitBelow(threshold int, visit func(row int, sum uint16) (threshold int)) {
	for panel, minimum := range q.minima {
		if int(minimum) >= threshold {
			continue
		}
		for row, sum := range q.listAtMost(panel, threshold-1) {
			if int(sum) < threshold {
				threshold = min(threshold, visit(row, sum))
			}
		}
	}
}

// scan calls search for each query, concurrently. Only the minimum of each panel is kept from the pass over all rows,
// and it excludes all but a few panels.
func (x *index) scan(
	ctx context.Context, queryCount int,
	getTerm func(query, column int) simd.ClippedTerm, search func(query int, sums *querySums),
) error {
	kernels, panelCount := simd.Best(), len(x.codes)/x.columnCount/lanes
	type scratch struct {
		terms  []simd.ClippedTerm
		minima []uint16
		sums   querySums
	}
	newScratch := func() *scratch {
		blockSize := min(queryCount, queryBlockSize)
		return &scratch{
			terms: make([]simd.ClippedTerm, blockSize*x.columnCount), minima: make([]uint16, blockSize*panelCount),
			sums: querySums{index: x},
		}
	}
	blockCount := (queryCount + queryBlockSize - 1) / queryBlockSize
	return parallel.ForWithScratch(ctx, blockCount, newScratch, func(s *scratch, block int) error {
		first := block * queryBlockSize
		count, sums := min(queryBlockSize, queryCount-first), &s.sums
		for i := range count {
			for column := range x.columnCount {
				s.terms[i*x.columnCount+column] = getTerm(first+i, column)
			}
		}
		for panel := range panelCount {
			if err := ctx.Err(); err != nil {
				return err
			}
			codes := x.codes[panel*lanes*x.columnCount:]
			for i := range count {
				terms := s.terms[i*x.columnCount:][:x.columnCount]
				s.minima[i*panelCount+panel] = kernels.ClippedL1(&sums.sums, terms, x.equalityCount, codes)
			}
		}
		for i := 0; i < count && ctx.Err() == nil; i++ {
			sums.terms, sums.minima = s.terms[i*x.columnCount:][:x.columnCount], s.minima[i*panelCount:][:panelCount]
			sums.loadedPanel = -1
			search(first+i, sums)
		}
		progress.Report(ctx, float64(block+1)/float64(blockCount))
		return ctx.Err()
	})
}

// EstimatePeakMemory bounds the memory of a search, in bytes.
func EstimatePeakMemory(referenceCount, queryCount, columnCount, workerCount int) int64 {
	scratchBytes := queryBlockSize*(8*int64(columnCount)+2*int64(referenceCount/lanes+1)) + 4*lanes
	return 2*int64(columnCount)*int64(referenceCount+lanes) + scratchBytes*int64(workerCount) + 16*int64(queryCount)
}
