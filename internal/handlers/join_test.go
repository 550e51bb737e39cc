package handlers_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/service/jobs"
)

func TestRepeatedFilesAreJoinedByRows(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	expectedID := s.sendRequest("PUT", "/v1/datasets/whole", "[[1.5,2],[3.5,4],[5.5,6]]").expectStatus(200).getID()
	s.postForm("/v1/score/gap", "@real", "a,b\n1.5,2\n", "generated", "whole", "@real", "b,a\n4,3.5\n6,5.5\n,\n").
		expectStatus(200).
		expectValue("inputs.real.id", expectedID).expectValue("inputs.real.read.file_count", 2.0).
		expectValue("inputs.real.read.empty_rows", 1.0)
	s.postForm("/v1/score/gap", "@real", "a,b\n1.5,2\n", "@real", "a,c\n1.5,2\n").
		expectStatus(422, "real: file 2", "only file 1 has")
	s.postForm("/v1/score/gap", "@real", "[1]", "@real", "[NaN]").expectStatus(422, "real: file 2: row 0")
	s.postForm("/v1/score/gap", "@real", "[1]", "real", "whole").expectStatus(422, "twice")
	body, contentType := encodeForm(t, "@first", "[1]", "@second", "[2]")
	s.sendRequest("PUT", "/v1/datasets/x", body, "Content-Type", contentType).expectStatus(422, "only field")
}

// simulateStanChain returns a CmdStan file with 10 warm-up draws, and its 50 other draws as JSON.
func simulateStanChain(seed uint64) (file, draws string) {
	random := rand.New(rand.NewPCG(seed, 0))
	file = "# stan_version_major = 2\n#   num_warmup = 10\n#   save_warmup = true\n#   max_depth = 3\n" +
		"lp__,treedepth__,divergent__,mu,tau\n" + strings.Repeat("-900,3,1,50,50\n", 10) + "# Adaptation terminated\n"
	var rows []string
	for draw := range 50 {
		row := fmt.Sprintf("%g,%g", random.NormFloat64()+float64(seed), random.ExpFloat64())
		file += fmt.Sprintf("%g,%d,%d,%s\n", random.NormFloat64(), 2+draw/48, draw/49, row)
		rows = append(rows, "["+row+"]")
	}
	return file, "[" + strings.Join(rows, ",") + "]"
}

func TestStanChainsAreScoredFromFormsDatasetsAndJobs(t *testing.T) {
	var queue *jobs.Queue
	s := newTestServer(t, catalog.Registry(), func(config *handlers.Config) {
		queue = newQueue(config.Scoring, 1)
		config.Jobs = queue
	})
	firstFile, firstDraws := simulateStanChain(0)
	secondFile, secondDraws := simulateStanChain(5)
	expected := s.postForm("/v1/score/mcmc", "draws", "["+firstDraws+","+secondDraws+"]").expectStatus(200)

	job := s.postForm("/v1/jobs", "metrics", "mcmc", "@draws", firstFile, "@draws", secondFile).expectStatus(202)
	startWorkers(t, queue)
	jobResult := s.sendRequest("GET", "/v1/results/"+s.waitForJob(job.getID(), "done").get("result.id").(string), "")
	body, contentType := encodeForm(t, "@file", firstFile, "@file", secondFile)
	s.sendRequest("PUT", "/v1/datasets/fit", body, "Content-Type", contentType).expectStatus(200).
		expectValue("read.warmup_rows", 20.0)
	for _, actual := range []testResponse{
		jobResult, s.postForm("/v1/score/mcmc", "@draws", firstFile, "@draws", secondFile),
		s.postForm("/v1/score/mcmc", "draws", "fit"),
	} {
		actual.expectStatus(200, `"parameters":["mu","tau"]`, `\"mu\"`, "not_converged").
			expectValue("metrics.mcmc.chain_count", 2.0).
			expectValue("metrics.mcmc.divergences", 2.0).expectValue("metrics.mcmc.max_tree_depth_hits", 4.0)
		if !reflect.DeepEqual(actual.get("metrics.mcmc.ess_bulk"), expected.get("metrics.mcmc.ess_bulk")) {
			t.Errorf("got %s, expected %s", actual.body, expected.body)
		}
	}
}

func TestParameterNamesAndChainsAreInTheCacheKey(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	const rows = "0.5\n1.5\n0.25\n3.5\n"
	s.postForm("/v1/score/mcmc", "@draws", "a\n"+rows+rows).expectStatus(200, `["a"]`)
	s.postForm("/v1/score/mcmc", "@draws", "b\n"+rows+rows).expectStatus(200, `["b"]`).
		expectValue("metrics.mcmc.chain_count", 1.0)
	s.postForm("/v1/score/mcmc", "@draws", "b\n"+rows, "@draws", "b\n"+rows).
		expectValue("metrics.mcmc.chain_count", 2.0)
}

func TestOnlyDrawsAcceptNonFiniteStanValuesAndADrawIndex(t *testing.T) {
	s := newTestServer(t, catalog.Registry())
	const file = "# stan_version_major = 2\nlp__,mu\n1,0.5\n2,nan\n3,1\n4,2\n"
	s.postForm("/v1/score/mcmc", "@draws", file).expectStatus(200, "non_finite_parameter")
	s.postForm("/v1/score/frechet", "@real", file, "@generated", file).expectStatus(422, "NaN or infinite")
	table := "draw,mu\n"
	for draw := range 10 {
		table += fmt.Sprintf("%d,%d.5\n", draw, draw%3)
	}
	s.postForm("/v1/score/mcmc", "@draws", table).expectStatus(200, `"parameters":["mu"]`)
	s.postForm("/v1/score/frechet", "@real", table, "@generated", table).expectStatus(422, "index=true")
}
