-- open_instance_id is set only until a bind is final, so that a final bind holds no instance back from purging.
CREATE TABLE dbo.binds (
  id bigint IDENTITY NOT NULL,
  public_id nvarchar(36) NOT NULL,
  caller_id bigint NOT NULL,
  shadow_job_key nvarchar(32) NOT NULL,
  shadow_job_id nvarchar(2000) NOT NULL,
  stream_id bigint NOT NULL,
  workstation nvarchar(2000) NOT NULL,
  stream nvarchar(2000) NOT NULL,
  job nvarchar(2000) NOT NULL,
  job_key nvarchar(32) NOT NULL,
  scheduled_at datetime2(3) NOT NULL,
  time_zone nvarchar(64) NOT NULL,
  criteria nvarchar(200) NOT NULL,
  criteria_code nvarchar(1) NOT NULL,
  interval_from int NULL,
  interval_to int NULL,
  notification_uri nvarchar(2048) NULL,
  wait_until_at datetime2(3) NULL,
  status int NOT NULL,
  reason nvarchar(30) NULL,
  suggestion nvarchar(max) NULL,
  window_from_at datetime2(3) NULL,
  window_to_at datetime2(3) NOT NULL,
  instance_at datetime2(3) NULL,
  open_instance_id bigint NULL,
  job_status nvarchar(10) NULL,
  return_code bigint NULL,
  sequence int NOT NULL,
  created_at datetime2(3) NOT NULL,
  updated_at datetime2(3) NOT NULL,
  finished_at datetime2(3) NULL,
  CONSTRAINT binds_pk PRIMARY KEY (id),
  CONSTRAINT binds_stream FOREIGN KEY (stream_id) REFERENCES dbo.streams (id),
  CONSTRAINT binds_instance FOREIGN KEY (open_instance_id) REFERENCES dbo.instances (id)
);
CREATE UNIQUE INDEX binds_by_public_id ON dbo.binds (public_id);
CREATE UNIQUE INDEX binds_by_caller ON dbo.binds (caller_id, shadow_job_key);
CREATE INDEX binds_by_stream ON dbo.binds (stream_id, status);
CREATE INDEX binds_by_instance ON dbo.binds (open_instance_id, job_key) WHERE open_instance_id IS NOT NULL;
CREATE INDEX binds_by_deadline ON dbo.binds (wait_until_at) INCLUDE (public_id, stream_id, status) WHERE status = 3;
CREATE INDEX binds_by_finish ON dbo.binds (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX binds_open ON dbo.binds (id, status, finished_at) WHERE finished_at IS NULL;
CREATE INDEX binds_by_time ON dbo.binds (scheduled_at) INCLUDE (finished_at) WHERE finished_at IS NULL;
CREATE INDEX binds_failed ON dbo.binds (finished_at) INCLUDE (status, stream_id) WHERE status >= 5;

CREATE TABLE dbo.bind_history (
  bind_id bigint NOT NULL,
  sequence int NOT NULL,
  status int NOT NULL,
  job_status nvarchar(10) NULL,
  changed_at datetime2(3) NOT NULL,
  CONSTRAINT bind_history_pk PRIMARY KEY (bind_id, sequence),
  CONSTRAINT bind_history_bind FOREIGN KEY (bind_id) REFERENCES dbo.binds (id) ON DELETE CASCADE
);

-- What is late or overdue now and has been alerted, so that it is alerted once.
CREATE TABLE dbo.late_alerts (
  kind nvarchar(20) NOT NULL,
  subject_id bigint NOT NULL,
  CONSTRAINT late_alerts_pk PRIMARY KEY (kind, subject_id)
);

-- A status of a job that has more binds than one transaction should change.
CREATE TABLE dbo.fan_outs (
  id bigint IDENTITY NOT NULL,
  stream_id bigint NOT NULL,
  instance_id bigint NOT NULL,
  job_key nvarchar(32) NOT NULL,
  status nvarchar(10) NOT NULL,
  return_code bigint NULL,
  after_id bigint NOT NULL,
  last_id bigint NOT NULL,
  CONSTRAINT fan_outs_pk PRIMARY KEY (id)
);
CREATE INDEX fan_outs_by_job ON dbo.fan_outs (instance_id, job_key);
GO
CREATE VIEW dbo.REMOTE_JOB_REQUESTS_V AS
SELECT
  shadow_job_id AS Remote_job_identifier,
  scheduled_at AS Remote_job_start_time,
  CAST(interval_from AS decimal(10)) AS Interval_start_offset,
  CAST(interval_to AS decimal(10)) AS Interval_end_offset,
  workstation AS Local_workstation_name,
  stream AS Local_job_stream_name,
  job AS Local_job_name,
  instance_at AS Local_job_start_time,
  CAST(criteria_code AS char(1)) AS Matching_criteria,
  CAST(status AS decimal(2)) AS Request_status,
  notification_uri AS Notification_URI
FROM dbo.binds;
