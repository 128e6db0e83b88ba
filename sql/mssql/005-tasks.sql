-- Connections and secrets.
CREATE TABLE dbo.resources (
  id bigint IDENTITY NOT NULL,
  kind nvarchar(10) NOT NULL,
  name_key nvarchar(32) NOT NULL,
  name nvarchar(256) NOT NULL,
  type nvarchar(10) NOT NULL,
  sealed_value nvarchar(max) NOT NULL,
  updated_at datetime2(3) NOT NULL,
  CONSTRAINT resources_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX resources_by_name ON dbo.resources (kind, name_key);

-- A task's row is the lock for all its runs.
CREATE TABLE dbo.tasks (
  id int IDENTITY NOT NULL,
  name_key nvarchar(32) NOT NULL,
  name nvarchar(256) NOT NULL,
  version int NOT NULL,
  concurrency_limit int NULL,
  concurrency_version int NOT NULL,
  lock_count bigint NOT NULL,
  created_at datetime2(3) NOT NULL,
  updated_at datetime2(3) NOT NULL,
  CONSTRAINT tasks_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX tasks_by_name ON dbo.tasks (name_key);

CREATE TABLE dbo.task_versions (
  task_id int NOT NULL,
  version int NOT NULL,
  definition nvarchar(max) NOT NULL,
  published_at datetime2(3) NOT NULL,
  published_by nvarchar(2000) NOT NULL,
  CONSTRAINT task_versions_pk PRIMARY KEY (task_id, version),
  CONSTRAINT task_versions_tasks FOREIGN KEY (task_id) REFERENCES dbo.tasks (id) ON DELETE CASCADE
);

CREATE TABLE dbo.stream_tasks (
  stream_id bigint NOT NULL,
  task_id int NOT NULL,
  CONSTRAINT stream_tasks_pk PRIMARY KEY (task_id, stream_id),
  CONSTRAINT stream_tasks_streams FOREIGN KEY (stream_id) REFERENCES dbo.streams (id),
  CONSTRAINT stream_tasks_tasks FOREIGN KEY (task_id) REFERENCES dbo.tasks (id)
);
CREATE INDEX stream_tasks_by_stream ON dbo.stream_tasks (stream_id);

-- These two have the names that DBAs know from other schedulers. Their *Time columns are UTC times too.
CREATE TABLE dbo.Schedule (
  Id int IDENTITY NOT NULL,
  NameKey nvarchar(32) NOT NULL,
  Name nvarchar(256) NOT NULL,
  Definition nvarchar(max) NOT NULL,
  CalendarKeys nvarchar(max) NOT NULL,
  StartTime datetime2(3) NOT NULL,
  EndTime datetime2(3) NULL,
  IsEnabled bit NOT NULL,
  SavedBy nvarchar(2000) NOT NULL,
  LockCount bigint NOT NULL,
  CONSTRAINT Schedule_pk PRIMARY KEY (Id)
);
CREATE UNIQUE INDEX IX_Schedule_NameKey ON dbo.Schedule (NameKey);
CREATE INDEX IX_Schedule_EndTime ON dbo.Schedule (EndTime);

CREATE TABLE dbo.ScheduleTask (
  Id int IDENTITY NOT NULL,
  ScheduleId int NOT NULL,
  TaskId int NOT NULL,
  Inputs nvarchar(max) NOT NULL,
  Status nvarchar(20) NOT NULL,
  ExecuteCount int NOT NULL,
  NextDueTime datetime2(3) NULL,
  LastKeepAliveTime datetime2(3) NULL,
  CONSTRAINT ScheduleTask_pk PRIMARY KEY (Id),
  CONSTRAINT ScheduleTask_schedule FOREIGN KEY (ScheduleId) REFERENCES dbo.Schedule (Id) ON DELETE CASCADE,
  CONSTRAINT ScheduleTask_tasks FOREIGN KEY (TaskId) REFERENCES dbo.tasks (id) ON DELETE CASCADE
);
CREATE UNIQUE INDEX IX_ScheduleTask_ScheduleId ON dbo.ScheduleTask (ScheduleId, TaskId);
CREATE INDEX IX_ScheduleTask_TaskId ON dbo.ScheduleTask (TaskId);
CREATE INDEX IX_ScheduleTask_NextDueTime ON dbo.ScheduleTask (NextDueTime);
CREATE INDEX IX_ScheduleTask_Status ON dbo.ScheduleTask (Status);
CREATE INDEX IX_ScheduleTask_LastKeepAliveTime ON dbo.ScheduleTask (LastKeepAliveTime);

-- due_at is set while a server should look at the run, and lease while one is working on it.
CREATE TABLE dbo.runs (
  id bigint IDENTITY NOT NULL,
  task_id int NOT NULL,
  version int NOT NULL,
  inputs nvarchar(max) NOT NULL,
  creator nvarchar(2000) NOT NULL,
  trigger_type nvarchar(10) NOT NULL,
  trigger_name nvarchar(max) NOT NULL,
  request_key nvarchar(32) NULL,
  link_id int NULL,
  stream_id bigint NULL,
  job_id bigint NULL,
  line nvarchar(30) NULL,
  is_catch_up bit NOT NULL,
  scheduled_at datetime2(3) NOT NULL,
  time_zone nvarchar(64) NOT NULL,
  server_key nvarchar(32) NULL,
  group_keys nvarchar(1000) NULL,
  server nvarchar(256) NULL,
  status nvarchar(10) NOT NULL,
  command nvarchar(10) NULL,
  attempt int NOT NULL,
  step int NOT NULL,
  spent_ms bigint NOT NULL,
  progress int NULL,
  message nvarchar(max) NOT NULL,
  error nvarchar(max) NULL,
  context nvarchar(max) NOT NULL,
  return_code bigint NULL,
  wait_key nvarchar(32) NULL,
  wait_state nvarchar(max) NULL,
  lease nvarchar(36) NULL,
  lease_ends_at datetime2(3) NULL,
  due_at datetime2(3) NULL,
  start_by_at datetime2(3) NULL,
  created_at datetime2(3) NOT NULL,
  updated_at datetime2(3) NOT NULL,
  started_at datetime2(3) NULL,
  kept_alive_at datetime2(3) NULL,
  finished_at datetime2(3) NULL,
  CONSTRAINT runs_pk PRIMARY KEY (id),
  CONSTRAINT runs_tasks FOREIGN KEY (task_id) REFERENCES dbo.tasks (id)
);
CREATE INDEX runs_by_task ON dbo.runs (task_id, id);
CREATE INDEX runs_active ON dbo.runs (task_id, started_at, id) INCLUDE (finished_at) WHERE finished_at IS NULL;
CREATE INDEX runs_by_line ON dbo.runs (line, scheduled_at) INCLUDE (finished_at) WHERE finished_at IS NULL;
CREATE INDEX runs_by_link ON dbo.runs (link_id) INCLUDE (finished_at) WHERE finished_at IS NULL;
CREATE INDEX runs_by_request ON dbo.runs (request_key) WHERE request_key IS NOT NULL;
CREATE INDEX runs_by_job ON dbo.runs (job_id) WHERE job_id IS NOT NULL;
CREATE INDEX runs_by_due ON dbo.runs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX runs_by_lease ON dbo.runs (lease_ends_at) WHERE lease_ends_at IS NOT NULL;
CREATE INDEX runs_by_deadline ON dbo.runs (start_by_at) WHERE start_by_at IS NOT NULL;
CREATE INDEX runs_by_wait ON dbo.runs (wait_key) WHERE wait_key IS NOT NULL;
CREATE INDEX runs_by_finish ON dbo.runs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_by_status ON dbo.runs (status, id);
CREATE INDEX runs_failed ON dbo.runs (status, finished_at) WHERE status = 'failed';

CREATE TABLE dbo.run_output (
  id bigint IDENTITY NOT NULL,
  run_id bigint NOT NULL,
  text nvarchar(max) NOT NULL,
  CONSTRAINT run_output_pk PRIMARY KEY (id),
  CONSTRAINT run_output_runs FOREIGN KEY (run_id) REFERENCES dbo.runs (id) ON DELETE CASCADE
);
CREATE INDEX run_output_by_run ON dbo.run_output (run_id, id);

-- The latest event, decision or news under each key for which a run may wait.
CREATE TABLE dbo.signals (
  id bigint IDENTITY NOT NULL,
  signal_key nvarchar(32) NOT NULL,
  sequence bigint NOT NULL,
  lock_count bigint NOT NULL,
  payload nvarchar(max) NULL,
  sent_at datetime2(3) NULL,
  touched_at datetime2(3) NOT NULL,
  CONSTRAINT signals_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX signals_by_key ON dbo.signals (signal_key);
CREATE INDEX signals_by_touch ON dbo.signals (touched_at);

CREATE TABLE dbo.servers (
  name_key nvarchar(32) NOT NULL,
  name nvarchar(256) NOT NULL,
  group_names nvarchar(max) NOT NULL,
  seen_at datetime2(3) NOT NULL,
  CONSTRAINT servers_pk PRIMARY KEY (name_key)
);

CREATE TABLE dbo.scheduler_log (
  id bigint IDENTITY NOT NULL,
  logged_at datetime2(3) NOT NULL,
  level nvarchar(10) NOT NULL,
  description nvarchar(max) NOT NULL,
  connection_name nvarchar(256) NULL,
  task_name nvarchar(256) NOT NULL,
  task_type nvarchar(20) NOT NULL,
  trigger_name nvarchar(max) NOT NULL,
  trigger_type nvarchar(10) NOT NULL,
  log_type nvarchar(30) NOT NULL,
  module nvarchar(40) NOT NULL,
  run_id bigint NULL,
  CONSTRAINT scheduler_log_pk PRIMARY KEY (id)
);
CREATE INDEX scheduler_log_by_time ON dbo.scheduler_log (logged_at, id);
