package distance

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
)

// The standard error is a jackknife over both sets. Leaving out a row is a rank-one downdate uuᵀ of G = MᵀM, and
//
//	tr (G − uuᵀ)^½ − tr G^½ = (1/π) ∫₀^∞ ln(1 − uᵀ(G + t²)⁻¹u) dt,
//
// which is cheap in the basis where G is a band matrix. So a leave-one-out distance needs no new decomposition, and a
// weighted sample of a few hundred rows represents all.

const minStderrRows = 10

// jackknifeSample holds the centered rows that the jackknife leaves out, and the number of rows that each represents.
type jackknifeSample struct {
	rows    blas64.General
	weights []float64
}

func getJackknifeSize(rows int) int { return min(rows, max(128, min(rows/64, 1024))) }

// drawJackknifeSample is stratified importance sampling. It favors rows far from the mean, which have the most
// influence.
func drawJackknifeSample(matrix *dataset.Matrix, mean linalg.Mean, squares []float64) jackknifeSample {
	n, count := matrix.Rows(), getJackknifeSize(matrix.Rows())
	p := jackknifeSample{rows: linalg.NewMatrix(count, matrix.Dims()), weights: make([]float64, count)}
	weights, largest := squares, max(floats.Max(squares), math.SmallestNonzeroFloat64)
	for i, square := range squares {
		weights[i] = (square / largest) * (square / largest)
	}
	floats.AddConst(max(floats.Sum(weights), 1)/float64(n), weights)
	stratum := floats.Sum(weights) / float64(count)
	row, cumulativeWeight := 0, weights[0]
	for j := range count {
		if count == n {
			row, p.weights[j] = j, 1
		} else {
			// The offset within the stratum varies, to avoid aliasing with periodic rows.
			_, position := math.Modf(float64(j+1) * math.Phi)
			for ; cumulativeWeight < (float64(j)+position)*stratum && row < n-1; cumulativeWeight += weights[row] {
				row++
			}
			p.weights[j] = stratum / weights[row]
		}
		mean.CenterRow(linalg.Row(p.rows, j), matrix, row)
	}
	return p
}

// downdates has a column for each jackknife row of a, then of b. A row x of a downdates MᵀM by u ∝ R_b x. A row y of b
// downdates MMᵀ by v ∝ R_a y, and its column is Mᵀv.
type downdates struct {
	columns blas64.General
	// squaredNorms is ‖v‖² for each jackknife row of b.
	squaredNorms []float64
}

// getDowndateScale returns c such that leaving out the centered row x subtracts (cx)(cx)ᵀ from the covariance of n
// rows.
func getDowndateScale(n int) float64 { return math.Sqrt(float64(n)) / float64(n-1) }

func (o *crossProduct) computeDowndates(ctx context.Context) (downdates, error) {
	xs, ys := o.a.jackknife.rows, o.b.jackknife.rows
	rank := o.product.Cols
	c := downdates{columns: linalg.NewMatrix(rank, xs.Rows+ys.Rows), squaredNorms: make([]float64, ys.Rows)}
	if xs.Rows > 0 {
		if err := o.b.multiply(ctx, getDowndateScale(o.a.getRowCount())*o.getInverseScale(), xs, nil,
			linalg.View(c.columns, 0, 0, rank, xs.Rows)); err != nil {
			return c, err
		}
	}
	if ys.Rows == 0 {
		return c, nil
	}
	vs := linalg.NewMatrix(o.product.Rows, ys.Rows)
	if err := o.a.multiply(ctx, getDowndateScale(o.b.getRowCount())*o.getInverseScale(), ys, nil, vs); err != nil {
		return c, err
	}
	for i := range vs.Rows {
		for j, v := range linalg.Row(vs, i) {
			c.squaredNorms[j] += v * v
		}
	}
	return c, linalg.Gemm(ctx, blas.Trans, blas.NoTrans, 1, o.product, vs, 0,
		linalg.View(c.columns, 0, xs.Rows, rank, ys.Rows))
}

// computeNuclearNormChanges returns how leaving out each jackknife row changes the sum of the singular values of R_a
// R_bᵀ.
func (o *crossProduct) computeNuclearNormChanges(ctx context.Context) ([]float64, error) {
	normChanges := make([]float64, o.downdates.columns.Cols)
	if len(o.singularValues) == 0 || o.singularValues[0] < 1e-100 {
		return normChanges, nil
	}
	// The trapezoid rule in ln t with step 1, from above the spectrum to below it or to the noise floor. Both tails are
	// geometric series.
	const above, below, deepest = 4, 3, 11
	nodes := above + 1 +
		int(min(deepest, below+math.Log(o.singularValues[0]/o.singularValues[len(o.singularValues)-1])))
	terms := linalg.NewMatrix(nodes, len(normChanges))
	firstOfB := len(normChanges) - len(o.downdates.squaredNorms)
	err := parallel.ForRanges(ctx, nodes, 1+1<<17/(len(normChanges)*len(o.singularValues)), func(from, to int) error {
		for node := from; node < to; node++ {
			t, forms := o.singularValues[0]*math.Exp(float64(above-node)), linalg.Row(terms, node)
			o.band.InverseQuadraticForms(forms, t*t, o.downdates.columns)
			for j, square := range o.downdates.squaredNorms {
				forms[firstOfB+j] = (square - forms[firstOfB+j]) / (t * t) // This is vᵀ(MMᵀ + t²)⁻¹v.
			}
			weight := o.scale * t / math.Pi
			if node == 0 || node == nodes-1 {
				weight /= 1 - 1/math.E
			}
			for j, form := range forms {
				forms[j] = weight * math.Log1p(-min(form, 1-1e-9))
			}
		}
		return nil
	})
	for node := range nodes {
		floats.Add(normChanges, linalg.Row(terms, node))
	}
	return normChanges, err
}

