package diagnosis

import (
	"slices"

	"github.com/genscore/genscore/internal/estimators"
)

// Verdict summarizes a diagnosis. It is empty without a baseline, and in results stored before it existed.
type Verdict string

// The values of Verdict.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// incompleteCheckCodes are the warnings that report a check that was skipped, underpowered or limited to part
// of the rows. Deriving Inconclusive from them guarantees that the reply always states the reason.
var incompleteCheckCodes = []string{
	"no_diagnosis", "weak_diagnosis", "no_baseline", "metric_left_out", "rows_skipped", "class_left_out",
	"class_missing",
}

// DecideVerdict requires the complete diagnosis and all warnings of a result.
// A finding is conclusive even if other checks did not run.
func DecideVerdict(diagnosis []Finding, warnings []estimators.Warning) Verdict {
	isIncomplete := func(warning estimators.Warning) bool { return slices.Contains(incompleteCheckCodes, warning.Code) }
	switch {
	case len(diagnosis) > 0:
		return Fail
	case slices.ContainsFunc(warnings, isIncomplete):
		return Inconclusive
	default:
		return Pass
	}
}
