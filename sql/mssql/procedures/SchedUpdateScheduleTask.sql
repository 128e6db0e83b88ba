-- Writes a link's state, as when its run has finished or failed. With no @LastKeepAliveTime, that one stays.
CREATE PROCEDURE dbo.SchedUpdateScheduleTask
  @Id int,
  @Status nvarchar(20),
  @ExecuteCount int,
  @NextDueTime datetime2(3) = NULL,
  @LastKeepAliveTime datetime2(3) = NULL
AS
BEGIN
  SET NOCOUNT ON;
  IF @Status NOT IN (N'tsWaiting', N'tsProcessing', N'tsComplete', N'tsStopped')
    THROW 50000, 'Give tsWaiting, tsProcessing, tsComplete or tsStopped as @Status.', 1;
  UPDATE dbo.ScheduleTask
  SET Status = @Status, ExecuteCount = @ExecuteCount, NextDueTime = @NextDueTime,
    LastKeepAliveTime = COALESCE(@LastKeepAliveTime, LastKeepAliveTime)
  WHERE Id = @Id;
END;
