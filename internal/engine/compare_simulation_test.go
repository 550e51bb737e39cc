package engine_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/engine/comparison"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

var extendedTrials = flag.Int("trials", 0, "also run the extended comparison simulations, with this many trials each")

// generator maps a standard normal latent vector to a row, in place.
type generator func(row []float64)

// newAffine scales every column, and adds shift to one.
func newAffine(scale, shift float64, column int) generator {
	return func(row []float64) {
		for j := range row {
			row[j] *= scale
		}
		row[column] += shift
	}
}

// simulation draws real from a standard normal distribution, and each model from its generator.
type simulation struct {
	name                          string
	dims, realRows, generatedRows int
	generated, other              generator
	// latentCorrelation is that between the two models' latents. If it is positive, the request is paired.
	latentCorrelation float64
	// transform, unless nil, applies to every value of all three inputs.
	transform func(float64) float64
	// autocorrelation is that between consecutive rows of each input.
	autocorrelation float64
	// metrics is nil for the standard report.
	metrics map[string]engine.Options
}

func (s simulation) run(t *testing.T, trialCount int, request engine.Request) (results []*engine.Comparison) {
	random := rand.New(rand.NewPCG(uint64(s.dims), uint64(s.realRows)))
	request.Options = engine.Options{"paired": {Text: strconv.FormatBool(s.latentCorrelation > 0)}}
	for range trialCount {
		reference := et.DrawFrames(random, s.realRows, s.dims, s.autocorrelation)
		generated := et.DrawFrames(random, s.generatedRows, s.dims, s.autocorrelation)
		other := et.DrawFrames(random, s.generatedRows, s.dims, s.autocorrelation)
		for i, row := range other {
			for j, value := range row {
				row[j] = s.latentCorrelation*generated[i][j] +
					math.Sqrt(1-s.latentCorrelation*s.latentCorrelation)*value
			}
			s.generated(generated[i])
			s.other(row)
		}
		if s.transform != nil {
			et.MapValues(slices.Concat(reference, generated, other), s.transform)
		}
		results = append(results, mustCompare(t, request, makeComparisonInputs(reference, generated, other)))
	}
	return results
}

// exceedsLevel reports whether so many rejections are implausible for a test of level 0.05.
func exceedsLevel(rejectionCount, trialCount int) bool {
	return distuv.Binomial{N: float64(trialCount), P: 0.05}.Survival(float64(rejectionCount-1)) < 1e-4
}

// assertCalibrated is for models of equal quality. It logs, for each field, the number of unadjusted p-values under
// 0.05, and the ratio of the mean standard error to the standard deviation of the difference.
func (s simulation) assertCalibrated(t *testing.T, trialCount int) (winnerCount int) {
	results := s.run(t, trialCount, engine.Request{Metrics: s.metrics})
	byField := map[string][]*comparison.Difference{}
	for _, result := range results {
		hasWinner := false
		for metric, fields := range result.Differences {
			for field, difference := range fields {
				byField[metric+"."+field] = append(byField[metric+"."+field], difference)
				hasWinner = hasWinner || difference.Better != ""
			}
		}
		if hasWinner {
			winnerCount++
		}
	}
	var line strings.Builder
	for _, name := range slices.Sorted(maps.Keys(byField)) {
		var differences, stderrs []float64
		rejectionCount := 0
		for _, d := range byField[name] {
			if differences, stderrs = append(differences, d.Difference), append(stderrs, d.Stderr); d.PValue <= 0.05 {
				rejectionCount++
			}
		}
		if exceedsLevel(rejectionCount, trialCount) {
			t.Errorf("%s: p_value is under 0.05 in %d of %d trials", name, rejectionCount, trialCount)
		}
		_, deviation := stats.MeanStdDev(differences)
		fmt.Fprintf(&line, " | %s %d ×%.2f", name, rejectionCount, stats.Mean(stderrs)/deviation)
	}
	t.Logf("a winner in %d of %d trials%s", winnerCount, trialCount, line.String())
	if exceedsLevel(winnerCount, trialCount) {
		t.Errorf("equal models got a winner in %d of %d trials", winnerCount, trialCount)
	}
	return winnerCount
}

