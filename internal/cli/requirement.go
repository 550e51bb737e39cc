package cli

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
)

// requirement is a value of --require, such as frechet.distance<5.
type requirement struct {
	text, path string
	// section is the member of the result that holds the metric: metrics, baseline or matched.
	section, metric, fieldPath string
	operator                   string
	bound                      float64
}

var requirementPattern = regexp.MustCompile(
	`^\s*((?:(metrics|baseline|matched)\.)?(\w+)\.(.*?[^\s<>=!]))\s*(<=|>=|==|!=|<|>)\s*([^\s<>=!]+)\s*$`)

func (r *requirement) UnmarshalText(text []byte) error {
	match := requirementPattern.FindStringSubmatch(string(text))
	if match != nil {
		if bound, ok := parseNumber(match[6]); ok {
			*r = requirement{
				text: strings.TrimSpace(match[0]), path: match[1], section: match[2], metric: match[3],
				fieldPath: match[4], operator: match[5], bound: bound,
			}
			return nil
		}
	}
	return fmt.Errorf("got %.80q; write METRIC.FIELD, one of < <= > >= == !=, and a number, in quotes, "+
		"as 'frechet.distance<5'", text)
}

// parseNumber also accepts infinities, and true and false as 1 and 0.
func parseNumber(text string) (float64, bool) {
	if number, ok := map[string]float64{"false": 0, "true": 1}[text]; ok {
		return number, true
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsNaN(number)
}

// checkRequiredMetrics reports a misspelled metric before anything is scored.
func checkRequiredMetrics(registry *estimators.Registry, requirements []requirement) error {
	for _, r := range requirements {
		if _, err := registry.Find(r.metric); err != nil {
			return fmt.Errorf("--require: %w", err)
		}
	}
	return nil
}

func (r requirement) needsBaseline() bool { return r.section == "baseline" || r.section == "matched" }

// check returns nil if the requirement holds. A missing or null field never holds.
func (r requirement) check(result *engine.Result) error {
	section := map[string]map[string]estimators.Fields{
		"": result.Metrics, "metrics": result.Metrics, "baseline": result.Baseline, "matched": result.Matched,
	}[r.section]
	fields, ok := section[r.metric]
	if !ok {
		return fmt.Errorf("%s: the result has no metric %s; it has %s",
			r.text, r.metric, strings.Join(slices.Sorted(maps.Keys(section)), ", "))
	}
	// Paths are those of the JSON output.
	var decoded any
	encoded, err := estimators.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(encoded, &decoded)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.text, err)
	}
	value, ok := findByPath(decoded, r.fieldPath)
	if !ok {
		return fmt.Errorf("%s: the result has no field %s", r.text, r.path)
	}
	if value == nil {
		return fmt.Errorf("%s: %s is null", r.text, r.path)
	}
	number, ok := parseNumber(fmt.Sprint(value))
	if !ok {
		return fmt.Errorf("%s: %s is not a number", r.text, r.path)
	}
	if !map[string]bool{
		"<": number < r.bound, "<=": number <= r.bound, ">": number > r.bound, ">=": number >= r.bound,
		"==": number == r.bound, "!=": number != r.bound,
	}[r.operator] {
		return fmt.Errorf("%s: %s is %v", r.text, r.path, value)
	}
	return nil
}

// findByPath follows a dotted path of keys and array indices. A key, such as a class label, may itself contain dots.
func findByPath(value any, path string) (any, bool) {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		member, ok := findMember(value, path[:end])
		if ok && end < len(path) {
			member, ok = findByPath(member, path[end+1:])
		}
		if ok {
			return member, true
		}
	}
	return nil, false
}

func findMember(value any, key string) (member any, ok bool) {
	switch value := value.(type) {
	case map[string]any:
		member, ok = value[key]
	case []any:
		if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(value) {
			member, ok = value[index], true
		}
	}
	return member, ok
}
