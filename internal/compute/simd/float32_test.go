package simd

import (
	"math/rand/v2"
	"testing"
)

func TestFloat32OuterProducts(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		const width, stride = 2 * Float32PanelWidth, Float32PanelWidth + 3
		depth := 1 + random.IntN(20)
		x, panels := drawNormals[float64](random, depth*width, 1), makeGuardedBuffer[float32](t, depth*width)
		sums, squares, out := makeGuardedBuffer[float64](t, width), makeGuardedBuffer[float64](t, width),
			makeGuardedBuffer[float64](t, Float32PanelWidth*stride)
		before := out[0]
		for k := range depth {
			s.PackFloat32(panels[k*Float32PanelWidth:], depth*Float32PanelWidth, x[k*width:][:width], sums, squares)
		}
		s.AddOuterProducts(out, stride, Float32PanelWidth, panels[:depth*Float32PanelWidth],
			panels[depth*Float32PanelWidth:])
		for j := range width {
			sum, square := before, before
			for k := range depth {
				sum, square = sum+x[k*width+j], square+x[k*width+j]*x[k*width+j]
			}
			expectNear(t, "sum", sums[j], sum, 1e-12)
			expectNear(t, "square", squares[j], square, 1e-12)
		}
		for at, actual := range out {
			i, j, expected := at/stride, at%stride, before
			for k := 0; k < depth && j < Float32PanelWidth; k++ {
				expected += x[k*width+i] * x[k*width+Float32PanelWidth+j]
			}
			expectNear(t, "product", actual, expected, 2e-5)
		}
	})
}
