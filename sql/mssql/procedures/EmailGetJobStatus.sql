-- How far a mailing has come since it was last reset, with its latest batch.
CREATE PROCEDURE dbo.EmailGetJobStatus
  @TaskId int
AS
BEGIN
  SET NOCOUNT ON;
  SELECT
    CASE WHEN h.BatchStatus = N'tsProcessing' THEN N'tsProcessing' WHEN e.IsStopped = 1 THEN N'tsStopped'
      WHEN e.Stage = N'finished' THEN N'tsComplete' ELSE N'tsWaiting' END AS "Status",
    e.IsStopped AS "IsStopped", e.Stage AS "Stage", e.RoundKey AS "RoundKey", e.RecipientList AS "RecipientList",
    (SELECT COUNT(*) FROM dbo.mailing_results AS r WHERE r.round_key = e.RoundKey AND r.status = N'sent') AS "SuccessfulEmailCount",
    (SELECT COUNT(*) FROM dbo.mailing_results AS r WHERE r.round_key = e.RoundKey AND r.status = N'failed') AS "FailedEmailCount",
    (SELECT COUNT(*) FROM dbo.mailing_results AS r WHERE r.round_key = e.RoundKey AND r.status = N'deferred') AS "DeferredEmailCount",
    (SELECT MIN(st.NextDueTime) FROM dbo.ScheduleTask AS st WHERE st.TaskId = e.Id AND st.Status IN (N'tsWaiting', N'tsProcessing')) AS "NextDueTime",
    h.Id AS "BatchId", h.BatchStatus AS "BatchStatus"
  FROM dbo.SendEmailTask AS e
  LEFT JOIN dbo.SendEmailHistory AS h ON h.Id = (SELECT MAX(l.Id) FROM dbo.SendEmailHistory AS l WHERE l.TaskId = e.Id)
  WHERE e.Id = @TaskId;
END;
