-- One row: how far every stream should be planned.
CREATE TABLE dbo.plan_ends (
  id int NOT NULL,
  current_end_at datetime2(3) NULL,
  long_term_end_at datetime2(3) NULL,
  purged_before_at datetime2(3) NULL,
  lock_count bigint NOT NULL,
  CONSTRAINT plan_ends_pk PRIMARY KEY (id)
);
INSERT INTO dbo.plan_ends (id, lock_count) VALUES (1, 0);

CREATE TABLE dbo.calendars (
  id bigint IDENTITY NOT NULL,
  name_key nvarchar(32) NOT NULL,
  name nvarchar(2000) NOT NULL,
  description nvarchar(max) NULL,
  dates nvarchar(max) NOT NULL,
  CONSTRAINT calendars_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX calendars_by_name ON dbo.calendars (name_key);

-- The lock for all work on a stream. A name that only a bind has asked for has a row too, with is_known = 0.
CREATE TABLE dbo.streams (
  id bigint IDENTITY NOT NULL,
  name_key nvarchar(32) NOT NULL,
  workstation_key nvarchar(32) NOT NULL,
  workstation nvarchar(2000) NOT NULL,
  name nvarchar(2000) NOT NULL,
  is_known bit NOT NULL,
  phases nvarchar(max) NOT NULL,
  retired_at datetime2(3) NULL,
  current_end_at datetime2(3) NULL,
  long_term_end_at datetime2(3) NULL,
  first_purged_at datetime2(3) NULL,
  last_purged_at datetime2(3) NULL,
  lock_count bigint NOT NULL,
  CONSTRAINT streams_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX streams_by_name ON dbo.streams (name_key);
CREATE INDEX streams_by_workstation ON dbo.streams (workstation_key) INCLUDE (is_known, workstation, name);

CREATE TABLE dbo.stream_definitions (
  stream_id bigint NOT NULL,
  definition nvarchar(max) NOT NULL,
  eras nvarchar(max) NOT NULL,
  first_day int NOT NULL,
  CONSTRAINT stream_definitions_pk PRIMARY KEY (stream_id),
  CONSTRAINT stream_definitions_stream FOREIGN KEY (stream_id) REFERENCES dbo.streams (id)
);

CREATE TABLE dbo.stream_calendars (
  stream_id bigint NOT NULL,
  calendar_key nvarchar(32) NOT NULL,
  CONSTRAINT stream_calendars_pk PRIMARY KEY (calendar_key, stream_id),
  CONSTRAINT stream_calendars_stream FOREIGN KEY (stream_id) REFERENCES dbo.streams (id)
);
CREATE INDEX stream_calendars_by_stream ON dbo.stream_calendars (stream_id);

CREATE TABLE dbo.instances (
  id bigint IDENTITY NOT NULL,
  stream_id bigint NOT NULL,
  scheduled_at datetime2(3) NOT NULL,
  state nvarchar(10) NOT NULL,
  is_ad_hoc bit NOT NULL,
  is_backfill bit NOT NULL,
  is_reported bit NOT NULL,
  own_jobs nvarchar(max) NULL,
  CONSTRAINT instances_pk PRIMARY KEY (id),
  CONSTRAINT instances_stream FOREIGN KEY (stream_id) REFERENCES dbo.streams (id)
);
CREATE UNIQUE INDEX instances_by_stream ON dbo.instances (stream_id, scheduled_at);
CREATE INDEX instances_by_time ON dbo.instances (scheduled_at);

CREATE TABLE dbo.jobs (
  id bigint IDENTITY NOT NULL,
  instance_id bigint NOT NULL,
  name_key nvarchar(32) NOT NULL,
  name nvarchar(2000) NOT NULL,
  ordinal int NOT NULL,
  follows nvarchar(max) NULL,
  shadow nvarchar(max) NULL,
  task nvarchar(max) NULL,
  status nvarchar(10) NOT NULL,
  return_code bigint NULL,
  reported_at datetime2(3) NULL,
  run_id nvarchar(36) NULL,
  is_started bit NOT NULL,
  launch nvarchar(10) NULL,
  launch_at datetime2(3) NULL,
  deadline_at datetime2(3) NULL,
  alive_until_at datetime2(3) NULL,
  is_abandoned bit NOT NULL,
  CONSTRAINT jobs_pk PRIMARY KEY (id),
  CONSTRAINT jobs_instance FOREIGN KEY (instance_id) REFERENCES dbo.instances (id) ON DELETE CASCADE
);
CREATE UNIQUE INDEX jobs_by_instance ON dbo.jobs (instance_id, name_key);
CREATE INDEX jobs_by_launch ON dbo.jobs (launch_at) INCLUDE (instance_id) WHERE launch_at IS NOT NULL;
CREATE INDEX jobs_by_run ON dbo.jobs (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX jobs_by_status ON dbo.jobs (instance_id, status);
CREATE INDEX jobs_kept_alive ON dbo.jobs (alive_until_at) WHERE alive_until_at IS NOT NULL;
CREATE INDEX jobs_by_deadline ON dbo.jobs (deadline_at) INCLUDE (status, instance_id) WHERE deadline_at IS NOT NULL AND status <> 'succeeded';
CREATE INDEX jobs_failed ON dbo.jobs (reported_at) INCLUDE (status, instance_id) WHERE status = 'failed';

-- What a job, or with no job_key each job of an instance, follows in another stream.
-- check_at is set while the row is to be looked at, and watch_key names the change that makes it so again.
CREATE TABLE dbo.follows (
  id bigint IDENTITY NOT NULL,
  instance_id bigint NOT NULL,
  job_key nvarchar(32) NULL,
  definition nvarchar(max) NOT NULL,
  target_job_key nvarchar(32) NOT NULL,
  matched_at datetime2(3) NULL,
  watch_key nvarchar(40) NULL,
  window_to_at datetime2(3) NULL,
  is_held bit NOT NULL,
  check_at datetime2(3) NULL,
  CONSTRAINT follows_pk PRIMARY KEY (id),
  CONSTRAINT follows_instance FOREIGN KEY (instance_id) REFERENCES dbo.instances (id) ON DELETE CASCADE
);
CREATE INDEX follows_by_instance ON dbo.follows (instance_id);
CREATE INDEX follows_by_watch ON dbo.follows (watch_key, window_to_at) WHERE watch_key IS NOT NULL;
CREATE INDEX follows_by_check ON dbo.follows (check_at) INCLUDE (instance_id) WHERE check_at IS NOT NULL;
CREATE INDEX follows_held ON dbo.follows (is_held, instance_id) WHERE is_held = 1;
