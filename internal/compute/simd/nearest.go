package simd

import "math"

// NearestTwo is, for each column of a float32 panel's products, the two smallest values and the row of the smallest.
type NearestTwo = [3][Float32PanelWidth]float64

// The rows of NearestTwo.
const (
	NearestValues = iota
	SecondValues
	NearestIndices
)

// FindNearestTwo reads values[i×Float32PanelWidth + j] + offsets[i] for every row i, of at least one. Ties go to the
// lowest row. With one row, the second value is +Inf. Values must not be NaN.
func (s *Implementation) FindNearestTwo(result *NearestTwo, values, offsets []float64) {
	s.findNearestTwo(result, checkedPointer(values, len(offsets)*Float32PanelWidth), offsets)
}

func findNearestTwoGo(result *NearestTwo, values *float64, offsets []float64) {
	all := sliceAt(values, 0, len(offsets)*Float32PanelWidth)
	for j := range Float32PanelWidth {
		nearest, second, index := math.Inf(1), math.Inf(1), 0
		for i, offset := range offsets {
			value := all[i*Float32PanelWidth+j] + offset
			if value < nearest {
				index = i
			}
			nearest, second = min(nearest, value), min(second, max(nearest, value))
		}
		result[NearestValues][j], result[SecondValues][j], result[NearestIndices][j] = nearest, second, float64(index)
	}
}
