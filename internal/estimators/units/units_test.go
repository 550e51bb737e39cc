package units_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/units"
)

// cellFunc draws a value of the given column.
type cellFunc func(random *rand.Rand, column int) float64

func drawMatrix(seed uint64, rowCount, columnCount int, draw cellFunc) *dataset.Matrix {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float64, rowCount*columnCount)
	for i := range values {
		values[i] = draw(random, i%columnCount)
	}
	return dataset.New(rowCount, columnCount, values)
}

func makeNormal(mean, std float64) cellFunc {
	return func(random *rand.Rand, _ int) float64 { return mean + std*random.NormFloat64() }
}

func makeUniform(high float64) cellFunc {
	return func(random *rand.Rand, _ int) float64 { return high * random.Float64() }
}

func makeFlag(probability float64) cellFunc {
	return func(random *rand.Rand, _ int) float64 { return math.Floor(random.Float64() + probability) }
}

// joinColumns draws the first count columns from first, and the others from rest.
func joinColumns(count int, first, rest cellFunc) cellFunc {
	return func(random *rand.Rand, column int) float64 {
		if column < count {
			return first(random, column)
		}
		return rest(random, column)
	}
}

func scaleColumns(draw cellFunc, getScale func(column int) float64) cellFunc {
	return func(random *rand.Rand, column int) float64 { return draw(random, column) * getScale(column) }
}

// drawActivation has biases from −4, a nearly dead unit, to 2.
func drawActivation(random *rand.Rand, column int) float64 {
	return max(0, random.NormFloat64()+float64(column%7-4))
}

// makePixel draws bytes that get darker towards the border of a square image.
func makePixel(side int) cellFunc {
	return func(random *rand.Rand, column int) float64 {
		depth := min(column%side, side-1-column%side, column/side, side-1-column/side)
		if depth == 0 {
			return math.Floor(max(0, 2*random.NormFloat64()-3))
		}
		return math.Floor(min(255, max(0, 100+100*random.NormFloat64())))
	}
}

func TestAreMixed(t *testing.T) {
	normal := makeNormal(0, 1)
	getPowerLaw := func(column int) float64 { return 1 / float64(1+column) }
	getShuffledPowerLaw := func(column int) float64 { return getPowerLaw(column * 37 % 512) }
	getDecades := func(column int) float64 { return math.Pow(10, float64(column%4)) }
	getFivefold := func(column int) float64 { return float64(1 + column%5) }
	for name, testCase := range map[string]struct {
		columnCount int
		draw        cellFunc
		expected    bool
	}{
		"one large of 2":     {columnCount: 2, draw: joinColumns(1, makeNormal(0, 10), normal), expected: true},
		"one large of 7":     {columnCount: 7, draw: joinColumns(1, makeNormal(6e4, 4e4), normal), expected: true},
		"six large of 7":     {columnCount: 7, draw: joinColumns(6, makeNormal(0, 1e3), normal), expected: true},
		"tiny units":         {columnCount: 3, draw: joinColumns(1, makeNormal(0, 1e-20), normal), expected: true},
		"fivefold scales":    {columnCount: 40, draw: scaleColumns(normal, getFivefold), expected: true},
		"wide, with offsets": {columnCount: 120, draw: scaleColumns(makeNormal(9, 1), getFivefold), expected: true},
		"wide, three large":  {columnCount: 120, draw: joinColumns(3, makeNormal(0, 1e3), normal), expected: true},
		"wide, three small":  {columnCount: 120, draw: joinColumns(3, makeNormal(0, 1e-3), normal), expected: true},
		"wide, four decades": {columnCount: 500, draw: scaleColumns(normal, getDecades), expected: true},
		"wide, two ranges": {
			columnCount: 100, draw: joinColumns(60, makeUniform(1e3), makeUniform(1)), expected: true,
		},
		"age and one-hot": {
			columnCount: 300, draw: joinColumns(1, makeNormal(40, 12), makeFlag(0.02)), expected: true,
		},
		"percentages and flags": {
			columnCount: 50, draw: joinColumns(45, makeUniform(100), makeFlag(0.3)), expected: true,
		},
		"one column":             {columnCount: 1, draw: makeNormal(0, 1e6)},
		"isotropic":              {columnCount: 7, draw: normal},
		"isotropic and constant": {columnCount: 7, draw: joinColumns(2, makeNormal(1, 2e-16), normal)},
		"flags alone":            {columnCount: 20, draw: joinColumns(5, makeFlag(0.5), makeFlag(0.01))},
		"z-scores and flags":     {columnCount: 20, draw: joinColumns(5, normal, makeFlag(0.05))},
		"8x8 pixels":             {columnCount: 64, draw: makePixel(8)},
		"28x28 pixels":           {columnCount: 784, draw: makePixel(28)},
		"narrow ReLU":            {columnCount: 32, draw: drawActivation},
		"wide ReLU":              {columnCount: 2048, draw: drawActivation},
		"outlier dimensions":     {columnCount: 768, draw: joinColumns(3, makeNormal(300, 200), normal)},
		"principal components":   {columnCount: 50, draw: scaleColumns(normal, getPowerLaw)},
		"shuffled spectrum":      {columnCount: 512, draw: scaleColumns(normal, getShuffledPowerLaw)},
	} {
		for seed, rowCount := range []int{300, 1500} {
			set := drawMatrix(uint64(seed), rowCount, testCase.columnCount, testCase.draw)
			if actual := units.AreMixed(set); actual != testCase.expected {
				t.Errorf("%s, %d rows: got %t, expected %t", name, rowCount, actual, testCase.expected)
			}
		}
	}
}

