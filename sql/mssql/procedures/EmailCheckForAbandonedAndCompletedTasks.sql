-- Marks as abandoned each batch whose run has lost its lease, and as complete each waiting link of an e-mail task whose
-- schedule has ended. With @TaskId, it looks at that task only.
CREATE PROCEDURE dbo.EmailCheckForAbandonedAndCompletedTasks
  @TaskId int = NULL,
  @Now datetime2(3) = NULL
AS
BEGIN
  SET NOCOUNT ON;
  DECLARE @Abandoned int, @Completed int;
  SET @Now = COALESCE(@Now, SYSUTCDATETIME());

  -- Leases go by the database's clock, whatever @Now is.
  UPDATE dbo.SendEmailHistory
  SET BatchStatus = N'tsAbandoned', BatchEndTime = @Now, Message = N'Its server stopped sending keep-alives.'
  WHERE BatchStatus = N'tsProcessing' AND Id IN (
    SELECT h.Id FROM dbo.SendEmailHistory AS h
    WHERE h.BatchStatus = N'tsProcessing' AND (@TaskId IS NULL OR h.TaskId = @TaskId)
      AND NOT EXISTS (
        SELECT 1 FROM dbo.runs AS r WHERE r.id = h.RunId AND r.lease = h.Lease AND r.lease_ends_at > SYSUTCDATETIME()));
  SET @Abandoned = @@ROWCOUNT;

  UPDATE dbo.ScheduleTask SET Status = N'tsComplete', NextDueTime = NULL
  WHERE Status = N'tsWaiting' AND Id IN (
    SELECT st.Id FROM dbo.SendEmailTask AS e
    JOIN dbo.ScheduleTask AS st ON st.TaskId = e.Id
    JOIN dbo.Schedule AS s ON s.Id = st.ScheduleId
    WHERE (@TaskId IS NULL OR e.Id = @TaskId) AND e.IsWholeTask = 1 AND s.EndTime <= @Now);
  SET @Completed = @@ROWCOUNT;

  SELECT @Abandoned AS "AbandonedCount", @Completed AS "CompletedCount";
END;
