package dataset

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxFeatureSpaceBytes bounds Meta.FeatureSpace, which every result and dataset listing repeats.
const MaxFeatureSpaceBytes = 1024

// ValidateFeatureSpace returns the reason why text cannot be a Meta.FeatureSpace, or nil.
func ValidateFeatureSpace(text string) error {
	if len(text) > MaxFeatureSpaceBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("is %.60q; use one line of at most %d bytes of UTF-8", text, MaxFeatureSpaceBytes)
	}
	return nil
}

// MatchFeatureSpaces returns an error if both feature spaces are known and they differ. The caller prefixes it with
// the label of the matrix that has space.
func MatchFeatureSpaces(space, referenceLabel, referenceSpace string) error {
	if space == "" || referenceSpace == "" || space == referenceSpace {
		return nil
	}
	return fmt.Errorf("has the feature_space %q, but %s has %q; "+
		"extract both with the same extractor, weights and preprocessing", space, referenceLabel, referenceSpace)
}
