package diversity

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// A cluster is dropped if its generated fraction is below droppedRatio times its real fraction.
	droppedRatio = 0.1
	// A cluster with fewer than minExpectedRows expected generated rows can be empty by chance.
	minExpectedRows = 5
)

// Modes compares the histograms of real and generated over k-means clusters of real.
func Modes() *estimators.Estimator {
	return estimators.Define[modesRequest, modesResult](estimators.Info{
		Name: "modes", Version: 2,
		Summary: "Which regions of the real data the model neglects, and which it favours.",
		Example: `{"real":[0,0.1,0.2,5,5.1,5.2],"generated":[0.1,0.2,0,0.3],"clusters":2}`,
	})
}

type modesRequest struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The reference samples."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples."`
	Clusters  int             `json:"clusters" default:"20" validate:"min=1,max=1000" doc:"The number of k-means clusters of real."`
	estimators.Scaled
	estimators.Seeded
	estimators.PerSampleOption
}

type modesResult struct {
	JSDivergence   float64         `json:"js_divergence" ideal:"lower" doc:"The Jensen–Shannon divergence between real_share and generated_share, from 0 to ln 2."`
	RealShare      []float64       `json:"real_share" doc:"The fraction of real in each cluster, largest first."`
	GeneratedShare []float64       `json:"generated_share" doc:"The fraction of generated that is nearest to each centroid."`
	Dropped        []int           `json:"dropped" doc:"The clusters, counted from 0, whose generated_share is below a tenth of their real_share."`
	Clusters       int             `json:"clusters" doc:"The number of clusters: fewer than requested if real has fewer distinct rows."`
	PerSample      *modesPerSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type modesPerSample struct {
	RealCluster      []int `json:"real_cluster" doc:"Each real sample's cluster."`
	GeneratedCluster []int `json:"generated_cluster" doc:"Each generated sample's cluster."`
}

func (q *modesRequest) EstimatePeakMemory() int64 {
	rows := q.Real.Rows() + q.Generated.Rows()
	return scaling.EstimateMemory(q.Scaling, q.Real, q.Generated) +
		kmeans.EstimateMemory(rows, q.Real.Dims(), q.Clusters) + 16*int64(rows)
}

// clustering is a cacheable k-means model.
type clustering struct {
	*kmeans.Model
	dims int
}

func (c clustering) SizeBytes() int64 { return 8 * int64(len(c.Labels)+(c.K+1)*(c.dims+1)) }

func (q *modesRequest) Estimate(ctx context.Context, env *estimators.Env) (r modesResult, err error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return r, err
	}
	model, err := estimators.GetOrCompute(env.Workspace, fmt.Sprint("modes ", q.Clusters, q.Seed), matrices[:1],
		func() (clustering, error) {
			model, err := kmeans.Fit(progress.Span(ctx, 0, 0.95), matrices[0], q.Clusters, q.NewRandom("modes"))
			return clustering{Model: model, dims: q.Real.Dims()}, err
		})
	if err != nil {
		return r, err
	}
	assigned, err := model.Assign(progress.Span(ctx, 0.95, 1), matrices[1])
	if err != nil {
		return r, err
	}
	ranks := rankClustersBySize(model.Labels, model.K)
	perSample := modesPerSample{RealCluster: relabel(model.Labels, ranks), GeneratedCluster: relabel(assigned, ranks)}
	r = modesResult{
		RealShare:      computeFractions(perSample.RealCluster, model.K),
		GeneratedShare: computeFractions(perSample.GeneratedCluster, model.K), Dropped: []int{}, Clusters: model.K,
	}
	r.JSDivergence = max(0, stat.JensenShannon(r.RealShare, r.GeneratedShare))
	smallCount := 0
	for c, fraction := range r.RealShare {
		if r.GeneratedShare[c] < droppedRatio*fraction {
			r.Dropped = append(r.Dropped, c)
			if fraction*float64(min(q.Real.Rows(), q.Generated.Rows())) < minExpectedRows {
				smallCount++
			}
		}
	}
	if model.K < q.Clusters {
		env.Warn("fewer_clusters", "modes used %d clusters of the %d requested, because real has no more distinct rows",
			model.K, q.Clusters)
	}
	if smallCount > 0 {
		env.Warn("small_clusters",
			"modes lists %d dropped clusters with fewer than %d expected rows, so they may be empty by chance; "+
				"lower clusters or send more samples",
			smallCount, minExpectedRows)
	}
	if q.PerSample {
		r.PerSample = &perSample
	}
	return r, nil
}

// rankClustersBySize returns each label's rank by descending cluster size. Ties are ordered by their first row.
func rankClustersBySize(labels []int, k int) []int {
	sizes, order := make([]int, k), make([]int, 0, k)
	for _, label := range labels {
		if sizes[label]++; sizes[label] == 1 {
			order = append(order, label)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return sizes[b] - sizes[a] })
	ranks := make([]int, k)
	for rank, label := range order {
		ranks[label] = rank
	}
	return ranks
}

func relabel(labels, ranks []int) []int {
	out := make([]int, len(labels))
	for i, label := range labels {
		out[i] = ranks[label]
	}
	return out
}

func computeFractions(labels []int, k int) []float64 {
	out := make([]float64, k)
	for _, label := range labels {
		out[label]++
	}
	for c := range out {
		out[c] /= float64(len(labels))
	}
	return out
}
