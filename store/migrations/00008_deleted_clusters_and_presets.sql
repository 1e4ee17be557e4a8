-- +goose Up
-- What a cluster was when its connection stopped listing it. The row goes if the cluster comes back.
CREATE TABLE deleted_clusters (
  id          TEXT PRIMARY KEY,
  team        TEXT NOT NULL,
  connection  TEXT NOT NULL,
  name        TEXT NOT NULL,
  kind        TEXT NOT NULL,
  version     TEXT NOT NULL,
  namespace   TEXT NOT NULL,
  project     TEXT NOT NULL,
  environment TEXT NOT NULL,
  created     INTEGER NOT NULL,
  deleted     INTEGER NOT NULL
) WITHOUT ROWID;
