-- +goose Up
ALTER TABLE entries ADD COLUMN histogram TEXT NOT NULL DEFAULT '';
ALTER TABLE results ADD COLUMN preview TEXT NOT NULL DEFAULT '{"histograms":{}}';
