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
