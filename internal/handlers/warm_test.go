package handlers_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"reflect"
	"testing"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// storedSets are datasets by name.
type storedSets map[string][][]float64

// drawStoredSets returns sets with a discrete column, repeated rows and, for odd seeds, a column in large units.
// From 20 columns they have enough rows for the quantized kernels.
func drawStoredSets(seed uint64, columnCount int) storedSets {
	sets := storedSets{}
	for i, name := range []string{"a", "b", "c"} {
		rows := et.DrawGaussian(3*seed+uint64(i), 60+10*columnCount+20*i, columnCount, 0)
		for _, row := range rows {
			row[0], row[1] = math.Round(row[0]), row[1]*math.Pow(100, float64(seed%2))
		}
		sets[name] = append(rows, rows[:3]...)
	}
	return sets
}

// startColdServer returns a server that has the sets stored and has computed nothing.
func startColdServer(t *testing.T, sets storedSets) testServer {
	s := newTestServer(t, catalog.Registry())
	for name, rows := range sets {
		body, err := json.Marshal(rows)
		requireNoError(t, err)
		s.sendRequest(http.MethodPut, "/v1/datasets/"+name, string(body)).expectStatus(http.StatusOK)
	}
	return s
}

// optionValues are the values that requests choose from. They are few, so that requests share cached values.
var optionValues = map[string][]any{
	"scaling": {"auto", "none", "standardize", "whiten"}, "seed": {0, 1}, "per_sample": {true, false}, "k": {3, 5},
	"dequantize": {true, false}, "percentile": {1, 5, 20}, "bandwidth": {0.7, 2}, "components": {1, 2},
	"calibration": {"leave_one_out", "in_sample"}, "score_fit": {true, false}, "permutations": {0, 20},
	"biased": {true, false}, "subset_size": {30, 50}, "extrapolate": {true, false}, "cells": {2, 3}, "clusters": {3, 4},
}

// drawRequestSequence starts from a random request and changes one thing at a time, so each request misses the
// result cache and finds some of the intermediate values of those before it.
func drawRequestSequence(random *rand.Rand, metric *estimators.Estimator, length int) (bodies []string) {
	options := map[string]any{}
	if metric.HasOption("target") {
		options["target"] = "2"
	}
	request := map[string]any{"real": "a", "generated": "b", "test": "c", "baseline": true}
	metrics := map[string]any{metric.Name: options}
	mutations := []func(){
		func() { request["real"], request["generated"] = request["generated"], request["real"] },
		func() { request["generated"], request["test"] = request["test"], request["generated"] },
		func() { metrics[[]string{"c2st", "frechet", "memorization", "kl_divergence"}[random.IntN(4)]] = nil },
	}
	for _, option := range metric.Options {
		if values := optionValues[option.Name]; values != nil {
			mutations = append(mutations, func() { options[option.Name] = values[random.IntN(len(values))] })
		}
	}
	for len(bodies) < length {
		for range 2 {
			mutations[random.IntN(len(mutations))]()
		}
		if metrics[metric.Name] = options; len(metrics) > 2 {
			metrics = map[string]any{metric.Name: options}
		}
		request["metrics"] = metrics
		body, _ := json.Marshal(request) // Strings, numbers and maps of them always encode.
		bodies = append(bodies, string(body))
	}
	return bodies
}

// postScore returns the decoded response without the members that describe the call instead of its result.
func (s testServer) postScore(body string) map[string]any {
	response := s.sendRequest(http.MethodPost, "/v1/score", body).expectStatus(http.StatusOK)
	var members map[string]any
	requireNoError(s.t, json.Unmarshal([]byte(response.body), &members))
	for _, name := range []string{"time", "cached", "elapsed_ms"} {
		delete(members, name)
	}
	return members
}

func checkWarmEqualsCold(t *testing.T, sets storedSets, bodies []string) {
	warm := startColdServer(t, sets)
	for i, body := range bodies {
		actual, expected := warm.postScore(body), startColdServer(t, sets).postScore(body)
		for name := range expected {
			if !reflect.DeepEqual(actual[name], expected[name]) {
				t.Fatalf("%s differs after the requests %v:\nwarm %v\ncold %v",
					name, bodies[:i+1], actual[name], expected[name])
			}
		}
	}
}

func TestWarmCacheResponseEqualsColdResponse(t *testing.T) {
	for index, metric := range catalog.Registry().All() {
		if !metric.ComparesSets() {
			continue
		}
		seed := uint64(index)
		t.Run(fmt.Sprint(metric.Name, "/seed_", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			sets := drawStoredSets(seed, []int{3, 20}[random.IntN(2)])
			checkWarmEqualsCold(t, sets, drawRequestSequence(random, metric, 5))
		})
	}
}

func TestOutliersWithDequantizeRunsOnCachedDensities(t *testing.T) {
	const format = `{"real": "a", "generated": "b", "metrics": {"outliers": {"dequantize": true, "percentile": %d}}}`
	checkWarmEqualsCold(t, drawStoredSets(1, 4), []string{fmt.Sprintf(format, 5), fmt.Sprintf(format, 1)})
}
