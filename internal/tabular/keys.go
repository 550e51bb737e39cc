package tabular

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
)

const (
	// minExpectedCollisions is the number of equal pairs that random integers would be expected to have, from which
	// their absence proves a key. The probability of none is e^−9.
	minExpectedCollisions = 9
	// minUniqueFraction of the cells of a key are distinct.
	minUniqueFraction = 0.95
	// maxForeignKeyLevelCount bounds a column such as store_id that is scored as a category.
	maxForeignKeyLevelCount = 50
)

var (
	// keyName matches id, user_id, "Order No", PassengerId, OrderID and pandas' "Unnamed: 0", but not paid or VALID.
	keyName = regexp.MustCompile(
		`(?i:(^|[^a-z])(id|uuid|guid|key|pk)$|^id[^a-z]|^(index|idx|row|rowid|row_?names?|unnamed: ` +
			`\d+)$)|[a-z](Id|ID|Key)$`)
	// weakKeyName also matches measurements, such as "heat index", so it counts only for unique integers.
	weakKeyName    = regexp.MustCompile(`(?i)(id|key|no\.?|nr\.?|num|number|index|code|#)$`)
	wordEndingInID = regexp.MustCompile(`(?i)(aid|bid|acid|valid|solid|[ql]uid|lipid)$`)
)

func isKeyName(name string) bool { return keyName.MatchString(strings.TrimSpace(name)) }

// IsIdentifier reports whether a column is inferred to be a key or free text.
func IsIdentifier(column dataset.Column) bool { return inferType(column) == dataset.Identifier }

// inferNumberType distinguishes keys from measurements, by the name and by the absence of repeated values.
func inferNumberType(name string, values []float64) dataset.ColumnType {
	if slices.ContainsFunc(values, func(value float64) bool { return math.Abs(value-math.Trunc(value)) > 0 }) {
		return dataset.Numeric
	}
	counts, hasKeyName := map[float64]int{}, isKeyName(name)
	lowest, highest, cellCount, collisionCount := math.Inf(1), math.Inf(-1), 0, 0
	for _, value := range values {
		if !math.IsNaN(value) {
			lowest, highest, cellCount = min(lowest, value), max(highest, value), cellCount+1
			collisionCount += counts[value]
			counts[value]++
		}
		// This many repeats rule out a key, whatever the remaining cells are.
		if !hasKeyName && float64(cellCount-len(counts)) > (1-minUniqueFraction)*float64(len(values))+1 {
			return dataset.Numeric
		}
	}
	// No distribution on the range has fewer collisions than the uniform one. A few are allowed for duplicated rows.
	expectedCollisions := float64(cellCount) * float64(cellCount-1) / 2 / (highest - lowest + 1)
	isUnique := float64(len(counts)) >= minUniqueFraction*float64(cellCount)
	switch {
	case cellCount == 0:
		return dataset.Numeric
	case hasKeyName && (isUnique || len(counts) > maxForeignKeyLevelCount):
		return dataset.Identifier
	case hasKeyName:
		return dataset.Categorical
	case isUnique && expectedCollisions >= minExpectedCollisions && float64(collisionCount) <= expectedCollisions/10:
		return dataset.Identifier
	case isUnique && cellCount >= 20 && weakKeyName.MatchString(strings.TrimSpace(name)) &&
		!wordEndingInID.MatchString(strings.TrimSpace(name)):
		return dataset.Identifier
	}
	return dataset.Numeric
}

// inferTextType distinguishes keys and free text, whose cells are mostly unique, from categories.
func inferTextType(column dataset.Column) dataset.ColumnType {
	var cellCount, levelCount, singletonCount int
	for code, count := range CountLevels(column) {
		if count > 0 && !IsMissingMarker(column.Levels[code]) {
			cellCount, levelCount = cellCount+count, levelCount+1
			if count == 1 {
				singletonCount++
			}
		}
	}
	isUnique := levelCount == cellCount && cellCount >= 10
	isMostlyUnique := 2*singletonCount > cellCount && levelCount > maxForeignKeyLevelCount
	if isUnique || isMostlyUnique || isKeyName(column.Name) &&
		(levelCount == cellCount || levelCount > maxForeignKeyLevelCount) {
		return dataset.Identifier
	}
	return dataset.Categorical
}
