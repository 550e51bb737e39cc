package scoring_test

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/scoring"
)

// FuzzMember binds one member of a body, as JSON or as form text, to the options of the metrics. It must be rejected as
// a client error or echoed as valid JSON.
func FuzzMember(shared *testing.F) {
	for _, seed := range [][2]string{
		{"metrics", `{"precision_recall": {"k": 3}, "mmd": {"bandwidth": "median"}}`}, {"metrics", "frechet, kid"},
		{"metrics", `["outliers"]`},
		{"k", "3"}, {"bandwidth", "scott"}, {"bandwidth", "1e-3"}, {"per_sample", "true"}, {"percentile", "2.5"},
		{"seed", "7"},
		{"run", `"vae"`}, {"step", "7"}, {"tags", `{"lr": 0.1}`}, {"logged", `{"loss": 1.5}`}, {"real", "train"},
	} {
		shared.Add(seed[0], seed[1], json.Valid([]byte(seed[1])))
	}
	service := &scoring.Service{Engine: &engine.Engine{Registry: catalog.Registry()}}
	matrix := dataset.New(8, 1, []float64{1, 2, 3, 5, 8, 13, 21, 34})
	shared.Fuzz(func(t *testing.T, name, text string, asJSON bool) {
		isRejected := func(err error) bool {
			if err != nil && problem.KindOf(err) == problem.Internal {
				t.Fatalf("not a problem: %v", err)
			}
			return err != nil
		}
		members := engine.Options{
			"metrics": {Text: "precision_recall,log_likelihood,outliers,mmd"}, "run": {Text: "a"}, "step": {Text: "0"},
		}
		members[name] = estimators.Value{Text: text, IsJSON: asJSON && json.Valid([]byte(text))}
		request, err := service.ParseRequest("", members)
		if isRejected(err) {
			return
		}
		for metric, own := range request.Metrics {
			estimator, err := service.Engine.Registry.Find(metric)
			if isRejected(err) {
				continue
			}
			options := maps.Clone(request.Options)
			maps.Copy(options, own)
			task, err := estimator.Bind(estimators.Arguments{
				Inputs: map[string]*dataset.Matrix{"real": matrix, "generated": matrix}, Options: options,
			})
			if !isRejected(err) && !json.Valid(task.Options()) {
				t.Fatalf("%s echoes %q", metric, task.Options())
			}
		}
	})
}
