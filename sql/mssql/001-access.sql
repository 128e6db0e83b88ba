-- Times are UTC. Columns named *_key hold a hash, because names are too long to index and compare without regard to
-- case under every collation. A name has up to 1,000 characters, each of which may take two UTF-16 units.

CREATE TABLE dbo.settings (
  name nvarchar(100) NOT NULL,
  value nvarchar(max) NOT NULL,
  CONSTRAINT settings_pk PRIMARY KEY (name)
);

-- Whoever holds a token: a person, a host, or (with the role ENGINE) another engine.
-- After a rotation, the old_* credentials count too until overlap_ends_at.
CREATE TABLE dbo.callers (
  id bigint IDENTITY NOT NULL,
  kind nvarchar(10) NOT NULL,
  name_key nvarchar(32) NOT NULL,
  name nvarchar(2000) NOT NULL,
  role nvarchar(10) NOT NULL,
  token_hash nvarchar(64) NOT NULL,
  workstations nvarchar(max) NULL,
  notification_url nvarchar(2048) NULL,
  sealed_secret nvarchar(1000) NULL,
  old_token_hash nvarchar(64) NULL,
  old_sealed_secret nvarchar(1000) NULL,
  overlap_ends_at datetime2(3) NULL,
  expires_at datetime2(3) NULL,
  created_at datetime2(3) NOT NULL,
  CONSTRAINT callers_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX callers_by_name ON dbo.callers (kind, name_key);
CREATE UNIQUE INDEX callers_by_token ON dbo.callers (token_hash);
CREATE INDEX callers_by_old_token ON dbo.callers (old_token_hash);

CREATE TABLE dbo.remotes (
  id bigint IDENTITY NOT NULL,
  name_key nvarchar(32) NOT NULL,
  name nvarchar(2000) NOT NULL,
  urls nvarchar(max) NOT NULL,
  sealed_token nvarchar(2000) NOT NULL,
  sealed_secret nvarchar(1000) NOT NULL,
  CONSTRAINT remotes_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX remotes_by_name ON dbo.remotes (name_key);

-- A browser that is signed in to the console, or a link that signs one in. It counts only while its token does.
CREATE TABLE dbo.sessions (
  id bigint IDENTITY NOT NULL,
  kind nvarchar(10) NOT NULL,
  secret_hash nvarchar(64) NOT NULL,
  token_hash nvarchar(64) NOT NULL,
  expires_at datetime2(3) NOT NULL,
  CONSTRAINT sessions_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX sessions_by_secret ON dbo.sessions (secret_hash);
CREATE INDEX sessions_by_expiry ON dbo.sessions (expires_at);

-- What ADMINs and OPERATORs did. A row is written before its change, and gets its outcome afterwards.
CREATE TABLE dbo.audit_trail (
  id bigint IDENTITY NOT NULL,
  called_at datetime2(3) NOT NULL,
  caller_key nvarchar(32) NOT NULL,
  caller nvarchar(2000) NOT NULL,
  role nvarchar(10) NOT NULL,
  via nvarchar(10) NOT NULL,
  action nvarchar(max) NOT NULL,
  details nvarchar(max) NOT NULL,
  outcome nvarchar(10) NOT NULL,
  CONSTRAINT audit_trail_pk PRIMARY KEY (id)
);
CREATE INDEX audit_trail_by_time ON dbo.audit_trail (called_at);
