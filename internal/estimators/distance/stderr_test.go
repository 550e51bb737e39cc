package distance_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawRow fills a row from the named distribution. centers are the cluster centers.
func drawRow(kind string, random *rand.Rand, row []float64, centers [][]float64) {
	center, depth, chi := centers[random.IntN(len(centers))], random.NormFloat64(), 0.0
	for range 10 {
		chi += math.Pow(random.NormFloat64(), 2) / 10
	}
	for j := range row {
		switch z := random.NormFloat64(); kind {
		case "normal":
			row[j] = z
		case "decaying":
			row[j] = z / float64(j+1)
		case "exponential":
			row[j] = random.ExpFloat64() - 1
		case "student":
			row[j] = z / math.Sqrt(chi)
		case "clusters":
			row[j] = max(0, center[j]+depth*centers[0][j]/2+z/2)
		}
	}
}

type simulation struct {
	kind                          string
	realRows, generatedRows, dims int
	// shift translates the generated rows, and scales them by 1 + shift/2.
	shift float64
}

// measureCoverage returns the fraction of repeats whose distance is within two standard errors of the mean distance.
func (s simulation) measureCoverage(
	t *testing.T, e *estimators.Estimator, field string, options et.Args, repeats int,
) (covered, ratio float64) {
	random, centers := rand.New(rand.NewPCG(7, 7)), et.DrawGaussian(3, 8, s.dims, 0)
	draw := func(rows int, difference float64) *dataset.Matrix {
		values := make([]float64, rows*s.dims)
		for i := range rows {
			drawRow(s.kind, random, values[i*s.dims:][:s.dims], centers)
		}
		for i, v := range values {
			values[i] = v*(1+difference/2) + difference
		}
		return dataset.New(rows, s.dims, values)
	}
	distances, stderrs := make([]float64, repeats), make([]float64, repeats)
	for i := range repeats {
		args := et.Args{"real": draw(s.realRows, 0), "generated": draw(s.generatedRows, s.shift), "seed": i}
		maps.Copy(args, options)
		reply := et.Run(t, e, args)
		distances[i], stderrs[i] = reply.Number("distance"), reply.Number(field)
	}
	mean, deviation := stat.MeanStdDev(distances, nil)
	for i, d := range distances {
		if math.Abs(d-mean) <= 2*stderrs[i] {
			covered++
		}
	}
	return covered / float64(repeats), stat.Mean(stderrs, nil) / deviation
}

func (s simulation) assertCoverage(t *testing.T, e *estimators.Estimator, field string, options et.Args, repeats int) {
	t.Run(fmt.Sprint(s, options), func(t *testing.T) {
		covered, ratio := s.measureCoverage(t, e, field, options, repeats)
		t.Logf("covers %.3f; the mean stderr is %.2f of the true deviation", covered, ratio)
		minCoverage, maxCoverage := 0.9, 0.99
		if *thorough {
			// Over so many settings, the limits must allow for the simulation's own error.
			minCoverage, maxCoverage = minCoverage-3.5*math.Sqrt(0.9*0.1/float64(repeats)), 1
		}
		if covered < minCoverage || covered > maxCoverage {
			t.Fail()
		}
	})
}

// listSimulations crosses shapes (real rows, generated rows, dimensions) with the distributions and shifts.
func listSimulations(shapes ...[3]int) (simulations []simulation) {
	for _, shape := range shapes {
		for _, kind := range []string{"normal", "decaying", "exponential", "student", "clusters"} {
			for _, difference := range []float64{0, 0.1, 0.5} {
				simulations = append(simulations, simulation{
					kind: kind, realRows: shape[0], generatedRows: shape[1], dims: shape[2], shift: difference,
				})
			}
		}
	}
	return simulations
}

func TestFrechetStderrCoversTheMean(t *testing.T) {
	repeats, simulations := 300, []simulation{
		{kind: "normal", realRows: 300, generatedRows: 300, dims: 2, shift: 0}, {
			kind: "exponential", realRows: 400, generatedRows: 200, dims: 6, shift: 0.5,
		}, {kind: "student", realRows: 200, generatedRows: 200, dims: 24, shift: 0},
		{kind: "clusters", realRows: 200, generatedRows: 200, dims: 24, shift: 0.1}, {
			kind: "normal", realRows: 30, generatedRows: 30, dims: 100, shift: 0,
		}, {kind: "clusters", realRows: 150, generatedRows: 25, dims: 60, shift: 0.5},
	}
	if *thorough {
		repeats, simulations = *thoroughRepeats, listSimulations([][3]int{
			{200, 200, 1}, {500, 500, 2}, {12, 12, 3}, {2000, 1000, 8}, {400, 400, 64}, {64, 64, 64}, {300, 40, 100},
			{50, 50, 512},
		}...)
	}
	for _, s := range simulations {
		s.assertCoverage(t, distance.Frechet(), "distance_stderr", nil, repeats)
	}
}

func TestKIDStderrCoversTheMean(t *testing.T) {
	repeats, simulations := 400, []simulation{
		{kind: "normal", realRows: 300, generatedRows: 300, dims: 2, shift: 0}, {
			kind: "normal", realRows: 300, generatedRows: 200, dims: 2, shift: 0.5,
		}, {kind: "exponential", realRows: 200, generatedRows: 200, dims: 6, shift: 0.1},
		{kind: "clusters", realRows: 120, generatedRows: 120, dims: 64, shift: 0}, {
			kind: "normal", realRows: 50, generatedRows: 50, dims: 200, shift: 0,
		}, {kind: "student", realRows: 100, generatedRows: 60, dims: 100, shift: 0.5},
	}
	if *thorough {
		repeats, simulations = *thoroughRepeats,
			listSimulations([][3]int{{500, 500, 2}, {600, 300, 8}, {200, 200, 64}, {60, 60, 512}}...)
	}
	for _, s := range simulations {
		s.assertCoverage(t, distance.KID(), "stderr", nil, repeats)
	}
	for _, difference := range []float64{0, 0.3} {
		simulation{kind: "normal", realRows: 200, generatedRows: 150, dims: 10, shift: difference}.assertCoverage(t,
			distance.KID(), "stderr", et.Args{"subsets": 8, "subset_size": 50}, repeats)
	}
}
