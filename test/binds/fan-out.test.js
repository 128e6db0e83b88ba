import { expect } from 'chai';
import { brief } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { NOW, RUN, startPlanned } from '../support/test-engine.js';

describe('a job with more binds than one transaction changes', () => {
  let engine, binds;
  const report = (...statuses) =>
    engine.ok(
      'POST',
      '/v1/job-reports',
      statuses.map((status) => ({ workstation: 'WS', stream: 'S', scheduledAt: RUN, job: 'JOB', status })),
    );
  const statusesOf = async ({ id }) =>
    (await engine.items(`/v1/binds/${id}/history`)).slice(2).map(({ jobStatus }) => jobStatus);
  const allAre = (check) => eventually(async () => (await engine.items('/v1/binds')).every(check));

  beforeEach(async () => {
    engine = await startPlanned();
    const { items } = await engine.ok(
      'POST',
      '/v1/binds',
      Array.from({ length: 700 }, () => engine.request('S', NOW)),
    );
    binds = items.map(({ bind }) => bind);
  });

  it('gives each of them every status, in order', async () => {
    await report('running', 'failed', 'running', 'succeeded');
    await allAre(({ final, sequence }) => final && sequence === 5);
    for (const i of [0, 299, 300, 600, 699])
      expect(await statusesOf(binds[i])).to.deep.equal(['running', 'failed', 'running', 'succeeded']);
  });

  it('gives no old status to a bind that comes meanwhile', async () => {
    await engine.engine.binds.fanOuts.loop.stop();
    await report('failed', 'running');
    const late = await engine.bind('S', NOW);
    expect(brief(await engine.read(binds[699]))).to.equal(brief(binds[699]));
    await engine.engine.binds.fanOuts.catchUp();
    await allAre(({ jobStatus }) => jobStatus === 'running');
    expect(await engine.read(late)).to.deep.equal(late);
  });

  it('finishes after a restart', async () => {
    await engine.engine.binds.fanOuts.loop.stop();
    await report('succeeded');
    expect((await engine.read(binds[699])).final).to.equal(false);
    await engine.stop();
    await engine.start();
    await allAre(({ jobStatus }) => jobStatus === 'succeeded');
  });

  it('tells them of its success although its instance is then removed', async () => {
    await engine.engine.binds.fanOuts.loop.stop();
    await report('succeeded');
    await engine.ok('DELETE', `/v1/instances/${(await engine.instanceAt('S', RUN)).id}`);
    await allAre(({ jobStatus, reason }) => jobStatus === 'succeeded' && reason === null);
  });
});
