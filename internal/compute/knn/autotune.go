package knn

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// Autotuning evaluates tuningQueries queries against at least tuningTargets targets.
const tuningQueries, tuningTargets = 2 * simd.ColStep, 768

// minProjectionPoints is the minimum number of points for training a projection.
const minProjectionPoints = 600

// The cost model's unit is the time of one multiply-add in an int16 tile.
const (
	// sketchCost is the cost of computing and ordering one row's sketch.
	sketchCost = 150_000
	// filterCost is the cost of filtering one pair.
	filterCost = 40
	// survivorCostPerDim is the cost per dimension of a pair that passes the filter.
	survivorCostPerDim = 3
	// survivorFixedCost is the remaining cost of that pair.
	survivorFixedCost = 600
	// int7CostPerDim is the cost per dimension of a pair in the 7-bit tile.
	int7CostPerDim = 0.55
	// int7RowCostPerDim is the cost per dimension of encoding one row in 7 bits, and of its additional survivors while
	// the radii are still large.
	int7RowCostPerDim = 400
	// trainingCostFactor × sketch dimension² × dimension is the cost of training a projection.
	trainingCostFactor = 30
)

// flatSpectrumPassFraction is the fraction of passing pairs above which further axes are not expected to help.
const flatSpectrumPassFraction = 0.9

// sketchDimRounds lists the sketch dimensions to evaluate. Each round trains a projection for its largest dimension.
var sketchDimRounds = [][]int{{32, 64}, {96, 128}, {192, 256, maxSketchDims}}

// limitSketchDims returns the largest sketch dimension that can save time on rows of that dimension, or 0.
func limitSketchDims(dims int) (limit int) {
	for _, round := range sketchDimRounds {
		for _, sketchDims := range round {
			if sketchDims <= 3*dims/5 {
				limit = sketchDims
			}
		}
	}
	return limit
}

// tuneFilter evaluates the 7-bit codes and several sketch dimensions on one sample, with approximate principal axes
// from another. It selects the algorithm that minimizes the estimated scan cost, unless SketchDims is set.
func (q *Quantizer) tuneFilter(ctx context.Context, unique *UniqueRows) (err error) {
	dims, pointCount := unique.Matrix.Dims(), unique.Len()
	var trainingRows, validationRows []int32
	for i, row := range unique.sampleRows(2 * max(tuningTargets, pointCount/5)) {
		if i%2 == 0 {
			trainingRows = append(trainingRows, row)
		} else {
			validationRows = append(validationRows, row)
		}
	}
	train := func(sketchDims int) (*projection, error) {
		rows := gather(trainingRows, stridedIndices(len(trainingRows), 5*sketchDims))
		return q.trainProjection(ctx, unique.Matrix, rows, sketchDims-1)
	}
	if q.SketchDims > 0 {
		q.projection, err = train(min(q.SketchDims, dims+1, pointCount+1))
		return err
	}
	if q.Algorithm = ScalarQuantized; pointCount < minProjectionPoints {
		return nil
	}
	validationRows = gather(validationRows, stridedIndices(len(validationRows), max(tuningTargets, pointCount/16)))
	minCost, survivorCost := 0.85*float64(dims+filterCost), float64(survivorCostPerDim*dims+survivorFixedCost)
	int7Cost := (int7CostPerDim+int7RowCostPerDim/float64(pointCount))*float64(dims) + filterCost
	sample, err := q.newValidationSample(ctx, unique, validationRows, q.Kernels.HasFastInt7 && int7Cost < minCost)
	if err != nil {
		return err
	}
	if sample.int7Rows != nil {
		q.fitInt7FilterShape(sample)
		if cost := int7Cost + q.measurePassFraction(sample, sample.int7Rows)*survivorCost; cost < minCost {
			q.Algorithm, minCost = Int7Filtered, cost
		}
	}
	for _, round := range sketchDimRounds {
		// A dimension is worth training if it could save several times the cost of that.
		choices := slices.DeleteFunc(slices.Clone(round), func(sketchDims int) bool {
			trainingCost := trainingCostFactor * float64(sketchDims*sketchDims*dims) / float64(pointCount*pointCount)
			return sketchDims > limitSketchDims(dims) || float64(sketchDims+filterCost)+8*trainingCost > minCost
		})
		if len(choices) == 0 {
			break
		}
		trained, err := train(slices.Max(choices))
		if err != nil {
			return err
		}
		passFractions := make([]float64, len(choices))
		err = parallel.For(ctx, len(choices), func(i int) error {
			sketches, err := q.project(ctx, trained.truncate(choices[i]), sample.rows)
			if err == nil {
				passFractions[i] = q.measurePassFraction(sample, sketches)
			}
			return err
		})
		if err != nil {
			return err
		}
		for i, sketchDims := range choices {
			cost := float64(sketchDims+filterCost) + float64(dims*sketchDims)/float64(pointCount) +
				passFractions[i]*survivorCost
			if cost < minCost {
				q.Algorithm, q.projection, minCost = PCAFiltered, trained.truncate(sketchDims), cost
			}
		}
		if slices.Min(passFractions) > flatSpectrumPassFraction {
			break
		}
	}
	return nil
}

