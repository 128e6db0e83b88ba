-- open_instance_id is set only until a bind is final, so that a final bind holds no instance back from purging.
CREATE TABLE binds (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  public_id TEXT NOT NULL,
  caller_id INTEGER NOT NULL,
  shadow_job_key TEXT NOT NULL,
  shadow_job_id TEXT NOT NULL,
  stream_id INTEGER NOT NULL REFERENCES streams (id),
  workstation TEXT NOT NULL,
  stream TEXT NOT NULL,
  job TEXT NOT NULL,
  job_key TEXT NOT NULL,
  scheduled_at INTEGER NOT NULL,
  time_zone TEXT NOT NULL,
  criteria TEXT NOT NULL,
  criteria_code TEXT NOT NULL,
  interval_from INTEGER,
  interval_to INTEGER,
  notification_uri TEXT,
  wait_until_at INTEGER,
  status INTEGER NOT NULL,
  reason TEXT,
  suggestion TEXT,
  window_from_at INTEGER,
  window_to_at INTEGER NOT NULL,
  instance_at INTEGER,
  open_instance_id INTEGER REFERENCES instances (id),
  job_status TEXT,
  return_code INTEGER,
  sequence INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  finished_at INTEGER
) STRICT;
CREATE UNIQUE INDEX binds_by_public_id ON binds (public_id);
CREATE UNIQUE INDEX binds_by_caller ON binds (caller_id, shadow_job_key);
CREATE INDEX binds_by_stream ON binds (stream_id, status);
CREATE INDEX binds_by_instance ON binds (open_instance_id, job_key) WHERE open_instance_id IS NOT NULL;
CREATE INDEX binds_by_deadline ON binds (wait_until_at) WHERE status = 3;
CREATE INDEX binds_by_finish ON binds (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX binds_open ON binds (id, status, finished_at) WHERE finished_at IS NULL;
CREATE INDEX binds_by_time ON binds (scheduled_at) WHERE finished_at IS NULL;
CREATE INDEX binds_failed ON binds (finished_at) WHERE status >= 5;

CREATE TABLE bind_history (
  bind_id INTEGER NOT NULL REFERENCES binds (id) ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  status INTEGER NOT NULL,
  job_status TEXT,
  changed_at INTEGER NOT NULL,
  PRIMARY KEY (bind_id, sequence)
) STRICT, WITHOUT ROWID;

-- A status of a job that has more binds than one transaction should change.
CREATE TABLE fan_outs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  stream_id INTEGER NOT NULL,
  instance_id INTEGER NOT NULL,
  job_key TEXT NOT NULL,
  status TEXT NOT NULL,
  return_code INTEGER,
  after_id INTEGER NOT NULL,
  last_id INTEGER NOT NULL
) STRICT;
CREATE INDEX fan_outs_by_job ON fan_outs (instance_id, job_key);

-- What is late or overdue now and has been alerted, so that it is alerted once.
CREATE TABLE late_alerts (
  kind TEXT NOT NULL,
  subject_id INTEGER NOT NULL,
  PRIMARY KEY (kind, subject_id)
) STRICT, WITHOUT ROWID;

CREATE VIEW REMOTE_JOB_REQUESTS_V AS
SELECT
  shadow_job_id AS Remote_job_identifier,
  strftime('%Y-%m-%d %H:%M:%f', scheduled_at / 1000.0, 'unixepoch') AS Remote_job_start_time,
  interval_from AS Interval_start_offset,
  interval_to AS Interval_end_offset,
  workstation AS Local_workstation_name,
  stream AS Local_job_stream_name,
  job AS Local_job_name,
  strftime('%Y-%m-%d %H:%M:%f', instance_at / 1000.0, 'unixepoch') AS Local_job_start_time,
  criteria_code AS Matching_criteria,
  status AS Request_status,
  notification_uri AS Notification_URI
FROM binds;
