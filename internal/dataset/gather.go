package dataset

// GatherRow writes the values of row i in the given columns to dst, and returns dst[:len(columns)].
func (s *Matrix) GatherRow(dst []float64, i int, columns []int) []float64 {
	switch dst = dst[:len(columns)]; {
	case s.chunks32 != nil:
		gatherValues(dst, s.Row32(i), columns)
	case s.chunks64 != nil:
		gatherValues(dst, s.Row64(i), columns)
	default:
		for j, column := range columns {
			dst[j] = s.At(i, column)
		}
	}
	return dst
}

func gatherValues[T float](dst []float64, row []T, columns []int) {
	for j, column := range columns {
		dst[j] = float64(row[column])
	}
}
