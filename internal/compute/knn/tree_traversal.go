package knn

import (
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

// treeTraversal searches a k-d tree for one block of queries.
type treeTraversal struct {
	kernels *simd.Implementation
	tree    *kdTree
	// rows and panel hold the queries in row-major and packed layout, and centroid their mean.
	rows, panel, centroid []float64
	radii                 [simd.Lanes]float64
	// activeMask has a bit for each query whose radius intersects the last yielded leaf.
	activeMask uint32
}

func newTreeTraversal(targets *Index) treeTraversal {
	return treeTraversal{
		kernels: targets.quantizer.Kernels, tree: targets.tree, centroid: make([]float64, targets.tree.dims),
	}
}

// loadQueries loads a leaf of the query tree, and sets every radius to emptyRadius.
func (d *treeTraversal) loadQueries(queries *kdTree, block int) {
	d.rows, d.panel = queries.leafRows(block), queries.leafPanel(block)
	count := len(d.rows) / queries.dims
	for k := range d.centroid {
		d.centroid[k] = floats.Sum(d.panel[k*simd.Lanes:][:count]) / float64(count)
	}
	for j := range d.radii {
		d.radii[j] = emptyRadius
	}
}

// visitLeaves yields the leaves under n that intersect the radius of some query, nearer child first. The radii may
// shrink between yields.
func (d *treeTraversal) visitLeaves(n node, yield func(block int) bool) bool {
	if d.activeMask = d.kernels.BoxWithinRadius(d.tree.boundingBox(n), d.panel, &d.radii); d.activeMask == 0 {
		return true
	}
	if n.isLeaf() {
		return yield(n.from)
	}
	near, far := n.children()
	if axis := int(d.tree.splitAxes[n.id]); d.centroid[axis] > d.tree.boundingBox(near)[2*axis+1] {
		near, far = far, near
	}
	return d.visitLeaves(near, yield) && d.visitLeaves(far, yield)
}
