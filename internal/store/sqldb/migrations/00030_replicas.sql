-- +goose Up
-- Named locks: transactions serialize by updating a row.
CREATE TABLE turns (
    name  TEXT PRIMARY KEY,
    taken BIGINT NOT NULL
);
INSERT INTO turns (name, taken) VALUES ('queue a job', 0), ('delete results', 0);

-- One row.
CREATE TABLE origin (
    -- Random. Once the blob store is bound, its owner marker has the same id.
    id         TEXT NOT NULL,
    paired     BOOLEAN NOT NULL,
    -- A move into this database has begun and not ended.
    moving     BOOLEAN NOT NULL,
    -- The checksum of the rows that a move copied.
    moved_rows TEXT NOT NULL
);
INSERT INTO origin (id, paired, moving, moved_rows) VALUES ('', FALSE, FALSE, '');

-- The deletion mark: until this time a collector may be deleting the blob, and writes must wait. 0 if none.
ALTER TABLE blobs ADD COLUMN removal_until BIGINT NOT NULL DEFAULT 0;

-- The per-request memory limit of the process that accepted the job.
ALTER TABLE jobs ADD COLUMN allowed_bytes BIGINT NOT NULL DEFAULT 0;
