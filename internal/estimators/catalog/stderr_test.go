package catalog_test

import (
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/copying"
	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/manifold"
)

var (
	longRepeats = flag.Int("repeats", 0,
		"also run the long simulations of the standard errors, with this many repeats each")
	imagesPath = flag.String("images", "", "Fashion-MNIST's train-images-idx3-ubyte.gz, for the long simulations")
)

// stderrFields are the metric and field of each standard error that is based on neighbors.
var stderrFields = [][2]string{
	{"precision_recall", "precision"}, {"precision_recall", "recall"}, {"precision_recall", "density"},
	{"precision_recall", "coverage"},
	{"c2st", "accuracy"}, {"outliers", "outlier_rate"},
}

// distribution draws one row.
type distribution func(random *rand.Rand, row []float64)

// newNormal has its mean at the given distance from the origin.
func newNormal(distance, scale float64) distribution {
	return func(random *rand.Rand, row []float64) {
		shift := distance / math.Sqrt(float64(len(row)))
		for j := range row {
			row[j] = shift + scale*random.NormFloat64()
		}
	}
}

func drawLogNormal(random *rand.Rand, row []float64) {
	for j := range row {
		row[j] = math.Exp(random.NormFloat64() / 2)
	}
}

func newClusters(count int) distribution {
	return func(random *rand.Rand, row []float64) {
		newNormal(0, 1)(random, row)
		row[random.IntN(count)] += 8
	}
}

func newBernoulli(probability float64) distribution {
	return func(random *rand.Rand, row []float64) {
		for j := range row {
			row[j] = math.Floor(random.Float64() + probability)
		}
	}
}

// newImageSampler draws rows of pixels, and adds noise of that standard deviation to each.
func newImageSampler(pixels []byte, noise float64) distribution {
	return func(random *rand.Rand, row []float64) {
		for j, pixel := range pixels[random.IntN(len(pixels)/len(row))*len(row):][:len(row)] {
			if row[j] = float64(pixel); noise > 0 {
				row[j] += noise * random.NormFloat64()
			}
		}
	}
}

type simulation struct {
	name            string
	dims, n, m      int
	real, generated distribution
	// options apply to every metric. The value of test is its row count.
	options estimatortest.Args
}

// scoreOnce scores one draw of the sets in a single workspace, as the engine does.
func (s simulation) scoreOnce(
	t *testing.T, metrics []*estimators.Estimator, random *rand.Rand,
) map[string]estimatortest.Reply {
	draw := func(from distribution, rows int) *dataset.Matrix {
		values := make([]float64, rows*s.dims)
		for i := range rows {
			from(random, values[i*s.dims:][:s.dims])
		}
		return dataset.New(rows, s.dims, values)
	}
	args := estimatortest.Args{"real": draw(s.real, s.n), "generated": draw(s.generated, s.m)}
	for name, value := range s.options {
		if args[name] = value; name == "test" {
			args[name] = draw(s.real, value.(int))
		}
	}
	return estimatortest.RunTogether(t, args, metrics...)
}

// assertCoverage asserts that ±2 standard errors cover the mean in 90% to 99% of the repeats.
func (s simulation) assertCoverage(t *testing.T, repeats int) {
	metrics := []*estimators.Estimator{manifold.PrecisionRecall(), copying.C2ST(), density.Outliers()}
	random := rand.New(rand.NewPCG(uint64(s.dims), uint64(s.n)))
	values, stderrs := make([][]float64, len(stderrFields)), make([][]float64, len(stderrFields))
	for range repeats {
		replies := s.scoreOnce(t, metrics, random)
		for b, field := range stderrFields {
			values[b] = append(values[b], replies[field[0]].Number(field[1]))
			stderrs[b] = append(stderrs[b], replies[field[0]].Number(field[1]+"_stderr"))
		}
	}
	var line strings.Builder
	for b, field := range stderrFields {
		mean, deviation := stats.MeanStdDev(values[b])
		covered := 0.0
		for i, value := range values[b] {
			if math.Abs(value-mean) <= 2*stderrs[b][i] {
				covered++
			}
		}
		covered /= float64(repeats)
		// A fraction that varies by about one row is too discrete for any interval to miss 1% of its values.
		isDiscrete := deviation*float64(min(s.n, s.m)) < 1.5 && (mean < 0.02 || mean > 0.98)
		minCoverage, maxCoverage := 0.9, 0.99
		if repeats == *longRepeats {
			// Over so many settings, the limits must allow for the simulation's own error.
			minCoverage -= 3 * math.Sqrt(0.9*0.1/float64(repeats))
			maxCoverage += 1.5 / float64(repeats)
		}
		if covered < minCoverage || covered > maxCoverage && !isDiscrete {
			t.Errorf("%s: covered in %.1f%% of the repeats", field[1], 100*covered)
		}
		fmt.Fprintf(&line, " | %s %.3f: %.1f%% ×%.2f", field[1], mean, 100*covered, stats.Mean(stderrs[b])/deviation)
	}
	t.Log(line.String())
}

