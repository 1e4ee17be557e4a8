-- +goose Up
-- Operations say what they are and whether they have started, where format 5 left that to be worked out.
UPDATE operations SET operation = json_set(operation, '$.revision', 1, '$.kind', CASE
  WHEN plan IS NULL THEN 'activity'
  WHEN operation ->> 'origin' = 'repair' THEN 'repair'
  WHEN json_array_length(plan, '$.parts') > 0 THEN 'rollout'
  WHEN operation ->> 'connection' = 'Watchbill' THEN 'policy'
  WHEN json_array_length(plan, '$.steps') > 0 THEN 'steps'
  ELSE 'git' END,
  '$.hasStarted', json(iif(
    plan IS NULL OR run ->> 'step' > 0 OR run ->> 'inFlight'
      OR operation ->> 'started' NOT NULL AND coalesce(json_array_length(plan, '$.steps'), 0) = 0,
    'true', 'false')));

-- The runner gives the other waiting operations their reasons as it starts.
UPDATE operations SET operation = json_set(operation, '$.waiting', 'repair_queue') WHERE unsettled = 1 AND operation ->> 'queued';

CREATE INDEX operations_unsettled_by_cluster ON operations (cluster_id) WHERE unsettled = 1;

-- The part of a plan that may hold scripts and env values, encrypted. Plans of format 5 have none until EncryptPlans reaches them.
ALTER TABLE plans ADD COLUMN private BLOB;
ALTER TABLE operations ADD COLUMN private BLOB;
CREATE INDEX plans_in_clear ON plans (id) WHERE private IS NULL;
CREATE INDEX operations_in_clear ON operations (n) WHERE private IS NULL AND plan NOT NULL;

-- What each account's plans take up, in bytes.
ALTER TABLE plans ADD COLUMN size INTEGER NOT NULL DEFAULT 0;
UPDATE plans SET size = octet_length(plan) + coalesce(length(sealed), 0);
CREATE INDEX plans_by_author ON plans (author, expires, size);

-- What each account has submitted on the last day, in UTC, on which it submitted anything.
CREATE TABLE submissions (
  author TEXT PRIMARY KEY,
  day    TEXT NOT NULL,
  count  INTEGER NOT NULL,
  size   INTEGER NOT NULL
) WITHOUT ROWID;
