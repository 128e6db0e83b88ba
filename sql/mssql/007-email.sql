-- A task's mailing. The first columns describe its latest version, and the last three say how far it has come.
CREATE TABLE dbo.SendEmailTask (
  Id int NOT NULL,
  FromAddress nvarchar(1000) NOT NULL,
  ReplyTo nvarchar(1000) NULL,
  Priority nvarchar(10) NOT NULL,
  Subject nvarchar(2000) NOT NULL,
  TextBody nvarchar(max) NULL,
  HtmlBody nvarchar(max) NULL,
  RecipientList nvarchar(256) NULL,
  RecipientQuery nvarchar(max) NULL,
  BatchSize int NULL,
  IsRepeating bit NOT NULL,
  IsWholeTask bit NOT NULL,
  RoundKey nvarchar(16) NOT NULL,
  Stage nvarchar(10) NOT NULL,
  IsStopped bit NOT NULL,
  CONSTRAINT SendEmailTask_pk PRIMARY KEY (Id),
  CONSTRAINT SendEmailTask_tasks FOREIGN KEY (Id) REFERENCES dbo.tasks (id) ON DELETE CASCADE
);

-- A row for each batch. TaskId does not cascade, because SQL Server allows one such path from tasks.
CREATE TABLE dbo.SendEmailHistory (
  Id int IDENTITY NOT NULL,
  TaskId int NOT NULL,
  ScheduleTaskId int NULL,
  RunId bigint NULL,
  Lease nvarchar(36) NULL,
  BatchStatus nvarchar(20) NOT NULL,
  BatchStartTime datetime2(3) NOT NULL,
  BatchEndTime datetime2(3) NULL,
  SuccessfulEmailCount int NOT NULL,
  FailedEmailCount int NOT NULL,
  NewRecipientCount int NOT NULL,
  Message nvarchar(max) NULL,
  CONSTRAINT SendEmailHistory_pk PRIMARY KEY (Id),
  CONSTRAINT SendEmailHistory_task FOREIGN KEY (TaskId) REFERENCES dbo.SendEmailTask (Id),
  CONSTRAINT SendEmailHistory_link FOREIGN KEY (ScheduleTaskId) REFERENCES dbo.ScheduleTask (Id) ON DELETE SET NULL
);
CREATE INDEX IX_SendEmailHistory_ScheduleTaskId ON dbo.SendEmailHistory (ScheduleTaskId);
CREATE INDEX IX_SendEmailHistory_BatchStatus ON dbo.SendEmailHistory (BatchStatus);
CREATE INDEX IX_SendEmailHistory_TaskId ON dbo.SendEmailHistory (TaskId, Id);
CREATE INDEX IX_SendEmailHistory_RunId ON dbo.SendEmailHistory (RunId);
CREATE INDEX IX_SendEmailHistory_BatchEndTime ON dbo.SendEmailHistory (BatchEndTime);
CREATE UNIQUE INDEX IX_SendEmailHistory_OneAtATime ON dbo.SendEmailHistory (TaskId) WHERE BatchStatus = 'tsProcessing';

-- An upload, or what a task's query last gave. With no name_key it is being filled, or has been replaced.
CREATE TABLE dbo.recipient_lists (
  id bigint IDENTITY NOT NULL,
  name_key nvarchar(32) NULL,
  name nvarchar(256) NULL,
  task_id int NULL,
  column_names nvarchar(max) NOT NULL,
  size int NOT NULL,
  is_retired bit NOT NULL,
  created_at datetime2(3) NOT NULL,
  CONSTRAINT recipient_lists_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX recipient_lists_by_name ON dbo.recipient_lists (name_key) WHERE name_key IS NOT NULL;

CREATE TABLE dbo.recipients (
  list_id bigint NOT NULL,
  ordinal int NOT NULL,
  line int NOT NULL,
  address_key nvarchar(32) NOT NULL,
  address nvarchar(508) NOT NULL,
  cells nvarchar(max) NOT NULL,
  CONSTRAINT recipients_pk PRIMARY KEY (list_id, ordinal),
  CONSTRAINT recipients_lists FOREIGN KEY (list_id) REFERENCES dbo.recipient_lists (id)
);
CREATE UNIQUE INDEX recipients_by_address ON dbo.recipients (list_id, address_key);

-- Who has had a mailing. It is apart from the history, so that no clean-up causes a second copy.
CREATE TABLE dbo.mailing_results (
  id bigint IDENTITY NOT NULL,
  round_key nvarchar(16) NOT NULL,
  address_key nvarchar(32) NOT NULL,
  address nvarchar(508) NOT NULL,
  status nvarchar(10) NOT NULL,
  detail nvarchar(max) NULL,
  first_tried_at datetime2(3) NULL,
  recorded_at datetime2(3) NOT NULL,
  CONSTRAINT mailing_results_pk PRIMARY KEY (id)
);
CREATE UNIQUE INDEX mailing_results_by_address ON dbo.mailing_results (round_key, address_key);
CREATE INDEX mailing_results_by_status ON dbo.mailing_results (round_key, status, id);

-- Trouble that has yet to be counted into the next alert e-mail.
CREATE TABLE dbo.alerts (
  id bigint IDENTITY NOT NULL,
  kind nvarchar(20) NOT NULL,
  text nvarchar(max) NOT NULL,
  raised_at datetime2(3) NOT NULL,
  CONSTRAINT alerts_pk PRIMARY KEY (id)
);
