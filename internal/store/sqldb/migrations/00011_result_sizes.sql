-- +goose Up
-- bytes counts a result with its entries, shared or not. The index has it so that a sum reads no documents.
ALTER TABLE results ADD COLUMN bytes BIGINT NOT NULL DEFAULT 0;
DROP INDEX results_by_time;
CREATE INDEX results_by_time ON results (created_at, id, bytes);
