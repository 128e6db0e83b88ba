-- Writes the counts of a batch under way, and its link's keep-alive if one is given. It answers with what could end
-- the batch, and with no row if the batch has ended or been abandoned.
CREATE PROCEDURE dbo.EmailUpdateSendStatus
  @Id int,
  @SuccessfulEmailCount int,
  @FailedEmailCount int,
  @NewRecipientCount int = NULL,
  @LastKeepAliveTime datetime2(3) = NULL
AS
BEGIN
  SET NOCOUNT ON;
  DECLARE @Changed int;
  UPDATE dbo.SendEmailHistory
  SET SuccessfulEmailCount = @SuccessfulEmailCount, FailedEmailCount = @FailedEmailCount,
    NewRecipientCount = COALESCE(@NewRecipientCount, NewRecipientCount)
  WHERE Id = @Id AND BatchStatus = N'tsProcessing';
  SET @Changed = @@ROWCOUNT;

  IF @Changed = 1 AND @LastKeepAliveTime IS NOT NULL
    UPDATE dbo.ScheduleTask SET LastKeepAliveTime = @LastKeepAliveTime
    WHERE Id = (SELECT h.ScheduleTaskId FROM dbo.SendEmailHistory AS h WHERE h.Id = @Id);

  SELECT e.IsStopped AS "IsStopped", h.ScheduleTaskId AS "ScheduleTaskId", s.EndTime AS "EndTime"
  FROM dbo.SendEmailHistory AS h
  JOIN dbo.SendEmailTask AS e ON e.Id = h.TaskId
  LEFT JOIN dbo.ScheduleTask AS st ON st.Id = h.ScheduleTaskId
  LEFT JOIN dbo.Schedule AS s ON s.Id = st.ScheduleId
  WHERE h.Id = @Id AND @Changed = 1;
END;
