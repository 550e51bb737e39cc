package tabular

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/genscore/genscore/internal/dataset"
)

// The values of Options.DateOrder.
const (
	DayFirst   = "day_first"
	MonthFirst = "month_first"
)

var (
	// unambiguousLayouts includes dotted dates, which are day-first wherever they are used.
	unambiguousLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "2006-01", "2 Jan 2006", "2 January 2006",
		"2-Jan-2006",
		"2-Jan-06", "2Jan2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
	}
	dateLayouts = map[string][]string{
		DayFirst:   append([]string{"2/1/2006", "2/1/06", "2-1-2006"}, unambiguousLayouts...),
		MonthFirst: append([]string{"1/2/2006", "1/2/06", "1-2-2006"}, unambiguousLayouts...),
	}
	timeLayouts = []string{
		"", " 15:04:05", "T15:04:05", "T15:04:05Z07:00", " 15:04:05Z07:00", " 15:04", "T15:04", "T15:04Z07:00",
		" 3:04:05 PM", " 3:04 PM", "T15:04:05Z0700", " 15:04:05Z0700", " 15:04:05Z07", " 15:04:05 Z0700",
		" 15:04:05 UTC",
	}
	yearOrDay = regexp.MustCompile(`\d\d.*\d|\d.*\d\d`)
)

// timestampParser parses cells under one day and month order. A timestamp without a zone is UTC.
type timestampParser struct {
	order string
	// lastLayout parsed the previous cell, and is tried first.
	lastLayout string
}

func (p *timestampParser) parse(text string) (seconds float64, ok bool) {
	text = strings.TrimSpace(text)
	if parsed, err := time.Parse(p.lastLayout, text); err == nil && text != "" {
		return dataset.ToSeconds(parsed), true
	}
	if len(text) > len("September 30, 2006 15:04:05.000000000 +0000") || !yearOrDay.MatchString(text) {
		return 0, false
	}
	candidates := timeLayouts[:1]
	if strings.Contains(text, ":") {
		candidates = timeLayouts[1:]
	}
	for _, dateLayout := range dateLayouts[p.order] {
		for _, timeLayout := range candidates {
			if parsed, err := time.Parse(dateLayout+timeLayout, text); err == nil {
				p.lastLayout = dateLayout + timeLayout
				return dataset.ToSeconds(parsed), true
			}
		}
	}
	return 0, false
}

func isTimestamp(text string) bool {
	return slices.ContainsFunc([]string{DayFirst, MonthFirst}, func(order string) bool {
		_, ok := (&timestampParser{order: order}).parse(text)
		return ok
	})
}

// orderEvidence is what a column's cells say about the order of day and month.
type orderEvidence struct {
	// order is required by some cell, or empty.
	order string
	// ambiguousCell has different values under the two orders, or is empty.
	ambiguousCell string
}

func findOrderEvidence(levels []string) (evidence orderEvidence) {
	dayFirst, monthFirst := timestampParser{order: DayFirst}, timestampParser{order: MonthFirst}
	for _, level := range levels {
		if text := strings.TrimSpace(level); !strings.ContainsAny(text[:min(3, len(text))], "/-") {
			continue
		}
		asDayFirst, isDayFirst := dayFirst.parse(level)
		asMonthFirst, isMonthFirst := monthFirst.parse(level)
		switch {
		case isDayFirst && !isMonthFirst:
			return orderEvidence{order: DayFirst}
		case isMonthFirst && !isDayFirst:
			return orderEvidence{order: MonthFirst}
		case asDayFirst != asMonthFirst && evidence.ambiguousCell == "":
			evidence.ambiguousCell = level
		}
	}
	return evidence
}

// parseTimestamps takes each column's order from its own cells, else from the option, else from the other inputs.
func (c *columnConverter) parseTimestamps() {
	evidence, observedOrders := make([]orderEvidence, len(c.columns)), []string{}
	for i, column := range c.columns {
		if evidence[i] = findOrderEvidence(column.Levels); evidence[i].order != "" {
			observedOrders = append(observedOrders, evidence[i].order)
		}
	}
	fallback := c.dateOrder
	if observedOrders = slices.Compact(observedOrders); fallback == "" && len(observedOrders) == 1 {
		fallback = observedOrders[0]
	}
	for i, column := range c.columns {
		if cell := evidence[i].ambiguousCell; cell != "" && fallback == "" {
			c.ambiguousDate = cmp.Or(c.ambiguousDate, fmt.Sprintf("column %.60q has %.40q", column.Name, cell))
		}
		if column.Levels == nil && column.Type != dataset.Datetime && c.columns[0].Type != dataset.Numeric &&
			slices.ContainsFunc(column.Values, func(value float64) bool { return !math.IsNaN(value) }) {
			c.addFailure(i, "has numbers where %s has dates", c.inputs[0].Name)
		}
		parser := timestampParser{order: cmp.Or(evidence[i].order, fallback, DayFirst)}
		c.parseLevels(i, "a date in the format of the other cells", parser.parse)
	}
}
