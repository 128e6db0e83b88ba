import { join } from 'node:path';
import { expect } from 'chai';
import { backUp, restore } from '../../../src/storage/sqlite/backup.ts';
import { PRECEDING } from '../../support/api.js';
import { tempFolder } from '../../support/cleanup.js';
import { pair } from '../../support/console.js';
import { eventually } from '../../support/eventually.js';
import { opener } from '../../support/test-database.js';
import { NOW, RUN, startPlanned } from '../../support/test-engine.js';

describe('a shadow job whose remote is restored to an older state', () => {
  let local, remote, file, backup;
  const jobs = async () => (await local.instanceAt('PAY', NOW)).jobs;
  const shadowComesTo = (check) => local.after(2000, async () => check((await jobs())[0]) && jobs());
  const rerun = async () =>
    local.ok('POST', `/v1/instances/${(await local.instanceAt('PAY', NOW)).id}/jobs/WAIT/rerun`);

  async function bind() {
    await local.add('PAY', NOW);
    await eventually(async () => (await jobs())[0].shadow.state === 'bound-cp');
  }

  async function restoreRemote() {
    await remote.stop();
    await restore(backup, file, remote.clock.now(), async () => {});
    await remote.start();
  }

  async function expectRelease() {
    await remote.report('S', RUN, 'succeeded');
    expect((await shadowComesTo(({ status }) => status === 'succeeded'))[1].ready).to.equal(true);
  }

  beforeEach(async () => {
    const folder = tempFolder();
    [file, backup] = [join(folder, 'shadowbind.db'), join(folder, 'backup.db')];
    local = await startPlanned();
    remote = await startPlanned({ clock: local.clock, openDatabase: opener(undefined, folder) });
    await pair(remote, local);
    const shadow = { remote: 'finance', workstation: 'WS', stream: 'S', job: 'JOB', criteria: PRECEDING };
    await local.define('PAY', {
      jobs: [
        { name: 'WAIT', shadow: { ...shadow, completeIfBindFails: true } },
        { name: 'LOAD', follows: ['WAIT'] },
      ],
    });
  });

  for (const isSeenFirst of [true, false]) {
    it(`follows a bind whose sequence went back, ${isSeenFirst ? 'after' : 'even before'} it has read that`, async () => {
      await bind();
      await backUp(file, backup);
      for (const status of ['running', 'failed', 'running', 'cancelled']) await remote.report('S', RUN, status);
      await shadowComesTo(({ status }) => status === 'cancelled');
      await restoreRemote();
      if (isSeenFirst) expect((await shadowComesTo(({ status }) => status === 'waiting'))[1].ready).to.equal(false);
      await expectRelease();
    });
  }

  it('fails as vanished if its bind is newer than the backup, and a rerun binds again', async () => {
    await backUp(file, backup);
    await bind();
    await restoreRemote();
    const [wait, load] = await shadowComesTo(({ status }) => status === 'failed');
    expect([wait.shadow.state, load.ready]).to.deep.equal(['vanished', false]);
    expect(wait.shadow.detail).to.match(/lost in a restore/);
    await rerun();
    await expectRelease();
  });

  it('fails as refused if its pairing is newer than the backup', async () => {
    await backUp(file, backup);
    await pair(remote, local);
    await bind();
    await restoreRemote();
    const [wait, load] = await shadowComesTo(({ status }) => status === 'failed');
    expect([wait.shadow.state, load.ready]).to.deep.equal(['refused', false]);
    expect(wait.shadow.detail).to.match(/HTTP 401/);
  });
});
