-- With @TaskId, says whether that task may start a batch: it may unless it is stopped, finished or has one under way.
-- Without, gives the e-mail task whose link has been due longest, if any.
CREATE PROCEDURE dbo.EmailGetSendTask
  @TaskId int = NULL,
  @Now datetime2(3) = NULL
AS
BEGIN
  SET NOCOUNT ON;
  DECLARE @ScheduleTaskId int;
  IF @TaskId IS NULL
  BEGIN
    SET @ScheduleTaskId = (
      SELECT TOP (1) st.Id FROM dbo.ScheduleTask AS st JOIN dbo.SendEmailTask AS e ON e.Id = st.TaskId
      WHERE st.Status = N'tsWaiting' AND st.NextDueTime <= COALESCE(@Now, SYSUTCDATETIME())
      ORDER BY st.NextDueTime, st.Id);
    SET @TaskId = (SELECT TaskId FROM dbo.ScheduleTask WHERE Id = @ScheduleTaskId);
  END;

  SELECT e.Id AS "TaskId", @ScheduleTaskId AS "ScheduleTaskId", e.RoundKey AS "RoundKey", e.Stage AS "Stage",
    e.IsStopped AS "IsStopped", h.Id AS "BatchId", h.RunId AS "BatchRunId"
  FROM dbo.SendEmailTask AS e
  LEFT JOIN dbo.SendEmailHistory AS h ON h.TaskId = e.Id AND h.BatchStatus = N'tsProcessing'
  WHERE e.Id = @TaskId;
END;