// computeInfluences returns the centered leave-one-out distances. shift is g's mean minus the other side's.
func (g *gaussian) computeInfluences(normChanges, shift []float64) []float64 {
	n := float64(g.getRowCount())
	rescale := (n - 1) / (n - 2) // The covariance of the other rows divides by one fewer.
	changes := make([]float64, len(normChanges))
	for j, normChange := range normChanges {
		x := linalg.Row(g.jackknife.rows, j)
		changes[j] = -2*floats.Dot(x, shift)/(n-1) + floats.Dot(x, x)*(1-rescale*n)/((n-1)*(n-1)) -
			2*math.Sqrt(rescale)*normChange
	}
	if len(changes) > 0 {
		floats.AddConst(-stat.Mean(changes, g.jackknife.weights), changes)
	}
	return changes
}

// runJackknife returns the standard error of the distance. shift is a's mean minus b's.
func (o *crossProduct) runJackknife(ctx context.Context, shift []float64) (jackknifeResult, error) {
	normChanges, err := o.computeNuclearNormChanges(ctx)
	if err != nil {
		return jackknifeResult{}, err
	}
	countA := len(o.a.jackknife.weights)
	negatedShift := floats.ScaleTo(make([]float64, len(shift)), -1, shift)
	influences := [2][]float64{
		o.a.computeInfluences(normChanges[:countA], shift), o.b.computeInfluences(normChanges[countA:], negatedShift),
	}
	largest := max(floats.Norm(influences[0], math.Inf(1)), floats.Norm(influences[1], math.Inf(1)))
	if largest == 0 {
		return jackknifeResult{influences: influences}, nil
	}
	var squares, fourths, inverseRows float64
	for i, side := range []*gaussian{o.a, o.b} {
		for j, influence := range influences[i] {
			square := (influence / largest) * (influence / largest) * (1 - 1/float64(side.getRowCount()))
			squares += side.jackknife.weights[j] * square
			fourths += side.jackknife.weights[j] * square * square
			influences[i][j] *= math.Sqrt(side.jackknife.weights[j] * (1 - 1/float64(side.getRowCount())))
		}
		if side.getRowCount() > 0 {
			inverseRows += 1 / float64(side.getRowCount())
		}
	}
	jackknife := largest * math.Sqrt(squares)
	noise, degreesOfFreedom := computeNullMoments(o.singularValues)
	factor, doubleCounted := computeCalibration(
		o.scale*inverseRows*noise/jackknife, degreesOfFreedom, fourths/(squares*squares))
	return jackknifeResult{stderr: jackknife * factor, influences: influences, doubleCounted: doubleCounted}, nil
}

// computeNullMoments describes the distance between two samples of one Gaussian with the given variances, which is a
// weighted sum of χ² variables. It returns the standard deviation divided by 1/n₁ + 1/n₂, and the effective degrees of
// freedom.
func computeNullMoments(variances []float64) (deviation, degreesOfFreedom float64) {
	if end := slices.IndexFunc(variances, func(v float64) bool { return v < 1e-100 }); end >= 0 {
		variances = variances[:end]
	}
	sums := make([]float64, len(variances))
	squares := parallel.SumRanges(len(variances), 1+(1<<17)/(1+len(variances)), func(from, to int) (squares float64) {
		for i := from; i < to; i++ {
			// One term for this direction's mean, one for its variance, and one for each covariance.
			v := variances[i]
			sum := 1.5 * v
			squares += 1.25 * v * v
			for _, larger := range variances[:i] {
				weight := v * larger / (v + larger)
				sum, squares = sum+2*weight, squares+2*weight*weight
			}
			sums[i] = sum
		}
		return squares
	})
	sum := floats.Sum(sums)
	if squares == 0 {
		return 0, 1
	}
	return math.Sqrt(2 * squares), sum * sum / squares
}

// computeCalibration returns the factor on the jackknife standard error that makes ±2 of them cover 95%. noise is the
// null standard deviation divided by that standard error, and concentration is the reciprocal of the effective number
// of rows in it.
//
// The jackknife counts the variance of the χ² part twice, and that part is at most half of it. With few degrees of
// freedom the distance is skewed, so a low estimate gets too small a standard error; so does a sample that lacks the
// rare extreme rows. The three constants were fitted by simulation; TestFrechetStderrCoversTheMean checks them.
func computeCalibration(noise, degreesOfFreedom, concentration float64) (factor, doubleCounted float64) {
	doubleCounted = 0.9 * degreesOfFreedom / (degreesOfFreedom + 10) * min(noise*noise, 0.5)
	return math.Sqrt((1-doubleCounted)*(1+3*concentration) + 1.7*noise/degreesOfFreedom), doubleCounted
}
