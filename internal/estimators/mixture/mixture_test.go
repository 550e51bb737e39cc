package mixture

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawClusters returns sheared unit Gaussians. Row i is shifted by separation × (i mod k) in the first column.
func drawClusters(rows, dims, k int, separation float64) [][]float64 {
	drawn := et.DrawGaussian(1, rows, dims, 5)
	for i, row := range drawn {
		row[dims-1] += 0.8 * row[0]
		row[0] += separation * float64(i%k)
	}
	return drawn
}

func mustFit(t testing.TB, rows [][]float64, config Config) *Model {
	t.Helper()
	if config.MaxIterations == 0 {
		config.Tolerance, config.MaxIterations = 1e-9, 300
	}
	model, err := Fit(t.Context(), et.NewMatrix(rows), config, rand.New(rand.NewPCG(1, 2)))
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func mustScore(t *testing.T, model *Model, rows [][]float64) []float64 {
	t.Helper()
	logs, err := model.LogDensities(t.Context(), et.NewMatrix(rows))
	if err != nil {
		t.Fatal(err)
	}
	return logs
}

func forEachConfig(t *testing.T, components int, test func(t *testing.T, config Config)) {
	for _, update := range []string{EM, MAP, Variational} {
		for _, diagonal := range []bool{false, true} {
			t.Run(fmt.Sprint(update, diagonal), func(t *testing.T) {
				test(t, Config{Components: components, Method: update, Diagonal: diagonal})
			})
		}
	}
}

func computeMeanAndCovariance(matrix *dataset.Matrix) ([]float64, *mat.SymDense) {
	x, means := mat.NewDense(matrix.Rows(), matrix.Dims(), matrix.Values()), make([]float64, matrix.Dims())
	for j := range means {
		means[j] = stat.Mean(mat.Col(nil, j, x), nil)
	}
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, x, nil)
	covariance.ScaleSym(1-1/float64(matrix.Rows()), &covariance)
	return means, &covariance
}

// computeMahalanobis returns (x − mean)ᵀΣ⁻¹(x − mean) and log |Σ|.
func computeMahalanobis(x, mean []float64, covariance *mat.SymDense) (squared, logDet float64) {
	var factor mat.Cholesky
	factor.Factorize(covariance)
	return math.Pow(stat.Mahalanobis(mat.NewVecDense(len(x), x), mat.NewVecDense(len(x), mean), &factor), 2),
		factor.LogDet()
}

func TestObjectiveIsMonotone(t *testing.T) {
	withDuplicates := append(drawClusters(40, 3, 2, 2), slices.Repeat([][]float64{{9, 9, 9}}, 6)...)
	forEachConfig(t, 4, func(t *testing.T, config Config) {
		config.Tolerance, config.MaxIterations = math.Inf(-1), 60
		for _, rows := range [][][]float64{drawClusters(500, 3, 3, 2), withDuplicates, drawClusters(12, 9, 1, 0)} {
			trace := mustFit(t, rows, config).Trace
			for i := 1; i < len(trace); i++ {
				if !(trace[i] >= trace[i-1]-1e-8) {
					t.Fatalf("%d rows: iteration %d fell from %.12g to %.12g", len(rows), i, trace[i-1], trace[i])
				}
			}
		}
	})
}

// Well-separated clusters each get their maximum-likelihood Gaussian, so the ridge must not grow with the separation.
func TestSeparateClustersMatchTheClosedForm(t *testing.T) {
	for _, separation := range []float64{40, 1e7} {
		rows := drawClusters(900, 4, 3, separation)
		actual := mustScore(t, mustFit(t, rows, Config{Components: 3, Method: EM}), rows)
		for c := range 3 {
			var members [][]float64
			for i := c; i < len(rows); i += 3 {
				members = append(members, rows[i])
			}
			means, covariance := computeMeanAndCovariance(et.NewMatrix(members))
			for i, row := range members {
				squared, logDet := computeMahalanobis(row, means, covariance)
				et.AssertClose(t, "log density", actual[3*i+c], -(squared+logDet+4*math.Log(2*math.Pi))/2-math.Log(3),
					1e-5)
			}
		}
	}
}

// The rows suffice for several tasks, and the dimensions lie on both sides of minSIMDDims and maxGroupedDims.
func TestEveryWidthMatchesTheClosedForm(t *testing.T) {
	for _, dims := range []int{1, 3, 29, 70} {
		rows := drawClusters(2400, dims, 2, 1000)
		var members [][]float64
		for i := 0; i < len(rows); i += 2 {
			members = append(members, rows[i])
		}
		for _, diagonal := range []bool{false, true} {
			means, covariance := computeMeanAndCovariance(et.NewMatrix(members))
			for i := range dims {
				for j := i + 1; diagonal && j < dims; j++ {
					covariance.SetSym(i, j, 0)
				}
			}
			actual := mustScore(t, mustFit(t, rows, Config{Components: 2, Method: EM, Diagonal: diagonal}), members)
			for i, row := range members[:5] {
				squared, logDet := computeMahalanobis(row, means, covariance)
				et.AssertClose(t, "log density", actual[i],
					-(squared+logDet+float64(dims)*math.Log(2*math.Pi))/2-math.Ln2, 1e-4)
			}
		}
	}
}

