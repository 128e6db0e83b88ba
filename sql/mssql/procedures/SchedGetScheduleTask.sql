-- Reads a link with its schedule. @Release first frees one that was taken for a run which never started.
CREATE PROCEDURE dbo.SchedGetScheduleTask
  @Id int,
  @Release bit = 0
AS
BEGIN
  SET NOCOUNT ON;
  DECLARE @IsTaken bit = 0, @HeldAs nvarchar(20);
  IF EXISTS (SELECT 1 FROM dbo.runs WHERE link_id = @Id AND finished_at IS NULL) SET @IsTaken = 1;
  SET @HeldAs = (
    SELECT CASE WHEN e.IsStopped = 1 THEN N'tsStopped' WHEN e.Stage = N'finished' AND e.IsRepeating = 0 THEN N'tsComplete' END
    FROM dbo.ScheduleTask AS st JOIN dbo.SendEmailTask AS e ON e.Id = st.TaskId
    WHERE st.Id = @Id AND e.IsWholeTask = 1);

  IF @Release = 1 AND @IsTaken = 0
    UPDATE dbo.ScheduleTask
    SET Status = CASE
      WHEN ScheduleId IN (SELECT s.Id FROM dbo.Schedule AS s WHERE s.IsEnabled = 0) THEN N'tsStopped'
      WHEN NextDueTime IS NULL THEN N'tsComplete'
      ELSE COALESCE(@HeldAs, N'tsWaiting') END
    WHERE Id = @Id AND Status = N'tsProcessing';

  SELECT st.Id AS "Id", st.ScheduleId AS "ScheduleId", st.TaskId AS "TaskId", st.Inputs AS "Inputs", st.Status AS "Status",
    st.ExecuteCount AS "ExecuteCount", st.NextDueTime AS "NextDueTime", st.LastKeepAliveTime AS "LastKeepAliveTime",
    s.Name AS "ScheduleName", s.EndTime AS "EndTime", s.IsEnabled AS "IsEnabled", @IsTaken AS "IsTaken", @HeldAs AS "HeldAs"
  FROM dbo.ScheduleTask AS st JOIN dbo.Schedule AS s ON s.Id = st.ScheduleId
  WHERE st.Id = @Id;
END;
