package runs_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/runs"
)

var reference = drawRows(1, 40)

// training has a distinct part for each step and rank.
type training struct {
	seed, rankCount int
	options         members
}

func (tr training) drawPart(step, rank int) rows { return drawRows(1000*tr.seed+10*step+rank, 10) }

func (tr training) joinParts(step int) (joined rows) {
	for rank := range tr.rankCount {
		joined = append(joined, tr.drawPart(step, rank)...)
	}
	return joined
}

func (tr training) describeShard(step, rank int) members {
	return members{"real": reference, "generated": tr.drawPart(step, rank), "shard": rank}
}

// acceptInterleaved sends each rank's steps in order, and interleaves the ranks at random. Some requests are retried.
func (tr training) acceptInterleaved(f fixture, random *rand.Rand, firstStep, endStep int) (pending []pendingRequest) {
	var schedule []int
	for rank := range tr.rankCount {
		schedule = append(schedule, slices.Repeat([]int{rank}, endStep-firstStep)...)
	}
	random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	sentCounts := make([]int, tr.rankCount)
	for _, rank := range schedule {
		step := firstStep + sentCounts[rank]
		sentCounts[rank]++
		for range 1 + random.IntN(4)/3 {
			pending = append(pending, f.mustAccept(step, tr.describeShard(step, rank), tr.options))
		}
	}
	return pending
}

