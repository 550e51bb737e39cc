package linalg_test

import (
	"reflect"
	"runtime"
	"testing"

	"github.com/genscore/genscore/internal/compute/linalg"
)

func TestResultsAreIndependentOfWorkerCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, shape := range [][2]int{{9000, 100}, {1300, 600}} {
		a := randomNormal(1, shape[0], shape[1])
		computeAll := func(workerCount int) []any {
			runtime.GOMAXPROCS(workerCount)
			_, covariance, rmsError, err := linalg.CovarianceFloat32(t.Context(), toDataset(a), nil)
			requireNoError(t, err)
			_, variances, err := linalg.ColumnMoments(t.Context(), toDataset(a))
			requireNoError(t, err)
			rhs := randomNormal(2, a.Cols, 70)
			band, err := linalg.ReduceToBand(t.Context(), covariance, rhs)
			requireNoError(t, err)
			eigenvalues, err := band.Eigenvalues(t.Context())
			requireNoError(t, err)
			factor, err := linalg.CholeskyInOrder(t.Context(), covariance, 1e-14)
			requireNoError(t, err)
			return []any{rmsError, variances, rhs, eigenvalues, factor}
		}
		if !reflect.DeepEqual(computeAll(1), computeAll(64)) {
			t.Errorf("%v: the results of 1 and of 64 workers differ", shape)
		}
	}
}
