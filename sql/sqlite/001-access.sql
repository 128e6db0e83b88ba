-- Columns named *_at hold milliseconds since 1970 UTC, and is_* hold 0 or 1.
-- Columns named *_key hold a hash, because names are too long to index and compare without regard to case.
-- AUTOINCREMENT keeps a deleted row's id from passing to a new row.

CREATE TABLE settings (
  name TEXT NOT NULL PRIMARY KEY,
  value TEXT NOT NULL
) STRICT;

-- Whoever holds a token: a person, a host, or (with the role ENGINE) another engine.
-- After a rotation, the old_* credentials count too until overlap_ends_at.
CREATE TABLE callers (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  name_key TEXT NOT NULL,
  name TEXT NOT NULL,
  role TEXT NOT NULL,
  token_hash TEXT NOT NULL,
  workstations TEXT,
  notification_url TEXT,
  sealed_secret TEXT,
  old_token_hash TEXT,
  old_sealed_secret TEXT,
  overlap_ends_at INTEGER,
  expires_at INTEGER,
  created_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX callers_by_name ON callers (kind, name_key);
CREATE UNIQUE INDEX callers_by_token ON callers (token_hash);
CREATE INDEX callers_by_old_token ON callers (old_token_hash);

CREATE TABLE remotes (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name_key TEXT NOT NULL,
  name TEXT NOT NULL,
  urls TEXT NOT NULL,
  sealed_token TEXT NOT NULL,
  sealed_secret TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX remotes_by_name ON remotes (name_key);

-- A browser that is signed in to the console, or a link that signs one in. It counts only while its token does.
CREATE TABLE sessions (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  secret_hash TEXT NOT NULL,
  token_hash TEXT NOT NULL,
  expires_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX sessions_by_secret ON sessions (secret_hash);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- What ADMINs and OPERATORs did. A row is written before its change, and gets its outcome afterwards.
CREATE TABLE audit_trail (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  called_at INTEGER NOT NULL,
  caller_key TEXT NOT NULL,
  caller TEXT NOT NULL,
  role TEXT NOT NULL,
  via TEXT NOT NULL,
  action TEXT NOT NULL,
  details TEXT NOT NULL,
  outcome TEXT NOT NULL
) STRICT;
CREATE INDEX audit_trail_by_time ON audit_trail (called_at);