// k-means cannot separate two Gaussians with the same mean. The rows suffice for a warm start.
func TestWarmStartFindsNestedClusters(t *testing.T) {
	rows := drawClusters(20_000, 2, 1, 0)
	for _, row := range rows[:5000] {
		floats.Scale(5, row)
	}
	model := mustFit(t, rows, Config{Components: 2, Method: EM, Tolerance: 1e-6, MaxIterations: 200})
	et.AssertClose(t, "the wide cluster's weight", floats.Min(model.Weights()), 0.25, 0.02)
	if !model.Converged || !slices.IsSorted(model.Trace) || model.Trace[len(model.Trace)-1]-model.Trace[0] > 0.01 {
		t.Errorf("expected a monotone trace that starts near its final value: %v", model.Trace)
	}
}

// With one component, mean field is exact, so the ELBO is the evidence: the product of Student-t predictive densities.
func TestELBOOfOneComponentIsTheEvidence(t *testing.T) {
	rows := drawClusters(30, 3, 1, 0)
	model := mustFit(t, rows, Config{Components: 1, Method: Variational})
	mean, scale := make([]float64, 3), mat.NewSymDense(3, []float64{1, 0, 0, 0, 1, 0, 0, 0, 1})
	beta, nu, evidence := 0.01, 5.0, 0.0
	for _, row := range rows {
		x := floats.SubTo(make([]float64, 3), row, model.origin)
		floats.Div(x, model.scale)
		var shape mat.SymDense
		shape.ScaleSym((beta+1)/(beta*(nu-2)), scale)
		squared, logDet := computeMahalanobis(x, mean, &shape)
		evidence += logGamma((nu+1)/2) - logGamma((nu-2)/2) -
			(3*math.Log((nu-2)*math.Pi)+logDet+(nu+1)*math.Log1p(squared/(nu-2)))/2
		evidence -= math.Log(floats.Prod(model.scale))
		floats.Sub(x, mean)
		scale.SymRankOne(scale, beta/(beta+1), mat.NewVecDense(3, x))
		floats.AddScaled(mean, 1/(beta+1), x)
		beta, nu = beta+1, nu+1
	}
	et.AssertClose(t, "ELBO", model.Trace[len(model.Trace)-1], evidence/30, 1e-8)
}

func TestVariationalPrunesExtraComponents(t *testing.T) {
	weights := mustFit(t, drawClusters(400, 2, 2, 12), Config{Components: 6, Method: Variational}).Weights()
	slices.Sort(weights)
	et.AssertClose(t, "the spare weight", floats.Sum(weights[:4]), 0, 0.03)
	et.AssertClose(t, "all the weight", floats.Sum(weights), 1, 1e-12)
}

func TestDensityIntegratesToOne(t *testing.T) {
	var grid [][]float64
	for i := range 200 * 200 {
		grid = append(grid, []float64{-5 + float64(i/200)*0.15, -5 + float64(i%200)*0.15})
	}
	forEachConfig(t, 2, func(t *testing.T, config Config) {
		logs := mustScore(t, mustFit(t, drawClusters(200, 2, 2, 5), config), grid)
		et.AssertClose(t, "mass", math.Exp(floats.LogSumExp(logs))*0.15*0.15, 1, 1e-6)
	})
}

func TestCollapseStaysFinite(t *testing.T) {
	rows := [][]float64{{0.1, 7, 1}, {0.1, 7, 1}, {0.1, 7, 1}, {4, 7, 2}, {9, 7, 0}}
	forEachConfig(t, 3, func(t *testing.T, config Config) {
		model := mustFit(t, rows, config)
		if total := floats.Sum(mustScore(t, model, rows)); math.IsInf(total, 0) || math.IsNaN(total) ||
			(model.CountCollapsed() == 3) != (config.Method == EM) {
			t.Errorf("log-likelihood %g, %d collapsed", total, model.CountCollapsed())
		}
	})
	_, err := Fit(t.Context(), et.NewMatrix(rows), Config{Components: 4}, nil)
	if err == nil || !strings.Contains(err.Error(), "3 distinct rows") {
		t.Errorf("got %v", err)
	}
}

// At the maximum, a mixture has the mean and the variances of its data.
func TestDrawsHaveTheFittedMoments(t *testing.T) {
	rows := drawClusters(600, 3, 2, 4)
	expectedMeans, expected := computeMeanAndCovariance(et.NewMatrix(rows))
	for _, diagonal := range []bool{false, true} {
		drawn, err := mustFit(t, rows, Config{Components: 2, Method: EM, Diagonal: diagonal}).
			Sample(t.Context(), 50_000, rand.New(rand.NewPCG(3, 4)))
		if err != nil {
			t.Fatal(err)
		}
		means, actual := computeMeanAndCovariance(dataset.New(50_000, 3, drawn))
		for i := range 3 {
			et.AssertClose(t, "mean", means[i], expectedMeans[i], 0.01)
			for j := range 3 {
				if i == j || !diagonal {
					et.AssertClose(t, "covariance", actual.At(i, j), expected.At(i, j), 0.04)
				}
			}
		}
	}
}

func TestFitIsIndependentOfCoreCount(t *testing.T) {
	rows, config := drawClusters(1000, 5, 2, 2), Config{Components: 2, Method: EM, MaxIterations: 5}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := mustFit(t, rows, config)
	runtime.GOMAXPROCS(5)
	if !slices.Equal(one.Trace, mustFit(t, rows, config).Trace) {
		t.Error("the fit depends on the number of cores")
	}
}

func BenchmarkTenIterations(b *testing.B) {
	rows := drawClusters(100_000, 32, 16, 2)
	for b.Loop() {
		mustFit(b, rows, Config{Components: 16, Method: EM, Tolerance: math.Inf(-1), MaxIterations: 10})
	}
}
