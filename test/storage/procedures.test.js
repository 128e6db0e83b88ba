import { readFileSync, readdirSync } from 'node:fs';
import { expect } from 'chai';
import { runBatch } from '../../scripts/scratch-database.js';
import { PROCEDURE_NAMES, callProcedure } from '../../src/storage/procedures.ts';
import { ON_SERVER, tasksOf, waitFor } from '../support/tasks.js';
import { startEngine } from '../support/test-engine.js';

const at = (time) => new Date(`2027-03-04T${time}Z`);

describe('the procedures', () => {
  let engine, TaskId, ScheduleId, call, called;

  /** A saved task and a schedule that ends at noon, with the service stopped. */
  beforeEach(async () => {
    engine = await startEngine();
    await tasksOf(engine).save('t', waitFor('never'));
    await engine.ok('PUT', '/v1/schedules/s', {
      timeZone: 'UTC',
      recurrence: { type: 'interval', minutes: 60 },
      end: at('12:00'),
      tasks: [],
    });
    await engine.engine.stop();
    const { db } = engine.database;
    [{ id: TaskId }] = await db.selectFrom('tasks').select('id').execute();
    [{ id: ScheduleId }] = await db.selectFrom('Schedule').select('Id as id').execute();
    called = new Set();
    call = async (name, given) =>
      called.add(name) && (await engine.database.transaction((tx) => callProcedure(tx.db, name, given)))[0];
  });

  async function save(Subject = 'News') {
    const description = {
      FromAddress: 'a@example.com',
      Priority: 'low',
      Subject,
      TextBody: 'Hi',
      RecipientList: 'l',
      IsRepeating: false,
      IsWholeTask: true,
    };
    await call('EmailScheduleTaskUpdate', { TaskId, ...description });
    return (await call('EmailScheduleTaskUpdate', { TaskId, ScheduleId, Inputs: '{}', NextDueTime: at('11:00') }))
      .ScheduleTaskId;
  }
  const startBatch = async (ScheduleTaskId) =>
    (await call('EmailInsertSendEmailHistory', { TaskId, ScheduleTaskId, RunId: null, Now: at('11:00') })).Id;
  const batches = () => engine.database.db.selectFrom('SendEmailHistory').selectAll().orderBy('Id').execute();
  const counts = (SuccessfulEmailCount, FailedEmailCount) => ({ SuccessfulEmailCount, FailedEmailCount });

  it('alone take a task from saved to complete', async () => {
    const Id = await save('Draft');
    expect(await save('Für “alle”')).to.equal(Id);
    expect(await call('EmailGetAllSendEmailTasks', {})).to.deep.equal({
      TaskId,
      Name: 't',
      FromAddress: 'a@example.com',
      Subject: 'Für “alle”',
      RecipientList: 'l',
      NextDueTime: at('11:00'),
    });
    expect(await call('EmailGetSendTask', { Now: at('10:59') })).to.equal(undefined);
    expect(await call('EmailGetSendTask', { Now: at('11:00') })).to.include({
      TaskId,
      ScheduleTaskId: Id,
      Stage: 'open',
      IsStopped: false,
      BatchId: null,
    });

    await call('SchedUpdateScheduleTask', { Id, Status: 'tsProcessing', ExecuteCount: 0, NextDueTime: at('12:00') });
    const batch = await startBatch(Id);
    expect(await call('EmailGetSendTask', { TaskId })).to.include({ BatchId: batch });
    expect(
      await call('EmailUpdateSendStatus', {
        Id: batch,
        ...counts(2, 1),
        NewRecipientCount: 3,
        LastKeepAliveTime: at('11:01:00.123'),
      }),
    ).to.deep.equal({
      IsStopped: false,
      ScheduleTaskId: Id,
      EndTime: at('12:00'),
    });
    expect(await call('EmailGetJobStatus', { TaskId })).to.include({ Status: 'tsProcessing', BatchId: batch });
    expect((await batches())[0]).to.include({ ...counts(2, 1), BatchStatus: 'tsProcessing', BatchEndTime: null });

    await call('EmailUpdateSendEmailHistory', {
      Id: batch,
      BatchStatus: 'tsComplete',
      ...counts(9, 1),
      Message: null,
      Stage: 'finished',
      Now: at('11:02'),
    });
    await call('SchedUpdateScheduleTask', { Id, Status: 'tsWaiting', ExecuteCount: 1, NextDueTime: at('12:00') });
    expect(await call('EmailCheckForAbandonedAndCompletedTasks', { Now: at('11:59') })).to.deep.equal({
      AbandonedCount: 0,
      CompletedCount: 0,
    });
    expect(await call('EmailCheckForAbandonedAndCompletedTasks', { Now: at('12:00') })).to.deep.equal({
      AbandonedCount: 0,
      CompletedCount: 1,
    });
    expect(await call('SchedGetScheduleTask', { Id })).to.deep.equal({
      Id,
      ScheduleId,
      TaskId,
      Inputs: '{}',
      Status: 'tsComplete',
      ExecuteCount: 1,
      NextDueTime: null,
      LastKeepAliveTime: at('11:01:00.123'),
      ScheduleName: 's',
      EndTime: at('12:00'),
      IsEnabled: true,
      IsTaken: false,
      HeldAs: 'tsComplete',
    });
    expect(await call('EmailGetJobStatus', { TaskId })).to.include({
      Status: 'tsComplete',
      BatchStatus: 'tsComplete',
      NextDueTime: null,
    });
    expect((await batches())[0]).to.deep.include({ ...counts(9, 1), ScheduleTaskId: Id, BatchEndTime: at('11:02') });
    expect([...called]).to.have.members(PROCEDURE_NAMES);
  });

  it('abandon a batch that has no lease, keep its counts, and take no more writes for it', async () => {
    const batch = await startBatch(await save());
    await call('EmailUpdateSendStatus', { Id: batch, ...counts(4, 0), NewRecipientCount: 4 });
    expect(await call('EmailCheckForAbandonedAndCompletedTasks', { TaskId: TaskId + 1, Now: at('11:05') })).to.include({
      AbandonedCount: 0,
    });
    expect(await call('EmailCheckForAbandonedAndCompletedTasks', { TaskId, Now: at('11:05') })).to.include({
      AbandonedCount: 1,
    });
    expect(await call('EmailUpdateSendStatus', { Id: batch, ...counts(5, 0), NewRecipientCount: 5 })).to.equal(
      undefined,
    );
    await call('EmailUpdateSendEmailHistory', {
      Id: batch,
      BatchStatus: 'tsComplete',
      ...counts(5, 0),
      Message: null,
      Stage: 'finished',
      Now: at('11:06'),
    });
    expect((await batches())[0]).to.deep.include({
      ...counts(4, 0),
      BatchStatus: 'tsAbandoned',
      BatchEndTime: at('11:05'),
    });
    expect(await call('EmailGetJobStatus', { TaskId })).to.include({ Status: 'tsWaiting' });
  });

  it('release a link that was taken and never started, only when asked to', async () => {
    const Id = await save();
    for (const [NextDueTime, Status] of [
      [at('11:00'), 'tsWaiting'],
      [null, 'tsComplete'],
    ]) {
      await call('SchedUpdateScheduleTask', { Id, Status: 'tsProcessing', ExecuteCount: 0, NextDueTime });
      expect(await call('SchedGetScheduleTask', { Id })).to.include({ Status: 'tsProcessing' });
      expect(await call('SchedGetScheduleTask', { Id, Release: true })).to.include({ Status });
    }
  });

  it('keep the history of a link whose schedule is deleted', async () => {
    const Id = await save();
    const batch = await startBatch(Id);
    await engine.database.transaction(({ db }) => db.deleteFrom('Schedule').execute());
    expect(await call('SchedGetScheduleTask', { Id })).to.equal(undefined);
    await call('EmailUpdateSendEmailHistory', {
      Id: batch,
      BatchStatus: 'tsFailed',
      ...counts(0, 0),
      Message: 'x',
      Now: at('11:02'),
    });
    await startBatch(Id);
    expect((await batches()).map(({ ScheduleTaskId }) => ScheduleTaskId)).to.deep.equal([null, null]);
  });

  it('are all called by the service, and exist with their indexes', async () => {
    const source = readdirSync('src', { recursive: true })
      .filter((file) => file.endsWith('.ts') && !file.startsWith('storage'))
      .map((file) => readFileSync(`src/${file}`, 'utf8'))
      .join();
    expect(PROCEDURE_NAMES.filter((name) => source.includes(`'${name}'`))).to.have.length(10);
    expect(readdirSync('sql/mssql/procedures')).to.have.members(PROCEDURE_NAMES.map((name) => `${name}.sql`));
    if (!ON_SERVER) return;
    const names = async (view) =>
      (await runBatch(engine.openDatabase.connectionString, `SELECT name FROM sys.${view}`))[0].map(({ name }) =>
        name?.toLowerCase(),
      );
    expect(await names('procedures')).to.have.members(PROCEDURE_NAMES.map((name) => name.toLowerCase()));
    // Babelfish adds the table's name and a hash to that of an index.
    const indexes = (await names('indexes')).join();
    for (const index of [
      'SendEmailHistory_ScheduleTaskId',
      'SendEmailHistory_BatchStatus',
      'Schedule_EndTime',
      ...['TaskId', 'ScheduleId', 'Status', 'NextDueTime', 'LastKeepAliveTime'].map(
        (column) => `ScheduleTask_${column}`,
      ),
    ])
      expect(indexes).to.include(`ix_${index.toLowerCase()}`.slice(0, 31));
  });
});
