-- +goose Up
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_team ON audit (team, at);
CREATE INDEX audit_by_action ON audit (action, at);
CREATE INDEX audit_by_team_and_action ON audit (team, action, at);
CREATE INDEX audit_by_actor ON audit (actor_id, at);
CREATE INDEX audit_by_actor_and_action ON audit (actor_id, action, at);

CREATE VIRTUAL TABLE audit_words USING fts4(content="audit", summary, actor_name, tags, order=DESC, matchinfo=fts3, tokenize=unicode61);
INSERT INTO audit_words (audit_words) VALUES ('rebuild');

-- +goose StatementBegin
CREATE TRIGGER audit_added AFTER INSERT ON audit BEGIN
  INSERT INTO audit_words (docid, summary, actor_name, tags) VALUES (new.id, new.summary, new.actor_name, new.tags);
END;
CREATE TRIGGER audit_removed BEFORE DELETE ON audit BEGIN
  DELETE FROM audit_words WHERE docid = old.id;
END;
-- +goose StatementEnd

-- What waits for a person, as it was last announced.
CREATE TABLE alerts (key TEXT PRIMARY KEY, alert TEXT NOT NULL) WITHOUT ROWID;

-- A notice stays here until its destination has taken it.
CREATE TABLE outbox (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  destination TEXT NOT NULL,
  notice      TEXT NOT NULL
);
CREATE INDEX outbox_by_destination ON outbox (destination);
