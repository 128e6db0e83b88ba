import { streamKey } from '../names.js';
import type { FollowDefinition, StreamChange } from '../schema-types.js';
import type { Queries } from '../storage/database.js';
import { DAY } from '../time/durations.js';
import { readDefinition } from './definition-store.js';
import { answerFollow, targetOf, windowFor } from './follow-answer.js';
import { forecastOf } from './forecast.js';
import { outsideFollowsOf } from './job-rules.js';
import { loadSchedule } from './planner.js';
import { labelOf } from './stream-facts.js';
import { type StreamRow, findStream } from './stream-store.js';
import { UnplannedRuns, unplannedInWords } from './unplanned-runs.js';

/** A window reaches back to before the save only for a follower's first instances. */
const FIRST_INSTANCES = 31;
const MAX_NAMED = 5;

/** Names the saved streams that will proceed past a run which was due before its stream was planned. */
export async function firstDayWarnings(db: Queries, saved: StreamChange[], now: Date): Promise<string[]> {
  const unplanned = new UnplannedRuns(db);
  const changed = new Set(saved.filter(({ change }) => change !== 'unchanged').map(streamKey));
  const passed = new Map<string, { target: StreamRow; due: Date; followers: Set<string> }>();

  async function check(stream: StreamRow, definition: FollowDefinition, times: Date[]): Promise<void> {
    const target = await findStream(db, targetOf({ stream, definition }));
    if (!target) return;
    for (const at of times) {
      const follower = { stream, at, definition, matchedAt: null };
      const window = windowFor(follower, target);
      // Later windows start no earlier.
      if (!(await unplanned.lastIn(target, { from: window.from, to: new Date(Math.max(+now, +window.to)) }))) return;
      const due = await unplanned.lastIn(target, window);
      if (!due) continue;
      if ((await answerFollow(db, follower, target, await forecastOf(db, target, now))).state !== 'proceeding') return;
      const key = `${target.id} ${+due}`;
      if (!passed.has(key)) passed.set(key, { target, due, followers: new Set() });
      passed.get(key)!.followers.add(labelOf(stream));
      return;
    }
  }

  for (const name of changed.size > 0 ? saved : []) {
    const stream = await findStream(db, name);
    const stored = stream && (await readDefinition(db, stream.id));
    if (!stored) continue;
    const follows = outsideFollowsOf(stored.definition)
      .map(({ follow }) => follow)
      .filter(({ ifNoMatch }) => ifNoMatch === 'proceed')
      .filter((definition) => [name, targetOf({ stream, definition })].some((one) => changed.has(streamKey(one))));
    if (follows.length === 0) continue;
    const schedule = await loadSchedule(db, stored);
    // From a day ago, as a follower with a validFrom may be due already.
    const times = schedule.between(+now - DAY, +now + schedule.spanFor(FIRST_INSTANCES)).map((time) => new Date(time));
    for (const follow of follows) await check(stream, follow, times);
  }
  return [...passed.values()].map(({ target, due, followers }) =>
    unplannedInWords(target, due, listed([...followers])),
  );
}

function listed(names: string[]): string {
  const more = names.length - MAX_NAMED;
  return `${names.slice(0, MAX_NAMED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}
