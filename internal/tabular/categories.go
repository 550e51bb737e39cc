package tabular

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/genscore/genscore/internal/dataset"
)

var (
	upperCaseCode = regexp.MustCompile(`^[A-Z]{2,5}$`)
	// integerCode matches an integer that is padded with zeros, or that float64 might round.
	integerCode     = regexp.MustCompile(`^(0\d+|[-+]?\d{16,})$`)
	lineEndReplacer = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// mergeLevels recodes the columns with one dictionary, which begins with the first column's levels.
func mergeLevels(columns []*dataset.Column) {
	var dictionary dataset.Dictionary
	spelling := detectSpelling(*columns[0])
	// A file of numbers and booleans alone is read as numbers, so the first column may have 1 and 0.
	spelling.isBoolean = spelling.isBoolean || slices.ContainsFunc(columns[1:],
		func(column *dataset.Column) bool { return detectSpelling(*column).isBoolean })
	for _, column := range columns {
		*column = toText(*column)
		targets := make([]float64, len(column.Levels))
		for code, level := range column.Levels {
			if canonical, present := spelling.canonicalize(level); present {
				targets[code] = dictionary.Encode(canonical)
			} else {
				targets[code] = math.NaN()
			}
		}
		// A column with no cell present is still a text column.
		column.Values, column.Levels = mapCodes(column.Values, targets), append([]string{}, dictionary.Levels...)
	}
}

// toText dictionary-encodes a column of numbers or timestamps.
func toText(column dataset.Column) dataset.Column {
	if column.Levels != nil {
		return column
	}
	codes, text := map[float64]float64{}, dataset.Column{Name: column.Name, Values: slices.Clone(column.Values)}
	for i, value := range column.Values {
		if math.IsNaN(value) {
			continue
		}
		code, found := codes[value]
		if !found {
			code = float64(len(codes))
			codes[value], text.Levels = code, append(text.Levels, column.FormatValue(value))
		}
		text.Values[i] = code
	}
	return text
}

// spelling describes how a column's categories are written, so that the program that saved a file does not matter.
type spelling struct {
	isBoolean bool
	// hasCodes means that NA is a code, such as Namibia's, and not R's missing value.
	hasCodes bool
}

func detectSpelling(column dataset.Column) spelling {
	var presentCount, booleanCount, codeCount int
	for _, level := range column.Levels {
		if level = strings.TrimSpace(level); IsMissingMarker(level) {
			continue
		}
		presentCount++
		if _, isBoolean := parseBoolean(level); isBoolean {
			booleanCount++
		} else if upperCaseCode.MatchString(level) {
			codeCount++
		}
	}
	return spelling{isBoolean: booleanCount > 0 && booleanCount == presentCount, hasCodes: 2*codeCount > presentCount}
}

func (s spelling) canonicalize(level string) (canonical string, present bool) {
	switch level = strings.TrimSpace(level); level {
	case "", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", `\N`:
		return "", false
	case "NA":
		return level, s.hasCodes
	}
	if value, isBoolean := parseBoolean(level); isBoolean || s.isBoolean && (level == "1" || level == "0") {
		return strconv.FormatBool(value || level == "1"), true
	}
	// CSV cannot tell a number from its text, and has no fixed line ending, so no format may tell them apart.
	if value, isNumber := parseNumber(level); isNumber && !integerCode.MatchString(level) {
		return dataset.Column{Type: dataset.Numeric}.FormatValue(value), true
	}
	// macOS and some exports write accents as combining characters.
	return norm.NFC.String(lineEndReplacer.Replace(level)), true
}

func parseBoolean(text string) (value, isBoolean bool) {
	value = strings.EqualFold(text, "true")
	return value, value || strings.EqualFold(text, "false")
}

// parseNumberOrBoolean reads true as 1 and false as 0.
func parseNumberOrBoolean(text string) (float64, bool) {
	if value, isBoolean := parseBoolean(strings.TrimSpace(text)); value {
		return 1, true
	} else if isBoolean {
		return 0, true
	}
	return parseNumber(text)
}
