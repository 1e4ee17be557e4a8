-- +goose Up
CREATE TABLE repairs (
  n          INTEGER PRIMARY KEY,
  id         TEXT NOT NULL UNIQUE,
  team       TEXT NOT NULL,
  provider   TEXT NOT NULL,
  cluster_id TEXT NOT NULL,
  group_key  TEXT NOT NULL,
  member_uid TEXT NOT NULL,
  zone       TEXT NOT NULL,
  state      TEXT NOT NULL,
  -- Where the queue shows it: see shelfOf.
  shelf      INTEGER NOT NULL,
  waits      INTEGER NOT NULL,
  failing    INTEGER NOT NULL,
  incident   TEXT NOT NULL,
  since      INTEGER NOT NULL,
  created    INTEGER NOT NULL,
  -- When a person approved it; 0 if none has.
  approved   INTEGER NOT NULL,
  ended      INTEGER NOT NULL,
  repair     TEXT NOT NULL
);
CREATE UNIQUE INDEX repairs_one_a_member ON repairs (cluster_id, member_uid) WHERE ended = 0;
CREATE INDEX repairs_current ON repairs (shelf, n, team, waits, incident, state, cluster_id, failing, provider, zone, since, ended) WHERE ended = 0;
CREATE INDEX repairs_by_kind ON repairs (team, state, provider);
CREATE INDEX repairs_by_group ON repairs (cluster_id, group_key);
CREATE INDEX repairs_by_age ON repairs (created, team, state, approved, ended, cluster_id, group_key);
CREATE INDEX repairs_by_end ON repairs (ended) WHERE ended != 0;

-- Each kind that a repair has been of, so that a list reads the newest few of each from repairs_by_kind.
CREATE TABLE repair_kinds (
  team     TEXT NOT NULL,
  state    TEXT NOT NULL,
  provider TEXT NOT NULL,
  PRIMARY KEY (team, state, provider)
) WITHOUT ROWID;

CREATE TABLE repair_settings (
  team       TEXT NOT NULL,
  cluster_id TEXT NOT NULL,
  group_key  TEXT NOT NULL,
  setting    TEXT NOT NULL,
  PRIMARY KEY (team, cluster_id, group_key)
) WITHOUT ROWID;

-- Who decided on each group's repairs when it was last seen. It is kept here, and not in the
-- cache, so that a gate lost while Watchbill was down is still noticed.
CREATE TABLE repair_coverage (
  cluster_id TEXT NOT NULL,
  group_key  TEXT NOT NULL,
  team       TEXT NOT NULL,
  mode       TEXT NOT NULL,
  -- 0 if its gate was lost, 1 if it has a problem, else 2.
  calm       INTEGER NOT NULL,
  sort_name  TEXT NOT NULL,
  coverage   TEXT NOT NULL,
  PRIMARY KEY (cluster_id, group_key)
) WITHOUT ROWID;
CREATE INDEX repair_coverage_in_order ON repair_coverage (calm, sort_name);
CREATE INDEX repair_coverage_by_kind ON repair_coverage (team, mode, calm, sort_name);

CREATE TABLE coverage_tallies (
  team  TEXT NOT NULL,
  mode  TEXT NOT NULL,
  calm  INTEGER NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (team, mode, calm)
) WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER coverage_added AFTER INSERT ON repair_coverage BEGIN
  INSERT INTO coverage_tallies VALUES (new.team, new.mode, new.calm, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER coverage_removed AFTER DELETE ON repair_coverage BEGIN
  UPDATE coverage_tallies SET count = count - 1 WHERE (team, mode, calm) = (old.team, old.mode, old.calm);
END;
-- +goose StatementEnd
