import { execFileSync, spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect } from 'chai';
import { afterTest } from '../support/cleanup.js';
import { eventually } from '../support/eventually.js';
import { Load } from './load.js';

const fileOf = ({ host }) => join(host.folder, 'data', 'shadowbind.db');

describe('a service on SQLite', () => {
  it('refuses writes while its disk is full, still reads, and goes on by itself once there is room', async function () {
    if (spawnSync('prlimit', ['--version']).status !== 0) this.skip();
    const load = await Load.open();
    const limitFiles = (bytes) =>
      execFileSync('prlimit', [`--pid=${load.host.service.child.pid}`, `--fsize=${bytes}:`]);
    await load.run(20);
    // Less than the log has now, and not a whole number of pages, so that a write is cut in the middle.
    limitFiles(statSync(`${fileOf(load)}-wal`).size - 1000);
    await eventually(() => load.refusals.length > 50);
    expect(load.refusals.filter((status) => status < 500)).to.deep.equal([]);
    expect((await load.peer.api.read(load.binds[0])).id).to.equal(load.binds[0].id);

    limitFiles('unlimited');
    await load.run(50);
    await load.expectNothingLost();
    await load.killAndRestart();
    await load.expectNothingLost();
  });

  it('refuses writes while another program locks its file, and goes on by itself afterwards', async () => {
    const load = await Load.open();
    await load.run(20);
    await load.pause();
    const other = new Sqlite(fileOf(load));
    afterTest(() => other.close());
    other.exec('BEGIN IMMEDIATE');
    await load.run(0);
    await eventually(() => load.refusals.length > 0 || /database is locked/.test(load.host.service.stderr));

    other.exec('ROLLBACK');
    await load.run(50);
    expect(load.refusals.filter((status) => status < 500)).to.deep.equal([]);
    await load.expectNothingLost();
  });
});
