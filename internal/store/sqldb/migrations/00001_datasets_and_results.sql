-- Times are microseconds since 1970 and documents are JSON text, so that the
-- same SQL serves SQLite and PostgreSQL.

-- +goose Up
CREATE TABLE datasets (
    name       TEXT PRIMARY KEY,
    id         TEXT NOT NULL,
    row_count  BIGINT NOT NULL,
    dims       BIGINT NOT NULL,
    meta       TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX datasets_by_id ON datasets (id);

CREATE TABLE entries (
    cache_key TEXT PRIMARY KEY,
    metric    TEXT NOT NULL,
    warnings  TEXT NOT NULL,
    fields    TEXT NOT NULL
);

CREATE TABLE results (
    id         TEXT PRIMARY KEY,
    created_at BIGINT NOT NULL,
    document   TEXT NOT NULL
);
CREATE INDEX results_by_time ON results (created_at, id);

CREATE TABLE result_entries (
    result_id TEXT NOT NULL REFERENCES results (id) ON DELETE CASCADE,
    cache_key TEXT NOT NULL REFERENCES entries (cache_key),
    PRIMARY KEY (result_id, cache_key)
);
CREATE INDEX result_entries_by_key ON result_entries (cache_key);
