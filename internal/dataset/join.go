package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/genscore/genscore/internal/problem"
)

// Part describes the rows of a matrix that came from one file.
type Part struct {
	Rows int `json:"rows"`
	// MaxTreeDepth is the limit that a Stan CSV file declares, or 0.
	MaxTreeDepth int `json:"max_tree_depth,omitzero"`
}

// GetParts returns Parts, or a single part with every row.
func (s *Matrix) GetParts() []Part {
	if s.Parts == nil {
		return []Part{{Rows: s.rows}}
	}
	return s.Parts
}

// JoinRows concatenates the rows of parts, in order. Named columns are aligned with those of the first part that has
// names, and the row shapes must be equal. labels[i], such as "file 2" or "shard 0", identifies parts[i] in errors.
// A single part is returned as it is. reserve is as for NewBuilder.
func JoinRows(parts []*Matrix, labels []string, reserve func(bytes int64) error) (*Matrix, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	referenceIndex := max(0, slices.IndexFunc(parts, func(part *Matrix) bool { return !IsPositional(part.Columns) }))
	reference, rowCount := parts[referenceIndex], 0
	spaceIndex := max(0, slices.IndexFunc(parts, func(part *Matrix) bool { return part.FeatureSpace != "" }))
	space, orders := parts[spaceIndex].FeatureSpace, make([][]int, len(parts))
	for i, part := range parts {
		var err error
		orders[i], err = matchPart(labels[i], part.Meta, labels[referenceIndex], reference.Meta)
		if err = cmp.Or(MatchFeatureSpaces(part.FeatureSpace, labels[spaceIndex], space), err); err != nil {
			return nil, problem.New(problem.Invalid, "", "%s: %v", labels[i], err)
		}
		rowCount += part.rows
	}
	if slices.ContainsFunc(parts, func(part *Matrix) bool { return part.classes != nil }) {
		return joinLabels(parts, rowCount, reserve)
	}
	meta := Meta{Shape: append([]int{rowCount}, reference.Shape[1:]...), Columns: reference.Columns,
		FeatureSpace: space}
	builder := NewBuilder(rowCount, reference.dims, reserve)
	for i, part := range parts {
		if err := builder.appendMatrix(part, orders[i]); err != nil {
			return nil, err
		}
		meta.Parts = append(meta.Parts, part.GetParts()...)
		meta.EmptyRows += part.EmptyRows
		meta.MaskedNonFinite = meta.MaskedNonFinite || part.MaskedNonFinite
	}
	return builder.Finish(meta), nil
}

// Join is JoinRows for any datasets. If one of them is a table, so is the result.
func Join(parts []Dataset, labels []string, reserve func(bytes int64) error) (Dataset, error) {
	var matrices []*Matrix
	for _, part := range parts {
		if matrix, isMatrix := part.(*Matrix); isMatrix {
			matrices = append(matrices, matrix)
		}
	}
	switch {
	case len(parts) == 1:
		return parts[0], nil
	case len(matrices) < len(parts):
		return joinTables(parts, labels, reserve)
	}
	joined, err := JoinRows(matrices, labels, reserve)
	if err != nil {
		return nil, err
	}
	return joined, nil
}

// CheckJoinable returns the error that JoinRows would give for two matrices with these descriptions.
func CheckJoinable(label string, part Meta, referenceLabel string, reference Meta) error {
	if _, err := matchPart(label, part, referenceLabel, reference); err != nil {
		return problem.New(problem.Invalid, "", "%s: %v", label, err)
	}
	return nil
}

// matchPart returns the column permutation for part, as MatchColumns does, or the reason why it cannot be joined.
func matchPart(label string, part Meta, referenceLabel string, reference Meta) ([]int, error) {
	if part.Statistics {
		return nil, errors.New("holds a mean and a covariance, which cannot be joined by rows; send the samples")
	}
	if err := MatchFeatureSpaces(part.FeatureSpace, referenceLabel, reference.FeatureSpace); err != nil {
		return nil, err
	}
	order, err := MatchColumns(label, part.Columns, referenceLabel, reference.Columns)
	if err != nil {
		return nil, err
	}
	// Rows of one value may be shaped [], [1] or [1 1].
	isWide := func(shape []int) bool {
		return slices.ContainsFunc(shape[1:], func(size int) bool { return size != 1 })
	}
	if (isWide(part.Shape) || isWide(reference.Shape)) && !slices.Equal(part.Shape[1:], reference.Shape[1:]) {
		return nil, fmt.Errorf("has shape %v but %s has shape %v; to be joined, they may differ only in the first axis",
			part.Shape, referenceLabel, reference.Shape)
	}
	return order, nil
}

// appendMatrix appends every row of source, with its columns permuted by order unless that is nil.
func (b *Builder) appendMatrix(source *Matrix, order []int) error {
	blockRows := min(source.rows, max(1, batchValues/source.dims))
	buffer, row := make([]float64, blockRows*source.dims), make([]float64, len(order))
	for start := 0; start < source.rows; start += blockRows {
		block := source.CopyValues(buffer[:min(blockRows, source.rows-start)*source.dims], start*source.dims)
		if order != nil {
			for permuted := range slices.Chunk(block, source.dims) {
				copy(row, permuted)
				for j, sourceIndex := range order {
					permuted[j] = row[sourceIndex]
				}
			}
		}
		if err := b.Append(block); err != nil {
			return err
		}
	}
	return nil
}
