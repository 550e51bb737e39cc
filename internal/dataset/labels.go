package dataset

import (
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/genscore/genscore/internal/problem"
)

const (
	// MaxClassCount prevents row identifiers from being mistaken for classes.
	MaxClassCount = 25000
	// MaxLabelBytes bounds the UTF-8 length of a text label.
	MaxLabelBytes = 1024
	// classOverheadBytes is the approximate memory of a dictionary entry, without its text.
	classOverheadBytes = 64
)

// Classes is the sorted dictionary of a column of text labels, whose values are indices into it.
// It is nil for a numeric matrix, and must not be modified.
func (s *Matrix) Classes() []string { return s.classes }

// ToLabels converts a text column to a matrix of labels. It sorts the dictionary and drops unused entries, so equal
// sequences of labels get equal ids whatever their file format. reserve is as for NewBuilder.
func (c Column) ToLabels(meta Meta, reserve func(bytes int64) error) (*Matrix, error) {
	var classes []string
	isUsed := make([]bool, len(c.Levels))
	for row, code := range c.Values {
		switch {
		case code < 0 || code >= float64(len(c.Levels)):
			return nil, problem.New(problem.Unreadable, "", "row %d (counted from 0) has a code outside its dictionary",
				row)
		case c.FormatValue(code) == "":
			return nil, problem.New(problem.Invalid, "", "row %d (counted from 0) is empty; give every row a label",
				row)
		case !isUsed[int(code)]:
			isUsed[int(code)], classes = true, append(classes, c.Levels[int(code)])
			if err := validateClass(c.Levels[int(code)], len(classes)); err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(classes)
	builder := NewBuilder(len(c.Values), 1, reserve)
	for _, code := range c.Values {
		index, _ := slices.BinarySearch(classes, c.Levels[int(code)])
		if err := builder.Append([]float64{float64(index)}); err != nil {
			return nil, err
		}
	}
	builder.content.classes = classes
	return builder.Finish(meta), nil
}

func validateClass(text string, classCount int) error {
	switch {
	case len(text) > MaxLabelBytes:
		return problem.New(problem.Invalid, "", "has the text %.40q of %d bytes; send labels of at most %d bytes",
			text, len(text), MaxLabelBytes)
	case !utf8.ValidString(text):
		return problem.New(problem.Invalid, "", "has the text %.40q, which is not valid UTF-8; save it as UTF-8", text)
	case classCount > MaxClassCount:
		return problem.New(problem.Invalid, "",
			"has more than %d distinct texts; send the class of each row, not its id",
			MaxClassCount)
	}
	return nil
}

// EncodeLabels builds a flat column of text labels from getLabel(0), …, getLabel(rowCount-1); rowCount is positive.
func EncodeLabels(
	rowCount int, getLabel func(row int) (string, error), reserve func(bytes int64) error,
) (*Matrix, error) {
	var dictionary Dictionary
	var codes []float64
	for row := range rowCount {
		text, err := getLabel(row)
		if err != nil {
			return nil, err
		}
		classCount := len(dictionary.Levels)
		if codes = append(codes, dictionary.Encode(text)); len(dictionary.Levels) > classCount {
			err = cmp.Or(validateClass(text, classCount+1), reserveBytes(reserve, classOverheadBytes+len(text)))
		}
		if err == nil && row%initialCapacity == 0 {
			err = reserveBytes(reserve, 16*initialCapacity)
		}
		if err != nil {
			return nil, err
		}
	}
	return Column{Levels: dictionary.Levels, Values: codes}.ToLabels(Meta{Shape: []int{rowCount}}, reserve)
}

func reserveBytes(reserve func(bytes int64) error, bytes int) error {
	if reserve == nil {
		return nil
	}
	return reserve(int64(bytes))
}

// FormatLabel returns the class name of a value in a column of labels. The number 3 and the text "3" have equal names.
func (s *Matrix) FormatLabel(value float64) string {
	if s.classes != nil {
		return s.classes[int(value)]
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// GetLabel returns the class name of a row in a column of labels.
func (s *Matrix) GetLabel(row int) string { return s.FormatLabel(s.At(row, 0)) }

// joinLabels concatenates columns of labels, of which at least one is text, under a common dictionary.
func joinLabels(parts []*Matrix, rowCount int, reserve func(bytes int64) error) (*Matrix, error) {
	firstRow := 0
	return EncodeLabels(rowCount, func(row int) (string, error) {
		for row-firstRow >= parts[0].rows {
			firstRow, parts = firstRow+parts[0].rows, parts[1:]
		}
		return parts[0].GetLabel(row - firstRow), nil
	}, reserve)
}
