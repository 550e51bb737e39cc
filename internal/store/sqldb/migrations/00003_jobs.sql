-- The table jobs is both the queue and the record of each job.

-- +goose Up
CREATE TABLE jobs (
    id           TEXT PRIMARY KEY,
    state        TEXT NOT NULL,
    progress     DOUBLE PRECISION NOT NULL DEFAULT 0,
    -- Read only by the first release.
    ticket       BIGINT NOT NULL,
    attempts     BIGINT NOT NULL DEFAULT 0,
    -- The numbers of attempts that ended in an internal error, and in an expired lease.
    errors       BIGINT NOT NULL DEFAULT 0,
    losses       BIGINT NOT NULL DEFAULT 0,
    lease_until  BIGINT NOT NULL DEFAULT 0,
    needed_bytes BIGINT NOT NULL,
    metric_names TEXT NOT NULL,
    run          TEXT,
    step         BIGINT,
    created_at   BIGINT NOT NULL,
    started_at   BIGINT,
    finished_at  BIGINT,
    -- Not a foreign key: the result may be deleted or evicted.
    result_id    TEXT NOT NULL DEFAULT '',
    outcome      TEXT NOT NULL DEFAULT '',
    failure      TEXT NOT NULL DEFAULT ''
);
CREATE INDEX jobs_by_time ON jobs (created_at, id);
CREATE INDEX jobs_by_state ON jobs (state, created_at, id);
CREATE INDEX jobs_by_run ON jobs (run, created_at, id);

-- The rows of these two tables are deleted when their job ends.
CREATE TABLE job_requests (
    job_id  TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    request TEXT NOT NULL
);

CREATE TABLE job_inputs (
    job_id  TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    blob_id TEXT NOT NULL,
    PRIMARY KEY (job_id, blob_id)
);
CREATE INDEX job_inputs_by_blob ON job_inputs (blob_id);