// runNullSimulations crosses the simulations with the latent correlations.
func runNullSimulations(t *testing.T, trialCount int, correlations []float64, simulations ...simulation) {
	var winnerCount, totalCount int
	for _, s := range simulations {
		for _, s.latentCorrelation = range correlations {
			t.Run(fmt.Sprintf("%s,d=%d,correlation=%g", s.name, s.dims, s.latentCorrelation), func(t *testing.T) {
				winnerCount += s.assertCalibrated(t, trialCount)
				totalCount += trialCount
			})
		}
	}
	if 100*winnerCount > 7*totalCount {
		t.Errorf("equal models got a winner in %d of all %d trials, which is over 7%%", winnerCount, totalCount)
	}
}

var identity = newAffine(1, 0, 0)

func TestEqualModelsRarelyGetAWinner(t *testing.T) {
	runNullSimulations(t, 30, []float64{0, 0.99},
		simulation{name: "perfect", dims: 2, realRows: 150, generatedRows: 150, generated: identity, other: identity},
		simulation{
			name: "shifted along different axes", dims: 32, realRows: 150, generatedRows: 100,
			generated: newAffine(1, 1, 0), other: newAffine(1, 1, 1),
		})
}

func TestEqualModelsRarelyGetAWinnerExtended(t *testing.T) {
	if *extendedTrials == 0 {
		t.Skip("takes minutes; run it with -trials 200 -v")
	}
	narrow, rectify := newAffine(0.8, 0.5, 0), func(value float64) float64 { return max(0, value+0.5) }
	var simulations []simulation
	for _, dims := range []int{2, 128} {
		simulations = append(simulations,
			simulation{name: "perfect", dims: dims, realRows: 300, generatedRows: 300, generated: identity,
				other: identity},
			simulation{name: "narrow", dims: dims, realRows: 600, generatedRows: 200, generated: narrow, other: narrow},
			simulation{
				name: "shifted along different axes", dims: dims, realRows: 200, generatedRows: 400,
				generated: newAffine(1, 1.5, 0), other: newAffine(1, 1.5, 1),
			})
	}
	wide := newAffine(1.1, 0, 0)
	simulations = append(simulations,
		simulation{name: "rectified", dims: 24, realRows: 300, generatedRows: 300, generated: wide, other: wide,
			transform: rectify},
		simulation{name: "log-normal", dims: 8, realRows: 300, generatedRows: 300, generated: wide, other: wide,
			transform: math.Exp},
		simulation{name: "dependent", dims: 8, realRows: 600, generatedRows: 600, generated: wide, other: wide,
			autocorrelation: 0.8},
		simulation{
			name: "log-normal, standardized", dims: 4, realRows: 300, generatedRows: 300, generated: wide, other: wide,
			transform: math.Exp,
			metrics:   map[string]engine.Options{"log_likelihood": {"scaling": {Text: "standardize"}}},
		},
		simulation{
			name: "subsets and mixture", dims: 4, realRows: 300, generatedRows: 200, generated: narrow, other: narrow,
			metrics: map[string]engine.Options{
				"kid":            {"subsets": {Text: "6"}, "subset_size": {Text: "80"}},
				"log_likelihood": {"components": {Text: "2"}},
			},
		})
	runNullSimulations(t, *extendedTrials, []float64{0, 0.7, 1 - 1e-3}, simulations...)
}

func TestPairingDetectsATenthOfAStandardError(t *testing.T) {
	const trialCount = 20
	request := engine.Request{Metrics: map[string]engine.Options{"frechet": nil, "kid": nil}}
	for _, dims := range []int{2, 64} {
		s := simulation{
			dims: dims, realRows: 400, generatedRows: 400, latentCorrelation: 1,
			generated: newAffine(1, 1, 0), other: newAffine(1, 1.004, 0),
		}
		winCounts := map[string]int{}
		for _, result := range s.run(t, trialCount, request) {
			for metric, stderrField := range map[string]string{"frechet": "distance_stderr", "kid": "stderr"} {
				difference := result.Differences[metric]["distance"]
				ownStderr := getNumber(t, result.Metrics[comparison.Generated][metric], stderrField)
				if difference.Better == comparison.Generated && -difference.Difference <= ownStderr/10 {
					winCounts[metric]++
				}
			}
		}
		if min(winCounts["frechet"], winCounts["kid"]) < trialCount*9/10 {
			t.Errorf("%d dimensions: the difference was detected in %v of %d trials", dims, winCounts, trialCount)
		}
	}
}
