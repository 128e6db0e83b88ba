// Binds with their notifications, beside a relay that stores nothing and a job queue on PostgreSQL.
import { availableParallelism, cpus } from 'node:os';
import { median, report } from './figures.js';
import { measureIdleDelays, measureRate, startReceiver } from './load.js';
import { ON_SERVER, startQueue, startRelay, startShadowbind } from './subjects.js';

const [ROUNDS, WARM_UP, BINDS, BATCHED] = ON_SERVER ? [1, 100, 500, 2000] : [3, 3000, 15_000, 60_000];
const [CONNECTIONS, BATCH, BATCH_CONNECTIONS] = [64, 100, 8];
const SUBJECTS = { relay: startRelay, graphile: startQueue, shadowbind: startShadowbind };

const receiver = await startReceiver();
const figures = {};
const note = (name, ...values) => (figures[name] ??= []).push(...values);

async function rateOf(name, subject, binds, connections, size) {
  await measureRate(subject, receiver, WARM_UP, connections, size);
  const tripsBefore = await subject.roundTrips?.();
  note(name, await measureRate(subject, receiver, binds, connections, size));
  if (subject.roundTrips) note(`${name} trips`, ((await subject.roundTrips()) - tripsBefore) / binds);
  console.log(`${name.padEnd(10)}  ${figures[name].at(-1).toFixed(0).padStart(6)} binds/s`);
}

// Interleaved, so that a busy spell on the machine hits all.
for (let round = 0; round < ROUNDS; round += 1) {
  for (const [name, start] of Object.entries(SUBJECTS)) {
    const subject = await start(receiver.url);
    try {
      await rateOf(name, subject, BINDS, CONNECTIONS);
      note(`${name} delay`, ...(await measureIdleDelays(subject, receiver, 100)));
      if (name !== 'shadowbind') continue;
      note('megabytes', (await subject.probe()).peakBytes / 1e6);
      await rateOf('batches', subject, BATCHED, BATCH_CONNECTIONS, BATCH);
    } finally {
      await subject.stop();
    }
  }
}
receiver.stop();

const of = (name) => median(figures[name]);
const rate = (name) =>
  `${of(name).toFixed(0)} binds/s, ${(of(name) / of('graphile')).toFixed(2)} times graphile-worker`;
console.log(`
${availableParallelism()} cores (${process.arch}, ${cpus()[0]?.model}), Node ${process.version}, on ${ON_SERVER ? 'the server in SHADOWBIND_TEST_DATABASE' : 'SQLite'}; medians of ${ROUNDS}`);
report('Relay that stores nothing', rate('relay'), true);
report('graphile-worker', `${of('graphile').toFixed(0)} binds/s`, true);
report('shadowbind', rate('shadowbind'), of('shadowbind') >= 1.5 * of('graphile'));
report(`In batches of ${BATCH}`, rate('batches'), of('batches') >= 5 * of('graphile'));
report('Peak memory', `${Math.max(...figures.megabytes).toFixed(0)} MB`, Math.max(...figures.megabytes) < 250);
report(
  'Idle report to notification',
  `${of('shadowbind delay').toFixed(1)} ms; graphile-worker ${of('graphile delay').toFixed(1)}, the relay ${of('relay delay').toFixed(1)}`,
  of('shadowbind delay') <= of('graphile delay'),
);
report(
  'Queries for each bind',
  `${of('shadowbind trips').toFixed(1)}, and ${of('batches trips').toFixed(2)} in batches`,
  true,
);
