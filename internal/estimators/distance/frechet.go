package distance

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

// Frechet is the squared 2-Wasserstein distance between Gaussians with the sets' moments:
//
//	‖μ₁ − μ₂‖² + tr Σ₁ + tr Σ₂ − 2 tr (Σ₁Σ₂)^½
func Frechet() *estimators.Estimator {
	return estimators.Define[frechetRequest, frechetResult](estimators.Info{
		Name: "frechet", Version: 4, SizeSensitive: true,
		Summary: "Fréchet distance between the sets' means and covariances: FID, when the rows are " +
			"Inception features.",
		PublishedUnscaled: true,
		Example: `{"real":[[0,1],[1,3],[2,2],[4,5],[3,1],[5,4],[1,0],[2,4],[4,2],[3,3]],` +
			`"generated":[[1,1],[2,2],[2,3],[3,3],[4,3],[3,2],[1,2],[2,1],[3,4],[4,4]]}`,
	})
}

type frechetRequest struct {
	Real        *dataset.Matrix `json:"real" input:"moments" validate:"required" doc:"The reference samples, or their mu and sigma."`
	Generated   *dataset.Matrix `json:"generated" input:"moments" validate:"required" doc:"The model's samples, or their mu and sigma."`
	Extrapolate bool            `json:"extrapolate" default:"false" doc:"Adds distance_infinity, at about eight times the cost."`
	estimators.Scaled
	estimators.Seeded
}

type frechetResult struct {
	Distance         float64  `json:"distance" ideal:"lower" doc:"The squared distance, as FID is published: mean_term + covariance_term."`
	DistanceStderr   *float64 `json:"distance_stderr,omitzero" doc:"The standard error of distance, under resampling of the sets."`
	MeanTerm         float64  `json:"mean_term" ideal:"lower" doc:"The squared distance between the means."`
	CovarianceTerm   float64  `json:"covariance_term" ideal:"lower" doc:"The part that comes from the covariances."`
	CentroidDistance float64  `json:"centroid_distance" ideal:"lower" doc:"The distance between the means."`
	DistanceInfinity *float64 `json:"distance_infinity,omitzero" ideal:"lower" doc:"The distance extrapolated to infinite sample size: the intercept against 1/n."`
}

func (q *frechetRequest) listMatrices() []*dataset.Matrix {
	return []*dataset.Matrix{q.Real, q.Generated}
}

var inputNames = [2]string{"real", "generated"}

func (q *frechetRequest) Resolve() error {
	if !q.Extrapolate {
		q.Seed = 0
	}
	for i, matrix := range q.listMatrices() {
		if matrix.Statistics {
			continue
		}
		if err := estimators.RequireRows(inputNames[i], matrix, 2, "a covariance"); err != nil {
			return err
		}
	}
	return nil
}

func (q *frechetRequest) EstimatePeakMemory() int64 {
	dims := q.Real.Dims()
	bytes := scaling.EstimateMemory(q.Scaling, q.listMatrices()...) + linalg.EstimateGemmMemory(dims)
	// Statistics have dims + 1 rows, so they count as a matrix of full rank.
	bytes += linalg.EstimateBandMemory(min(dims, q.Real.Rows(), q.Generated.Rows()),
		getJackknifeSize(q.Real.Rows())+getJackknifeSize(q.Generated.Rows()))
	for _, matrix := range q.listMatrices() {
		// A covariance factor, the workspace of a refinement or of the Procrustes step, and the jackknife rows.
		rank := min(matrix.Rows(), dims)
		bytes += 8 * int64(dims+16) * int64(3*rank+2*min(matrix.Rows(), 2*dims)+3*getJackknifeSize(matrix.Rows()))
		bytes += 16 * int64(matrix.Rows())
		if matrix.Rows() > dims {
			bytes += linalg.EstimateScatterMemory(matrix.Rows(), dims+1)
		}
		if q.Extrapolate {
			bytes += matrix.SizeBytes() + 8*int64(rank)*int64(dims)
		}
	}
	return bytes
}

