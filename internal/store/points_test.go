package store

import (
	"encoding/json"
	"io"
	"testing"
	"time"

	"github.com/genscore/genscore/internal/problem"
)

func TestPointWithoutProvenanceIsComparedByItsResults(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		s, ctx := open().Store, t.Context()
		logStep := func(resultID string, step int64, samplesID string) {
			result := withPointUpdate(newTestResult(resultID, resultID), step)
			result.PointUpdate.InputIDs = map[string]string{"generated": samplesID}
			result.Document = json.RawMessage(`{"inputs":{"generated":{"id":"` + samplesID + `"}}}`)
			requireNoError(t, s.SaveResult(ctx, result))
			requireNoError(t, s.db.Exec(ctx, `UPDATE points SET provenance = ''`))
		}
		logStep("first", 0, "a")
		logStep("second", 1, "b")
		logStep("same samples", 0, "a")
		if count := s.countRows(t, "points"); count != 2 {
			t.Errorf("the same samples left %d points, expected 2", count)
		}
		logStep("other samples", 0, "c")
		if count := s.countRows(t, "points"); count != 1 {
			t.Errorf("other samples left %d points, expected 1", count)
		}
	})
}

func TestShardsExpire(t *testing.T) {
	forEachBackend(t, func(t *testing.T, open func() BlobManager) {
		manager, ctx := open(), t.Context()
		release, err := manager.Put(ctx, "blob", 1, func(io.Writer) error { return nil })
		requireNoError(t, err)
		defer release()
		addShard := func(step int64, shard Shard) error {
			_, err := manager.Store.AddShard(ctx, ShardUpload{
				Run: "run", Step: step, Requested: getCurrentTime(), Shard: &shard, BlobIDs: []string{"blob"},
				Part: ShardPart{Document: json.RawMessage(`{}`)}, CheckCompatible: func(ShardPart) error { return nil },
			})
			return err
		}
		requireNoError(t, addShard(0, Shard{LaunchID: "a"}))
		requireNoError(t, addShard(1, Shard{LaunchID: "a", Count: 2}))
		for i, age := range []time.Duration{0, shardRetention, incompleteShardRetention} {
			requireNoError(t, manager.Store.releaseExpiredShards(ctx, getCurrentTime().Add(age)))
			if count := manager.Store.countRows(t, "shard_blobs"); count != 2-i {
				t.Errorf("%d steps keep their blobs after %v, expected %d", count, age, 2-i)
			}
		}
		if err := addShard(0, Shard{Index: 1, LaunchID: "a"}); problem.KindOf(err) != problem.Conflict {
			t.Errorf("a shard for an expired step gave %v, expected a conflict", err)
		}
	})
}
