package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/timeseries"
)

// DynamicsMismatch is the code for series whose temporal structure differs from that of real.
const DynamicsMismatch = "dynamics_mismatch"

// diagnoseDynamics reports the mismatches of a requested time_series. That metric has its own test on all rows, so
// this needs no held-out rows.
func (p *Plan) diagnoseDynamics(outcomes Outcomes) []Finding {
	name := timeseries.Dynamics().Name
	index := slices.IndexFunc(p.compared, func(pair taskPair) bool { return pair.metric == name })
	if index < 0 || outcomes[p.compared[index].requested.Key()].Err != nil {
		return nil
	}
	result, err := estimators.GetResult[timeseries.Result](outcomes[p.compared[index].requested.Key()].Outcome)
	if err != nil || len(result.Mismatches) == 0 {
		return nil
	}
	var signs []string
	for _, mismatch := range result.Mismatches {
		signs = append(signs, mismatch.Describe())
	}
	message := fmt.Sprintf("The generated series evolve differently from real ones, whatever the distribution of "+
		"their values: %s. Channels are counted from 0. Check that the model conditions on enough past steps, and "+
		"generates the channels jointly.", strings.Join(signs, "; "))
	return []Finding{{Code: DynamicsMismatch, Message: message}}
}
