-- +goose Up
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- A claim gives a cluster to a team whatever the rules say. A row that is no claim
-- remembers who had a cluster when it went, so that its backups stay theirs.
CREATE TABLE owners (
  cluster_id TEXT PRIMARY KEY,
  team       TEXT NOT NULL,
  claimed    INTEGER NOT NULL
) WITHOUT ROWID;

-- A plan waits here until it is submitted or expires.
CREATE TABLE plans (
  id      TEXT PRIMARY KEY,
  author  TEXT NOT NULL,
  expires INTEGER NOT NULL,
  sealed  BLOB,
  plan    TEXT NOT NULL
);
CREATE INDEX plans_by_expiry ON plans (expires);

CREATE TABLE operations (
  -- Microseconds of creation, made unique, so that the table and its word index are in time order.
  n          INTEGER PRIMARY KEY,
  id         TEXT NOT NULL UNIQUE,
  state      TEXT NOT NULL,
  team       TEXT NOT NULL,
  provider   TEXT NOT NULL,
  cluster_id TEXT NOT NULL,
  attention  INTEGER NOT NULL,
  -- Open, or unknown and not yet settled.
  unsettled  INTEGER NOT NULL,
  operation  TEXT NOT NULL,
  run        TEXT NOT NULL,
  sealed     BLOB,
  plan       TEXT
);
CREATE INDEX operations_by_kind ON operations (team, state, provider);
CREATE INDEX operations_by_cluster ON operations (cluster_id);
CREATE INDEX operations_unsettled ON operations (unsettled) WHERE unsettled = 1;
CREATE VIRTUAL TABLE operation_words USING fts4(words, order=DESC, matchinfo=fts3, tokenize=unicode61);
CREATE TABLE operation_vocabulary (word TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE operation_tallies (
  team     TEXT NOT NULL,
  state    TEXT NOT NULL,
  provider TEXT NOT NULL,
  count    INTEGER NOT NULL,
  PRIMARY KEY (team, state, provider)
) WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER operation_added AFTER INSERT ON operations BEGIN
  INSERT INTO operation_tallies VALUES (new.team, new.state, new.provider, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER operation_moved AFTER UPDATE OF state ON operations WHEN old.state != new.state BEGIN
  UPDATE operation_tallies SET count = count - 1 WHERE (team, state, provider) = (old.team, old.state, old.provider);
  INSERT INTO operation_tallies VALUES (new.team, new.state, new.provider, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER operation_removed AFTER DELETE ON operations BEGIN
  UPDATE operation_tallies SET count = count - 1 WHERE (team, state, provider) = (old.team, old.state, old.provider);
  DELETE FROM operation_words WHERE docid = old.n;
END;
-- +goose StatementEnd

-- The providers' tasks that our own operations started.
CREATE TABLE own_tasks (activity_id TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE presets (
  id         TEXT PRIMARY KEY,
  team       TEXT NOT NULL,
  connection TEXT NOT NULL,
  action     TEXT NOT NULL,
  name       TEXT NOT NULL,
  preset     TEXT NOT NULL,
  UNIQUE (team, connection, action, name)
);

CREATE TABLE audit (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  at         INTEGER NOT NULL,
  actor_id   TEXT NOT NULL,
  actor_name TEXT NOT NULL,
  action     TEXT NOT NULL,
  team       TEXT NOT NULL,
  object     TEXT NOT NULL,
  summary    TEXT NOT NULL,
  detail     TEXT,
  -- What filters choose by, as words: see tag.
  tags       TEXT AS ('qqteamx' || hex(team) || ' qqactionx' || hex(action) || ' qqactoridx' || hex(actor_id) || ' qqobjectx' || hex(object))
);
CREATE INDEX audit_by_object ON audit (object);
