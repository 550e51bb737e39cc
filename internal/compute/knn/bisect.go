package knn

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/parallel"
)

// node is the block range [from, to) in a balanced binary tree. Nodes are numbered in preorder, so the tree needs no
// pointers.
type node struct{ id, from, to int }

func (n node) isLeaf() bool { return n.to-n.from == 1 }

func (n node) children() (left, right node) {
	middle := (n.from + n.to) / 2
	return node{id: n.id + 1, from: n.from, to: middle}, node{id: n.id + 2*(middle-n.from), from: middle, to: n.to}
}

// bisect recursively reorders points so that each node's left child holds its smaller keys. computeKeys writes the keys
// of a node's points.
func bisect(
	ctx context.Context, points []int32, blockSize int, computeKeys func(n node, points []int32, keys []float64),
) error {
	keys := make([]float64, len(points))
	var split func(n node, levels int)
	split = func(n node, levels int) {
		if n.isLeaf() || levels == 0 {
			return
		}
		from, to := n.from*blockSize, min(len(points), n.to*blockSize)
		left, right := n.children()
		computeKeys(n, points[from:to], keys[from:to])
		quickselect(keys[from:to], points[from:to], left.to*blockSize-from)
		split(left, levels-1)
		split(right, levels-1)
	}
	// Large nodes are split breadth first; small ones depth first, while they are in cache.
	const maxDepthFirstPoints = 1 << 11
	for level := []node{{id: 0, from: 0, to: (len(points) + blockSize - 1) / blockSize}}; len(level) > 0; {
		levels := 1
		if (level[0].to-level[0].from)*blockSize <= maxDepthFirstPoints {
			levels = -1
		}
		err := parallel.For(ctx, len(level), func(i int) error {
			split(level[i], levels)
			return nil
		})
		if err != nil || levels < 0 {
			return err
		}
		var next []node
		for _, n := range level {
			if !n.isLeaf() {
				left, right := n.children()
				next = append(next, left, right)
			}
		}
		level = next
	}
	return nil
}

// quickselect moves the key of rank k to index k and the smaller keys before it, and permutes points likewise.
func quickselect(keys []float64, points []int32, k int) {
	state := uint64(len(keys))
	for low, high := 0, len(keys)-1; low < high; {
		state = state*6364136223846793005 + 1442695040888963407
		pivot := keys[low+int(state>>33)%(high-low+1)]
		end := partition(keys, points, low, high, pivot)
		if end == low {
			// The pivot is the minimum, so its duplicates are separated instead.
			end = partition(keys, points, low, high, math.Nextafter(pivot, math.Inf(1)))
			if k < end || end == low {
				return
			}
		}
		if k < end {
			high = end - 1
		} else {
			low = end
		}
	}
}

// partition moves the keys below pivot to the front of [low, high], and returns their end. It swaps every element,
// because a branch on the comparison would be mispredicted.
func partition(keys []float64, points []int32, low, high int, pivot float64) (end int) {
	keys, points, end = keys[:high+1], points[:high+1], low
	for i := low; i < len(keys); i++ {
		key, increment := keys[i], 0
		keys[i], keys[end], points[i], points[end] = keys[end], key, points[end], points[i]
		if key < pivot {
			increment = 1
		}
		end += increment
	}
	return end
}
