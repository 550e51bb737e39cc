package preview

import (
	"fmt"
	"math"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

const (
	// MaxPoints bounds the number of points per input.
	MaxPoints = 1000
	// Each metric of a request adds baseValueCount values and one row in rowsPerPoint to the plot, which costs much
	// less than reading the input.
	baseValueCount = 512
	rowsPerPoint   = 8
	minPoints      = 24
	// stepsPerSpread is the resolution: the number of grid steps in a typical distance from the median.
	stepsPerSpread = 50
	// maxGridSteps is the coordinate to which outliers are clamped.
	maxGridSteps = 1e9
)

// axis defines the quantization of one coordinate: value = Origin + Unit × integer.
type axis struct {
	Name      string  `json:"name"`
	Origin    float64 `json:"origin"`
	Unit      float64 `json:"unit"`
	Explained float64 `json:"explained,omitzero"`
}

// ScatterPlot holds quantized coordinates, indexed by axis and then by point.
type ScatterPlot struct {
	Axes      []axis    `json:"axes"`
	Real      [][]int32 `json:"real"`
	Generated [][]int32 `json:"generated"`
}

// Scatter projects a subsample of both matrices onto two approximate principal axes, or onto their columns if there are
// at most two. The matrices must be finite, non-empty and of equal width. The subsample grows with metricCount.
func Scatter(reals, generated *dataset.Matrix, metricCount int, standardize bool) *ScatterPlot {
	matrices := [2]*dataset.Matrix{reals, generated}
	perMetric := baseValueCount/reals.Dims() + max(reals.Rows(), generated.Rows())/rowsPerPoint
	count := min(MaxPoints, max(minPoints, metricCount*perMetric))
	axes := make([]axis, min(2, reals.Dims()))
	var p *plane
	if reals.Dims() > len(axes) {
		p = fitPrincipalPlane(matrices, min(128, max(minPoints/2, count/4)), standardize)
	}
	realPoints, sumOfSquares := projectRows(reals, count, p)
	generatedPoints, _ := projectRows(generated, count, p)
	for a := range axes {
		axes[a] = fitGrid(realPoints[a], generatedPoints[a])
		switch {
		case p != nil:
			axes[a].Name = fmt.Sprint("principal axis ", a+1)
			if fraction := simd.Best().Dot(realPoints[a], realPoints[a]) / sumOfSquares; isFinite(fraction) {
				axes[a].Explained = math.Round(1000*fraction) / 1000
			}
		case reals.Columns != nil:
			axes[a].Name = reals.Columns[a]
		default:
			axes[a].Name = fmt.Sprint("column ", a)
		}
	}
	return &ScatterPlot{
		Axes: axes, Real: quantizePoints(realPoints, axes), Generated: quantizePoints(generatedPoints, axes),
	}
}

// projectRows returns the coordinates of count rows, by axis, and the sum of their squared norms. If p is nil, the
// coordinates are the columns.
func projectRows(matrix *dataset.Matrix, count int, p *plane) (points [2][]float64, sumOfSquares float64) {
	indices := sampleStratified(matrix.Rows(), count, 2)
	points = [2][]float64{make([]float64, len(indices)), make([]float64, len(indices))}
	return points, parallel.SumRanges(len(indices), 1+(1<<17)/matrix.Dims(), func(from, to int) (sum float64) {
		row := make([]float64, matrix.Dims())
		for i := from; i < to; i++ {
			matrix.CopyRow(row, indices[i])
			if p == nil {
				points[0][i], points[1][i] = row[0], row[len(row)-1]
				continue
			}
			sum += p.standardizeRow(row)
			for a, direction := range p.axes {
				if points[a][i] = simd.Best().Dot(row, direction); math.IsNaN(points[a][i]) {
					points[a][i] = math.Inf(1)
				}
			}
		}
		return sum
	})
}

// fitGrid chooses a resolution for the central range of the first input that is not constant.
func fitGrid(sides ...[]float64) axis {
	grid := axis{Unit: 1}
	for i, side := range sides {
		sample := sampleSorted(stats.Slice(side), 21)
		if median := sample[len(sample)/2]; i == 0 && isFinite(median) {
			grid.Origin = median
		}
		for _, percent := range []float64{20, 0} {
			spread := max(stats.PercentileOfSorted(sample, 100-percent)-grid.Origin,
				grid.Origin-stats.PercentileOfSorted(sample, percent))
			if unit := spread / stepsPerSpread; unit > 0 && isFinite(unit) {
				grid.Unit = unit
				return grid
			}
		}
	}
	return grid
}

func quantizePoints(points [2][]float64, axes []axis) [][]int32 {
	quantized := make([][]int32, len(axes))
	for a, grid := range axes {
		quantized[a] = make([]int32, len(points[a]))
		for i, value := range points[a] {
			quantized[a][i] = int32(
				math.RoundToEven(max(-maxGridSteps, min(maxGridSteps, (value-grid.Origin)/grid.Unit))))
		}
	}
	return quantized
}
