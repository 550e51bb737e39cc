package catalog_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/formats"
)

// request is derived from a metric's example and description, so that a new metric is covered once it is registered.
type request struct {
	metric *estimators.Estimator
	name   string
	args   estimatortest.Args
}

func forEachMetric(t *testing.T, test func(t *testing.T, example request)) {
	for _, metric := range catalog.Registry().All() {
		t.Run(metric.Name, func(t *testing.T) {
			body, err := formats.ReadRequest(t.Context(), strings.NewReader(metric.Example), metric.HasInput,
				formats.Options{})
			if err != nil {
				t.Fatal(err)
			}
			example := request{metric: metric, name: "the example", args: estimatortest.Args{"per_sample": true}}
			for name, matrix := range body.Arrays {
				example.args[name] = matrix
			}
			for name, value := range body.Members {
				example.args[name] = value
			}
			test(t, example)
		})
	}
}

func (r request) tryRun(ctx context.Context) (estimatortest.Reply, error) {
	return estimatortest.TryRun(ctx, r.metric, r.args)
}

// with sets a member, or removes it for nil.
func (r request) with(note, name string, value any) request {
	r.name, r.args = r.name+", "+note, maps.Clone(r.args)
	if r.args[name] = value; value == nil {
		delete(r.args, name)
	}
	return r
}

func (r request) getMatrix(in estimators.Input) *dataset.Matrix {
	return r.args[in.Name].(*dataset.Matrix)
}

// listInputs returns the inputs that the request has.
func (r request) listInputs() []estimators.Input {
	return slices.DeleteFunc(slices.Clone(r.metric.Inputs), func(in estimators.Input) bool {
		return r.args[in.Name] == nil
	})
}

func isSampleInput(in estimators.Input) bool {
	return in.Role == estimators.Samples || in.Role == estimators.Moments
}

// resize returns a request with that many rows in each input. Samples are redrawn at that width, and other arrays
// repeat the example's rows, which keeps them valid.
func (r request) resize(rows, dims int) request {
	resized := request{metric: r.metric, name: fmt.Sprintf("%d rows of %d", rows, dims), args: maps.Clone(r.args)}
	for i, in := range r.listInputs() {
		if isSampleInput(in) {
			resized.args[in.Name] = estimatortest.NewMatrix(estimatortest.DrawGaussian(uint64(i), rows, dims, 0))
			continue
		}
		if in.Role == estimators.Draws {
			resized.args["layout"] = "chain_draw" // There will be more chains than draws.
		}
		random, indices := rand.New(rand.NewPCG(uint64(i), 0)), make([]int, rows)
		for j := range indices {
			indices[j] = random.IntN(r.getMatrix(in).Rows())
		}
		resized.args[in.Name] = r.getMatrix(in).SelectRows(indices)
	}
	return resized
}

// listVariants returns the request and each accepted single change to it: every choice of an option, and every optional
// input, added or substituted for another.
func (r request) listVariants(t *testing.T) []request {
	all := []request{r}
	for _, option := range r.metric.Options {
		for _, choice := range option.Choices {
			if string(option.Default) != `"`+choice+`"` || r.args[option.Name] != nil {
				all = append(all, r.with(option.Name+" "+choice, option.Name, choice))
			}
		}
		if option.Type == "boolean" && r.args[option.Name] == nil {
			all = append(all, r.with(option.Name+" switched", option.Name, string(option.Default) != "true"))
		}
	}
	for _, optional := range r.metric.Inputs {
		if r.args[optional.Name] != nil {
			continue
		}
		for i, in := range r.listInputs() {
			added := r.with(optional.Name+" like "+in.Name, optional.Name,
				mapMatrix(r.getMatrix(in), func(v float64) float64 { return 0.9 * v }))
			if all = append(all, added.with("without it", in.Name, nil)); i == 0 {
				all = append(all, added)
			}
		}
	}
	return slices.DeleteFunc(all, func(variant request) bool { return variant.assertInvariants(t) != nil })
}

func copyRows(matrix *dataset.Matrix) [][]float64 {
	return slices.Collect(slices.Chunk(matrix.Values(), matrix.Dims()))
}

// newMatrixLike returns a matrix of rows, with the shape of the given one if the width is unchanged.
func newMatrixLike(matrix *dataset.Matrix, rows [][]float64) *dataset.Matrix {
	built := estimatortest.NewMatrix(rows)
	if built.Dims() != matrix.Dims() {
		return built
	}
	return built.WithMeta(dataset.Meta{Shape: append([]int{len(rows)}, matrix.Shape[1:]...)})
}

func mapMatrix(matrix *dataset.Matrix, change func(float64) float64) *dataset.Matrix {
	return newMatrixLike(matrix, estimatortest.MapValues(copyRows(matrix), change))
}
