-- One row: how far every stream should be planned.
CREATE TABLE plan_ends (
  id INTEGER PRIMARY KEY,
  current_end_at INTEGER,
  long_term_end_at INTEGER,
  purged_before_at INTEGER,
  lock_count INTEGER NOT NULL
) STRICT;
INSERT INTO plan_ends (id, lock_count) VALUES (1, 0);

CREATE TABLE calendars (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name_key TEXT NOT NULL,
  name TEXT NOT NULL,
  description TEXT,
  dates TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX calendars_by_name ON calendars (name_key);

-- The lock for all work on a stream. A name that only a bind has asked for has a row too, with is_known = 0.
CREATE TABLE streams (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name_key TEXT NOT NULL,
  workstation_key TEXT NOT NULL,
  workstation TEXT NOT NULL,
  name TEXT NOT NULL,
  is_known INTEGER NOT NULL,
  phases TEXT NOT NULL,
  retired_at INTEGER,
  current_end_at INTEGER,
  long_term_end_at INTEGER,
  first_purged_at INTEGER,
  last_purged_at INTEGER,
  lock_count INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX streams_by_name ON streams (name_key);
CREATE INDEX streams_by_workstation ON streams (workstation_key);

CREATE TABLE stream_definitions (
  stream_id INTEGER PRIMARY KEY REFERENCES streams (id),
  definition TEXT NOT NULL,
  eras TEXT NOT NULL,
  first_day INTEGER NOT NULL
) STRICT;

CREATE TABLE stream_calendars (
  stream_id INTEGER NOT NULL REFERENCES streams (id),
  calendar_key TEXT NOT NULL,
  PRIMARY KEY (calendar_key, stream_id)
) STRICT;
CREATE INDEX stream_calendars_by_stream ON stream_calendars (stream_id);

CREATE TABLE instances (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  stream_id INTEGER NOT NULL REFERENCES streams (id),
  scheduled_at INTEGER NOT NULL,
  state TEXT NOT NULL,
  is_ad_hoc INTEGER NOT NULL,
  is_backfill INTEGER NOT NULL,
  is_reported INTEGER NOT NULL,
  own_jobs TEXT
) STRICT;
CREATE UNIQUE INDEX instances_by_stream ON instances (stream_id, scheduled_at);
CREATE INDEX instances_by_time ON instances (scheduled_at);

CREATE TABLE jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  instance_id INTEGER NOT NULL REFERENCES instances (id) ON DELETE CASCADE,
  name_key TEXT NOT NULL,
  name TEXT NOT NULL,
  ordinal INTEGER NOT NULL,
  follows TEXT,
  shadow TEXT,
  task TEXT,
  status TEXT NOT NULL,
  return_code INTEGER,
  reported_at INTEGER,
  run_id TEXT,
  is_started INTEGER NOT NULL,
  launch TEXT,
  launch_at INTEGER,
  deadline_at INTEGER,
  alive_until_at INTEGER,
  is_abandoned INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX jobs_by_instance ON jobs (instance_id, name_key);
CREATE INDEX jobs_by_launch ON jobs (launch_at) WHERE launch_at IS NOT NULL;
CREATE INDEX jobs_by_run ON jobs (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX jobs_by_status ON jobs (instance_id, status);
CREATE INDEX jobs_kept_alive ON jobs (alive_until_at) WHERE alive_until_at IS NOT NULL;
CREATE INDEX jobs_by_deadline ON jobs (deadline_at) WHERE deadline_at IS NOT NULL AND status <> 'succeeded';
CREATE INDEX jobs_failed ON jobs (reported_at) WHERE status = 'failed';

-- What a job, or with no job_key each job of an instance, follows in another stream.
-- check_at is set while the row is to be looked at, and watch_key names the change that makes it so again.
CREATE TABLE follows (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  instance_id INTEGER NOT NULL REFERENCES instances (id) ON DELETE CASCADE,
  job_key TEXT,
  definition TEXT NOT NULL,
  target_job_key TEXT NOT NULL,
  matched_at INTEGER,
  watch_key TEXT,
  window_to_at INTEGER,
  is_held INTEGER NOT NULL,
  check_at INTEGER
) STRICT;
CREATE INDEX follows_by_instance ON follows (instance_id);
CREATE INDEX follows_by_watch ON follows (watch_key, window_to_at) WHERE watch_key IS NOT NULL;
CREATE INDEX follows_by_check ON follows (check_at) WHERE check_at IS NOT NULL;
CREATE INDEX follows_held ON follows (is_held, instance_id) WHERE is_held = 1;
