package kmeans

import "github.com/genscore/genscore/internal/dataset"

// CountUniqueRows returns the number of unique rows in matrix, capped at limit.
func CountUniqueRows(matrix *dataset.Matrix, limit int) int {
	// A short prefix usually reaches the limit, which saves hashing every row.
	prefix := make([]int, min(2*limit, matrix.Rows()))
	for i := range prefix {
		prefix[i] = i
	}
	if countFirstOccurrences(matrix.SelectRows(prefix)) >= limit {
		return limit
	}
	return min(limit, countFirstOccurrences(matrix))
}

func countFirstOccurrences(matrix *dataset.Matrix) (count int) {
	for row, first := range dataset.FindDuplicateRows(matrix) {
		if int(first) == row {
			count++
		}
	}
	return count
}
