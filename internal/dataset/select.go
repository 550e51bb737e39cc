package dataset

// SelectRows returns a copy of the given rows, in that order.
func (s *Matrix) SelectRows(rows []int) *Matrix {
	c := &content{rows: len(rows), dims: s.dims, shift: s.shift, classes: s.classes}
	if s.IsFloat32() {
		c.chunks32 = gather(s.content, s.chunks32, rows)
	} else {
		c.chunks64 = gather(s.content, s.chunks64, rows)
	}
	shape := append([]int{len(rows)}, s.Shape[1:]...)
	selected := &Matrix{Shape: shape, Columns: s.Columns, FeatureSpace: s.FeatureSpace, content: c}
	if s.Source != nil {
		selected.Source = s.Source.SelectRows(rows)
	}
	return selected
}

func gather[T any](source *content, chunks [][]T, rows []int) [][]T {
	gathered := [][]T{}
	for len(rows) > 0 {
		n := min(len(rows), 1<<source.shift)
		chunk := make([]T, 0, n*source.dims)
		for _, i := range rows[:n] {
			chunk = append(chunk, getRow(source, chunks, i)...)
		}
		gathered, rows = append(gathered, chunk), rows[n:]
	}
	return gathered
}
