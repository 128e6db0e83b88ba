-- Ends a batch. @Stage says how far it has brought the mailing: open, retrying or finished.
CREATE PROCEDURE dbo.EmailUpdateSendEmailHistory
  @Id int,
  @BatchStatus nvarchar(20),
  @SuccessfulEmailCount int,
  @FailedEmailCount int,
  @Message nvarchar(max) = NULL,
  @Stage nvarchar(10) = NULL,
  @Now datetime2(3) = NULL
AS
BEGIN
  SET NOCOUNT ON;
  IF @BatchStatus NOT IN (N'tsComplete', N'tsStopped', N'tsFailed')
    THROW 50000, 'Give tsComplete, tsStopped or tsFailed as @BatchStatus.', 1;
  UPDATE dbo.SendEmailHistory
  SET BatchStatus = @BatchStatus, BatchEndTime = COALESCE(@Now, SYSUTCDATETIME()),
    SuccessfulEmailCount = @SuccessfulEmailCount, FailedEmailCount = @FailedEmailCount, Message = @Message
  WHERE Id = @Id AND BatchStatus = N'tsProcessing';

  IF @@ROWCOUNT = 1 AND @Stage IS NOT NULL
    UPDATE dbo.SendEmailTask SET Stage = @Stage
    WHERE Id = (SELECT h.TaskId FROM dbo.SendEmailHistory AS h WHERE h.Id = @Id);
END;