func runSimulations(t *testing.T, repeats int, simulations []simulation) {
	for _, s := range simulations {
		t.Run(fmt.Sprintf("%s,d=%d,n=%d,m=%d", s.name, s.dims, s.n, s.m), func(t *testing.T) {
			s.assertCoverage(t, repeats)
		})
	}
}

func TestStandardErrorCoverage(t *testing.T) {
	runSimulations(t, 300, []simulation{
		{name: "shifted", dims: 3, n: 150, m: 150, real: newNormal(0, 1), generated: newNormal(1.5, 1), options: nil},
		{name: "equal", dims: 64, n: 100, m: 200, real: newNormal(0, 1), generated: newNormal(0, 1), options: nil},
	})
}

func TestStandardErrorCoverageExtended(t *testing.T) {
	if *longRepeats == 0 {
		t.Skip("takes minutes; run it with -repeats 400 -v")
	}
	standard := newNormal(0, 1)
	simulations := []simulation{
		{name: "equal", dims: 2, n: 1000, m: 1000, real: standard, generated: standard, options: nil},
		{name: "equal", dims: 2, n: 1500, m: 300, real: standard, generated: standard, options: nil},
		{name: "shifted", dims: 2, n: 1000, m: 1000, real: standard, generated: newNormal(1, 1), options: nil},
		{name: "wider", dims: 2, n: 300, m: 1500, real: standard, generated: newNormal(0, 1.5), options: nil},
		{name: "far", dims: 2, n: 400, m: 400, real: standard, generated: newNormal(2.5, 1),
			options: estimatortest.Args{"test": 2000}},
		{name: "skewed", dims: 5, n: 500, m: 500, real: drawLogNormal, generated: drawLogNormal,
			options: estimatortest.Args{"k": 3, "test": 300}},
		{name: "half the clusters", dims: 16, n: 500, m: 500, real: newClusters(8), generated: newClusters(4),
			options: nil},
		{name: "shifted", dims: 16, n: 300, m: 900, real: standard, generated: newNormal(2, 1),
			options: estimatortest.Args{"k": 10}},
		{name: "bits", dims: 24, n: 500, m: 500, real: newBernoulli(0.5), generated: newBernoulli(0.4), options: nil},
		{name: "equal", dims: 64, n: 500, m: 500, real: standard, generated: standard, options: nil},
		{name: "wider", dims: 64, n: 900, m: 300, real: standard, generated: newNormal(0, 1.05),
			options: estimatortest.Args{"test": 500}},
		{name: "equal", dims: 64, n: 3000, m: 3000, real: standard, generated: standard, options: nil},
		{name: "equal", dims: 256, n: 300, m: 900, real: standard, generated: standard, options: nil},
		{name: "shifted", dims: 256, n: 500, m: 500, real: standard, generated: newNormal(4, 1), options: nil},
		{name: "equal", dims: 1024, n: 300, m: 300, real: standard, generated: standard, options: nil},
	}
	if *imagesPath != "" {
		pixels := readImages(t, *imagesPath)
		simulations = append(simulations,
			simulation{name: "images", dims: 784, n: 500, m: 500, real: newImageSampler(pixels, 0),
				generated: newImageSampler(pixels, 0), options: nil},
			simulation{name: "noisy images", dims: 784, n: 750, m: 250, real: newImageSampler(pixels, 0),
				generated: newImageSampler(pixels, 25), options: nil})
	}
	runSimulations(t, *longRepeats, simulations)
}

func readImages(t *testing.T, path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	const header = 16
	return data[header:]
}
