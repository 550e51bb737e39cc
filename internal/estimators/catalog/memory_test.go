package catalog_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/problem"
)

var scale = flag.Int("scale", 1, "multiplies the size of the inputs on which memory is measured")

// memorySlack is what a task may use beyond its estimate. The memory limit allows for it.
const memorySlack = 512 << 10

type shape struct{ rows, dims int }

// listShapes returns tall, square and wide shapes, because bounds fail at the extremes.
func listShapes() []shape {
	root := math.Sqrt(float64(*scale))
	resized := func(n int) int { return int(float64(n) * root) }
	return []shape{
		{rows: 1500 * *scale, dims: 2}, {rows: resized(400), dims: resized(48)},
		{rows: resized(24), dims: resized(300)},
	}
}

// synthesizeInput generates the named input. An unlisted name gets Gaussian rows.
func synthesizeInput(name string, s shape) *dataset.Matrix {
	random := rand.New(rand.NewPCG(uint64(len(name)), uint64(name[0])))
	axes, value := []int{s.rows, s.dims}, random.NormFloat64
	switch {
	case name == "labels" || strings.HasSuffix(name, "_labels"):
		axes, value = []int{s.rows}, func() float64 { return float64(random.IntN(2)) }
	case name == "values" || name == "log_probs" || name == "log_likelihoods" || name == "flat":
		axes = []int{s.rows}
	case name == "probabilities":
		value = func() float64 { return 1 / float64(s.dims) }
	case name == "transitions":
		axes, value = []int{s.dims, s.dims}, func() float64 { return 1 / float64(s.dims) }
	case name == "states":
		value = func() float64 { return float64(random.IntN(s.dims)) }
	case name == "factors" || name == "targets":
		axes = []int{s.rows, 3}
	case name == "draws":
		axes = []int{4, s.rows, s.dims}
	case name == "paths":
		axes = []int{s.rows / 4, 4, s.dims}
	}
	width := 1
	for _, length := range axes[1:] {
		width *= length
	}
	// Features are float32, for which a float64 copy is largest relative to its source.
	builder := dataset.NewBuilder(axes[0], width, nil)
	for range axes[0] * width {
		if err := builder.Append([]float64{float64(float32(value()))}); err != nil {
			panic(err)
		}
	}
	return builder.Finish(dataset.Meta{Shape: axes})
}

// synthetic is a placeholder, in a variant, for the synthesized input of that name.
type synthetic string

// extraVariants are the requests that need several members at once.
var extraVariants = map[string][]estimatortest.Args{
	"monte_carlo": {{"log_weights": synthetic("flat")}},
	"elbo": {
		{"log_weights": nil, "log_likelihoods": synthetic("log_likelihoods"), "mu": synthetic("mu"),
			"log_var": synthetic("log_var")},
	},
	"inception_score": {{"probabilities": nil, "logits": synthetic("logits")}},
	"probe":           {{"labels": nil, "targets": synthetic("targets")}},
	"reconstruction":  {{"latent_dims": 2}},
	"kid":             {{"subsets": 3}},
	"utility":         {{"target": "0"}},
	"mmd":             {{"permutations": 200}},
	"sample": {
		{"count": 20000, "model": "kde"},
		{"model": "markov", "real": nil, "transitions": synthetic("transitions"), "length": 100},
	},
	"log_likelihood": {
		{"model": "gaussian_mixture", "components": 3, "max_iterations": 3},
		{"model": "gaussian_mixture", "components": 3, "max_iterations": 3, "covariance": "diagonal",
			"fit": "variational"},
		{"model": "markov", "generated": nil, "test": synthetic("states"), "transitions": synthetic("transitions")},
	},
	"precision_recall": {
		{"k": 20}, {"real_labels": synthetic("real_labels"), "generated_labels": synthetic("generated_labels")},
	},
	"frechet": {{"real_labels": synthetic("real_labels"), "generated_labels": synthetic("generated_labels")}},
}

// listVariants returns the inputs of the metric's example with default options, then each single change to that.
func listVariants(t *testing.T, e *estimators.Estimator) []estimatortest.Args {
	var example map[string]json.RawMessage
	if err := json.Unmarshal([]byte(e.Example), &example); err != nil {
		t.Fatal(err)
	}
	base, changes := estimatortest.Args{}, slices.Concat([]estimatortest.Args{{}}, extraVariants[e.Name])
	for _, in := range e.Inputs {
		if example[in.Name] != nil {
			base[in.Name] = synthetic(in.Name)
		} else if in.Role == estimators.Samples {
			changes = append(changes, estimatortest.Args{in.Name: synthetic(in.Name)})
		}
	}
	for _, option := range e.Options {
		for _, choice := range option.Choices {
			if string(option.Default) != `"`+choice+`"` {
				changes = append(changes, estimatortest.Args{option.Name: choice})
			}
		}
		if option.Type == "boolean" {
			changes = append(changes, estimatortest.Args{option.Name: string(option.Default) != "true"})
		}
	}
	for i, change := range changes {
		changes[i] = maps.Clone(base)
		maps.Copy(changes[i], change)
		maps.DeleteFunc(changes[i], func(_ string, value any) bool { return value == nil })
	}
	return changes
}