func TestSamplingErrorIsNoUnit(t *testing.T) {
	for seed := range uint64(100) {
		if units.AreMixed(drawMatrix(seed, 10, 5, makeNormal(0, 1))) {
			t.Errorf("seed %d: 10 isotropic rows have mixed units", seed)
		}
	}
}

func TestUnitLengthRowsShareAUnit(t *testing.T) {
	set := drawMatrix(1, 300, 16, joinColumns(1, makeNormal(0, 30), makeNormal(0, 1)))
	values := set.Values()
	for i := range set.Rows() {
		row := values[16*i : 16*(i+1)]
		floats.Scale(1/floats.Norm(row, 2), row)
	}
	if !units.AreMixed(set) || units.AreMixed(dataset.New(300, 16, values)) {
		t.Error("expected mixed units before normalization only")
	}
}

func TestZeroConstantVariances(t *testing.T) {
	roundToFloat32 := func(draw cellFunc) cellFunc {
		return func(random *rand.Rand, column int) float64 { return float64(float32(draw(random, column))) }
	}
	printAsFloat32 := func(random *rand.Rand, column int) float64 {
		value, _ := strconv.ParseFloat(strconv.FormatFloat(makeNormal(1, 1e-7)(random, column), 'g', -1, 32), 64)
		return value
	}
	for name, testCase := range map[string]struct {
		draw       cellFunc
		isConstant bool
	}{
		"float64 rounding":          {draw: makeNormal(1, 2e-16), isConstant: true},
		"float64 rounding at -1e6":  {draw: makeNormal(-1e6, 2e-10), isConstant: true},
		"float32 rounding":          {draw: roundToFloat32(makeNormal(1, 1e-7)), isConstant: true},
		"float32 rounding as text":  {draw: printAsFloat32, isConstant: true},
		"tiny units":                {draw: makeNormal(1e-20, 1e-21)},
		"tiny units in float32":     {draw: roundToFloat32(makeNormal(0, 1e-20))},
		"large offset":              {draw: makeNormal(1e12, 1)},
		"small spread in float64":   {draw: makeNormal(1, 1e-9)},
		"counts at a float32 limit": {draw: roundToFloat32(makeNormal(1e7, 1))},
	} {
		set := drawMatrix(1, 200, 1, testCase.draw)
		means, variances, err := linalg.ColumnMoments(t.Context(), set)
		if err != nil || variances[0] == 0 {
			t.Fatalf("%s: variance %v, error %v", name, variances, err)
		}
		if units.NewStandardizer(set, means, variances); (variances[0] == 0) != testCase.isConstant {
			t.Errorf("%s: variance %g, expected constant: %t", name, variances[0], testCase.isConstant)
		}
	}
}
