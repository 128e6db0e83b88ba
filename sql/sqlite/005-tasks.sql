-- Connections and secrets.
CREATE TABLE resources (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  name_key TEXT NOT NULL,
  name TEXT NOT NULL,
  type TEXT NOT NULL,
  sealed_value TEXT NOT NULL,
  updated_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX resources_by_name ON resources (kind, name_key);

-- A task's row is the lock for all its runs.
CREATE TABLE tasks (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name_key TEXT NOT NULL,
  name TEXT NOT NULL,
  version INTEGER NOT NULL,
  concurrency_limit INTEGER,
  concurrency_version INTEGER NOT NULL,
  lock_count INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX tasks_by_name ON tasks (name_key);

CREATE TABLE task_versions (
  task_id INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
  version INTEGER NOT NULL,
  definition TEXT NOT NULL,
  published_at INTEGER NOT NULL,
  published_by TEXT NOT NULL,
  PRIMARY KEY (task_id, version)
) STRICT;

CREATE TABLE stream_tasks (
  stream_id INTEGER NOT NULL REFERENCES streams (id),
  task_id INTEGER NOT NULL REFERENCES tasks (id),
  PRIMARY KEY (task_id, stream_id)
) STRICT;
CREATE INDEX stream_tasks_by_stream ON stream_tasks (stream_id);

-- These two have the names that DBAs know from other schedulers. Their *Time columns are UTC times too.
CREATE TABLE Schedule (
  Id INTEGER PRIMARY KEY AUTOINCREMENT,
  NameKey TEXT NOT NULL,
  Name TEXT NOT NULL,
  Definition TEXT NOT NULL,
  CalendarKeys TEXT NOT NULL,
  StartTime INTEGER NOT NULL,
  EndTime INTEGER,
  IsEnabled INTEGER NOT NULL,
  SavedBy TEXT NOT NULL,
  LockCount INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX IX_Schedule_NameKey ON Schedule (NameKey);
CREATE INDEX IX_Schedule_EndTime ON Schedule (EndTime);

CREATE TABLE ScheduleTask (
  Id INTEGER PRIMARY KEY AUTOINCREMENT,
  ScheduleId INTEGER NOT NULL REFERENCES Schedule (Id) ON DELETE CASCADE,
  TaskId INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
  Inputs TEXT NOT NULL,
  Status TEXT NOT NULL,
  ExecuteCount INTEGER NOT NULL,
  NextDueTime INTEGER,
  LastKeepAliveTime INTEGER
) STRICT;
CREATE UNIQUE INDEX IX_ScheduleTask_ScheduleId ON ScheduleTask (ScheduleId, TaskId);
CREATE INDEX IX_ScheduleTask_TaskId ON ScheduleTask (TaskId);
CREATE INDEX IX_ScheduleTask_NextDueTime ON ScheduleTask (NextDueTime);
CREATE INDEX IX_ScheduleTask_Status ON ScheduleTask (Status);
CREATE INDEX IX_ScheduleTask_LastKeepAliveTime ON ScheduleTask (LastKeepAliveTime);

-- due_at is set while a server should look at the run, and lease while one is working on it.
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  task_id INTEGER NOT NULL REFERENCES tasks (id),
  version INTEGER NOT NULL,
  inputs TEXT NOT NULL,
  creator TEXT NOT NULL,
  trigger_type TEXT NOT NULL,
  trigger_name TEXT NOT NULL,
  request_key TEXT,
  link_id INTEGER,
  stream_id INTEGER,
  job_id INTEGER,
  line TEXT,
  is_catch_up INTEGER NOT NULL,
  scheduled_at INTEGER NOT NULL,
  time_zone TEXT NOT NULL,
  server_key TEXT,
  group_keys TEXT,
  server TEXT,
  status TEXT NOT NULL,
  command TEXT,
  attempt INTEGER NOT NULL,
  step INTEGER NOT NULL,
  spent_ms INTEGER NOT NULL,
  progress INTEGER,
  message TEXT NOT NULL,
  error TEXT,
  context TEXT NOT NULL,
  return_code INTEGER,
  wait_key TEXT,
  wait_state TEXT,
  lease TEXT,
  lease_ends_at INTEGER,
  due_at INTEGER,
  start_by_at INTEGER,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  started_at INTEGER,
  kept_alive_at INTEGER,
  finished_at INTEGER
) STRICT;
CREATE INDEX runs_by_task ON runs (task_id, id);
CREATE INDEX runs_active ON runs (task_id, started_at, id) WHERE finished_at IS NULL;
CREATE INDEX runs_by_line ON runs (line, scheduled_at) WHERE finished_at IS NULL;
CREATE INDEX runs_by_link ON runs (link_id) WHERE finished_at IS NULL;
CREATE INDEX runs_by_request ON runs (request_key) WHERE request_key IS NOT NULL;
CREATE INDEX runs_by_job ON runs (job_id) WHERE job_id IS NOT NULL;
CREATE INDEX runs_by_due ON runs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX runs_by_lease ON runs (lease_ends_at) WHERE lease_ends_at IS NOT NULL;
CREATE INDEX runs_by_deadline ON runs (start_by_at) WHERE start_by_at IS NOT NULL;
CREATE INDEX runs_by_wait ON runs (wait_key) WHERE wait_key IS NOT NULL;
CREATE INDEX runs_by_finish ON runs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_by_status ON runs (status, id);
CREATE INDEX runs_failed ON runs (status, finished_at) WHERE status = 'failed';

CREATE TABLE run_output (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  run_id INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
  text TEXT NOT NULL
) STRICT;
CREATE INDEX run_output_by_run ON run_output (run_id, id);

-- The latest event, decision or news under each key for which a run may wait.
CREATE TABLE signals (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  signal_key TEXT NOT NULL,
  sequence INTEGER NOT NULL,
  lock_count INTEGER NOT NULL,
  payload TEXT,
  sent_at INTEGER,
  touched_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX signals_by_key ON signals (signal_key);
CREATE INDEX signals_by_touch ON signals (touched_at);

CREATE TABLE servers (
  name_key TEXT NOT NULL,
  name TEXT NOT NULL,
  group_names TEXT NOT NULL,
  seen_at INTEGER NOT NULL,
  PRIMARY KEY (name_key)
) STRICT;

CREATE TABLE scheduler_log (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  logged_at INTEGER NOT NULL,
  level TEXT NOT NULL,
  description TEXT NOT NULL,
  connection_name TEXT,
  task_name TEXT NOT NULL,
  task_type TEXT NOT NULL,
  trigger_name TEXT NOT NULL,
  trigger_type TEXT NOT NULL,
  log_type TEXT NOT NULL,
  module TEXT NOT NULL,
  run_id INTEGER
) STRICT;
CREATE INDEX scheduler_log_by_time ON scheduler_log (logged_at, id);
