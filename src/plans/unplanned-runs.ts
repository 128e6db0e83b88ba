import type { Window } from '../matching/window.js';
import type { Queries } from '../storage/database.js';
import { DAY } from '../time/durations.js';
import { showInstant } from '../time/instants.js';
import { readDefinition } from './definition-store.js';
import type { Schedule } from './eras.js';
import { loadSchedule } from './planner.js';
import { labelOf } from './stream-facts.js';
import type { StreamRow } from './stream-store.js';

const LOOK_BACK_MS = 366 * DAY;

/** The runs that were due before their stream was saved. The plan lacks them, so `ifNoMatch: proceed` passes them by. */
export class UnplannedRuns {
  private readonly pasts = new Map<number, { end: number; schedule: Schedule } | undefined>();

  constructor(private readonly db: Queries) {}

  async lastIn(stream: StreamRow, { from, to }: Window): Promise<Date | undefined> {
    if (!this.pasts.has(stream.id)) this.pasts.set(stream.id, await this.pastOf(stream));
    const past = this.pasts.get(stream.id);
    if (!past) return undefined;
    const [start, end] = [Math.max(+(from ?? -Infinity), past.schedule.start), Math.min(+to + 1, past.end)];
    const last = start < end ? past.schedule.lastIn(start, end) : undefined;
    return last && new Date(last.time);
  }

  private async pastOf({ id }: StreamRow): Promise<{ end: number; schedule: Schedule } | undefined> {
    const stored = await readDefinition(this.db, id);
    const first = stored?.eras[0];
    if (!first) return undefined;
    const eras = [{ ...first, from: first.from - LOOK_BACK_MS }];
    return { end: first.from, schedule: await loadSchedule(this.db, { ...stored, eras }) };
  }
}

export function unplannedInWords(stream: StreamRow, due: Date, followers: string): string {
  return `${labelOf(stream)} was due at ${showInstant(due)}, before it was planned, so ${followers} will start without waiting for that run. To prevent that, add the instance and report its jobs.`;
}
