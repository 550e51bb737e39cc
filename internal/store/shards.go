package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/sqldb"
)

const (
	// shardRetention is how long a step's shards are kept after the last one arrived. It exceeds the time by which
	// the ranks of a synchronous training can differ before their own collectives time out.
	shardRetention = time.Hour
	// incompleteShardRetention replaces it while shard_count says that shards are missing.
	incompleteShardRetention = 7 * 24 * time.Hour
)

// Shard marks a request as one part of a step's samples.
type Shard struct {
	Index int64 `json:"index"`
	// Count is the number of shards to wait for, and WorldSize an upper bound that delays nothing. Either may be 0.
	Count     int64 `json:"count,omitzero"`
	WorldSize int64 `json:"world_size,omitzero"`
	// LaunchID is shared by the processes of one training. It may be empty.
	LaunchID string `json:"launch_id,omitempty"`
	// Sequence numbers the shards of one process, so that equal ones all count.
	Sequence int64 `json:"sequence,omitzero"`
	// HasMore means that the process will send another shard of the step, so this one starts no scoring.
	HasMore bool `json:"has_more,omitzero"`

	// GroupID and MissingCount are set once the part is stored. The step is scored only if MissingCount is 0.
	GroupID      string `json:"group_id,omitempty"`
	MissingCount int64  `json:"missing_count,omitzero"`
}

// ShardPart is the stored content of one shard.
type ShardPart struct {
	Index int64
	// ContentID is equal for two parts only if all their inputs are.
	ContentID string
	// Document describes the inputs. It is empty once their blobs are released.
	Document json.RawMessage
}

func (p ShardPart) isReleased() bool { return len(p.Document) == 0 }

// ShardGroup is the shards that are joined into one step's samples.
type ShardGroup struct {
	ID string
	// Parts are in order of Index.
	Parts []ShardPart

	shardCount, worldSize, createdAt int64
}

func (g *ShardGroup) hasSizesOf(shard *Shard) bool {
	return g.shardCount == shard.Count && g.worldSize == shard.WorldSize
}

func (g *ShardGroup) listIndices() []int64 {
	indices := make([]int64, len(g.Parts))
	for i, part := range g.Parts {
		indices[i] = part.Index
	}
	return indices
}

func (g *ShardGroup) findPart(index int64) *ShardPart {
	if i := slices.IndexFunc(g.Parts, func(part ShardPart) bool { return part.Index == index }); i >= 0 {
		return &g.Parts[i]
	}
	return nil
}

// ShardUpload is a part to store.
type ShardUpload struct {
	// RunStep must have a Shard.
	RunStep
	Part ShardPart
	// InputNames separates the groups of one step that hold different kinds of model output.
	InputNames string
	// BlobIDs must be durable already.
	BlobIDs []string
	// CheckCompatible returns an error if Part cannot be joined with another part of its group.
	CheckCompatible func(other ShardPart) error
}

// AddShard stores a part, and returns its Shard with GroupID and MissingCount set. It is idempotent.
func (s *Store) AddShard(ctx context.Context, upload ShardUpload) (shard Shard, err error) {
	err = s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if deletedAt, err := lockRun(ctx, tx, upload.Run); err != nil {
			return err
		} else if upload.Requested.UnixMicro() < deletedAt {
			return newRunDeletedError(upload.Run)
		}
		group, err := upload.selectGroup(ctx, tx)
		if err != nil {
			return err
		}
		shard = *upload.Shard
		shard.GroupID, shard.MissingCount = group.ID, 0
		storedCount := int64(1)
		for _, other := range group.Parts {
			switch {
			case other.Index == shard.Index:
			case other.isReleased():
				shard.MissingCount++
			default:
				if storedCount++; storedCount == 2 { // The stored parts are compatible with each other.
					err = upload.CheckCompatible(other)
				}
			}
		}
		if err != nil {
			return err
		}
		retention := shardRetention
		if shard.MissingCount = max(shard.MissingCount, shard.Count-storedCount); shard.Count > storedCount {
			retention = incompleteShardRetention
		}
		if shard.HasMore {
			shard.MissingCount = max(1, shard.MissingCount)
		}
		return upload.insertPart(ctx, tx, group, getCurrentTime().Add(retention))
	})
	return shard, err
}

