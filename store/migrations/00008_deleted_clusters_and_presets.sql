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

-- A preset's values leave its document, so that a list of names does not read them.
-- Which of the old ones are scripts or env values cannot be told here, so the next start encrypts them all.
ALTER TABLE presets ADD COLUMN author TEXT NOT NULL DEFAULT '';
ALTER TABLE presets ADD COLUMN needs_sealing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE presets ADD COLUMN plain BLOB;
ALTER TABLE presets ADD COLUMN sealed BLOB;
UPDATE presets SET
  needs_sealing = 1,
  plain = CAST(preset -> 'values' AS BLOB),
  preset = json_set(json_remove(preset, '$.values'), '$.bytes', length(CAST(preset -> 'values' AS BLOB)));
UPDATE presets SET
  author = audit.actor_id,
  preset = json_set(preset, '$.author', json_object('id', audit.actor_id, 'name', audit.actor_name))
FROM audit WHERE audit.object = presets.id AND audit.action = 'preset.save';
CREATE INDEX presets_by_author ON presets (author);
CREATE INDEX presets_to_seal ON presets (needs_sealing) WHERE needs_sealing = 1;
