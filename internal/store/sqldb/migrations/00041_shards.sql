-- +goose Up
-- The shards that are joined into one step's samples. The run may not exist yet, so it is no foreign key.
CREATE TABLE shard_groups (
    id          TEXT PRIMARY KEY,
    run         TEXT NOT NULL,
    step        BIGINT NOT NULL,
    launch_id   TEXT NOT NULL,
    input_names TEXT NOT NULL,
    -- Either is 0 if the requests did not send it.
    shard_count BIGINT NOT NULL,
    world_size  BIGINT NOT NULL,
    -- open; scored, once all its shards are in a point; or closed, once a restart has replaced it.
    state       TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    -- When its blobs may be released. NULL once they are.
    expires_at  BIGINT
);
CREATE INDEX shard_groups_by_step ON shard_groups (run, step);
CREATE INDEX shard_groups_by_expiry ON shard_groups (expires_at);

-- A row outlives its blobs, so that a retry is still recognized.
CREATE TABLE shards (
    group_id   TEXT NOT NULL REFERENCES shard_groups (id) ON DELETE CASCADE,
    shard      BIGINT NOT NULL,
    content_id TEXT NOT NULL,
    -- Empty once the blobs are released.
    document   TEXT NOT NULL,
    PRIMARY KEY (group_id, shard)
);

CREATE TABLE shard_blobs (
    group_id TEXT NOT NULL REFERENCES shard_groups (id) ON DELETE CASCADE,
    blob_id  TEXT NOT NULL,
    PRIMARY KEY (group_id, blob_id)
);
CREATE INDEX shard_blobs_by_blob ON shard_blobs (blob_id);
