package source

import (
	"math"
	"regexp"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
)

var (
	// GeneratedIndexName matches what pandas and pyarrow call an unnamed index.
	GeneratedIndexName = regexp.MustCompile(`^(Unnamed: 0(\.\d+)*|__index_level_\d+__)$`)
	// likelyIndexName matches what reset_index and users call an index.
	likelyIndexName = regexp.MustCompile(`(?i)^(#|level_0|index|idx|row|(.*[_ .])?id)$`)

	// ErrOnlyIndex is the error for a table that has no other column than its index.
	ErrOnlyIndex = Invalidf("has no column besides its index; set index=false")
)

// MinRowCounterLength consecutive integers show that a column is a row counter, whatever its name.
const MinRowCounterLength = 8

// SelectFeatures is SelectColumns after excluding the index: the columns with a GeneratedIndexName, those in
// declaredIndex, or with index=true the first.
func (s *Session) SelectFeatures(names []string, declaredIndex map[string]bool) ([]int, error) {
	hasIndex, kept := s.Params.Index, listRange(0, len(names))
	if hasIndex == nil || *hasIndex {
		kept = slices.DeleteFunc(kept, func(j int) bool {
			return declaredIndex[names[j]] && !s.keepsColumn(names[j]) || GeneratedIndexName.MatchString(names[j])
		})
	}
	if hasIndex != nil && *hasIndex && !s.Reading.DroppedIndex && len(kept) == len(names) {
		kept = kept[min(1, len(kept)):]
	}
	if len(kept) < len(names) {
		if s.Reading.DroppedIndex = true; len(kept) == 0 {
			return nil, ErrOnlyIndex
		}
	}
	selected, err := s.SelectColumns(len(kept), Gather(names, kept))
	return Gather(kept, selected), err
}

func (s *Session) keepsColumn(name string) bool {
	return s.KeepSamplerIndex && dataset.IsSamplerIndex(name)
}

// DetectIndex sets IndexError if the first column may be a row index, which as a feature would dominate every distance.
// values are its first cells.
func (s *Session) DetectIndex(name string, values []float64) {
	isCounter := len(values) >= MinRowCounterLength && IsRowCounter(values)
	switch {
	case s.Params.Index != nil || s.Params.Columns != "" || s.keepsColumn(name):
	case !isCounter && (!likelyIndexName.MatchString(name) || !AreDistinctIntegers(values)):
	case s.Reading.DroppedIndex:
		s.IndexError = Invalidf("has a column %s after its index that numbers the rows too; set columns=1: to exclude "+
			"it, or columns=0: if it is a feature", QuoteExcerpt(name))
	default:
		if name != "" {
			name = " " + QuoteExcerpt(name)
		}
		s.IndexError = Invalidf("has a first column%s that numbers the rows; set index=true to exclude it, or "+
			"index=false if it is a feature", name)
	}
}

// IsRowCounter reports whether values are 0, 1, 2, … or 1, 2, 3, ….
func IsRowCounter(values []float64) bool {
	for i, value := range values {
		if value != values[0]+float64(i) {
			return false
		}
	}
	return len(values) > 2 && (values[0] == 0 || values[0] == 1)
}

// AreDistinctIntegers reports whether there are at least three values, all distinct integers.
func AreDistinctIntegers(values []float64) bool {
	isFractional := func(value float64) bool { return value != math.Trunc(value) }
	return len(values) > 2 && AreDistinct(values) && !slices.ContainsFunc(values, isFractional)
}
