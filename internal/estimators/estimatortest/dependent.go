package estimatortest

import (
	"math"
	"math/rand/v2"
	"slices"
)

// drawSeries returns a stationary AR(1) series of unit variance.
func drawSeries(random *rand.Rand, length int, correlation float64) []float64 {
	series := []float64{random.NormFloat64()}
	for i := range length - 1 {
		series = append(series, correlation*series[i]+math.Sqrt(1-correlation*correlation)*random.NormFloat64())
	}
	return series
}

// DrawWindows returns sliding windows of one AR(1) series.
func DrawWindows(random *rand.Rand, rowCount, width, stride int, correlation float64) [][]float64 {
	series, rows := drawSeries(random, (rowCount-1)*stride+width, correlation), make([][]float64, rowCount)
	for i := range rows {
		rows[i] = slices.Clone(series[i*stride:][:width])
	}
	return rows
}

// DrawFrames returns rows whose columns are independent AR(1) series, like the features of a video.
func DrawFrames(random *rand.Rand, rowCount, columnCount int, correlation float64) [][]float64 {
	rows := make([][]float64, rowCount)
	for range columnCount {
		for i, value := range drawSeries(random, rowCount, correlation) {
			rows[i] = append(rows[i], value)
		}
	}
	return rows
}

// DrawGroups returns standard normal rows, each as groupSize adjacent copies with noise of the given deviation.
func DrawGroups(random *rand.Rand, rowCount, columnCount, groupSize int, deviation float64) [][]float64 {
	rows := make([][]float64, rowCount)
	var original []float64
	for i := range rows {
		if i%groupSize == 0 {
			original = drawSeries(random, columnCount, 0)
		}
		for _, value := range original {
			rows[i] = append(rows[i], value+deviation*random.NormFloat64())
		}
	}
	return rows
}
