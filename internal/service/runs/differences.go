package runs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/store"
)

const (
	// maxListedItems keeps a warning readable.
	maxListedItems = 5
	shortIDLength  = 12
)

// setupUsage is a setup that some steps of a run used.
type setupUsage struct {
	run string
	store.MetricSetup
}

// findSetupDifferences warns of settings that make the field's values incomparable, within or between runs.
func (r Reader) findSetupDifferences(ctx context.Context, runs []string, field Field) ([]estimators.Warning, error) {
	var usages []setupUsage
	options := map[string]bool{}
	for _, run := range runs {
		setups, err := r.Store.ListMetricSetups(ctx, run, field.metric)
		if err != nil {
			return nil, err
		}
		for _, setup := range setups {
			usages = append(usages, setupUsage{run: run, MetricSetup: setup})
			for name := range setup.Options {
				options[name] = true
			}
		}
	}
	warnings := []estimators.Warning{}
	warn := func(code, subject, remedy string, describe func(store.MetricSetup) string) {
		if found := formatVariants(usages, describe); found != "" {
			warnings = append(warnings, estimators.Warning{
				Code: code, Message: fmt.Sprintf("%s was scored with different %s: %s; %s", field.metric, subject,
					found, remedy),
			})
		}
	}
	warn("different_reference", "reference sets", "score against one dataset to compare the values", describeReferences)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		warn("different_options", "options", "use the same "+name+" to compare the values",
			func(s store.MetricSetup) string {
				if s.Options[name] == nil {
					return "no " + name
				}
				return name + "=" + string(s.Options[name])
			})
	}
	warn("different_sizes", "numbers of generated samples", "most scores depend on that number, so keep it fixed",
		func(s store.MetricSetup) string {
			if s.Rows == 0 {
				return "no samples"
			}
			return strconv.Itoa(s.Rows) + " rows"
		})
	return warnings, nil
}

func describeReferences(setup store.MetricSetup) string {
	var references []string
	for _, name := range slices.Sorted(maps.Keys(setup.References)) {
		references = append(references, fmt.Sprintf("%s %.*s", name, shortIDLength, setup.References[name]))
	}
	if references == nil {
		return "none"
	}
	return strings.Join(references, " and ")
}

// formatVariants lists each distinct description with the runs that used it. It is empty if there is only one.
func formatVariants(usages []setupUsage, describe func(store.MetricSetup) string) string {
	var descriptions []string
	runs := map[string][]string{}
	for _, u := range usages {
		description := describe(u.MetricSetup)
		if runs[description] == nil {
			descriptions = append(descriptions, description)
		}
		runs[description] = append(runs[description], u.run)
	}
	if len(descriptions) < 2 {
		return ""
	}
	return formatList(descriptions, func(description string) string {
		return description + " (in " + formatList(slices.Compact(runs[description]), strconv.Quote) + ")"
	})
}

func formatList(items []string, format func(string) string) string {
	var formatted []string
	for _, item := range items[:min(len(items), maxListedItems)] {
		formatted = append(formatted, format(item))
	}
	if omittedCount := len(items) - maxListedItems; omittedCount > 0 {
		formatted = append(formatted, fmt.Sprintf("and %d more", omittedCount))
	}
	return strings.Join(formatted, ", ")
}
