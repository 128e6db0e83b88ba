-- The latest attempt of each shadow job or SHADOW step. check_at is set only while it is open and its bind is known.
CREATE TABLE shadow_attempts (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  job_id INTEGER REFERENCES jobs (id) ON DELETE CASCADE,
  stream_id INTEGER,
  run_id INTEGER REFERENCES runs (id) ON DELETE CASCADE,
  definition TEXT NOT NULL,
  status TEXT NOT NULL,
  shadow_job_id TEXT NOT NULL,
  remote_id INTEGER,
  state TEXT NOT NULL,
  is_open INTEGER NOT NULL,
  reason TEXT,
  detail TEXT,
  trouble TEXT,
  bind_id TEXT,
  sequence INTEGER NOT NULL,
  instance_at INTEGER,
  started_at INTEGER NOT NULL,
  check_at INTEGER
) STRICT;
CREATE UNIQUE INDEX shadow_attempts_by_job ON shadow_attempts (job_id) WHERE job_id IS NOT NULL;
CREATE UNIQUE INDEX shadow_attempts_by_run ON shadow_attempts (run_id) WHERE run_id IS NOT NULL;
CREATE UNIQUE INDEX shadow_attempts_by_shadow_job_id ON shadow_attempts (shadow_job_id);
CREATE INDEX shadow_attempts_by_check ON shadow_attempts (remote_id, check_at) WHERE check_at IS NOT NULL;
CREATE INDEX shadow_attempts_open ON shadow_attempts (is_open, remote_id, stream_id);
CREATE INDEX shadow_attempts_by_age ON shadow_attempts (is_open, id);
CREATE INDEX shadow_attempts_in_trouble ON shadow_attempts (remote_id, id) WHERE trouble IS NOT NULL;
