import { expect } from 'chai';
import { httpExchange } from '../../src/protocol/exchange.ts';
import { PRECEDING } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { NOW, startPlanned } from '../support/test-engine.js';

describe('the reading of open binds', () => {
  it('does not go round and round when the clock is set back during a read', async () => {
    let reads = 0;
    const local = await startPlanned({
      exchange(request) {
        if (request.method === 'GET' && (reads += 1) === 1) local.clock.advance(-3_600_000);
        return httpExchange(request);
      },
    });
    const remote = await startPlanned();
    const { token, secret } = await remote.ok('PUT', '/v1/engines/local', { notificationUrl: local.url });
    await local.ok('PUT', '/v1/remotes/far', { urls: [remote.url], token, secret });
    const shadow = { remote: 'far', workstation: 'WS', stream: 'S', job: 'JOB', criteria: PRECEDING };
    await local.define('PAY', { jobs: [{ name: 'WAIT', shadow }] });
    await local.add('PAY', NOW);
    await eventually(async () => (await local.instanceAt('PAY', NOW)).jobs[0].shadow.bindId);

    local.clock.advance(60_000);
    await eventually(() => reads > 0 && local.engine.shadows.reconciler.rounds.size === 0);
    expect(reads).to.equal(1);
  });
});
