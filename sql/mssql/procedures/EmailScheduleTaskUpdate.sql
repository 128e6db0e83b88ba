-- Adds or edits a task's e-mail description, given @FromAddress, and its link to a schedule, given @ScheduleId.
-- Neither changes how far a mailing or a link has come.
CREATE PROCEDURE dbo.EmailScheduleTaskUpdate
  @TaskId int,
  @FromAddress nvarchar(1000) = NULL,
  @ReplyTo nvarchar(1000) = NULL,
  @Priority nvarchar(10) = N'normal',
  @Subject nvarchar(2000) = NULL,
  @TextBody nvarchar(max) = NULL,
  @HtmlBody nvarchar(max) = NULL,
  @RecipientList nvarchar(256) = NULL,
  @RecipientQuery nvarchar(max) = NULL,
  @BatchSize int = NULL,
  @IsRepeating bit = 0,
  @IsWholeTask bit = 1,
  @ScheduleId int = NULL,
  @Inputs nvarchar(max) = N'{}',
  @NextDueTime datetime2(3) = NULL
AS
BEGIN
  SET NOCOUNT ON;
  IF @FromAddress IS NOT NULL
  BEGIN
    UPDATE dbo.SendEmailTask
    SET FromAddress = @FromAddress, ReplyTo = @ReplyTo, Priority = @Priority, Subject = @Subject, TextBody = @TextBody,
      HtmlBody = @HtmlBody, RecipientList = @RecipientList, RecipientQuery = @RecipientQuery, BatchSize = @BatchSize,
      IsRepeating = @IsRepeating, IsWholeTask = @IsWholeTask
    WHERE Id = @TaskId;
    IF @@ROWCOUNT = 0
      INSERT INTO dbo.SendEmailTask (Id, FromAddress, ReplyTo, Priority, Subject, TextBody, HtmlBody, RecipientList,
        RecipientQuery, BatchSize, IsRepeating, IsWholeTask, RoundKey, Stage, IsStopped)
      VALUES (@TaskId, @FromAddress, @ReplyTo, @Priority, @Subject, @TextBody, @HtmlBody, @RecipientList,
        @RecipientQuery, @BatchSize, @IsRepeating, @IsWholeTask,
        LOWER(RIGHT(REPLACE(CAST(NEWID() AS nvarchar(36)), N'-', N''), 16)), N'open', 0);
  END;

  IF @ScheduleId IS NOT NULL
  BEGIN
    UPDATE dbo.ScheduleTask SET Inputs = @Inputs WHERE ScheduleId = @ScheduleId AND TaskId = @TaskId;
    IF @@ROWCOUNT = 0
      INSERT INTO dbo.ScheduleTask (ScheduleId, TaskId, Inputs, Status, ExecuteCount, NextDueTime)
      VALUES (@ScheduleId, @TaskId, @Inputs, N'tsWaiting', 0, @NextDueTime);
  END;

  SELECT Id AS "ScheduleTaskId" FROM dbo.ScheduleTask WHERE ScheduleId = @ScheduleId AND TaskId = @TaskId;
END;
