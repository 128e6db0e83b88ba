-- The latest attempt of each shadow job or SHADOW step. check_at is set only while it is open and its bind is known.
CREATE TABLE dbo.shadow_attempts (
  id bigint IDENTITY NOT NULL,
  job_id bigint NULL,
  stream_id bigint NULL,
  run_id bigint NULL,
  definition nvarchar(max) NOT NULL,
  status nvarchar(10) NOT NULL,
  shadow_job_id nvarchar(36) NOT NULL,
  remote_id bigint NULL,
  state nvarchar(20) NOT NULL,
  is_open bit NOT NULL,
  reason nvarchar(400) NULL,
  detail nvarchar(max) NULL,
  trouble nvarchar(max) NULL,
  bind_id nvarchar(200) NULL,
  sequence int NOT NULL,
  instance_at datetime2(3) NULL,
  started_at datetime2(3) NOT NULL,
  check_at datetime2(3) NULL,
  CONSTRAINT shadow_attempts_pk PRIMARY KEY (id),
  CONSTRAINT shadow_attempts_job FOREIGN KEY (job_id) REFERENCES dbo.jobs (id) ON DELETE CASCADE,
  CONSTRAINT shadow_attempts_run FOREIGN KEY (run_id) REFERENCES dbo.runs (id) ON DELETE CASCADE
);
CREATE UNIQUE INDEX shadow_attempts_by_job ON dbo.shadow_attempts (job_id) WHERE job_id IS NOT NULL;
CREATE UNIQUE INDEX shadow_attempts_by_run ON dbo.shadow_attempts (run_id) WHERE run_id IS NOT NULL;
CREATE UNIQUE INDEX shadow_attempts_by_shadow_job_id ON dbo.shadow_attempts (shadow_job_id);
CREATE INDEX shadow_attempts_by_check ON dbo.shadow_attempts (remote_id, check_at) WHERE check_at IS NOT NULL;
CREATE INDEX shadow_attempts_open ON dbo.shadow_attempts (is_open, remote_id, stream_id);
CREATE INDEX shadow_attempts_by_age ON dbo.shadow_attempts (is_open, id);
CREATE INDEX shadow_attempts_in_trouble ON dbo.shadow_attempts (remote_id, id) WHERE trouble IS NOT NULL;
