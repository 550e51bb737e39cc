package tabular

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
)

const (
	// minParsedFraction of a text column's cells must parse for it to be numeric or datetime. The others are errors.
	minParsedFraction = 0.8
	// maxOrdinalLevelCount bounds a scale such as 1, 2, 3, 4+, which is categorical although most cells are numbers.
	maxOrdinalLevelCount = 12
	// maxSentinelCount bounds the distinct words, such as "unknown", among many numbers. They are
	// errors at any frequency.
	maxSentinelCount = 3
	// inferenceLevelCount bounds the levels that are parsed to infer a type.
	inferenceLevelCount = 1000
)

// paddedCode matches digits that a number would not reproduce: postal codes, and integers too long for float64.
var paddedCode = regexp.MustCompile(`^(0\d+|\d{17,})$`)

// IsMissingMarker reports whether a cell of a numeric or datetime column is missing.
func IsMissingMarker(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "na", "n/a", "nan", "nat", "null", "none", "<na>", "#n/a", `\n`, "?", "-", ".":
		return true
	}
	return false
}

func parseNumber(text string) (float64, bool) {
	// ParseFloat also accepts Go's hexadecimal literals and digit separators.
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return value + 0, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) && !strings.ContainsAny(text, "xX_")
}

func inferType(column dataset.Column) dataset.ColumnType {
	if column.Type == dataset.Datetime {
		return dataset.Datetime
	}
	if column.Levels == nil {
		return inferNumberType(column.Name, column.Values)
	}
	profile := profileText(column)
	isOrdinal := len(column.Levels) <= maxOrdinalLevelCount && profile.cellCount >= 3*len(column.Levels)
	threshold := minParsedFraction * float64(profile.cellCount)
	switch {
	case profile.cellCount == 0:
		return dataset.Numeric
	case float64(profile.dateCount) >= threshold:
		return dataset.Datetime
	case profile.numberCount == profile.cellCount && !profile.hasPaddedCodes:
		numbers := make([]float64, len(column.Levels))
		for code, level := range column.Levels {
			var ok bool
			if numbers[code], ok = parseNumber(level); !ok {
				numbers[code] = math.NaN()
			}
		}
		return inferNumberType(column.Name, mapCodes(column.Values, numbers))
	case profile.numberLevelCount > maxOrdinalLevelCount && profile.wordLevelCount <= maxSentinelCount &&
		!profile.hasPaddedCodes && !isKeyName(column.Name):
		return dataset.Numeric
	case float64(profile.numberCount) >= threshold && !profile.hasPaddedCodes && !isOrdinal && !isKeyName(column.Name):
		return dataset.Numeric
	}
	return inferTextType(column)
}

// textProfile counts the non-missing cells of a text column by what they parse as.
type textProfile struct {
	cellCount, numberCount, dateCount int
	// These count distinct cells.
	numberLevelCount, wordLevelCount int
	hasPaddedCodes                   bool
}

func profileText(column dataset.Column) (profile textProfile) {
	counts := CountLevels(column)
	for code := 0; code < len(counts); code += 1 + len(counts)/inferenceLevelCount {
		level := strings.TrimSpace(column.Levels[code])
		if IsMissingMarker(level) {
			continue
		}
		profile.cellCount += counts[code]
		if _, ok := parseNumber(level); ok {
			profile.numberCount += counts[code]
			profile.numberLevelCount++
			profile.hasPaddedCodes = profile.hasPaddedCodes || paddedCode.MatchString(level)
		} else if isTimestamp(level) {
			profile.dateCount += counts[code]
		} else {
			profile.wordLevelCount++
		}
	}
	return profile
}

// CountLevels returns the number of cells that have each level of a text column.
func CountLevels(column dataset.Column) []int {
	counts := make([]int, len(column.Levels))
	for _, code := range column.Values {
		if !math.IsNaN(code) {
			counts[int(code)]++
		}
	}
	return counts
}
