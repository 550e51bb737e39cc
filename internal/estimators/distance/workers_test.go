package distance_test

import (
	"reflect"
	"runtime"
	"testing"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// The first shape splits the rows into shards, and the second splits the products and factorizations into blocks.
func TestResultsAreIndependentOfWorkerCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	metrics := []*estimators.Estimator{
		distance.Frechet(), distance.KID(), distance.MMD(), distance.CMMD(), distance.SlicedWasserstein(),
	}
	for _, shape := range [][2]int{{4200, 48}, {900, 420}} {
		args := et.Args{
			"real":      et.NewMatrix(et.DrawGaussian(1, shape[0], shape[1], 0)),
			"generated": et.NewMatrix(et.DrawGaussian(2, shape[0]/2, shape[1], 0.1)),
		}
		runtime.GOMAXPROCS(1)
		expected := et.RunTogether(t, args, metrics...)
		runtime.GOMAXPROCS(64)
		if actual := et.RunTogether(t, args, metrics...); !reflect.DeepEqual(actual, expected) {
			t.Errorf("%v: 64 workers give %v, and one gives %v", shape, actual, expected)
		}
	}
}
