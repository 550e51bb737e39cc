package runs

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
)

const (
	maxComparedRuns = 100
	// The memory of one point of a run and of a group, until the response is sent.
	runPointBytes, groupPointBytes = 256, 768
	// tagCopyCount is the number of copies of a run's tags that exist while the response is encoded and sent.
	tagCopyCount = 5
)

// Comparison is one field across runs.
type Comparison struct {
	Field
	GroupBy string        `json:"group_by,omitempty"`
	Runs    []ComparedRun `json:"runs"`
	Groups  []Group       `json:"groups"`
	// GroupTests is nil unless there are at least two groups.
	GroupTests *GroupTests          `json:"group_tests,omitzero"`
	Warnings   []estimators.Warning `json:"warnings"`
}

// ComparedRun is one run of a comparison.
type ComparedRun struct {
	Name string                    `json:"name"`
	Tags map[string]jsontext.Value `json:"tags"`
	Series
}

// Group holds the runs that have the same value of a tag.
type Group struct {
	Value  jsontext.Value `json:"value"`
	Runs   []string       `json:"runs"`
	Points []Aggregate    `json:"points"`
	Best   *Aggregate     `json:"best,omitempty"`
	Last   *Aggregate     `json:"last,omitempty"`
}

// Aggregate summarizes one value per run.
type Aggregate struct {
	Step  *int64  `json:"step,omitempty"`
	Count int     `json:"count"`
	Mean  float64 `json:"mean"`
	Std   float64 `json:"std"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
}

// SelectRuns returns the named runs or, if names is empty, all runs that have the tag.
func (r Reader) SelectRuns(
	ctx context.Context, reservation *memory.Reservation, names []string, tag string,
) (runs []store.Run, err error) {
	if len(names) == 0 {
		if names, err = r.listTaggedRuns(ctx, tag); err != nil {
			return nil, err
		}
	}
	if len(names) > maxComparedRuns {
		return nil, problem.New(problem.Invalid, "run", "was sent %d times; compare at most %d runs", len(names),
			maxComparedRuns)
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue // A duplicate would understate the standard deviation.
		}
		run, err := r.Store.GetRun(ctx, name)
		if err != nil {
			return nil, problem.In("run", err)
		}
		var tagBytes int64
		for name, value := range run.Tags {
			tagBytes += int64(len(name) + len(value))
		}
		if err := reservation.Reserve(ctx, tagCopyCount*tagBytes); err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (r Reader) listTaggedRuns(ctx context.Context, tag string) ([]string, error) {
	if tag == "" {
		return nil, problem.New(problem.Invalid, "run",
			"is missing; send it once for each run, or send group_by to compare all that have a tag")
	}
	runs, err := r.Store.ListTaggedRuns(ctx, tag, maxComparedRuns+1)
	switch {
	case err != nil:
		return nil, err
	case len(runs) == 0:
		return nil, problem.New(problem.NotFound, "group_by",
			"no run has the tag %.200q; GET /v1/runs shows their tags", tag)
	case len(runs) > maxComparedRuns:
		return nil, problem.New(problem.Invalid, "run",
			"is missing, and over %d runs have the tag %q; name those to compare", maxComparedRuns, tag)
	}
	return runs, nil
}

// Compare groups the runs by their value of a tag. Without a tag they form one group.
func (r Reader) Compare(
	ctx context.Context, reservation *memory.Reservation, runs []store.Run, field Field, tag string,
) (*Comparison, error) {
	comparison := &Comparison{Field: field, GroupBy: tag}
	var names, keys, withoutField, withoutTag []string
	groups := map[string][]ComparedRun{}
	for _, run := range runs {
		if err := reservation.Reserve(ctx, runPointBytes*run.Steps); err != nil {
			return nil, err
		}
		series, err := r.loadSeries(ctx, run.Name, field)
		if err != nil {
			return nil, err
		}
		compared, key := ComparedRun{Name: run.Name, Tags: run.Tags, Series: series}, formatGroupKey(run.Tags[tag])
		if groups[key] == nil {
			keys = append(keys, key)
		}
		names, comparison.Runs = append(names, run.Name), append(comparison.Runs, compared)
		groups[key] = append(groups[key], compared)
		if series.Last == nil {
			withoutField = append(withoutField, run.Name)
		}
		if tag != "" && run.Tags[tag] == nil {
			withoutTag = append(withoutTag, run.Name)
		}
	}
	for _, key := range keys {
		group := newGroup(groups[key], tag)
		if err := reservation.Reserve(ctx, groupPointBytes*int64(len(group.Points))); err != nil {
			return nil, err
		}
		comparison.Groups = append(comparison.Groups, group)
	}
	comparison.GroupTests = testGroups(comparison.Groups, field)
	var err error
	comparison.Warnings, err = r.findSetupDifferences(ctx, names, field)
	comparison.addRunWarning(withoutField, "missing_field",
		fmt.Sprintf("these runs have no value of %s, and are excluded from the means", field.Name))
	comparison.addRunWarning(withoutTag, "missing_tag",
		fmt.Sprintf("these runs lack the tag %q, and form the group null", tag))
	return comparison, err
}

func (c *Comparison) addRunWarning(runs []string, code, message string) {
	if runs != nil {
		c.Warnings = append(c.Warnings,
			estimators.Warning{Code: code, Message: message + ": " + formatList(runs, strconv.Quote)})
	}
}

// formatGroupKey is equal for the numbers 0.001 and 1e-3, and distinct for distinct strings.
func formatGroupKey(tag jsontext.Value) string {
	value := gjson.ParseBytes(tag)
	switch {
	case value.Type == gjson.String:
		return strconv.Quote(value.Str)
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		return strconv.FormatFloat(value.Num, 'f', -1, 64)
	}
	return value.Raw // Integers may exceed the precision of float64.
}

func newGroup(members []ComparedRun, tag string) Group {
	group := Group{Value: members[0].Tags[tag], Points: []Aggregate{}}
	var best, last []float64
	byStep := map[int64][]float64{}
	for _, member := range members {
		group.Runs = append(group.Runs, member.Name)
		for _, point := range member.Points {
			byStep[point.Step] = append(byStep[point.Step], point.Value)
		}
		if member.Best != nil {
			best = append(best, member.Best.Value)
		}
		if member.Last != nil {
			last = append(last, member.Last.Value)
		}
	}
	for _, step := range slices.Sorted(maps.Keys(byStep)) {
		summary := aggregate(byStep[step])
		summary.Step = &step
		group.Points = append(group.Points, *summary)
	}
	group.Best, group.Last = aggregate(best), aggregate(last)
	return group
}

func aggregate(values []float64) *Aggregate {
	if len(values) == 0 {
		return nil
	}
	mean, deviation := stats.MeanStdDev(values)
	return &Aggregate{Count: len(values), Mean: mean, Std: deviation, Min: slices.Min(values), Max: slices.Max(values)}
}
