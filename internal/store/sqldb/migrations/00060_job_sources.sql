-- +goose Up
-- A JSON object with the dataset name or the file names of each input.
ALTER TABLE jobs ADD COLUMN sources TEXT NOT NULL DEFAULT '{}';