func newRunDeletedError(run string) error {
	return problem.New(problem.Conflict, "run",
		"%q was deleted while this shard was in progress; send all shards of the step again to start it anew", run)
}

// selectGroup returns the group that the part belongs to, which may be a new one. Within a launch, the n-th distinct
// part that each shard sends for a step goes to the n-th group, so no order of arrival mixes two passes over the step.
func (u ShardUpload) selectGroup(ctx context.Context, tx *sql.Tx) (*ShardGroup, error) {
	// The update locks the rows against releaseExpiredShards.
	const ofLaunch = ` WHERE run = $1 AND launch_id = $3 AND input_names = $4 AND state <> 'closed'`
	const ofStep, fromStep = ofLaunch + ` AND step = $2`, ofLaunch + ` AND step >= $2`
	args := []any{u.Run, u.Step, u.Shard.LaunchID, u.InputNames}
	if _, err := tx.ExecContext(ctx, `UPDATE shard_groups SET step = $2`+ofStep, args...); err != nil {
		return nil, err
	}
	groups, err := queryShardGroups(ctx, tx, ofStep, args...)
	if err != nil {
		return nil, err
	}
	next := len(groups)
	for next > 0 && groups[next-1].findPart(u.Shard.Index) == nil {
		next--
	}
	if next > 0 {
		last := groups[next-1]
		if last.findPart(u.Shard.Index).ContentID == u.Part.ContentID && last.hasSizesOf(u.Shard) {
			// After a restart from an earlier step, equal samples are no retry but the new training's.
			isSuperseded, err := hasLaterRestart(ctx, tx, u.Run, u.Step, last.createdAt)
			if err != nil || !isSuperseded {
				return last, err
			}
		}
	}
	for _, group := range groups[next:] {
		switch {
		case !group.hasSizesOf(u.Shard):
		case !slices.ContainsFunc(group.Parts, ShardPart.isReleased):
			return group, nil
		case u.Shard.LaunchID != "":
			return nil, problem.New(problem.Conflict, "shard",
				"the other shards of step %d have expired; send all of them again with a new launch_id", u.Step)
		}
	}
	if u.Shard.LaunchID == "" && len(groups) > 0 {
		// Without launch_id this is the first sign of a restart, and the later steps' parts are the old training's too.
		if _, err := tx.ExecContext(ctx, `
			UPDATE shard_groups SET state = 'closed', expires_at = 0`+fromStep, args...); err != nil {
			return nil, err
		}
	}
	return &ShardGroup{
		ID: rand.Text(), shardCount: u.Shard.Count, worldSize: u.Shard.WorldSize, createdAt: u.Requested.UnixMicro(),
	}, nil
}

func (u ShardUpload) insertPart(ctx context.Context, tx *sql.Tx, group *ShardGroup, expiry time.Time) error {
	if _, err := tx.ExecContext(ctx, `
		INSERT INTO shard_groups
			(id, run, step, launch_id, input_names, shard_count, world_size, state, created_at, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, 'open', $8, $9)
		ON CONFLICT (id) DO UPDATE SET state = 'open', expires_at = $9`,
		group.ID, u.Run, u.Step, u.Shard.LaunchID, u.InputNames, group.shardCount, group.worldSize, group.createdAt,
		expiry.UnixMicro()); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `
		INSERT INTO shards (group_id, shard, content_id, document) VALUES ($1, $2, $3, $4)
		ON CONFLICT (group_id, shard) DO UPDATE SET document = $4`,
		group.ID, u.Shard.Index, u.Part.ContentID, string(u.Part.Document)); err != nil {
		return err
	}
	for _, id := range slices.Sorted(slices.Values(u.BlobIDs)) {
		if err := lockBlobForReference(ctx, tx, id); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO shard_blobs (group_id, blob_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
			group.ID, id); err != nil {
			return err
		}
	}
	return nil
}

