package representation

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func drawGaussian(seed uint64, rows, dims int) *mat.Dense {
	return mat.NewDense(rows, dims, et.NewMatrix(et.DrawGaussian(seed, rows, dims, 0.5)).Values())
}

func toMatrix(m *mat.Dense) *dataset.Matrix {
	rows, dims := m.Dims()
	return dataset.New(rows, dims, mat.DenseCopyOf(m).RawMatrix().Data)
}

func multiply(factors ...mat.Matrix) *mat.Dense {
	var result mat.Dense
	result.Product(factors...)
	return &result
}

func centerColumns(m *mat.Dense) *mat.Dense {
	var centered mat.Dense
	centered.Apply(func(_, j int, v float64) float64 { return v - stat.Mean(mat.Col(nil, j, m), nil) }, m)
	return &centered
}

// computeLeftSingularVectors returns the vectors of the non-zero singular values, and the sum of the singular values.
func computeLeftSingularVectors(m mat.Matrix) (*mat.Dense, float64) {
	var svd mat.SVD
	var u mat.Dense
	svd.Factorize(m, mat.SVDThin)
	svd.UTo(&u)
	rows, _ := u.Dims()
	return u.Slice(0, rows, 0, svd.Rank(1e-10)).(*mat.Dense),
		mat.Sum(mat.NewVecDense(u.RawMatrix().Cols, svd.Values(nil)))
}

func TestPCAErrorIsThatOfTheTruncatedSVD(t *testing.T) {
	for _, shape := range [][2]int{{40, 6}, {6, 40}} {
		x := centerColumns(drawGaussian(1, shape[0], shape[1]))
		u, _ := computeLeftSingularVectors(x)
		top := u.Slice(0, shape[0], 0, 3)
		reply := et.Run(t, Reconstruction(),
			et.Args{"real": toMatrix(x), "reconstructed": toMatrix(multiply(top, top.T(), x)), "latent_dims": 3})
		et.AssertClose(t, "pca_mse", reply.Number("pca_mse"), reply.Number("mse"), 1e-12)
	}
}

func TestReconstructionError(t *testing.T) {
	args := et.Args{
		"real": [][]float64{{0, 0}, {2, 4}}, "reconstructed": [][]float64{{1, 3}, {2, 2}}, "per_sample": true,
	}
	for dims, expected := range map[int]float64{0: 2.5, 1: 0, 9: 0} {
		args["latent_dims"] = dims
		reply := et.Run(t, Reconstruction(), args)
		et.AssertClose(t, "pca_mse", reply.Number("pca_mse"), expected, 1e-15)
		et.AssertClose(t, "mse", reply.Number("mse"), 3.5, 0)
		et.AssertClose(t, "error", reply.Numbers("per_sample.error")[0], 5, 0)
	}
	et.AssertRejected(t, Reconstruction(), et.Args{"real": []float64{1, 2}, "reconstructed": []float64{1}},
		"reconstructed", "rows")
}

func TestAlignmentMatchesItsDefinitions(t *testing.T) {
	for name, pair := range map[string][2]*mat.Dense{
		"unequal widths": {drawGaussian(1, 50, 4), drawGaussian(2, 50, 7)},
		"low rank":       {multiply(drawGaussian(1, 50, 2), drawGaussian(3, 2, 6)), drawGaussian(2, 50, 5)},
		"wide":           {multiply(drawGaussian(1, 12, 3), drawGaussian(3, 3, 40)), drawGaussian(2, 12, 4)},
	} {
		reply := et.Run(t, Alignment(), et.Args{"latents": toMatrix(pair[0]), "other_latents": toMatrix(pair[1])})
		x, y := centerColumns(pair[0]), centerColumns(pair[1])
		k, l := multiply(x, x.T()), multiply(y, y.T())
		et.AssertClose(t, name+": cka", reply.Number("cka"), mat.Trace(multiply(k, l))/(k.Norm(2)*l.Norm(2)), 1e-10)
		_, singular := computeLeftSingularVectors(multiply(x.T(), y))
		et.AssertClose(t, name+": procrustes", reply.Number("procrustes"),
			1-math.Pow(singular/(x.Norm(2)*y.Norm(2)), 2), 1e-7)
		u, _ := computeLeftSingularVectors(x)
		v, _ := computeLeftSingularVectors(y)
		_, correlations := computeLeftSingularVectors(multiply(u.T(), v))
		et.AssertClose(t, name+": mean_cca", reply.Number("mean_cca"),
			correlations/float64(min(u.RawMatrix().Cols, v.RawMatrix().Cols)), 1e-7)
	}
}

func TestAlignmentInvariances(t *testing.T) {
	x := drawGaussian(1, 80, 3)
	rotation, _ := computeLeftSingularVectors(drawGaussian(2, 3, 3))
	rotation.Scale(1e200, rotation)
	rotated := et.Run(t, Alignment(), et.Args{"latents": toMatrix(x), "other_latents": toMatrix(multiply(x, rotation))})
	et.AssertClose(t, "cka", rotated.Number("cka"), 1, 1e-12)
	et.AssertClose(t, "procrustes", rotated.Number("procrustes"), 0, 1e-12)
	shear := mat.NewDense(3, 3, []float64{1, 1, 0, 0, 1e-5, 0, 0, 0, 1e-9})
	sheared := et.Run(t, Alignment(), et.Args{"latents": toMatrix(x), "other_latents": toMatrix(multiply(x, shear))})
	if et.AssertClose(t, "mean_cca", sheared.Number("mean_cca"), 1, 1e-9); sheared.Number("cka") > 0.9 {
		t.Errorf("a shear has cka %g", sheared.Number("cka"))
	}
	et.AssertRejected(t, Alignment(), et.Args{"latents": []float64{1, 2}, "other_latents": []float64{3, 3}},
		"other_latents", "the same")
}

func TestMutualInformationGap(t *testing.T) {
	var factors, swapped, mixed [][]float64
	for i := range 900 {
		a, b := float64(i%2), float64(i/2%2)
		factors = append(factors, []float64{a, b, 5})
		swapped, mixed = append(swapped, []float64{-3 * b, a, 0}), append(mixed, []float64{a, a + b})
	}
	reply := et.Run(t, Disentanglement(), et.Args{"latents": swapped, "factors": factors})
	et.AssertClose(t, "mig", reply.Number("mig"), 1, 1e-12)
	first := reply.Get("correlation").([]any)[0].([]any)
	if et.AssertClose(t, "correlation", first[1].(float64), -1, 1e-12); first[2] != nil ||
		!reply.HasWarning("constant_column") {
		t.Errorf("a constant factor: %+v", reply)
	}
	// a + b has half a bit of mutual information with each factor.
	for _, gap := range et.Run(t, Disentanglement(), et.Args{"latents": mixed, "factors": factors}).
		Numbers("mig_per_factor")[:2] {
		et.AssertClose(t, "gap", gap, 0.5, 1e-12)
	}
}

func TestRotationEntangles(t *testing.T) {
	factors := drawGaussian(1, 20_000, 2)
	for expected, mix := range map[float64][]float64{1: {0, 2, 3, 0}, 0: {1, 1, 1, -1}} {
		reply := et.Run(t, Disentanglement(),
			et.Args{"latents": toMatrix(multiply(factors, mat.NewDense(2, 2, mix))), "factors": toMatrix(factors)})
		et.AssertClose(t, "mig", reply.Number("mig"), expected, 0.01)
	}
}
