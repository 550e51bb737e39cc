// Package mixture fits Gaussian mixtures by EM, MAP or mean-field variational inference.
package mixture

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// The fitting methods, as named in requests.
const (
	EM          = "em"
	MAP         = "map"
	Variational = "variational"
)

// Config holds the parameters of Fit.
type Config struct {
	Components int
	// Method is EM, MAP or Variational.
	Method   string
	Diagonal bool
	// Each start stops when an iteration gains less than Tolerance nats per row, or after MaxIterations ≥ 1.
	Tolerance     float64
	MaxIterations int
	// Starts is the number of initializations, of which the best is kept. 0 means 1.
	Starts int
}

// DefaultTolerance returns a tolerance from 1e-6 to 1e-3 that grows with rows, and so with the cost of an iteration.
func DefaultTolerance(rows int) float64 { return min(max(float64(rows)/1e8, 1e-6), 1e-3) }

// EstimateMemory returns an upper bound in bytes for fitting or scoring a rows × dims matrix.
func (c Config) EstimateMemory(rows, dims int) int64 {
	n, d, k, cores := int64(rows), int64(dims), int64(min(c.Components, rows)), int64(runtime.GOMAXPROCS(0))
	matrix := d * (d + linalg.MaxPadding)
	if c.Diagonal {
		matrix = d
	}
	sums := max(minTaskCount, k*min(minTaskCount, n/(k*blockRows)))
	// The additional starts hold two more models, and a subsample with its responsibilities.
	starts := 4*k*(matrix+2*d) + int64(c.getSubsampleSize(rows, dims))*(d+k+3) + n
	return kmeans.EstimateMemory(rows, dims, c.Components) +
		8*(starts+(n+n/minThinning)*(d+k+3)+(6*k+sums+2*cores)*(matrix+2*d)+cores*blockRows*(2*d+k+linalg.MaxPadding))
}

// Model is a fitted mixture. It is safe for concurrent use.
type Model struct {
	// Trace is the objective after each iteration, in nats per row.
	Trace []float64
	// Converged reports whether the tolerance was reached within MaxIterations.
	Converged bool

	normalization
	components []component
}

// Fit initializes from k-means clusters and alternates E and M steps, neither of which lowers the objective. It returns
// an Undefined error if there are more components than distinct rows.
func Fit(ctx context.Context, matrix *dataset.Matrix, config Config, random *rand.Rand) (*Model, error) {
	if distinct := kmeans.CountUniqueRows(matrix, config.Components); distinct < config.Components {
		return nil, problem.New(problem.Undefined, "components",
			"got %d components, but there are only %d distinct rows to fit; "+
				"ask for fewer components or send more samples",
			config.Components, distinct)
	}
	clusters, err := kmeans.Fit(progress.Span(ctx, 0, 0.1), matrix, config.Components, random)
	if err != nil {
		return nil, err
	}
	transform, maxVariance, err := fitNormalization(ctx, matrix, clusters)
	if err != nil {
		return nil, err
	}
	m := &Model{normalization: transform, components: make([]component, config.Components)}
	rows := m.normalizeRows(linalg.NewLeftOperand(matrix.Rows(), matrix.Dims()), matrix, 0)
	responsibilities := m.initializeFromLabels(rows, clusters.Labels)
	if err := m.warmStart(progress.Span(ctx, 0.1, 0.3), rows, responsibilities, clusters.Labels, config, maxVariance,
		random); err != nil {
		return nil, err
	}
	if err := m.iterate(progress.Span(ctx, 0.3, 0.7), rows, responsibilities, config, maxVariance); err != nil {
		return nil, err
	}
	search := startSearch{config: config, maxVariance: maxVariance, random: random}
	if m, err = search.improve(progress.Span(ctx, 0.7, 1), m, rows, responsibilities); err != nil {
		return nil, err
	}
	// The ignored responsibilities leave the sum of the weights slightly below 1.
	total := floats.Sum(m.Weights())
	for c := range m.components {
		m.components[c].weight /= total
		m.components[c].logOffset = math.Log(m.components[c].weight)
	}
	return m, nil
}

// initializeFromLabels sets each mean to a row of its cluster, and returns one-hot responsibilities.
func (m *Model) initializeFromLabels(rows blas64.General, labels []int) (responsibilities blas64.General) {
	responsibilities = linalg.NewMatrix(len(m.components), rows.Rows)
	for c := range m.components {
		m.components[c].mean = make([]float64, rows.Cols)
	}
	for i, c := range slices.Backward(labels) {
		linalg.Row(responsibilities, c)[i] = 1
		copy(m.components[c].mean, linalg.Row(rows, i))
	}
	return responsibilities
}

func (m *Model) iterate(
	ctx context.Context, rows, responsibilities blas64.General, config Config, maxVariance float64,
) error {
	update := newUpdateRule(config, rows.Rows, rows.Cols, maxVariance)
	for !m.Converged && len(m.Trace) < config.MaxIterations {
		penalty, err := runMStep(ctx, m.components, rows, responsibilities, update, config.Diagonal)
		if err != nil {
			return err
		}
		total, err := runEStep(ctx, m.components, rows, responsibilities)
		if err != nil {
			return err
		}
		objective := (total-penalty)/float64(rows.Rows) + m.logJacobian()
		if math.IsNaN(objective) || math.IsInf(objective, 0) {
			return newIllConditionedError()
		}
		m.Converged = len(m.Trace) > 0 && objective-m.Trace[len(m.Trace)-1] < config.Tolerance
		m.Trace = append(m.Trace, objective)
		// The iteration count is unknown in advance, but is typically some tens.
		progress.Report(ctx, 1-20/float64(20+len(m.Trace)))
	}
	return nil
}

func newIllConditionedError() error {
	return problem.New(problem.Undefined, "components",
		"a component's covariance is beyond the precision of float64; "+
			"remove rows that have diverged, or set covariance to diagonal")
}

// SizeBytes is the memory that the model takes.
func (m *Model) SizeBytes() int64 {
	return 8 * int64(len(m.Trace)+2*len(m.components)*(len(m.components[0].cholesky.Data)+2*len(m.origin)))
}

// Weights returns the mixture weights, which sum to 1.
func (m *Model) Weights() []float64 {
	weights := make([]float64, len(m.components))
	for c := range weights {
		weights[c] = m.components[c].weight
	}
	return weights
}

// Means returns copies of the component means, in the input's units.
func (m *Model) Means() [][]float64 {
	means := make([][]float64, len(m.components))
	for c := range means {
		means[c] = m.denormalize(slices.Clone(m.components[c].mean))
	}
	return means
}

// CountCollapsed returns the number of components with zero variance in some direction, whose density only the ridge
// keeps finite.
func (m *Model) CountCollapsed() (count int) {
	for _, c := range m.components {
		if c.weight > minResponsibility && c.minPivot < 3*ridge {
			count++
		}
	}
	return count
}

// Sample returns count random rows in row-major order.
func (m *Model) Sample(ctx context.Context, count int, random *rand.Rand) ([]float64, error) {
	dims, weights := len(m.origin), stats.NewCategorical(m.Weights())
	return stats.DrawRows(ctx, count, dims, random, func(row []float64, random *rand.Rand) {
		c := &m.components[weights.Draw(random)]
		copy(row, c.mean)
		for j := range row {
			if c.isDiagonal() {
				row[j] += random.NormFloat64() * c.cholesky.Data[j]
			} else {
				floats.AddScaled(row, random.NormFloat64(), linalg.Row(c.cholesky, j))
			}
		}
		m.denormalize(row)
	})
}
