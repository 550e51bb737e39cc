-- asked_at is the arrival time of the request that wrote a row, and asked holds that time for each tag or logged
-- number. They prevent a slow job from overwriting a later request's values.

-- +goose Up
CREATE TABLE runs (
    name       TEXT PRIMARY KEY,
    tags       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    asked      TEXT NOT NULL,
    revision   BIGINT NOT NULL,
    steps      BIGINT NOT NULL,
    last_step  BIGINT NOT NULL
);
CREATE INDEX runs_by_time ON runs (updated_at, name);

-- A point is stored as its response JSON, so that reading a run decodes nothing.
CREATE TABLE points (
    run      TEXT NOT NULL REFERENCES runs (name) ON DELETE CASCADE,
    step     BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    asked    TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (run, step)
);
CREATE INDEX points_by_revision ON points (run, revision, step);

-- The result that each metric of a point comes from. A result referenced here belongs to a run.
CREATE TABLE run_results (
    run       TEXT NOT NULL REFERENCES runs (name) ON DELETE CASCADE,
    step      BIGINT NOT NULL,
    metric    TEXT NOT NULL,
    result_id TEXT NOT NULL REFERENCES results (id),
    asked_at  BIGINT NOT NULL,
    setup     TEXT NOT NULL,
    PRIMARY KEY (run, step, metric)
);
CREATE INDEX run_results_by_result ON run_results (result_id);
CREATE INDEX run_results_by_setup ON run_results (run, metric, setup);
