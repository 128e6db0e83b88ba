import { Readable } from 'node:stream';
import { expect } from 'chai';
import { PRECEDING, iso } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { startReceiver } from '../support/receiver.js';
import { Load } from './load.js';

const CHUNK = Buffer.alloc(1024 * 1024, 'x');
const FLOOD_CHUNKS = 256;

function drip(response) {
  const timer = setInterval(() => response.write('.'), 50);
  response.on('close', () => clearInterval(timer));
}

function flood(response) {
  Readable.from(Array(FLOOD_CHUNKS).fill(CHUNK)).pipe(response);
}

describe('receivers that drip or flood', () => {
  it('hold up neither another receiver nor a stop, and get their notifications once they behave', async function () {
    if (process.platform === 'win32') this.skip();
    const load = await Load.open();
    const { host } = load;
    const [dripper, flooder] = [await startReceiver(host.api), await startReceiver(host.api)];
    const behave = dripper.answer;
    [dripper.answer, flooder.answer] = [drip, flood];
    const at = iso(Date.now());
    await host.api.add('S', at, ['JOB']);
    const bindMany = (peer, count) => Promise.all(Array.from({ length: count }, () => peer.bind('S', at, PRECEDING)));
    const [dripped, flooded] = [await bindMany(dripper, 80), await bindMany(flooder, 8)];

    await load.run(100);
    await load.expectNothingLost();
    await eventually(async () =>
      (await host.api.items('/v1/outbox')).some(({ lastError }) => /1048576/.test(lastError)),
    );
    // An answer has a status here only once all of it has been sent.
    expect([...dripper.requests, ...flooder.requests].filter(({ status }) => status)).to.deep.equal([]);
    expect((await load.stop('SIGTERM')).code).to.equal(0);

    [dripper.answer, flooder.answer] = [behave, behave];
    await host.serve();
    for (const bind of dripped) await dripper.heard(bind, 1);
    for (const bind of flooded) await flooder.heard(bind, 1);
  });
});