func buildArguments(variant estimatortest.Args, s shape, matrices map[synthetic]*dataset.Matrix) estimators.Arguments {
	args := maps.Clone(variant)
	for name, value := range args {
		if source, ok := value.(synthetic); ok {
			if matrices[source] == nil {
				matrices[source] = synthesizeInput(string(source), s)
			}
			args[name] = matrices[source]
		}
	}
	return args.Arguments()
}

func readRuntimeMetric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// measureAllocations returns the total allocated by work, which bounds its peak and does not depend on timing.
func measureAllocations(work func()) int64 {
	before := readRuntimeMetric("/gc/heap/allocs:bytes")
	work()
	return readRuntimeMetric("/gc/heap/allocs:bytes") - before
}

// measurePeakMemory returns the maximum live heap of work under continuous garbage collection.
func measurePeakMemory(work func()) int64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	defer debug.SetGCPercent(debug.SetGCPercent(2))
	before, done := readRuntimeMetric("/gc/heap/live:bytes"), make(chan struct{})
	go func() { defer close(done); work() }()
	for maxBytes := before; ; {
		select {
		case <-done:
			return max(maxBytes, readRuntimeMetric("/gc/heap/live:bytes")) - before
		case <-time.After(100 * time.Microsecond):
			maxBytes = max(maxBytes, readRuntimeMetric("/gc/heap/live:bytes"))
		}
	}
}

// assertMemoryBound runs tasks in one workspace, and reports whether they accepted the input.
func assertMemoryBound(t *testing.T, description string, tasks ...*estimators.Task) (ran bool) {
	t.Helper()
	var err error
	work := func() {
		workspace := estimators.NewWorkspace(nil)
		for _, task := range tasks {
			task.Plan(workspace)
		}
		for _, task := range tasks {
			if _, err = task.Run(t.Context(), workspace); err != nil {
				return
			}
		}
	}
	bound := estimators.EstimateBatchMemory(tasks)
	for _, task := range tasks {
		bound += 4 * task.EstimatePerSampleBytes() // Package scoring reserves more than this for the reply.
	}
	used := measureAllocations(work)
	// What is allocated during a collection counts as in use, so a reading can be too high.
	for try := 0; try < 4 && used > bound+memorySlack; try++ {
		used = min(used, measurePeakMemory(work))
	}
	if kind := problem.KindOf(err); err != nil && kind != problem.Invalid && kind != problem.Undefined {
		t.Errorf("%s: %v", description, err)
	}
	if used > bound+memorySlack {
		t.Errorf("%s: uses %d KiB, but estimates %d KiB", description, used>>10, bound>>10)
	} else if err == nil {
		t.Logf("%s: uses at most %d KiB of %d KiB", description, used>>10, bound>>10)
	}
	return err == nil
}

func TestEstimatePeakMemoryBoundsEachMetric(t *testing.T) {
	for _, e := range append(slices.Clone(catalog.Registry().All()), density.Sampler()) {
		t.Run(e.Name, func(t *testing.T) {
			runs := 0
			for _, s := range listShapes() {
				matrices := map[synthetic]*dataset.Matrix{}
				for _, variant := range listVariants(t, e) {
					task, err := e.Bind(buildArguments(variant, s, matrices))
					if err == nil && assertMemoryBound(t, fmt.Sprint(s, variant), task) {
						runs++
					}
				}
			}
			if runs < 2 {
				t.Errorf("%d synthetic inputs were accepted; add this metric to synthesizeInput or extraVariants", runs)
			}
		})
	}
}

func TestEstimateBatchMemoryBoundsTheStandardReport(t *testing.T) {
	for _, s := range append(listShapes(), shape{rows: 1000 * *scale, dims: 256}) {
		for _, scaling := range []string{"none", "standardize"} {
			variant := estimatortest.Args{
				"real": synthetic("real"), "generated": synthetic("generated"), "test": synthetic("test"),
				"scaling": scaling,
			}
			args := buildArguments(variant, s, map[synthetic]*dataset.Matrix{})
			var tasks []*estimators.Task
			for _, name := range engine.StandardReport() {
				e, err := catalog.Registry().Find(name)
				if err != nil {
					t.Fatal(err)
				}
				task, err := e.Bind(args)
				if err != nil {
					t.Fatal(err)
				}
				tasks = append(tasks, task)
			}
			if !assertMemoryBound(t, fmt.Sprint(s, scaling), tasks...) {
				t.Errorf("%v: the report was refused", s)
			}
		}
	}
}
