-- +goose Up
-- A policy says who set it and when, since the operation that did may be pruned.
UPDATE settings SET value = json_set(value, '$.by', o.operation -> 'requester', '$.at', coalesce(o.operation ->> 'ended', o.operation ->> 'created'))
FROM operations o WHERE settings.name GLOB 'change_policy/*' AND o.id = settings.value ->> 'operation';
