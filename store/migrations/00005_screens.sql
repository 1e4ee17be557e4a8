-- +goose Up
CREATE TABLE screens (
  id       TEXT PRIMARY KEY,
  key_hash BLOB NOT NULL UNIQUE,
  heard    INTEGER NOT NULL DEFAULT 0,
  -- A revoked screen keeps its row, so that its key can never be paired again.
  revoked  INTEGER NOT NULL DEFAULT 0,
  screen   TEXT NOT NULL
);