// validationSample holds rows, and a typical search radius among them for each of tuningQueries queries.
type validationSample struct {
	rows *quantizedRows
	// int7Rows is nil if 7-bit codes cannot save time.
	int7Rows *quantizedRows
	radii    []float64
}

func (q *Quantizer) newValidationSample(
	ctx context.Context, unique *UniqueRows, rows []int32, includesInt7 bool,
) (sample validationSample, err error) {
	sample.rows = q.newQuantizedRows(len(rows), unique.Matrix.Dims())
	outputs := []*quantizedRows{sample.rows}
	if includesInt7 {
		sample.int7Rows = q.newInt7Rows(len(rows), unique.Matrix.Dims())
		outputs = append(outputs, sample.int7Rows)
	}
	if err = q.quantizeRows(ctx, unique.Matrix, rows, outputs...); err != nil {
		return sample, err
	}
	// During a scan, a search radius is about the distance to the tenth neighbor in the whole matrix.
	rank := min(len(rows)-1, max(1, 10*len(rows)/unique.Len()))
	queries, dots := sample.rows.multiplySample()
	distances, info := make([]float64, len(rows)), sample.rows.quantization
	for j, query := range queries {
		for i := range distances {
			distances[i] = estimateDistance(&info[query], &info[i], dots[i*tuningQueries+j])
		}
		quickselect(distances, make([]int32, len(distances)), rank)
		sample.radii = append(sample.radii, distances[rank])
	}
	return sample, nil
}

// measurePassFraction returns the fraction of pairs that a coarse form of the sample's rows fails to reject.
func (q *Quantizer) measurePassFraction(s validationSample, coarse *quantizedRows) float64 {
	queries, dots := coarse.multiplySample()
	n, queryTerms := len(coarse.base), newFilterTerms(tuningQueries)
	copy(queryTerms.Base, gather(coarse.base, queries))
	copy(queryTerms.Scale, gather(coarse.scale, queries))
	q.scaleRadii(queryTerms.Radius, s.radii)
	masks, noRadii := make([]uint64, n*tuningQueries/64), slices.Repeat([]float32{float32(emptyRadius)}, n)
	q.Kernels.FilterByLowerBound(masks, dots,
		simd.BoundTerms{Base: coarse.base, Scale: coarse.scale, Radius: noRadii}, queryTerms)
	passCount := -len(queries) // Each query passes itself.
	for _, mask := range masks {
		passCount += bits.OnesCount64(mask)
	}
	return float64(passCount) / float64(len(queries)*n)
}

// fitInt7FilterShape makes the bound tightest for a typical row at its search radius, and updates the sample's terms.
func (q *Quantizer) fitInt7FilterShape(s validationSample) {
	rows := s.int7Rows
	var cosines, relativeErrors []float64
	for j, query := range stridedIndices(len(rows.base), tuningQueries) {
		info := &rows.quantization[query]
		cosines = append(cosines, 1-s.radii[j]/(2*info.maxNorm*info.maxNorm))
		relativeErrors = append(relativeErrors, info.err/info.maxNorm)
	}
	// These comparisons replace NaN too.
	alpha := fastMin(fastMax(median(cosines), 0), 1)
	eta := fastMin(fastMax(median(relativeErrors)/math.Sqrt(1-alpha*alpha), int16FilterShape.eta), 0.25)
	q.int7FilterShape = filterShape{alpha: alpha, eta: eta}
	for i := range rows.base {
		rows.base[i], rows.scale[i] = q.computeFilterTerms(&rows.quantization[i], q.int7FilterShape)
	}
}

// packSample returns at most tuningQueries evenly spaced rows, and their panels.
func (r *quantizedRows) packSample() (rows []int32, panels []int16) {
	rows, panels = stridedIndices(len(r.quantization), tuningQueries), make([]int16, tuningQueries*r.Depth)
	r.SelectRows(rows).PackRows(panels, 0, len(rows))
	return rows, panels
}

// multiplySample returns the rows of packSample, and their tuningQueries dot products with each row.
func (r *quantizedRows) multiplySample() (queries, dots []int32) {
	queries, panels := r.packSample()
	dots = make([]int32, simd.RoundUp(len(r.base), simd.RowStep)*tuningQueries)
	r.MultiplyRows(dots, tuningQueries, 0, len(r.base), panels, tuningQueries)
	return queries, dots
}

// estimateDistance returns the squared distance between two quantized rows, given the dot product of their codes.
func estimateDistance(x, y *rowQuantization, dot int32) float64 {
	return x.quantizedSquaredNorm + y.quantizedSquaredNorm - 2*x.scale*y.scale*float64(dot)
}
