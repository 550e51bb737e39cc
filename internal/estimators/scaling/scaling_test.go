package scaling_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
)

func newEnv() *estimators.Env { return &estimators.Env{Workspace: estimators.NewWorkspace(nil)} }

// drawMixedUnits returns correlated columns whose scales span twelve orders of magnitude.
func drawMixedUnits(seed uint64, rows, dims int) [][]float64 {
	drawn := estimatortest.DrawGaussian(seed, rows, dims, 3)
	for _, row := range drawn {
		for j := dims - 1; j > 0; j-- {
			row[j] = (row[j] + row[j-1]/2) * math.Pow(10, float64(j%13-6))
		}
	}
	return drawn
}

func computeCovariance(matrix *dataset.Matrix) *mat.SymDense {
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, mat.NewDense(matrix.Rows(), matrix.Dims(), matrix.Values()), nil)
	return &covariance
}

func TestStandardizeKeepsConstantColumnsAtScaleOne(t *testing.T) {
	reference := estimatortest.NewMatrix([][]float64{{1, 0.1}, {3, 0.1}, {5, 0.1}})
	matrices, err := scaling.FitAndApply(t.Context(), newEnv(), scaling.Standardize, reference, nil,
		estimatortest.NewMatrix([][]float64{{4, 2.1}}))
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(matrices[0].Values(), []float64{-1, 0, 0, 0, 1, 0}) || matrices[1] != nil ||
		!slices.Equal(matrices[2].Values(), []float64{0.5, 2}) {
		t.Fatalf("got %v, %v, %v", matrices[0].Values(), matrices[1], matrices[2].Values())
	}
}

func TestWhitenYieldsIdentityCovarianceAndInverts(t *testing.T) {
	const dims = 70
	env, reference := newEnv(), estimatortest.NewMatrix(drawMixedUnits(1, 300, dims))
	transform, err := scaling.Fit(t.Context(), env, scaling.Whiten, reference)
	if err != nil {
		t.Fatal(err)
	}
	scaled, err := transform.Apply(t.Context(), env, reference)
	if err != nil {
		t.Fatal(err)
	}
	if !mat.EqualApprox(computeCovariance(scaled), mat.NewDiagDense(dims, slices.Repeat([]float64{1}, dims)), 1e-10) {
		t.Error("the whitened covariance is not the identity")
	}
	var factor mat.Cholesky
	factor.Factorize(computeCovariance(reference))
	estimatortest.AssertClose(t, "log Jacobian", transform.LogJacobian(), -factor.LogDet()/2, 1e-10)
	restored := scaled.Values()
	transform.Invert(restored)
	for i, expected := range reference.Values() {
		estimatortest.AssertClose(t, "restored over original", restored[i]/expected, 1, 1e-8)
	}
}

func TestEqualRowsStayEqualAtAnyIndex(t *testing.T) {
	rows := drawMixedUnits(2, 203, 37)
	matrices, err := scaling.FitAndApply(t.Context(), newEnv(), scaling.Whiten, estimatortest.NewMatrix(rows),
		estimatortest.NewMatrix(slices.Repeat(rows[202:], 101)), estimatortest.NewMatrix(rows[202:]))
	if err != nil {
		t.Fatal(err)
	}
	for _, duplicates := range matrices[1:] {
		for i := range duplicates.Rows() {
			if !slices.Equal(duplicates.Row64(i), matrices[0].Row64(202)) {
				t.Fatalf("copy %d of %d differs", i, duplicates.Rows())
			}
		}
	}
}

func TestWhitenRejectsSingularCovariances(t *testing.T) {
	dependent := drawMixedUnits(3, 50, 8)
	for _, row := range dependent {
		row[7] = 1e9 * (0.3*row[0] + 1e5*row[1])
	}
	for name, rows := range map[string][][]float64{
		"line": {{0, 0}, {1, 1}, {2, 2}}, "constant": {{0, 0.1}, {1, 0.1}, {5, 0.1}}, "thin": {{0, 1}, {2, 5}},
		"dependent": dependent,
	} {
		_, err := scaling.Fit(t.Context(), newEnv(), scaling.Whiten, estimatortest.NewMatrix(rows))
		if problem.KindOf(err) != problem.Invalid || !strings.HasPrefix(err.Error(), "scaling:") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestResultIsStoredOnlyWhenBothSetsAre(t *testing.T) {
	stored, inline := estimatortest.NewMatrix(drawMixedUnits(4, 9, 2)), estimatortest.NewMatrix(drawMixedUnits(5, 9, 2))
	stored.Stored = true
	byStored, _ := scaling.FitAndApply(t.Context(), newEnv(), scaling.Standardize, stored, inline)
	byInline, _ := scaling.FitAndApply(t.Context(), newEnv(), scaling.Standardize, inline, stored)
	if !byStored[0].Stored || byStored[1].Stored || byInline[1].Stored {
		t.Errorf("got %t, %t, %t", byStored[0].Stored, byStored[1].Stored, byInline[1].Stored)
	}
	if same, _ := scaling.FitAndApply(t.Context(), newEnv(), scaling.None, stored); same[0] != stored {
		t.Error("none copied the set")
	}
}
