import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ACTIONS } from './actions.js';
import { DAY, HOUR, MINUTE, SECOND, iso } from './calendar.js';
import { replaceGlobals } from './globals.js';
import { Random } from './random.js';
import { Site } from './site.js';

/** How long after the last fault all must agree. */
const RECOVERY_MS = 10 * MINUTE;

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
  for (const machine of world.machines) if (!machine.isUp && random.chance(0.7)) await machine.start();
  world.clock.advance(random.int(1, random.pick([8 * SECOND, 90 * SECOND, 24 * HOUR, 40 * HOUR])));
  // The first action meets the work that has just come due at any point of it.
  for (let turns = random.int(0, 10); turns > 0; turns--) await world.turn();
  for (let count = random.int(1, 3); count > 0; count--) await random.weighted(ACTIONS)(site);
  await world.settle();
  await site.audit();
}

async function recover(site) {
  const { world, owner } = site;
  world.note('the faults stop');
  Object.assign(world.network, { faultRate: 0, cutOff: new Set() });
  for (const machine of world.machines) Object.assign(machine, { skew: 0, fault: undefined });
  for (const machine of world.machines) {
    if (!machine.isUp) await machine.start();
    await world.ok(machine, 'POST', '/v1/plan/extend', { currentEnd: iso(world.clock.time + DAY) });
  }
  for (const end = world.clock.time + RECOVERY_MS; ; world.clock.advance(20 * SECOND)) {
    // A parked notification waits for an operator, by design.
    await world.ok(owner, 'POST', '/v1/outbox/replay', {});
    await site.audit();
    try {
      site.ownerOracle.checkNoneLeftWaiting(await world.ok(owner, 'GET', '/v1/plan'));
      return site.waiterOracle.checkAgreement(site.shadowInstances);
    } catch (error) {
      if (world.clock.time >= end) throw error;
    }
  }
}
