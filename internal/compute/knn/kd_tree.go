package knn

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// kdTree is a k-d tree whose leaves are blocks of simd.Lanes points.
type kdTree struct {
	dims int
	root node
	// coordinates holds the points by position, and panels holds each leaf in the layout of packPanel.
	coordinates, panels []float64
	// boxes and splitAxes hold each node's bounding box and split column.
	boxes     []float64
	splitAxes []int32
}

// buildKDTree builds the tree, and permutes points into leaf order.
func buildKDTree(
	ctx context.Context, kernels *simd.Implementation, unique *UniqueRows, points []int32,
) (*kdTree, error) {
	dims, leaves := unique.Matrix.Dims(), (len(points)+simd.Lanes-1)/simd.Lanes
	t := &kdTree{dims: dims, root: node{id: 0, from: 0, to: leaves},
		coordinates: hugepage.Make[float64](len(points) * dims),
		panels:      hugepage.Make[float64](leaves * simd.Lanes * dims),
		boxes:       make([]float64, 2*leaves*2*dims), splitAxes: make([]int32, 2*leaves)}
	for point, row := range unique.FirstRow {
		unique.Matrix.CopyRow(t.coordinates[point*dims:], int(row))
	}
	err := bisect(ctx, points, simd.Lanes, func(n node, points []int32, keys []float64) {
		axis := t.findWidestAxis(points)
		t.splitAxes[n.id] = int32(axis)
		for i, point := range points {
			keys[i] = t.coordinates[int(point)*dims+axis]
		}
	})
	if err != nil {
		return nil, err
	}
	err = parallel.ForRanges(ctx, leaves, 128, func(from, to int) error {
		for position := from * simd.Lanes; position < min(len(points), to*simd.Lanes); position++ {
			unique.Matrix.CopyRow(t.coordinates[position*dims:], int(unique.FirstRow[points[position]]))
		}
		for block := from; block < to; block++ {
			packPanel(kernels, t.leafPanel(block), t.leafRows(block))
		}
		return nil
	})
	t.computeBoundingBoxes(t.root)
	return t, err
}

// findWidestAxis returns the column with the largest mean absolute difference in a sample of points.
func (t *kdTree) findWidestAxis(points []int32) int {
	step := max(1, len(points)/48)
	widest, width := 0, 0.0
	for axis := range t.dims {
		sum, half := 0.0, len(points)/2
		for i := 0; i < half; i += step {
			sum += math.Abs(t.coordinates[int(points[i])*t.dims+axis] - t.coordinates[int(points[i+half])*t.dims+axis])
		}
		if sum > width {
			widest, width = axis, sum
		}
	}
	return widest
}

func (t *kdTree) boundingBox(n node) []float64 { return t.boxes[n.id*2*t.dims:][:2*t.dims] }

// leafRows returns the row-major coordinates of a block.
func (t *kdTree) leafRows(block int) []float64 {
	size := simd.Lanes * t.dims
	return t.coordinates[block*size : min(len(t.coordinates), (block+1)*size)]
}

func (t *kdTree) leafPanel(block int) []float64 {
	return t.panels[block*simd.Lanes*t.dims:][:simd.Lanes*t.dims]
}

func (t *kdTree) computeBoundingBoxes(n node) []float64 {
	box := t.boundingBox(n)
	if !n.isLeaf() {
		left, right := n.children()
		a, b := t.computeBoundingBoxes(left), t.computeBoundingBoxes(right)
		for k := 0; k < len(box); k += 2 {
			box[k], box[k+1] = min(a[k], b[k]), max(a[k+1], b[k+1])
		}
		return box
	}
	leaf := t.leafRows(n.from)
	for k := range t.dims {
		low, high := leaf[k], leaf[k]
		for offset := k; offset < len(leaf); offset += t.dims {
			low, high = min(low, leaf[offset]), max(high, leaf[offset])
		}
		box[2*k], box[2*k+1] = low, high
	}
	return box
}
