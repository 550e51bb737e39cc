package tables

import (
	"cmp"
	"context"
	"slices"

	"github.com/genscore/genscore/internal/estimators"
)

// Validity learns constraints from real and counts the generated rows that break them.
func Validity() *estimators.Estimator {
	return estimators.Define[validityRequest, validityResult](estimators.Info{
		Name: "validity", Version: 1, ScoresColumns: true,
		Summary: "The generated rows that break a rule of the real table: a range, a category, an order or a " +
			"dependency.",
		Example: `{"real":[[1,10],[2,20],[3,30],[4,40]],"generated":[[1,10],[2,10],[3,10],[5,40]]}`,
	})
}

type validityRequest struct {
	tablePair
	estimators.PerSampleOption
}

type validityResult struct {
	InvalidRate float64            `json:"invalid_rate" ideal:"lower" doc:"The fraction of generated rows that break at least one rule."`
	Rules       []ruleResult       `json:"rules" doc:"The rules that every real row satisfies, the most often broken first."`
	PerSample   *validityPerSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type ruleResult struct {
	Columns       []string `json:"columns" doc:"The columns that the rule constrains."`
	Description   string   `json:"description" doc:"The rule in words."`
	ViolationRate float64  `json:"violation_rate" ideal:"lower" doc:"The fraction of generated rows that break it."`
}

type validityPerSample struct {
	Invalid []bool `json:"invalid" doc:"Whether each generated row breaks a rule."`
}

func (q *validityRequest) Resolve() error { return q.checkPairCount() }

func (q *validityRequest) EstimatePeakMemory() int64 { return q.estimatePairMemory() }

func (q *validityRequest) Estimate(ctx context.Context, _ *estimators.Env) (result validityResult, err error) {
	realColumns, generatedColumns := q.getColumns()
	rules, err := learnRules(ctx, realColumns, generatedColumns, 0)
	if err != nil {
		return result, err
	}
	counts, isInvalid, err := countViolations(ctx, rules, q.Generated.Rows())
	if err != nil {
		return result, err
	}
	for i, r := range rules {
		result.Rules = append(result.Rules, ruleResult{
			Columns: r.columns, Description: r.description, ViolationRate: divide(counts[i], len(isInvalid)),
		})
	}
	slices.SortStableFunc(result.Rules, func(a, b ruleResult) int {
		return cmp.Compare(b.ViolationRate, a.ViolationRate)
	})
	invalidCount := 0
	for _, invalid := range isInvalid {
		if invalid {
			invalidCount++
		}
	}
	result.InvalidRate = divide(invalidCount, len(isInvalid))
	if q.PerSample {
		result.PerSample = &validityPerSample{Invalid: isInvalid}
	}
	return result, nil
}
