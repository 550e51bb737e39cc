package trees

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/genscore/genscore/internal/compute/parallel"
)

const (
	// maxLeafCount bounds the size of a tree.
	maxLeafCount  = 31
	maxShardCount = 32
)

// shard is a node's part of one fixed range of the rows. Shards are partitioned independently.
type shard struct{ trainRows, testRows []int32 }

// splitIntoShards gives each shard at least rowBlockSize training rows, if there are that many.
func splitIntoShards(trainRows, testRows []int32) []shard {
	shards := make([]shard, max(1, min(maxShardCount, len(trainRows)/rowBlockSize)))
	for i := range shards {
		getPart := func(rows []int32) []int32 { return rows[i*len(rows)/len(shards) : (i+1)*len(rows)/len(shards)] }
		shards[i] = shard{trainRows: getPart(trainRows), testRows: getPart(testRows)}
	}
	return shards
}

// leaf is a terminal node of the tree that is being grown.
type leaf struct {
	shards    []shard
	sum       gradientPair
	histogram histogram
	bestSplit split
}

func (l *leaf) countTrainRows() (count int) {
	for _, s := range l.shards {
		count += len(s.trainRows)
	}
	return count
}

// grower grows trees best-first. It routes the test rows along with the training rows, so no tree is stored.
type grower struct {
	features *Features
	pool     histogramPool
	// pairs is indexed by row of features.
	pairs []gradientPair
	// original has the caller's rows. rows is the copy that a tree permutes, and scratch has the same lengths.
	original, rows, scratch []shard
}

func newGrower(features *Features, trainRows, testRows []int32) *grower {
	allocateShards := func() []shard {
		return splitIntoShards(make([]int32, len(trainRows)), make([]int32, len(testRows)))
	}
	return &grower{
		features: features, pool: histogramPool{features: features}, pairs: make([]gradientPair, features.rowCount),
		original: splitIntoShards(trainRows, testRows), rows: allocateShards(), scratch: allocateShards(),
	}
}

// buildHistogram calls getRows for each shard, concurrently if a node of rowCount rows is worth it, and returns the
// histogram of the results.
func (g *grower) buildHistogram(ctx context.Context, rowCount int, getRows func(shard int) []int32) (histogram, error) {
	shardCount := len(g.rows)
	taskCount := max(1, min(shardCount, runtime.GOMAXPROCS(0), rowCount/rowBlockSize))
	var total histogram
	var mu sync.Mutex
	err := parallel.For(ctx, taskCount, func(task int) error {
		partial := g.pool.get()
		for i := task * shardCount / taskCount; i < (task+1)*shardCount/taskCount; i++ {
			partial.accumulate(g.features, getRows(i), g.pairs)
		}
		mu.Lock()
		defer mu.Unlock()
		if total == nil {
			total = partial
		} else {
			total.addScaled(g.features, partial, 1)
			g.pool.put(partial)
		}
		return nil
	})
	return total, err
}

// growTree calls setPairs for each shard of the training rows and onSplit for each split, and returns the leaves.
func (g *grower) growTree(ctx context.Context, setPairs func(rows []int32), onSplit func(split)) ([]leaf, error) {
	root := leaf{shards: g.rows}
	var err error
	if root.histogram, err = g.buildHistogram(ctx, root.countTrainRows(), func(i int) []int32 {
		// Each tree starts from the caller's order, which keeps the row accesses of every node monotonic.
		copy(g.rows[i].trainRows, g.original[i].trainRows)
		copy(g.rows[i].testRows, g.original[i].testRows)
		setPairs(g.rows[i].trainRows)
		return g.rows[i].trainRows
	}); err != nil {
		return nil, err
	}
	for _, pair := range &root.histogram[0] {
		root.sum += pair
	}
	g.evaluateLeaf(&root)
	leaves := []leaf{root}
	for len(leaves) < maxLeafCount {
		best := 0
		for i := range leaves {
			if leaves[i].bestSplit.gain > leaves[best].bestSplit.gain {
				best = i
			}
		}
		if leaves[best].bestSplit.gain == 0 {
			break
		}
		onSplit(leaves[best].bestSplit)
		children, err := g.splitLeaf(ctx, leaves[best])
		if err != nil {
			return nil, err
		}
		leaves = slices.Replace(leaves, best, best+1, children[:]...)
	}
	for _, l := range leaves {
		g.pool.put(l.histogram)
	}
	return leaves, nil
}

func (g *grower) evaluateLeaf(l *leaf) {
	if rowCount := l.countTrainRows(); rowCount >= 2*minLeafRows {
		l.bestSplit = findBestSplit(g.features, l.histogram, l.sum, rowCount)
	}
}

func (g *grower) splitLeaf(ctx context.Context, parent leaf) (children [2]leaf, err error) {
	left, right := &children[0], &children[1]
	left.sum, right.sum = parent.bestSplit.leftSum, parent.sum-parent.bestSplit.leftSum
	left.shards, right.shards = make([]shard, len(g.rows)), make([]shard, len(g.rows))
	smaller, larger := left, right
	if left.sum.hessian() > right.sum.hessian() {
		smaller, larger = right, left
	}
	bins := g.features.columnBins[parent.bestSplit.feature*g.features.rowCount:]
	goesLeft := parent.bestSplit.listSides()
	if smaller.histogram, err = g.buildHistogram(ctx, parent.countTrainRows(), func(i int) []int32 {
		rows, l, r := parent.shards[i], &left.shards[i], &right.shards[i]
		l.trainRows, r.trainRows = partitionRows(rows.trainRows, g.scratch[i].trainRows, bins, &goesLeft)
		l.testRows, r.testRows = partitionRows(rows.testRows, g.scratch[i].testRows, bins, &goesLeft)
		return smaller.shards[i].trainRows
	}); err != nil {
		return children, err
	}
	larger.histogram = parent.histogram
	larger.histogram.addScaled(g.features, smaller.histogram, -1)
	g.evaluateLeaf(left)
	g.evaluateLeaf(right)
	return children, nil
}

// partitionRows is a stable, branch-free, in-place partition.
func partitionRows(rows, scratch []int32, bins []uint8, goesLeft *[missingBin + 1]uint8) (left, right []int32) {
	leftCount := 0
	for i, row := range rows {
		rows[leftCount], scratch[i-leftCount] = row, row
		leftCount += int(goesLeft[bins[row]])
	}
	copy(rows[leftCount:], scratch)
	return rows[:leftCount], rows[leftCount:]
}
