package neighbors

import (
	"context"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func mustExecute[T any](t *testing.T, p *QueryPlanner, q Query[T]) T {
	t.Helper()
	value, err := ExecuteQuery(t.Context(), p, q)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestOneScanAnswersAllRegisteredQueries(t *testing.T) {
	a, b := estimatortest.NewMatrix(estimatortest.DrawGaussian(1, 300, 60, 0)),
		estimatortest.NewMatrix(estimatortest.DrawGaussian(2, 250, 60, 0))
	narrow := Bandwidth{Name: "0.01", Resolve: func(context.Context) (float64, error) { return 0.01, nil }}
	balls, nearest, sums, spacings := RangeCountQuery(a, b, 3), NearestQuery(b, a, 1), LogSumExpQuery(b, a, narrow),
		DistinctNeighborQuery(a, 1)
	shared := GetPlanner(estimators.NewWorkspace(nil), "standardize", a)
	shared.RegisterQueries(balls, nearest, sums, spacings)
	mustExecute(t, shared, balls)
	for _, q := range []AnyQuery{nearest, sums, spacings} {
		if _, isCached := shared.getCachedResult(q.getSpec()); !isCached {
			t.Errorf("%s was not answered by the shared scan", q.getSpec().name)
		}
	}
	newPlanner := func() *QueryPlanner { return GetPlanner(estimators.NewWorkspace(nil), "standardize", a) }
	if !slices.Equal(mustExecute(t, shared, balls).ByPoint, mustExecute(t, newPlanner(), balls).ByPoint) ||
		!slices.Equal(mustExecute(t, shared, nearest), mustExecute(t, newPlanner(), nearest)) ||
		!slices.Equal(mustExecute(t, shared, spacings), mustExecute(t, newPlanner(), spacings)) {
		t.Error("sharing a scan changed a result")
	}
	for i, expected := range mustExecute(t, newPlanner(), sums) {
		estimatortest.AssertClose(t, "log sum", mustExecute(t, shared, sums)[i], expected, knn.LogSumExpTolerance)
	}
}

func TestStoredReferenceCachesItsRadiiPerScaling(t *testing.T) {
	reference, cache := estimatortest.NewMatrix(estimatortest.DrawGaussian(1, 300, 20, 0)), new(estimatortest.Cache)
	reference.Stored = true
	for seed := range uint64(2) {
		generated := estimatortest.NewMatrix(estimatortest.DrawGaussian(2+seed, 200, 20, 0))
		warm, query := GetPlanner(estimators.NewWorkspace(cache), "none", reference),
			RangeCountQuery(reference, generated, 5)
		if _, isCached := warm.getCachedResult(KNNGraphQuery(reference, 5).querySpec); isCached != (seed > 0) {
			t.Errorf("call %d: radii cached: %t", seed, isCached)
		}
		if !slices.Equal(mustExecute(t, warm, query).ByPoint,
			mustExecute(t, GetPlanner(estimators.NewWorkspace(nil), "none", reference), query).ByPoint) {
			t.Errorf("call %d: the cache changed the result", seed)
		}
	}
	if _, isCached := GetPlanner(estimators.NewWorkspace(cache), "whiten", reference).
		getCachedResult(KNNGraphQuery(reference, 5).querySpec); isCached {
		t.Error("unscaled radii were served for whitened rows")
	}
}