func TestRestartNeverMixesShards(t *testing.T) {
	for name, c := range map[string]struct{ first, second training }{
		"fewer ranks": {first: training{rankCount: 3}, second: training{rankCount: 2}},
		"shard_count": {
			first:  training{rankCount: 3, options: members{"shard_count": 3}},
			second: training{rankCount: 3, options: members{"shard_count": 3}},
		},
		"more ranks with world_size": {
			first:  training{rankCount: 2, options: members{"world_size": 2}},
			second: training{rankCount: 4, options: members{"world_size": 4}},
		},
		"more ranks with launch_id": {
			first:  training{rankCount: 2, options: members{"launch_id": "a"}},
			second: training{rankCount: 4, options: members{"launch_id": "b"}},
		},
		"rollback within a launch": {
			first:  training{rankCount: 3, options: members{"launch_id": "a"}},
			second: training{rankCount: 3, options: members{"launch_id": "a"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachEngine(t, func(_ *testing.T, f fixture) {
				random, replica := rand.New(rand.NewPCG(uint64(len(name)), 0)), f.openReplica()
				c.first.seed, c.second.seed = 1, 2
				pending := c.first.acceptInterleaved(f, random, 0, 5)
				pending = append(pending, c.second.acceptInterleaved(replica, random, 1, 3)...)
				for _, i := range random.Perm(len(pending)) {
					[]fixture{f, replica}[i%2].finish(pending[i])
				}
				f.expectJSON(runs.View{}, "[steps,last_step,points.#.step]", "[3,2,[0,1,2]]")
				f.expectDistance(0, reference, c.first.joinParts(0))
				f.expectDistance(1, reference, c.second.joinParts(1))
				f.expectDistance(2, reference, c.second.joinParts(2))
				f.expectJSON(runs.View{Superseded: true}, "points.#.step", "[1,2,3,4]")
			})
		})
	}
}

func TestSlowRankIsNoRestart(t *testing.T) {
	f, tr := openFixture(t, t.TempDir(), ""), training{seed: 1, rankCount: 2}
	for rank := range tr.rankCount {
		for step := range 3 {
			metrics := []string{"frechet,kid", "frechet"}[rank]
			f.logStep(step, tr.describeShard(step, rank), members{"metrics": metrics})
		}
	}
	for step := range 3 {
		f.expectDistance(step, reference, tr.joinParts(step))
	}
	// The KID of rank 0 alone is no score of the step.
	f.expectJSON(runs.View{}, "[points.#.shards,points.#.metrics.kid]", "[[[0,1],[0,1],[0,1]],[]]")
	f.expectJSON(runs.View{Superseded: true}, "points", "[]")
}

func TestConcurrentShardsAreAllJoined(t *testing.T) {
	forEachEngine(t, func(_ *testing.T, f fixture) {
		tr := training{seed: 1, rankCount: 8}
		var ranks sync.WaitGroup
		for rank := range tr.rankCount {
			ranks.Go(func() { f.logStep(0, tr.describeShard(0, rank)) })
		}
		ranks.Wait()
		f.expectDistance(0, reference, tr.joinParts(0))
	})
}

func TestIdenticalShardsCountOnce(t *testing.T) {
	f, gathered := openFixture(t, t.TempDir(), ""), drawRows(2, 20)
	for rank := range 3 {
		f.logStep(0, members{"real": reference, "generated": gathered, "shard": rank})
	}
	f.expectDistance(0, reference, gathered)
}

func TestLabelsAreJoinedWithTheirRows(t *testing.T) {
	f := openFixture(t, t.TempDir(), "")
	// Each shard alone has too few rows for a covariance of either class, and all shards have the same labels.
	generated, labels := drawRows(2, 16), rows{{0}, {1}}
	common := members{"real": reference, "real_labels": slices.Repeat(labels, 20), "shard_count": 8}
	var actual string
	for _, rank := range []int{3, 0, 7, 1, 6, 2, 5, 4} {
		result := f.logStep(0, common, members{
			"shard": rank, "generated": generated[2*rank : 2*rank+2], "generated_labels": labels,
			"logged": members{fmt.Sprint("rank", rank): rank},
		})
		if (result != nil) != (rank == 4) {
			t.Fatalf("shard %d returned the result %v, expected one from the last shard only", rank, result)
		} else if result != nil {
			actual = result.Metrics["frechet"].String()
		}
	}
	expected := f.scoreAlone(members{
		"real": reference, "real_labels": common["real_labels"],
		"generated": generated, "generated_labels": slices.Repeat(labels, 8),
	})["frechet"].String()
	if actual != expected || !gjson.Get(actual, "per_class.1.distance").Exists() {
		t.Errorf("got %s, expected %s", actual, expected)
	}
	f.expectJSON(runs.View{}, "points.0.logged.@keys.#", "8")
}

func TestInvalidShardsAreNotStored(t *testing.T) {
	f, tr := openFixture(t, t.TempDir(), ""), training{seed: 1, rankCount: 2}
	f.logStep(0, tr.describeShard(0, 0))
	for _, c := range []struct {
		overrides members
		field     string
	}{
		{overrides: members{"shard": -1}, field: "shard"},
		{overrides: members{"shard": 2, "shard_count": 2}, field: "shard"},
		{overrides: members{"shard": nil, "shard_count": 2}, field: "shard"},
		{overrides: members{"shard_count": 0}, field: "shard_count"},
		{overrides: members{"shard_count": 3, "world_size": 2}, field: "shard_count"},
		{overrides: members{"launch_id": 7}, field: "launch_id"},
		{overrides: members{"run": nil}, field: "run"},
		{overrides: members{"test": reference, "baseline": true}, field: "shard"},
		{overrides: members{"generated": rows{{1}, {2}}, "real": rows{{1}, {3}}}, field: "generated"},
	} {
		_, err := f.accept(0, tr.describeShard(0, 1), c.overrides)
		refusal, ok := errors.AsType[*problem.Error](err)
		if !ok || refusal.Kind != problem.Invalid || refusal.Field != c.field {
			t.Errorf("%v: got %v, expected a refusal of %s", c.overrides, err, c.field)
		}
	}
	f.logStep(0, tr.describeShard(0, 1))
	f.expectDistance(0, reference, tr.joinParts(0))
}

func TestShardBlobsDoNotAccumulate(t *testing.T) {
	forEachEngine(t, func(t *testing.T, f fixture) {
		collectBlobs := func() int64 {
			_, err := f.BlobManager().CollectGarbage(t.Context(), 0)
			requireNoError(t, err)
			storedBytes, err := f.Store.GetStoredBytes(t.Context())
			requireNoError(t, err)
			return storedBytes
		}
		tr := training{seed: 1, rankCount: 2, options: members{"world_size": 2, "launch_id": "a"}}
		var sizes []int64
		for step := range 4 {
			for rank := range tr.rankCount {
				f.openReplica().logStep(step, tr.describeShard(step, rank), tr.options)
				collectBlobs()
			}
			f.expectDistance(step, reference, tr.joinParts(step))
			sizes = append(sizes, collectBlobs())
		}
		if sizes[0] == 0 || slices.Max(sizes) != sizes[0] {
			t.Errorf("stored bytes after each step are %v, expected those of one step", sizes)
		}
		// A late retry must not score its own part as the whole step.
		f.logStep(0, tr.describeShard(0, 1), tr.options)
		f.expectDistance(0, reference, tr.joinParts(0))
		requireNoError(t, f.Store.DeleteRun(t.Context(), runName))
		if storedBytes := collectBlobs(); storedBytes != 0 {
			t.Errorf("%d bytes are stored after the run's deletion", storedBytes)
		}
	})
}
