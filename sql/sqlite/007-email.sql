-- A task's mailing. The first columns describe its latest version, and the last three say how far it has come.
CREATE TABLE SendEmailTask (
  Id INTEGER PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
  FromAddress TEXT NOT NULL,
  ReplyTo TEXT,
  Priority TEXT NOT NULL,
  Subject TEXT NOT NULL,
  TextBody TEXT,
  HtmlBody TEXT,
  RecipientList TEXT,
  RecipientQuery TEXT,
  BatchSize INTEGER,
  IsRepeating INTEGER NOT NULL,
  IsWholeTask INTEGER NOT NULL,
  RoundKey TEXT NOT NULL,
  Stage TEXT NOT NULL,
  IsStopped INTEGER NOT NULL
) STRICT;

-- A row for each batch.
CREATE TABLE SendEmailHistory (
  Id INTEGER PRIMARY KEY AUTOINCREMENT,
  TaskId INTEGER NOT NULL REFERENCES SendEmailTask (Id),
  ScheduleTaskId INTEGER REFERENCES ScheduleTask (Id) ON DELETE SET NULL,
  RunId INTEGER,
  Lease TEXT,
  BatchStatus TEXT NOT NULL,
  BatchStartTime INTEGER NOT NULL,
  BatchEndTime INTEGER,
  SuccessfulEmailCount INTEGER NOT NULL,
  FailedEmailCount INTEGER NOT NULL,
  NewRecipientCount INTEGER NOT NULL,
  Message TEXT
) STRICT;
CREATE INDEX IX_SendEmailHistory_ScheduleTaskId ON SendEmailHistory (ScheduleTaskId);
CREATE INDEX IX_SendEmailHistory_BatchStatus ON SendEmailHistory (BatchStatus);
CREATE INDEX IX_SendEmailHistory_TaskId ON SendEmailHistory (TaskId, Id);
CREATE INDEX IX_SendEmailHistory_RunId ON SendEmailHistory (RunId);
CREATE INDEX IX_SendEmailHistory_BatchEndTime ON SendEmailHistory (BatchEndTime);
CREATE UNIQUE INDEX IX_SendEmailHistory_OneAtATime ON SendEmailHistory (TaskId) WHERE BatchStatus = 'tsProcessing';

-- An upload, or what a task's query last gave. With no name_key it is being filled, or has been replaced.
CREATE TABLE recipient_lists (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name_key TEXT,
  name TEXT,
  task_id INTEGER,
  column_names TEXT NOT NULL,
  size INTEGER NOT NULL,
  is_retired INTEGER NOT NULL,
  created_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX recipient_lists_by_name ON recipient_lists (name_key) WHERE name_key IS NOT NULL;

CREATE TABLE recipients (
  list_id INTEGER NOT NULL REFERENCES recipient_lists (id),
  ordinal INTEGER NOT NULL,
  line INTEGER NOT NULL,
  address_key TEXT NOT NULL,
  address TEXT NOT NULL,
  cells TEXT NOT NULL,
  PRIMARY KEY (list_id, ordinal)
) STRICT;
CREATE UNIQUE INDEX recipients_by_address ON recipients (list_id, address_key);

-- Who has had a mailing. It is apart from the history, so that no clean-up causes a second copy.
CREATE TABLE mailing_results (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  round_key TEXT NOT NULL,
  address_key TEXT NOT NULL,
  address TEXT NOT NULL,
  status TEXT NOT NULL,
  detail TEXT,
  first_tried_at INTEGER,
  recorded_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX mailing_results_by_address ON mailing_results (round_key, address_key);
CREATE INDEX mailing_results_by_status ON mailing_results (round_key, status, id);

-- Trouble that has yet to be counted into the next alert e-mail.
CREATE TABLE alerts (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  text TEXT NOT NULL,
  raised_at INTEGER NOT NULL
) STRICT;
