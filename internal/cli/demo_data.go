package cli

import (
	"math"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/dataset"
)

// The demo's real data is a mixture of unit Gaussians whose means lie on a circle in the first two columns.
const (
	demoRowCount  = 1000
	demoDims      = 8
	demoModeCount = 8
	demoRadius    = 8
	demoStepCount = 8
)

// demoModel simulates a generator whose samples improve over the first half of its steps.
type demoModel struct {
	name string
	seed uint64
	// finalModeCount and finalCopyRate are the faults that grow over the second half.
	finalModeCount int
	finalCopyRate  float64
}

func listDemoModels() []demoModel {
	return []demoModel{
		{name: "healthy", seed: 100, finalModeCount: demoModeCount},
		{name: "collapsed", seed: 200, finalModeCount: 3},
		{name: "memorized", seed: 300, finalModeCount: demoModeCount, finalCopyRate: 0.4},
	}
}

// drawSamples returns the model's samples at a step from 1 to demoStepCount.
func (m demoModel) drawSamples(reference *dataset.Matrix, step int) *dataset.Matrix {
	const halfStepCount = demoStepCount / 2
	excessNoise := max(0, float64(halfStepCount-step)/halfStepCount)
	severity := max(0, float64(step-halfStepCount)/halfStepCount)
	modeCount := demoModeCount - int(severity*float64(demoModeCount-m.finalModeCount))
	return drawDemoRows(m.seed+uint64(step), func(random *rand.Rand, row []float64) {
		if random.Float64() >= severity*m.finalCopyRate {
			drawMixtureRow(random, row, modeCount, 1+excessNoise)
			return
		}
		reference.CopyValues(row, random.IntN(reference.Rows())*demoDims)
		for j := range row {
			row[j] += 0.05 * random.NormFloat64()
		}
	})
}

func drawDemoReal(seed uint64) *dataset.Matrix {
	return drawDemoRows(seed, func(random *rand.Rand, row []float64) { drawMixtureRow(random, row, demoModeCount, 1) })
}

func drawMixtureRow(random *rand.Rand, row []float64, modeCount int, standardDeviation float64) {
	for j := range row {
		row[j] = standardDeviation * random.NormFloat64()
	}
	sin, cos := math.Sincos(2 * math.Pi * float64(random.IntN(modeCount)) / demoModeCount)
	row[0] += demoRadius * cos
	row[1] += demoRadius * sin
}

func drawDemoRows(seed uint64, drawRow func(random *rand.Rand, row []float64)) *dataset.Matrix {
	random, row := rand.New(rand.NewPCG(seed, 0)), make([]float64, demoDims)
	builder := dataset.NewBuilder(demoRowCount, demoDims, nil)
	for range demoRowCount {
		drawRow(random, row)
		_ = builder.Append(row) // It fails only with a reserve function.
	}
	return builder.Finish(dataset.Meta{})
}
