package knn

import (
	"context"
	"sync"
)

// candidate is a pair of positions, and an interval that contains their squared distance. lower equals upper once the
// distance is exact.
type candidate struct {
	query, target int32
	lower, upper  float64
}

// ResultHandler computes a result for each query from the targets within its search radius. It is valid for one scan.
type ResultHandler interface {
	// begin returns the squared search radius of each query position, which the handler may shrink as candidates
	// arrive. isSelfScan reports whether queries and targets are the same index.
	begin(queries, targets *Index, isSelfScan bool) (radii []float64)
	// minNeighborCount returns the number of neighbors required before a search radius can shrink, or 0 if the
	// radii are fixed.
	minNeighborCount() int
	// addCandidates receives a superset of the pairs of one tile that are within the radius, and may refine them. Calls
	// for one query block are serialized.
	addCandidates(block int, candidates []candidate, r *exactRefiner)
	// finishBlock is called after the last addCandidates of a block.
	finishBlock(block int, r *exactRefiner)
}

// Scan searches in both directions in one pass: handlersA have a as queries and b as targets, and handlersB the
// reverse. a and b must come from the same Quantizer.
func Scan(ctx context.Context, a, b *Index, handlersA, handlersB []ResultHandler) error {
	return scan(ctx, newOperand(a, b, false, handlersA), newOperand(b, a, false, handlersB))
}

// ScanSelf searches a against itself, excluding the pair of each point with itself.
func ScanSelf(ctx context.Context, a *Index, handlers []ResultHandler) error {
	o := newOperand(a, a, true, handlers)
	return scan(ctx, o, o)
}

func scan(ctx context.Context, a, b *operand) error {
	if a.quantizer.Algorithm == KDTree {
		return scanTrees(ctx, a, b)
	}
	return scanQuantized(ctx, a, b)
}

// operand is one index of a scan, with the handlers whose queries it holds.
type operand struct {
	*Index
	handlers []ResultHandler
	radii    [][]float64
	// minNeighborCount is the maximum over the handlers.
	minNeighborCount int
	// locks guard the handlers' state, one per block.
	locks []sync.Mutex
}

func newOperand(queries, targets *Index, isSelfScan bool, handlers []ResultHandler) *operand {
	o := &operand{Index: queries, handlers: handlers, locks: make([]sync.Mutex, queries.blockCount())}
	for _, handler := range handlers {
		o.radii = append(o.radii, handler.begin(queries, targets, isSelfScan))
		o.minNeighborCount = max(o.minNeighborCount, handler.minNeighborCount())
	}
	return o
}

// copyMaxRadii fills dst with the maximum radius over the handlers, starting at position from. The positions must lie
// in one block.
func (o *operand) copyMaxRadii(dst []float64, from int) {
	lock := &o.locks[from/o.quantizer.BlockSize]
	lock.Lock()
	defer lock.Unlock()
	copy(dst, o.radii[0][from:])
	for _, radii := range o.radii[1:] {
		for i, radius := range radii[from:][:len(dst)] {
			dst[i] = fastMax(dst[i], radius)
		}
	}
}

func (o *operand) addCandidates(block int, candidates []candidate, r *exactRefiner) {
	o.locks[block].Lock()
	defer o.locks[block].Unlock()
	for _, handler := range o.handlers {
		handler.addCandidates(block, candidates, r)
	}
}

func (o *operand) finishBlock(block int, r *exactRefiner) {
	for _, handler := range o.handlers {
		handler.finishBlock(block, r)
	}
}

// listQueryTargetPairs returns the (queries, targets) pairs that have at least one handler.
func listQueryTargetPairs(a, b *operand) (directions [][2]*operand) {
	if len(a.handlers) > 0 {
		directions = append(directions, [2]*operand{a, b})
	}
	if len(b.handlers) > 0 && a != b {
		directions = append(directions, [2]*operand{b, a})
	}
	return directions
}