func (q *frechetRequest) Estimate(ctx context.Context, env *estimators.Env) (frechetResult, error) {
	fullContext, extrapolationContext := ctx, ctx
	if q.Extrapolate {
		fullContext, extrapolationContext = progress.Span(ctx, 0, 0.125), progress.Span(ctx, 0.125, 1)
	}
	sides, err := q.fitGaussians(progress.Span(fullContext, 0, 0.6), env)
	if err != nil {
		return frechetResult{}, err
	}
	recorder := env.GetRecorder()
	if recorder != nil && recorder.Paired != nil {
		if sides[1].jackknife, err = q.drawPairedJackknife(ctx, env, sides); err != nil {
			return frechetResult{}, err
		}
	}
	withStderr := getMinRowCount(sides) >= minStderrRows
	terms, err := computeFrechetTerms(progress.Span(fullContext, 0.6, 1), sides[0], sides[1], withStderr)
	if err != nil {
		return frechetResult{}, err
	}
	if recorder != nil {
		recorder.Fields["distance"] = terms.getInfluences(sides)
	}
	result := frechetResult{
		Distance: terms.getDistance(), MeanTerm: terms.mean, CovarianceTerm: terms.covariance,
		CentroidDistance: math.Sqrt(terms.mean),
	}
	if rows := getMinRowCount(sides); rows > 0 {
		terms.stderr *= env.StderrFactor(q.Real, q.Generated, nil)
		if result.DistanceStderr = &terms.stderr; !withStderr {
			terms.stderr = math.NaN()
			env.Warn("no_stderr", "frechet has no distance_stderr, which requires %d rows per set, got %d; "+
				"send more samples", minStderrRows, rows)
		}
	}
	if q.Extrapolate {
		limit, err := q.extrapolate(extrapolationContext, env, sides, result.Distance)
		result.DistanceInfinity = &limit
		return result, err
	}
	return result, nil
}

func (q *frechetRequest) Precompute(ctx context.Context, env *estimators.Env) error {
	_, err := q.fitGaussians(ctx, env) // Both sides are real, which is fitted once.
	return err
}

// fitGaussians returns the Gaussians of real and generated, after scaling.
func (q *frechetRequest) fitGaussians(ctx context.Context, env *estimators.Env) (sides [2]*gaussian, err error) {
	// Scaling does not validate sigma, so each is validated unscaled.
	for i, matrix := range q.listMatrices() {
		if matrix.Statistics {
			if _, err := getOrFitGaussian(ctx, env, matrix, inputNames[i]); err != nil {
				return sides, err
			}
		}
	}
	scaled, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return sides, err
	}
	// Each side's serial steps overlap with the other's parallel ones.
	err = parallel.For(ctx, len(sides), func(i int) (err error) {
		sides[i], err = getOrFitGaussian(ctx, env, scaled[i], inputNames[i])
		return err
	})
	return sides, err
}

// getMinRowCount returns the row count of the smaller sample, or 0 if both sides are statistics.
func getMinRowCount(sides [2]*gaussian) (rows int) {
	for _, side := range sides {
		if n := side.getRowCount(); n > 0 && (rows == 0 || n < rows) {
			rows = n
		}
	}
	return rows
}

// extrapolate scores seeded subsamples of each side, and returns the intercept of the least-squares line of distance
// against 1/fraction.
func (q *frechetRequest) extrapolate(
	ctx context.Context, env *estimators.Env, sides [2]*gaussian, distance float64,
) (float64, error) {
	const points, minExtrapolationRows = 10, 10
	rows, dims := getMinRowCount(sides), q.Real.Dims()
	if rows < minExtrapolationRows {
		env.Warn("no_extrapolation", "frechet has no distance_infinity, which requires samples with %d rows per set; "+
			"send more samples", minExtrapolationRows)
		return math.NaN(), nil
	}
	// The bias is linear in 1/n only well above the dimension.
	minFraction := min(0.5, max(0.2, 2*float64(dims+2)/float64(rows)))
	if rows < 2*dims {
		env.Warn("rough_extrapolation", "frechet's distance_infinity is still biased upwards with %d rows of %d "+
			"values; send at least %d rows per set", rows, dims, 2*dims)
	}
	random := q.NewRandom("frechet")
	inverses, distances := []float64{1}, []float64{distance}
	for point := range points - 1 {
		fraction, step := minFraction+(1-minFraction)*float64(point)/(points-1), progress.Step(ctx, point, points-1)
		parts := sides
		for i, side := range sides {
			if n := side.getRowCount(); n > 0 {
				var err error
				chosen := random.Perm(n)[:int(math.Round(fraction*float64(n)))]
				if parts[i], err = fitGaussian(progress.Step(step, i, 3), side.matrix.SelectRows(chosen)); err != nil {
					return 0, err
				}
			}
		}
		terms, err := computeFrechetTerms(progress.Step(step, 2, 3), parts[0], parts[1], false)
		if err != nil {
			return 0, err
		}
		inverses, distances = append(inverses, 1/fraction), append(distances, terms.getDistance())
	}
	intercept, _ := stat.LinearRegression(inverses, distances, nil, false)
	return intercept, nil
}
