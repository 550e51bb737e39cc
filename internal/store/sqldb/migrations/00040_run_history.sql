-- +goose Up
-- Writers of a run lock its row here, which exists before the run does and after its deletion.
CREATE TABLE run_locks (
    name       TEXT PRIMARY KEY,
    deleted_at BIGINT NOT NULL
);

-- A restored database repeats revisions, so each revision has a random token as well.
ALTER TABLE runs ADD COLUMN version_token TEXT NOT NULL DEFAULT '';

-- The recent versions from which a client can catch up by merging changed points.
CREATE TABLE run_versions (
    run      TEXT NOT NULL REFERENCES runs (name) ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    token    TEXT NOT NULL,
    PRIMARY KEY (run, revision)
);
INSERT INTO run_versions (run, revision, token) SELECT name, revision, '' FROM runs;

-- requested_at is the time of the last request with the point's samples. provenance is a pointProvenance,
-- or empty for a point that predates the column. memorized is 0 or 1.
ALTER TABLE points ADD COLUMN requested_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE points ADD COLUMN provenance TEXT NOT NULL DEFAULT '';
ALTER TABLE points ADD COLUMN memorized BIGINT NOT NULL DEFAULT 0;
UPDATE points SET requested_at = COALESCE((
    SELECT MAX(asked_at) FROM run_results s WHERE s.run = points.run AND s.step = points.step), 0);
UPDATE points SET memorized = 1 WHERE EXISTS (
    SELECT 1 FROM run_results s JOIN results r ON r.id = s.result_id
    WHERE s.run = points.run AND s.step = points.step AND r.document LIKE '%{"code":"memorization"%');

-- A new training logged the step again at that time. Earlier requests for later steps are superseded.
CREATE TABLE run_restarts (
    run          TEXT NOT NULL REFERENCES runs (name) ON DELETE CASCADE,
    step         BIGINT NOT NULL,
    requested_at BIGINT NOT NULL,
    PRIMARY KEY (run, step)
);

CREATE TABLE superseded_points (
    run          TEXT NOT NULL REFERENCES runs (name) ON DELETE CASCADE,
    step         BIGINT NOT NULL,
    requested_at BIGINT NOT NULL,
    document     TEXT NOT NULL,
    PRIMARY KEY (run, step, requested_at)
);

-- The results of superseded points, which are kept like those in run_results.
CREATE TABLE superseded_results (
    run       TEXT NOT NULL REFERENCES runs (name) ON DELETE CASCADE,
    step      BIGINT NOT NULL,
    result_id TEXT NOT NULL REFERENCES results (id),
    PRIMARY KEY (run, step, result_id)
);
CREATE INDEX superseded_results_by_result ON superseded_results (result_id);
