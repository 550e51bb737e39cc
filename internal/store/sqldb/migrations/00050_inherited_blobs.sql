-- +goose Up
-- 1 for a blob that was stored before the blob store recorded its database's instance. This database may be a copy,
-- and its original may need the blob, so it is not deleted before a takeover.
ALTER TABLE blobs ADD COLUMN inherited BIGINT NOT NULL DEFAULT 0;
UPDATE blobs SET inherited = 1 WHERE EXISTS (SELECT 1 FROM origin WHERE paired);
