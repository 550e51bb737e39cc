package montecarlo

import (
	"encoding/json"
	"os"
	"testing"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestAgreesWithArviZ(t *testing.T) {
	text, err := os.ReadFile("testdata/arviz.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases map[string][]struct {
		Name  string
		Input [][]float64
		Want  map[string]float64
	}
	if err := json.Unmarshal(text, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases["mcmc"] {
		reply := et.Run(t, MCMC(), et.Args{"draws": c.Input})
		for field, expected := range c.Want {
			et.AssertClose(t, c.Name+": "+field, reply.Numbers(field)[0], expected, 1e-9)
		}
		if _, defined := c.Want["rhat"]; !defined && reply.Get("max_rhat") != nil {
			t.Errorf("%s: rhat is %v, expected null", c.Name, reply.Get("rhat"))
		}
	}
	for _, c := range cases["monte_carlo"] {
		reply := et.Run(t, MonteCarlo(), et.Args{"values": c.Input, "log_weights": c.Input})
		et.AssertClose(t, c.Name, reply.Number("pareto_k"), c.Want["pareto_k"], 1e-9)
	}
}
