import { readFileSync, readdirSync } from 'node:fs';
import { expect } from 'chai';
import { runBatch } from '../../../scripts/scratch-database.js';
import { startWithOldBatches } from '../../support/old-batches.js';
import { startWithOldHistory } from '../../support/old-history.js';

const FOLDER = 'sql/mssql/maintenance';

describe('the maintenance scripts', () => {
  const ran = new Set();
  let scene;

  /** Runs a script with some of the settings at its top changed. */
  function run(file, settings = {}) {
    ran.add(file);
    const script = Object.entries(settings).reduce(
      (text, [name, value]) => text.replace(new RegExp(`(DECLARE @${name} \\S+ = ).*;`), `$1${value};`),
      readFileSync(`${FOLDER}/${file}`, 'utf8'),
    );
    return runBatch(scene.engine.openDatabase.connectionString, script);
  }

  async function purge(file, settings) {
    const counts = Object.entries((await run(file, settings))[0][0]).slice(1);
    return Object.fromEntries(counts.map(([name, count]) => [name, Number(count)]));
  }

  after(() => expect([...ran]).to.have.members(readdirSync(FOLDER)));

  it('purge what the command does: as they stand in a dry run, and then in batches', async () => {
    scene = await startWithOldHistory();
    const counts = (settings) => purge('purge-history.sql', settings);
    expect(await counts()).to.deep.equal(scene.purgeable);
    expect((await run('purge-history.sql', { KeepDays: -1 }).catch((error) => error)).message).to.include('@KeepDays');
    expect(await counts({ DryRun: 0, BatchSize: 2 })).to.deep.equal(scene.purgeable);
    expect(await counts({ DryRun: 0 })).to.deep.equal({ instances: 0, binds: 0, messages: 0, runs: 0 });
    await scene.expectPurged();
  });

  it('purge e-mail history as the command does', async () => {
    scene = await startWithOldBatches();
    const counts = (settings) => purge('purge-email-history.sql', settings);
    expect(await counts()).to.deep.equal(scene.purgeable);
    expect(await counts({ DryRun: 0, BatchSize: 1 })).to.deep.equal(scene.purgeable);
    expect(await counts({ DryRun: 0 })).to.deep.equal({ batches: 0, schedules: 0 });
    await scene.expectPurged();
  });

  it('list stuck binds, waiting shadow jobs and undelivered notifications', async () => {
    scene = await startWithOldHistory();
    await scene.engine.bind('S', Date.now());
    const [binds, shadows, messages] = await run('list-stuck.sql');
    expect(binds.map(({ caller, why }) => [caller, why])).to.deep.equal([
      ['admin', 'the job is waiting'],
      ['self', 'the job is waiting'],
    ]);
    expect(shadows.map(({ stream, job, remote, state }) => [stream, job, remote, state])).to.deep.equal([
      ['PAY', 'WAIT', 'self', 'bound-cp'],
    ]);
    expect(
      messages.map(({ state, receiver, queue, last_error }) => [state, receiver, queue, last_error]),
    ).to.deep.equal([['parked', scene.dead.name, scene.binds.unheard.id, 'HTTP 500']]);
  });

  it('replay parked notifications, which a running node then sends', async () => {
    scene = await startWithOldHistory();
    const { engine, dead, binds } = scene;
    dead.answer = (response) => response.end();
    const replayed = async (settings) => Number((await run('replay-parked.sql', settings))[0][0].replayed);
    expect((await replayed({ Engine: "N'typo'" }).catch((error) => error)).message).to.include('no engine');
    expect([await replayed({ Engine: "N'self'" }), await replayed(), await replayed()]).to.deep.equal([0, 1, 0]);
    await engine.after(500, () => dead.accepted(binds.unheard).length === 1);
  });
});
