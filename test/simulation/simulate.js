import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ACTIONS } from './actions.js';
import { DAY, HOUR, MINUTE, SECOND, iso } from './calendar.js';
import { replaceGlobals } from './globals.js';
import { HOST_ACTIONS, runAndFallSilent } from './host-actions.js';
import { Random } from './random.js';
import { Site } from './site.js';

/** How long after the last fault all must agree. A clock that is set back may put a retry off for 11 minutes. */
const RECOVERY_MS = 12 * MINUTE;

/** Runs one seed, and returns its trace and its counts. An error names the seed and carries the trace. */
export async function simulate(seed) {
  // A crash here loses nothing that was written, so there is no need to wait for a disk.
  const folder = mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'shadowbind-simulation-'));
  const site = new Site(new Random(seed), folder);
  const { trace, counts, machines } = site.world;
  const restore = replaceGlobals(seed);
  try {
    await site.setUp();
    while (site.world.clock.time < site.scenario.end) await step(site);
    await recover(site);
    return { trace, counts };
  } catch (cause) {
    const message = `Seed ${seed}: ${cause.message}\nSee its trace with: npm run simulate -- --seed ${seed}`;
    throw Object.assign(new Error(message, { cause }), { trace });
  } finally {
    await Promise.all(machines.map((machine) => machine.crash()));
    restore();
    rmSync(folder, { recursive: true });
  }
}

async function step(site) {
  const { random, world } = site;
  await passTime(site, random.int(1, random.pick([8 * SECOND, 90 * SECOND, 24 * HOUR, 40 * HOUR])));
  const actions = Array.from({ length: random.int(1, 3) }, () => random.weighted(ACTIONS));
  actions.splice(random.int(0, actions.length), 0, tickHosts);
  for (const action of actions) await action(site);
  if (random.chance(0.5)) await random.weighted(HOST_ACTIONS)(site);
  if (random.chance(0.08)) await watchHosts(site);
  await world.settle();
  await site.audit();
  if (site.owner.isUp && random.chance(0.1)) await site.auditFollowers();
}

async function passTime(site, ms) {
  const { random, world } = site;
  for (const machine of world.machines) if (!machine.isUp && random.chance(0.7)) await machine.start();
  site.advance(ms);
  // The first action meets the work that has just come due at any point of it.
  for (let turns = random.int(0, 10); turns > 0; turns--) await world.turn();
}

async function tickHosts({ random, hosts }) {
  for (const host of hosts) await host.tick(random.chance(0.4));
}

/** A few minutes in steps so short that a lease can run out. To an engine, most other steps are pauses. */
async function watchHosts(site) {
  const { random, world } = site;
  const host = await runAndFallSilent(site);
  for (let count = random.int(5, 8); count > 0; count--) {
    if (count === 2) host.isCutOff = false;
    await passTime(site, random.int(15 * SECOND, 25 * SECOND));
    await tickHosts(site);
    if (random.chance(0.35)) await random.weighted(random.pick([HOST_ACTIONS, HOST_ACTIONS, ACTIONS]))(site);
    await world.settle();
  }
}

async function recover(site) {
  const { world, owner } = site;
  // So that the last faults often leave a lease to run out.
  await runAndFallSilent(site);
  world.note('the faults stop');
  Object.assign(world.network, { faultRate: 0, cutOff: new Set() });
  for (const machine of world.machines) Object.assign(machine, { skew: 0, fault: undefined });
  for (const host of site.hosts) host.isCutOff = false;
  site.lease.seeClock();
  world.upsets += 1;
  for (const machine of world.machines) {
    if (!machine.isUp) await machine.start();
    await world.ok(machine, 'POST', '/v1/plan/extend', { currentEnd: iso(world.clock.time + DAY) });
  }
  for (const end = world.clock.time + RECOVERY_MS; ; site.advance(20 * SECOND)) {
    for (const host of site.hosts) await host.tick(true);
    // A parked notification waits for an operator, by design.
    await world.ok(owner, 'POST', '/v1/outbox/replay', {});
    await site.audit();
    try {
      const plan = await world.ok(owner, 'GET', '/v1/plan');
      await site.hostOracle.checkNoneLeftRunning();
      site.ownerOracle.checkNoneLeftWaiting(plan);
      site.waiterOracle.checkAgreement(site.shadowInstances);
      return await site.auditFollowers(plan);
    } catch (error) {
      if (world.clock.time >= end) throw error;
    }
  }
}
