package estimatortest

// SquaredDistance is the reference definition: summed in column order, without fused multiply-add.
func SquaredDistance(x, y []float64) (sum float64) {
	for k := range x {
		sum += float64((x[k] - y[k]) * (x[k] - y[k]))
	}
	return sum
}

// MapValues transforms every value in place, and returns the rows.
func MapValues(rows [][]float64, transform func(float64) float64) [][]float64 {
	for _, row := range rows {
		for k := range row {
			row[k] = transform(row[k])
		}
	}
	return rows
}
