package knn

import (
	"context"
	"iter"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

// quantizedScan visits every pair of blocks once, and serves both directions from each tile.
type quantizedScan struct {
	// seeds holds, by operand and block, the target block that was visited first.
	seeds map[*operand][]int
	// visited has a bit for each pair of blocks of a self-scan.
	visited []atomic.Uint64
}

func scanQuantized(ctx context.Context, a, b *operand) error {
	if a.len() < min(a.quantizer.BlockSize, b.len()) {
		a, b = b, a // A partial block of queries is padded in every tile.
	}
	scan := &quantizedScan{seeds: map[*operand][]int{}}
	if a == b {
		scan.visited = make([]atomic.Uint64, a.blockCount()*a.blockCount()/64+1)
	}
	directions, noProgress := listQueryTargetPairs(a, b), progress.Span(ctx, 0, 0)
	for _, direction := range directions {
		if err := scan.seedRadii(noProgress, direction[0], direction[1]); err != nil {
			return err
		}
	}
	// All near block pairs are visited before any far one, so that the radii of both operands are nearly final for most
	// of the scan.
	nearBlocks := 0
	if a.blockCentroids != nil {
		nearBlocks = min(b.blockCount(), 1+b.blockCount()/8)
		if err := scan.visitBlocks(progress.Span(ctx, 0, 0.2), a, b, 0, nearBlocks); err != nil {
			return err
		}
	}
	farCtx := progress.Span(ctx, 0.2*float64(min(nearBlocks, 1)), 1)
	if err := scan.visitBlocks(farCtx, a, b, nearBlocks, b.blockCount()); err != nil {
		return err
	}
	for _, direction := range directions {
		queries := direction[0]
		newRefiner := func() *exactRefiner { return newExactRefiner(queries.Index, direction[1].Index) }
		err := parallel.ForWithScratch(ctx, queries.blockCount(), newRefiner, func(r *exactRefiner, block int) error {
			queries.finishBlock(block, r)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// seedRadii searches one nearby target block for each query block, in one direction and with the likely neighbors
// first. Until then the radii are infinite and the filter rejects nothing.
func (scan *quantizedScan) seedRadii(ctx context.Context, queries, targets *operand) error {
	hasInfiniteRadius := func(radii []float64) bool { return slices.Contains(radii, math.Inf(1)) }
	if queries != targets && !slices.ContainsFunc(queries.radii, hasInfiniteRadius) {
		return nil
	}
	seeds := make([]int, queries.blockCount())
	scan.seeds[queries] = seeds
	return forEachTile(ctx, queries.blockCount(), func() tileVisitor {
		v := newQuantizedVisitor(queries, targets, queries.quantizer.BlockSize)
		v.seedMask = make([]uint64, len(v.filter.masks))
		v.listTargets = func(block int) (int, []int32) {
			if seeds[block] = block; queries != targets {
				seeds[block] = int(queries.rankTargetBlocks(block, targets.Index)[0])
			}
			return block, []int32{int32(seeds[block])}
		}
		v.claimTile = func(int, int) (bool, bool) { return true, false }
		return v
	})
}

// minTasksPerCore bounds the idle time at the end of a parallel loop.
const minTasksPerCore = 8

// visitBlocks visits, for each block of a, the blocks of b whose proximity rank is in [from, to).
func (scan *quantizedScan) visitBlocks(ctx context.Context, a, b *operand, from, to int) error {
	needsTile := func(s *operand, query, target int) bool {
		return len(s.handlers) > 0 && (scan.seeds[s] == nil || scan.seeds[s][query] != target)
	}
	// With few query blocks, each one's targets are split into segments, so that every core has several tasks. The
	// handlers' results do not depend on the order of the tiles.
	blockCount := a.blockCount()
	segmentCount := min(to-from, (minTasksPerCore*runtime.GOMAXPROCS(0)+blockCount-1)/blockCount)
	return forEachTile(ctx, segmentCount*blockCount, func() tileVisitor {
		v := newQuantizedVisitor(a, b, 8*simd.RowStep)
		v.listTargets = func(task int) (int, []int32) {
			block, segment := task%blockCount, task/blockCount
			order := a.rankTargetBlocks(block, b.Index)[from:to]
			return block, order[segment*len(order)/segmentCount : (segment+1)*len(order)/segmentCount]
		}
		v.claimTile = func(query, target int) (bool, bool) {
			if a == b {
				bit := min(query, target)*a.blockCount() + max(query, target)
				if mask := uint64(1) << (bit % 64); scan.visited[bit/64].Or(mask)&mask != 0 {
					return false, false
				}
			}
			return needsTile(a, query, target), needsTile(b, target, query)
		}
		return v
	})
}

type quantizedVisitor struct {
	queries, targets *operand
	// listTargets returns the query block and the target blocks of a task.
	listTargets func(task int) (block int, targets []int32)
	// claimTile reports which directions have not yet received a tile, and marks it as visited.
	claimTile func(query, target int) (queries, targets bool)

	// batchSize is the number of targets between updates of the radii.
	batchSize, block        int
	filter                  *candidateFilter
	forward, backward       *exactRefiner
	queryRadii, targetRadii []float64
	// seedMask has a bit for each pair of a tile. It is nil except in seedRadii.
	seedMask []uint64
}

func newQuantizedVisitor(queries, targets *operand, batchSize int) *quantizedVisitor {
	return &quantizedVisitor{
		queries: queries, targets: targets, batchSize: batchSize,
		filter:  newCandidateFilter(queries.Index, targets.Index, batchSize),
		forward: newExactRefiner(queries.Index, targets.Index), backward: newExactRefiner(targets.Index, queries.Index),
		queryRadii: make([]float64, queries.quantizer.BlockSize), targetRadii: make([]float64, batchSize),
	}
}

func (v *quantizedVisitor) targetBlocks(task int) iter.Seq[int] {
	return func(yield func(int) bool) {
		var targets []int32
		v.block, targets = v.listTargets(task)
		for _, target := range targets {
			if !yield(int(target)) {
				return
			}
		}
	}
}

func (v *quantizedVisitor) visitTile(target int) {
	emitForward, emitBackward := v.claimTile(v.block, target)
	if !emitForward && !emitBackward {
		return
	}
	v.filter.loadQueries(v.queries.blockRange(v.block))
	start, end := v.targets.blockRange(target)
	for from := start; from < end; from += v.batchSize {
		to := min(end, from+v.batchSize)
		v.filter.computeDots(from, to)
		if v.filter.allowed = v.seedMask; v.seedMask != nil {
			v.filter.markLikelyNeighbors(v.seedMask)
			v.emitCandidates(target, from, to, emitForward, emitBackward)
			for i := range v.seedMask {
				v.seedMask[i] = ^v.seedMask[i]
			}
		}
		v.emitCandidates(target, from, to, emitForward, emitBackward)
	}
}

// emitCandidates passes the candidates among the targets in [from, to) to the handlers.
func (v *quantizedVisitor) emitCandidates(target, from, to int, forward, backward bool) {
	first, last := v.queries.blockRange(v.block)
	candidates := v.filter.findCandidates(
		loadRadii(forward, v.queries, v.queryRadii[:last-first], first),
		loadRadii(backward, v.targets, v.targetRadii[:to-from], from))
	if v.queries == v.targets && v.block == target {
		candidates = slices.DeleteFunc(candidates, func(p candidate) bool { return p.query == p.target })
	}
	if len(candidates) == 0 {
		return
	}
	if forward {
		v.queries.addCandidates(v.block, candidates, v.forward)
	}
	if backward {
		for i := range candidates {
			candidates[i].query, candidates[i].target = candidates[i].target, candidates[i].query
		}
		v.targets.addCandidates(target, candidates, v.backward)
	}
}

func loadRadii(isActive bool, s *operand, dst []float64, from int) []float64 {
	if isActive {
		s.copyMaxRadii(dst, from)
		return dst
	}
	for i := range dst {
		dst[i] = emptyRadius
	}
	return dst
}
