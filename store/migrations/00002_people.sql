-- +goose Up
CREATE TABLE people (
  id       TEXT PRIMARY KEY,
  -- The kind with the login, or with the issuer and subject.
  identity TEXT NOT NULL UNIQUE,
  password TEXT NOT NULL,
  -- The identity provider's refresh token, sealed.
  renewal  BLOB,
  person   TEXT NOT NULL
);

CREATE TABLE credentials (
  id         TEXT PRIMARY KEY,
  -- SHA-256 of a secret that is too random to guess.
  hash       BLOB NOT NULL UNIQUE,
  kind       TEXT NOT NULL,
  person     TEXT NOT NULL,
  expires    INTEGER NOT NULL,
  last_used  INTEGER NOT NULL DEFAULT 0,
  suspended  INTEGER NOT NULL DEFAULT 0,
  credential TEXT NOT NULL
);
CREATE INDEX credentials_by_person ON credentials (person, kind);
