package density

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/problem"
)

// Bandwidth is a number or the name of a selection rule.
type Bandwidth struct {
	rule  string
	value float64
}

// Outside this range, the square of a bandwidth overflows or underflows.
const minBandwidth, maxBandwidth = 1e-150, 1e150

// Choices returns the rule names.
func (Bandwidth) Choices() []string { return []string{"auto", "scott", "silverman"} }

// UnmarshalJSON accepts a positive number or a rule name.
func (b *Bandwidth) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &b.rule) == nil && slices.Contains(b.Choices(), b.rule) {
		return nil
	}
	if json.Unmarshal(data, &b.value) == nil && b.value >= minBandwidth && b.value <= maxBandwidth {
		return nil
	}
	return errors.New("invalid bandwidth")
}

// MarshalJSON encodes the rule name or the number.
func (b Bandwidth) MarshalJSON() ([]byte, error) {
	if b.rule != "" {
		return json.Marshal(b.rule)
	}
	return json.Marshal(b.value)
}

type cachedBandwidth float64

func (cachedBandwidth) SizeBytes() int64 { return 8 }

// newResolver returns the lazily computed bandwidth of fitted, which is the planner's scaling reference.
func (b Bandwidth) newResolver(
	workspace *estimators.Workspace, planner *neighbors.QueryPlanner, scaling, name string, fitted *dataset.Matrix,
) neighbors.Bandwidth {
	w := neighbors.Bandwidth{Name: fmt.Sprint(b.rule, b.value)}
	if b.rule == "auto" {
		w.Dependencies = []neighbors.AnyQuery{neighbors.DistinctNeighborQuery(fitted, 1)}
	}
	w.Resolve = func(ctx context.Context) (float64, error) {
		if b.rule == "" {
			return b.value, nil
		}
		h, err := estimators.GetOrCompute(workspace, "bandwidth "+b.rule+" "+scaling, []*dataset.Matrix{fitted},
			func() (cachedBandwidth, error) {
				h, err := b.applyRule(ctx, planner, fitted)
				return cachedBandwidth(h), err
			})
		if err == nil && h < minBandwidth {
			err = problem.New(problem.Undefined, "bandwidth",
				"the rule %s needs a positive variance, but all rows of %s are the same; "+
					"send a number as the bandwidth, or samples that differ", b.rule, name)
		}
		return float64(h), err
	}
	return w
}

// applyRule returns the rule's bandwidth, or 0 if all rows are equal.
func (b Bandwidth) applyRule(
	ctx context.Context, planner *neighbors.QueryPlanner, fitted *dataset.Matrix,
) (float64, error) {
	uniqueRows, err := planner.UniqueRows(ctx, fitted)
	if err != nil || uniqueRows.Len() == 1 {
		return 0, err
	}
	if b.rule == "auto" {
		gaps, err := neighbors.ExecuteQuery(ctx, planner, neighbors.DistinctNeighborQuery(fitted, 1))
		if err != nil {
			return 0, err
		}
		return maximizeLeaveOneOut(ctx, uniqueRows, gaps)
	}
	_, variances, err := linalg.ColumnMoments(ctx, uniqueRows.Matrix)
	if err != nil {
		return 0, err
	}
	n, d := float64(fitted.Rows()), float64(fitted.Dims())
	if b.rule == "silverman" {
		n *= (d + 2) / 4
	}
	return math.Pow(n, -1/(d+4)) * math.Sqrt(stats.Mean(variances)), nil
}
