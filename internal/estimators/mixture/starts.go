package mixture

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// minSubsampleSize is the number of rows up to which every start uses all rows.
const minSubsampleSize = 2000

// getSubsampleSize returns a number of rows that suffices to rank local optima.
func (c Config) getSubsampleSize(rows, dims int) int {
	// A full covariance needs several rows for each dimension; a diagonal one does not.
	componentRows := 100 + 4*dims
	if c.Diagonal {
		componentRows = min(componentRows, 200)
	}
	return min(rows, max(minSubsampleSize, c.Components*componentRows))
}

// startSearch looks for a better local optimum than that of the first start.
type startSearch struct {
	config      Config
	maxVariance float64
	random      *rand.Rand
}

// improve compares the remaining starts with first on a subsample, and fits all rows again only if one of them wins.
// The result is never worse than first. responsibilities is scratch space.
func (s startSearch) improve(ctx context.Context, first *Model, rows, responsibilities blas64.General) (*Model, error) {
	if s.config.Starts <= 1 || s.config.Components == 1 {
		return first, nil
	}
	size := s.config.getSubsampleSize(rows.Rows, rows.Cols)
	if size == rows.Rows {
		return s.runStarts(ctx, first, rows)
	}
	subsample := selectRows(rows, s.random.Perm(rows.Rows)[:size])
	incumbent, err := s.refit(progress.Span(ctx, 0, 0.1), first, subsample, linalg.NewMatrix(s.config.Components, size))
	if err != nil {
		return first, ignoreIllConditioned(err)
	}
	winner, err := s.runStarts(progress.Span(ctx, 0.1, 0.7), incumbent, subsample)
	if err != nil || winner == incumbent {
		return first, err
	}
	if winner, err = s.refit(progress.Span(ctx, 0.7, 1), winner, rows, responsibilities); err != nil {
		return first, ignoreIllConditioned(err)
	}
	return s.chooseBetter(first, winner), nil
}

// runStarts returns the best of incumbent and the remaining starts on rows.
func (s startSearch) runStarts(ctx context.Context, incumbent *Model, rows blas64.General) (*Model, error) {
	k, matrix := s.config.Components, dataset.New(rows.Rows, rows.Cols, rows.Data[:rows.Rows*rows.Cols])
	for start := 1; start < s.config.Starts; start++ {
		step := progress.Step(ctx, start-1, s.config.Starts-1)
		clusters, err := s.cluster(progress.Span(step, 0, 0.1), matrix, start)
		if err != nil {
			return nil, err
		}
		if clusters.K < k {
			continue
		}
		m := &Model{normalization: incumbent.normalization, components: make([]component, k)}
		responsibilities := m.initializeFromLabels(rows, clusters.Labels)
		if err := m.iterate(progress.Span(step, 0.1, 1), rows, responsibilities, s.config, s.maxVariance); err == nil {
			incumbent = s.chooseBetter(incumbent, m)
		} else if ignoreIllConditioned(err) != nil {
			return nil, err
		}
	}
	return incumbent, nil
}

// cluster alternates two initializations: k-means++ finds small separate clusters but often repeats its partition,
// whereas random rows vary more.
func (s startSearch) cluster(ctx context.Context, matrix *dataset.Matrix, start int) (*kmeans.Model, error) {
	if start%2 == 0 {
		return kmeans.Fit(ctx, matrix, s.config.Components, s.random)
	}
	return kmeans.FitFromRandomRows(ctx, matrix, s.config.Components, 1, s.random)
}

// refit returns a new model that is fitted to rows, starting from the parameters of initial.
func (s startSearch) refit(ctx context.Context, initial *Model, rows, responsibilities blas64.General) (*Model, error) {
	m := &Model{normalization: initial.normalization, components: slices.Clone(initial.components)}
	if _, err := runEStep(ctx, m.components, rows, responsibilities); err != nil {
		return nil, err
	}
	return m, m.iterate(ctx, rows, responsibilities, s.config, s.maxVariance)
}

// chooseBetter returns challenger if its objective is higher by more than the tolerance, unless more of its components
// have collapsed, which makes the likelihood arbitrary.
func (s startSearch) chooseBetter(incumbent, challenger *Model) *Model {
	gain := challenger.Trace[len(challenger.Trace)-1] - incumbent.Trace[len(incumbent.Trace)-1]
	if gain > s.config.Tolerance && challenger.CountCollapsed() <= incumbent.CountCollapsed() {
		return challenger
	}
	return incumbent
}

// ignoreIllConditioned returns nil for the error of a start that has failed numerically, since another start remains.
func ignoreIllConditioned(err error) error {
	if problem.KindOf(err) == problem.Undefined {
		return nil
	}
	return err
}

// selectRows returns a copy of the given rows that runEStep accepts.
func selectRows(rows blas64.General, indices []int) blas64.General {
	selected := linalg.NewLeftOperand(len(indices), rows.Cols)
	for i, row := range indices {
		copy(linalg.Row(selected, i), linalg.Row(rows, row))
	}
	return selected
}
