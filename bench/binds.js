// Binds with their notifications, beside a relay that stores nothing.
import { availableParallelism, cpus } from 'node:os';
import { median } from './figures.js';
import { measureIdleDelays, measureRate, startReceiver } from './load.js';
import { ON_SERVER, startRelay, startShadowbind } from './subjects.js';

const [ROUNDS, CONNECTIONS, WARM_UP, BINDS] = ON_SERVER ? [1, 64, 100, 500] : [3, 64, 3000, 20_000];

const receiver = await startReceiver();
const results = { relay: [], shadowbind: [] };
const [delays, roundTrips] = [[], []];
// Interleaved, so that a busy spell on the machine hits both.
for (let round = 1; round <= ROUNDS; round += 1) {
  for (const [name, start] of Object.entries({ relay: startRelay, shadowbind: startShadowbind })) {
    const subject = await start(receiver.url);
    try {
      await measureRate(subject, receiver, WARM_UP, CONNECTIONS);
      const tripsBefore = await subject.roundTrips?.();
      const rate = await measureRate(subject, receiver, BINDS, CONNECTIONS);
      if (name === 'shadowbind') {
        roundTrips.push(((await subject.roundTrips()) - tripsBefore) / BINDS);
        delays.push(...(await measureIdleDelays(subject, receiver, 100)));
      }
      const megabytes = (await subject.probe()).peakBytes / 1e6;
      results[name].push({ rate, megabytes });
      console.log(
        `round ${round}  ${name.padEnd(10)}  ${rate.toFixed(0).padStart(6)} binds/s  ${megabytes.toFixed(0)} MB`,
      );
    } finally {
      await subject.stop();
    }
  }
}
receiver.stop();

const [relay, ours] = Object.values(results).map((rounds) => median(rounds.map(({ rate }) => rate)));
const peak = Math.max(...results.shadowbind.map(({ megabytes }) => megabytes));
console.log(`
${availableParallelism()} cores (${process.arch}, ${cpus()[0]?.model}), Node ${process.version}; ${CONNECTIONS} connections, ${BINDS} binds a round, median of ${ROUNDS}
Database                     ${ON_SERVER ? 'the server in SHADOWBIND_TEST_DATABASE' : 'SQLite'}
Relay that stores nothing    ${relay.toFixed(0)} binds/s
shadowbind                   ${ours.toFixed(0)} binds/s, ${((100 * ours) / relay).toFixed(0)}% of the relay
Peak memory                  ${peak.toFixed(0)} MB
Idle report to notification  ${median(delays).toFixed(1)} ms`);
if (ON_SERVER) console.log(`Round trips per bind         ${median(roundTrips).toFixed(1)}, with its notification`);
else if (ours < relay / 2 || peak >= 250) {
  console.log('This misses the targets: at least 50% of the relay, in under 250 MB.');
  process.exitCode = 1;
}
