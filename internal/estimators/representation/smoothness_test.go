package representation

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func newPaths(steps int, points [][]float64) *dataset.Matrix {
	paths, dims := len(points)/steps, len(points[0])
	return dataset.New(paths, steps*dims, slices.Concat(points...)).
		WithMeta(dataset.Meta{Shape: []int{paths, steps, dims}})
}

func TestLengthsAndJumps(t *testing.T) {
	paths := newPaths(3, [][]float64{{0, 0}, {3, 4}, {6, 8}, {0, 0}, {0, 1}, {7, 1}, {2, 2}, {2, 2}, {2, 2}})
	reply := et.Run(t, Smoothness(), et.Args{"paths": paths, "per_sample": true})
	et.AssertClose(t, "path_length", reply.Number("path_length"), (10+8+0)/3, 1e-15)
	et.AssertClose(t, "jump_ratio", reply.Number("jump_ratio"), (1+1.75)/2, 1e-15)
	if !reply.HasWarning("still_paths") || !math.IsNaN(reply.Numbers("per_sample.jump_ratio")[2]) {
		t.Errorf("a still path: %+v", reply)
	}
	scaled := et.Run(t, Smoothness(),
		et.Args{"paths": paths, "real": [][]float64{{-2, 2}, {0, 0}, {2, -2}}, "k": 1, "scaling": "standardize"})
	et.AssertClose(t, "scaled path_length", scaled.Number("path_length"), 3, 1e-15)
	et.AssertRejected(t, Smoothness(), et.Args{"paths": []float64{1, 2}}, "paths", "two steps")
	et.AssertRejected(t, Smoothness(), et.Args{"paths": paths, "real": make([]float64, 9)}, "paths", "real has 1")
	et.AssertRejected(t, Smoothness(), et.Args{"paths": paths, "scaling": "whiten"}, "real", "missing")
}

func TestOnManifoldMatchesBruteForce(t *testing.T) {
	reference, points := et.DrawGaussian(1, 80, 3, 0), et.DrawGaussian(2, 60, 3, 1.5)
	inside := make([]float64, len(points))
	for _, center := range reference {
		var distances []float64
		for _, other := range reference {
			distances = append(distances, floats.Distance(center, other, 2))
		}
		slices.Sort(distances)
		for i, point := range points {
			if floats.Distance(center, point, 2) <= distances[5] {
				inside[i] = 1
			}
		}
	}
	reply := et.Run(t, Smoothness(), et.Args{"paths": newPaths(6, points), "real": reference, "per_sample": true})
	et.AssertClose(t, "on_manifold", reply.Number("on_manifold"), floats.Sum(inside)/60, 1e-15)
	et.AssertClose(t, "the second path", reply.Numbers("per_sample.on_manifold")[1], floats.Sum(inside[6:12])/6, 1e-15)
}