// queryShardGroups returns the groups that match a WHERE clause, the oldest first.
func queryShardGroups(
	ctx context.Context, db sqldb.Querier, where string, args ...any,
) (groups []*ShardGroup, err error) {
	rows, err := db.QueryContext(ctx, `
		SELECT id, shard_count, world_size, created_at, shard, content_id, document
		FROM shard_groups JOIN shards ON group_id = id`+where+` ORDER BY created_at, id, shard`, args...)
	if err != nil {
		return nil, err
	}
	_, err = sqldb.ScanAll(rows, func(rows *sql.Rows) (part ShardPart, err error) {
		group := &ShardGroup{}
		err = rows.Scan(&group.ID, &group.shardCount, &group.worldSize, &group.createdAt,
			&part.Index, &part.ContentID, (*[]byte)(&part.Document))
		if len(groups) == 0 || groups[len(groups)-1].ID != group.ID {
			groups = append(groups, group)
		}
		group = groups[len(groups)-1]
		group.Parts = append(group.Parts, part)
		return part, err
	})
	return groups, err
}

// GetShardGroup returns the group of a stored shard, with all the parts that it has by now.
func (s *Store) GetShardGroup(ctx context.Context, step RunStep) (*ShardGroup, error) {
	groups, err := queryShardGroups(ctx, s.db, ` WHERE id = $1`, step.Shard.GroupID)
	switch {
	case err != nil:
		return nil, err
	case len(groups) == 0:
		return nil, newRunDeletedError(step.Run)
	case slices.ContainsFunc(groups[0].Parts, ShardPart.isReleased):
		return nil, problem.New(problem.Conflict, "shard",
			"the shards of step %d were replaced or have expired; send all of them again", step.Step)
	}
	return groups[0], nil
}

// markGroupScored expires the shards of earlier scored steps once every rank has reported this step.
func (w *runWriter) markGroupScored(ctx context.Context) error {
	if w.Group == nil {
		return nil
	}
	if partCount := int64(len(w.Group.Parts)); partCount != w.Shard.Count && partCount != w.Shard.WorldSize {
		return nil
	}
	err := w.exec(ctx, `
		UPDATE shard_groups SET state = 'scored' WHERE run = $1 AND id = $2 AND state = 'open'`, w.Group.ID)
	if err != nil {
		return err
	}
	return w.exec(ctx, `
		UPDATE shard_groups SET expires_at = 0 WHERE run = $1 AND step < $2 AND state = 'scored' AND expires_at > 0`,
		w.Step)
}

// releaseExpiredShards drops the references to the blobs of the groups that expired by a time and that no job needs.
func (s *Store) releaseExpiredShards(ctx context.Context, expiredBy time.Time) error {
	const isExpired = `expires_at <= $1 AND NOT EXISTS (
		SELECT 1 FROM jobs WHERE jobs.run = shard_groups.run AND jobs.step = shard_groups.step
		AND jobs.` + isUnfinishedSQL + `)`
	var exists bool
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM shard_groups WHERE `+isExpired+`)`,
		expiredBy.UnixMicro()).Scan(&exists)
	if err != nil || !exists {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		ids, err := sqldb.QueryStrings(ctx, tx,
			`UPDATE shard_groups SET expires_at = NULL WHERE `+isExpired+` RETURNING id`,
			expiredBy.UnixMicro())
		if err != nil {
			return err
		}
		for _, id := range ids {
			if _, err := tx.ExecContext(ctx, `DELETE FROM shard_blobs WHERE group_id = $1`, id); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, `UPDATE shards SET document = '' WHERE group_id = $1`, id); err != nil {
				return err
			}
		}
		return nil
	})
}
