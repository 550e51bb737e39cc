-- +goose Up
-- A row is inserted before its blob is written and deleted after it, so every blob is tracked. unused_since is when the
-- garbage collector first found the blob unreferenced, or 0.
CREATE TABLE blobs (
    id           TEXT PRIMARY KEY,
    bytes        BIGINT NOT NULL,
    unused_since BIGINT NOT NULL
);

-- Pins: each protects a blob until a reference is stored, and expires in case its process crashes.
CREATE TABLE blob_holds (
    blob_id    TEXT NOT NULL REFERENCES blobs (id) ON DELETE CASCADE,
    token      TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (blob_id, token)
);

-- One row, the sum of blobs.bytes. Its row lock enforces the limit across processes.
CREATE TABLE blob_total (
    bytes BIGINT NOT NULL
);
INSERT INTO blob_total (bytes) VALUES (0);
